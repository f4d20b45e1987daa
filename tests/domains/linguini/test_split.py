import random

import pytest

from hourglass.domains.linguini.split import Unsplit, split


@pytest.mark.parametrize(
    ("layout", "first_input", "first_output", "query"),
    [
        ("into English", "mi toru", "I sing.", "mi penut"),
        ("from English", "I sing.", "mi toru", "You run."),
        ("masked", {"Upper": "pata", "meaning": "stone"}, "fada", {"Upper": "tipa", "meaning": "dog"}),
        ("to numeral", "1", "an", "7"),
        ("to number", "an", "1", "bo lim an"),
        ("to sounds", {"column 1": "tma", "column 3": "axe"}, "[dəma]", {"column 1": "kta", "column 3": "fog"}),
        ("to spelling", {"column 2": "[dəma]", "column 3": "axe"}, "tma", {"column 2": "[dəna]", "column 3": "owl"}),
        ("dashes", "I go", "ka", "you eat"),
    ],
)
def test_pairs_run_in_the_direction_of_the_query(items, layout, first_input, first_output, query):
    task = split("0", items[layout][0])
    assert (task.support[0].input, task.support[0].output, task.queries) == (first_input, first_output, (query,))


def test_the_statement_keeps_the_sentences_and_neither_pairs_nor_query(items):
    assert split("0", items["from English"][0]).statement.splitlines() == [
        "Here are some sentences in Velmic and their English translations:",
        "[examples 1 to 4]",
        "The following verbs are in the past:",
        "[examples 5 to 6]",
        "Translate into Velmic:",
        "Mark the stress.",
    ]
    assert split("0", items["to numeral"][0]).statement.endswith("in Dunai:")


def test_masked_and_ragged_rows_are_no_pairs_but_stay_in_the_table(items):
    task = split("0", items["masked first"][0])
    assert [pair.output for pair in task.support] == ["pata", "kipo", "tuka", "poti"]
    assert task.support[2].input == {"Lower": "suga", "meaning": "reed"}
    assert "kata | hada | hadu | *kat | ragged" in task.facts["table"]
    assert not any("sumo" in line for line in task.facts["table"])


def test_a_row_with_a_misplaced_pipe_is_no_pair():
    rows = "".join(f"ta{n} | hut {n}\n" for n in range(12))
    task = split("0", f"Words:\n{rows}tana in | the hut\nTranslate into English:\nta")
    assert len(task.support) == 12


@pytest.mark.parametrize(
    ("layout", "reason"), [("unordered", "unordered"), ("unnamed", "never named"), ("short", "2 pairs")]
)
def test_an_item_without_pairs_says_why(items, layout, reason):
    with pytest.raises(Unsplit, match=reason):
        split("0", items[layout][0])


def test_a_damaged_item_splits_verbatim_or_not_at_all(items):
    dice, splits = random.Random(0), 0
    for _ in range(2000):
        text = dice.choice(list(items.values()))[0]
        for _ in range(3):
            at = dice.randrange(len(text))
            text = text[:at] + dice.choice(["", "|", "\n", " | (2)", " — "]) + text[at + dice.randrange(6) :]
        try:
            task = split("0", text)
        except Unsplit:
            continue
        splits += 1
        for value in [*task.queries, *(side for pair in task.support for side in (pair.input, pair.output))]:
            assert all(cell in text for cell in (value.values() if isinstance(value, dict) else [value]))
    assert splits > 300
