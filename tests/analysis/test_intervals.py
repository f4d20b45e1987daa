import random
from itertools import product

import pytest
from scipy.stats import binomtest

from hourglass.analysis import intervals
from tests.analysis.simulation import World, simulate

WORLDS = [
    World(clusters=3, mean=0.5, samples=1, gap=0.3),
    World(clusters=10, mean=0.02, gap=0.5),
    World(clusters=10, mean=0.98, samples=1, gap=0.05),
    World(clusters=15, mean=0.4, largest=12, gap=0.2),
    World(clusters=120, mean=0.6, gap=0.2),
]


@pytest.mark.parametrize("world", WORLDS, ids=str)
def test_intervals_hold_the_truth_95_times_in_100(world):
    score, difference, _ = simulate(world, 600)
    assert min(score, difference) > 0.93


def test_intervals_are_no_wider_than_need_be_with_many_tasks():
    score, difference, _ = simulate(World(clusters=200, mean=0.6, gap=0.2), 600)
    assert max(score, difference) < 0.98


def test_equal_methods_differ_no_more_than_5_times_in_100_even_in_clusters():
    assert simulate(World(clusters=25, mean=0.5, largest=8), 600)[2] < 0.07


def test_tasks_that_all_score_alike_leave_room_for_doubt():
    assert intervals.share([[1]] * 10).low < 0.75
    assert intervals.share([[0]] * 10).high > 0.25
    assert intervals.difference([[0]] * 10).high > 0.2


def test_copies_of_a_task_in_one_cluster_add_no_certainty():
    scores = [1, 0, 1, 1, 0, 0.4]
    assert intervals.share([[s] * 9 for s in scores]) == pytest.approx(intervals.share([[s] for s in scores]))


@pytest.mark.parametrize(("wins", "losses"), [(6, 0), (9, 3), (2, 14), (5, 5), (100, 130)])
def test_one_sample_a_task_gives_mcnemars_exact_test(wins, losses):
    gaps = [[1]] * wins + [[-1]] * losses + [[0]] * 7
    assert intervals.p_value(gaps) == pytest.approx(binomtest(wins, wins + losses).pvalue)


@pytest.mark.parametrize(("wins", "losses"), [(2100, 2000), (172, 137)])
def test_very_many_tasks_are_tested_by_the_normal_approximation(wins, losses):
    exact = binomtest(wins, wins + losses).pvalue
    assert intervals.p_value([[1]] * wins + [[-1]] * losses) == pytest.approx(exact, abs=0.0005)


@pytest.mark.parametrize("seed", range(20))
def test_the_p_value_counts_every_flip_of_the_signs(seed):
    rng = random.Random(seed)
    fifths = [rng.randint(-4, 5) for _ in range(8)]
    sums = [sum(map(int.__mul__, signs, fifths)) for signs in product((1, -1), repeat=8)]
    expected = sum(abs(total) >= abs(sum(fifths)) for total in sums) / 256
    assert intervals.p_value([[value / 5] for value in fifths]) == pytest.approx(expected)


def test_holm_steps_down_and_keeps_the_order():
    assert intervals.holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_the_tasks_said_to_be_needed_show_the_gap_about_four_times_in_five():
    rng, seen = random.Random(0), [[1]] * 14 + [[-1]] * 8 + [[0]] * 58
    needed = intervals.tasks_needed(seen, gap=6 / 80, alpha=0.05)
    power = sum(intervals.p_value(rng.choices(seen, k=needed)) < 0.05 for _ in range(300)) / 300
    assert 0.72 < power < 0.92
