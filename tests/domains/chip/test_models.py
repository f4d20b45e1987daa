import pytest

from hourglass.domains.chip.harness.verdict import judge_model
from tests.domains.chip.problems import ADDER, COUNTER, COUNTER_MODEL, CROSSING, RACY, REGISTER, TRISTATE, problem


def model(*lines):
    """Its state starts as zeros."""
    body = "".join(f"        {line}\n" for line in lines)
    return f"class TopModule:\n    q = held = wclk = rclk = 0\n\n    def eval(self, i):\n{body}"


def passes(triple, source):
    return judge_model(triple, source).marks == (True,)


def test_a_right_model_passes_even_if_it_prints_or_uses_numpy():
    assert passes(COUNTER, COUNTER_MODEL)
    assert passes(COUNTER, COUNTER_MODEL.replace("        return", "        print({'count': 99})\n        return"))
    assert passes(ADDER, "import numpy as np\n" + model("a, b = np.array([i['a'], i['b']])", SUM.format("a", "b")))


SUM = "return {{'sum': ({0} + {1}) & 0xFFFF, 'same': {0} == {1}, 'extra': 'ignored'}}"


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (model("return {}"), "`count` differs at cycle 2 (the testbench's stimulus): expected 4'b0000, got no value"),
        (model("return {'count': 0}"), "expected 4'b0001, got 4'b0000"),
        (COUNTER_MODEL.replace(" & 15", ""), "got 16, which does not fit"),
        (model("return {'count': '0'}"), "does not fit"),
        (model("return {'count': type('Any', (), {'__eq__': lambda *_: True})()}"), "does not fit"),
        (model("return None"), "should return a dict"),
        (model("return i['clk']"), "KeyError: 'clk'"),
        (model("raise SystemExit"), "exited"),
        (model("__import__('queue').Queue().get()"), "time limit"),
        ("def eval(inputs): ...", "no class named TopModule"),
    ],
)
def test_a_wrong_model_is_told_why(source, words):
    score = judge_model(COUNTER, source)
    assert score.marks == (False,)
    assert words in score.reason


def test_every_output_is_compared():
    assert passes(ADDER, model(SUM.format("i['a']", "i['b']")))
    assert "`same` differs" in judge_model(ADDER, model("return {'sum': (i['a'] + i['b']) & 0xFFFF, 'same': 0}")).reason


def test_outputs_are_read_after_the_edge_and_a_reset_is_released_whatever_its_name():
    assert passes(REGISTER, model("return {'q': i['d'] if i['rst'] else 7}"))
    assert not passes(REGISTER, model("return {'q': 7}"))
    assert not passes(REGISTER, model("old, self.q = self.q, i['d'] if i['rst'] else 7", "return {'q': old}"))


def test_a_clock_of_any_name_is_the_call():
    body = "flop one (tock, d, q);\nendmodule\nmodule flop (input c, d, output reg q); always @(posedge c) q <= d;"
    assert passes(
        problem("odd", "tock d", "q", body, clock="tock"), model("assert [*i] == ['d']", "return {'q': i['d']}")
    )


def test_a_model_need_not_follow_a_race_in_the_reference():
    lines = "self.q, self.held = (self.held, i['d']) if i['rst_n'] else (0, 0)", "return {'q': self.q}"
    assert passes(RACY, model(*lines))


def test_falling_edges_act_on_the_previous_cycles_inputs():
    falling = problem("falling", "clk d:4", "q:4", "always @(negedge clk) q <= d;")
    assert passes(falling, model("self.q, self.held = self.held, i['d']", "return {'q': self.q}"))


@pytest.mark.parametrize("rises", ["i['{0}']", "i['{0}'] and not self.{0}"], ids=["levels", "edges"])
def test_several_clocks_are_passed_one_rising_at_a_time(rises):
    source = model(
        "assert i['wclk'] + i['rclk'] <= 1",
        f"if {rises.format('wclk')}: self.held = i['d']",
        f"if {rises.format('rclk')}: self.q = self.held",
        "if not i['rst_n']: self.q = self.held = 0",
        "self.wclk, self.rclk = i['wclk'], i['rclk']",
        "return {'q': self.q}",
    )
    assert passes(CROSSING, source)
    assert not passes(CROSSING, source.replace(rises.format("rclk"), "True"))


def test_high_impedance_is_not_compared_and_a_negative_number_is_twos_complement():
    assert passes(TRISTATE, model("return {'y': i['a'] - 16 * (i['a'] > 7)}"))
