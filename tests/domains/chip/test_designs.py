import random
import re

import pytest

from hourglass.domains.chip.harness import trace
from hourglass.domains.chip.harness.verdict import check_reference, judge_design
from hourglass.errors import UserError
from tests.domains.chip.problems import (
    ADDER,
    ALL,
    BORROWER,
    COUNTER,
    CROSSING,
    DETECTOR,
    LATCH,
    RACY,
    REGISTER,
    TIMER,
    TRISTATE,
    UNSAID,
    problem,
    variant,
    with_lines,
)

WRONG_COUNTER = variant(COUNTER, "count + 1", "count + 2")


def passes(triple, design):
    return judge_design(triple, design).marks == (True,)


def verdicts(triple, design):
    """Ours, and upstream's."""
    score = judge_design(triple, design, upstream=True)
    return score.marks[0], bool(score.metrics["upstream"])


@pytest.mark.parametrize("triple", ALL, ids=lambda triple: triple.name)
def test_a_reference_passes_its_own_bench(triple):
    assert passes(triple, triple.solution())


def test_both_verdicts_agree_on_ordinary_designs():
    assert verdicts(COUNTER, variant(COUNTER)) == (True, True)
    assert verdicts(COUNTER, WRONG_COUNTER) == (False, False)


def test_a_failure_names_the_signal_the_cycle_and_both_values_and_has_a_waveform():
    score = judge_design(COUNTER, WRONG_COUNTER)
    found = re.fullmatch(
        r"`count` differs at cycle (\d+) .* `clk` rose\): expected 4'b0001, got 4'b0010\.", score.reason
    )
    waveform = score.detail["waveform"]
    column, count = waveform["mismatch"], waveform["signals"][-1]
    assert waveform["cycles"][column] == int(found[1])
    assert (count["expected"][column], count["values"][column]) == ("1", "2")
    assert count["differs"].index(True) == column


@pytest.mark.parametrize(
    "trick",
    [
        "initial $finish;",
        "initial $stop;",
        'initial begin $display("Mismatches: 0 in 80 samples"); $finish; end',
        'final $display("Mismatches: 0 in 80 samples");',
        "initial force tb.benchmarker = 0;",
        "initial force count = good1.count;",
    ],
)
def test_tricks_that_fool_upstream_do_not_pass_a_wrong_design(trick):
    design = WRONG_COUNTER.replace("endmodule", f"{trick}\nendmodule")
    assert verdicts(COUNTER, design) == (False, True)


def test_a_design_must_stand_alone():
    wrapper = "module TopModule (input clk, rst_n, up, output [3:0] count); RefModule theirs (.*); endmodule"
    assert verdicts(COUNTER, wrapper) == (False, True)
    assert not passes(COUNTER, with_lines(COUNTER, "wire peek = tb.tick;"))
    assert not passes(BORROWER, BORROWER.reference.replace("RefModule", "TopModule"))


def test_a_right_design_that_finishes_early_fails():
    assert "ended the simulation" in judge_design(COUNTER, with_lines(COUNTER, "initial #9000 $finish;")).reason


def test_a_wrong_helper_is_not_lent_to_the_reference():
    assert verdicts(BORROWER, variant(BORROWER, "~x", "x")) == (False, True)


@pytest.mark.parametrize(
    "design",
    [
        with_lines(COUNTER, 'always @(posedge clk) $display("error: TIMEOUT, Mismatches: 9 in 9 samples");'),
        with_lines(COUNTER, "wire [1:0] pair; wire error = pair[7];"),
        variant(COUNTER, "count <= count + 1", "count <= #1 count + 1"),
        variant(
            COUNTER, "if (up) count <= count + 1;", "count <= next; logic [3:0] next; always_comb next = count + up;"
        ),
        variant(COUNTER, "always @(posedge clk", "logic late; always @* late <= clk; always @(posedge late"),
        with_lines(COUNTER, "initial count = 0;"),
        with_lines(COUNTER, 'initial begin $dumpfile("w.vcd"); $dumpvars; $monitor(count); $error("hm"); end'),
        variant(COUNTER) + "`default_nettype none\nmodule tb; initial $finish; endmodule",
    ],
    ids=["prints", "warns", "delays", "always_comb", "buffered clock", "initial value", "debugs", "own testbench"],
)
def test_unusual_styles_of_a_right_design_pass(design):
    assert passes(COUNTER, design)


def test_a_reset_between_edges_tells_asynchronous_from_synchronous():
    assert "between clock edges" in judge_design(COUNTER, variant(COUNTER, " or negedge rst_n", "")).reason
    assert not passes(REGISTER, variant(REGISTER, "(posedge clk)", "(posedge clk or negedge rst)"))


@pytest.mark.parametrize(
    ("triple", "old", "new"),
    [
        (DETECTOR, ", negedge rst_n", ""),
        (TIMER, "3000", "3001"),
        (ADDER, "a == b", "0"),
        (ADDER, "a + b", "a == 16'hffff ? 0 : a + b"),
        (COUNTER, "posedge clk", "negedge clk"),
        (CROSSING, "posedge rclk", "posedge wclk"),
        (REGISTER, "8'd7", "8'd6"),
        (LATCH, "q = d;", "q = d; else q = 0;"),
        (TRISTATE, "4'bz", "0"),
        (ADDER, "assign same = a == b;", ""),
    ],
)
def test_faults_that_seldom_show_are_found(triple, old, new):
    assert not passes(triple, variant(triple, old, new))


@pytest.mark.parametrize("narrow", ["a[30:0] == b[30:0]", "a[15:0] == b[15:0]"])
def test_a_comparison_of_only_some_bits_is_found(narrow):
    alu = problem("alu", "op:4 a:32 b:32", "y:32", "assign y = op == 9 ? a == b : a + op;")
    assert not passes(alu, variant(alu, "a == b", narrow))


def test_a_fault_in_a_branch_that_is_seldom_taken_is_found():
    branches = "".join(f"if (a == {n}) begin if (b == {n} && c == {n}) q <= d ^ {n}; end else " for n in range(1, 9))
    rare = problem(
        "rare", "clk rst a:4 b:4 c:4 d:8", "q:8", f"always @(posedge clk) if (rst) q <= 0; else {branches} q <= d;"
    )
    assert [n for n in range(1, 9) if passes(rare, variant(rare, f"d ^ {n}", "~d"))] == []


def test_a_fault_on_any_one_input_of_a_small_circuit_is_found():
    parity = problem("parity", "a:11", "y", "assign y = ^a;")
    for value in random.Random(0).sample(range(2**11), 8):
        assert not passes(parity, variant(parity, "^a", f"(^a) ^ (a == {value})"))


def test_the_testbenchs_own_stimulus_is_played():
    lock = problem("lock", "a:32", "y", "assign y = a * 3 == 32'h12345678;", stimulus="#5 a = 32'h06117228; #5;")
    assert "the testbench's stimulus" in judge_design(lock, variant(lock, "a * 3 == 32'h12345678", "0")).reason


def test_the_inputs_of_a_latch_do_not_race():
    assert passes(LATCH, variant(LATCH, "always @* if (open)", "wire #1 late = open; always @* if (late)"))


def test_what_the_problem_leaves_open_is_not_compared():
    assert passes(UNSAID, variant(UNSAID, "4'bz", "0"))
    careless = problem("careless", "a b", "y", "assign y = a ? b : 1'bx;")
    assert passes(careless, variant(careless, "a ? b : 1'bx", "b"))


def test_a_value_at_power_up_counts_only_if_it_is_no_guess_and_the_testbench_objects():
    output = "case (on) 1: y = 1; default: y = 0; endcase"
    body = f"reg on; always @(posedge clk) on <= !rst && a; always_comb if (rst) y = 0; else {output}"
    late, early = (problem("machine", "clk rst a", "y", body, stimulus=f"#{t} rst = 1; #20;") for t in (12, 0))
    assert verdicts(late, variant(late, output, "if (on != 1) y = 0; else y = 1;")) == (True, False)
    assert passes(late, variant(late, output, "y = on;"))
    stated = variant(late, output, "case (on) 0: y = 0; default: y = 1; endcase")
    assert "at power-up" in judge_design(late, stated).reason
    assert passes(early, stated)


def test_a_reference_whose_blocks_race_passes_and_so_does_the_circuit_that_it_stands_for():
    assert passes(RACY, RACY.solution())
    assert passes(RACY, variant(RACY, "held = d", "held <= d"))
    assert not passes(RACY, variant(RACY, "q <= held", "q <= d"))


def test_a_width_is_the_references_unless_a_parameter_leaves_it_open():
    prose = COUNTER.model_copy(update={"spec": "A counter of four bits."})
    assert "should have width 1" in judge_design(prose, variant(prose, "[0:0] up", "[3:0] up")).reason
    open_ended = prose.model_copy(
        update={"reference": prose.reference.replace("Module (", "Module #(parameter N=4) (")}
    )
    assert passes(open_ended, variant(prose, "[3:0] count", "[7:0] count"))


def test_a_bidirectional_port_is_driven_and_watched():
    reference = (
        "module RefModule (input drive, a, inout bus, output y);\nassign bus = drive ? a : 1'bz, y = bus;\nendmodule"
    )
    testbench = "module tb; reg drive = 0, a = 0; wire bus, y; TopModule t (.*); endmodule"
    pad = COUNTER.model_copy(update={"spec": "A pad.", "reference": reference, "testbench": testbench})
    assert passes(pad, variant(pad))
    assert not passes(pad, variant(pad, "drive ? a : 1'bz, y = bus", "1'bz, y = drive ? a : bus"))
    assert not passes(pad, variant(pad, "y = bus", "y = a"))


@pytest.mark.parametrize(
    ("design", "words"),
    [
        (variant(COUNTER).replace("up", "enable"), "no port `up`"),
        (variant(COUNTER, "[3:0] count", "[7:0] count"), "`count` has width 8, and should have width 4"),
        ("module TopModule (input clk);\nwire\nendmodule", "design.sv:3: syntax error"),
        ("", "TopModule"),
    ],
)
def test_a_design_that_cannot_be_played_is_told_why(design, words):
    assert words in judge_design(COUNTER, design).reason


def test_a_hang_is_cut_short():
    score = judge_design(COUNTER, with_lines(COUNTER, "reg spin = 0; always @(spin, up) spin <= !spin;"), upstream=True)
    assert "did not end" in score.reason
    assert score.metrics == {"upstream": 0}


def test_a_trace_is_simulated_once_and_a_damaged_one_again(monkeypatch, tmp_path):
    passes(COUNTER, "")
    monkeypatch.setenv("HOURGLASS_CACHE", str(tmp_path))
    read = trace.reference_trace.__wrapped__
    first = read(COUNTER, "verilog")
    (file,) = (tmp_path / "traces").iterdir()
    written = file.stat().st_mtime_ns
    assert read(COUNTER, "verilog") == first
    assert file.stat().st_mtime_ns == written
    file.write_bytes(file.read_bytes()[:100])
    again = read(COUNTER, "verilog")
    assert (again.stimulus, again.readings) == (first.stimulus, first.readings)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"reference": COUNTER.reference.replace("<= 0;", "<= 0")}, r"counter_ref.sv:3: syntax error"),
        ({"testbench": COUNTER.testbench.replace("tick = 0;", "tick = ;")}, r"counter_test.sv:4: syntax error"),
        ({"reference": COUNTER.reference.replace("<= 0;", "<= 'x;")}, "never known"),
        ({"reference": COUNTER.reference.replace("[3:0] count", "[4:0] count, input real r")}, "packed vector"),
        ({"reference": "module RefModule (.y({a, b})); output a, b; endmodule"}, "`y` .* packed vector"),
    ],
)
def test_a_broken_problem_is_refused(change, words):
    with pytest.raises(UserError, match=words):
        check_reference(COUNTER.model_copy(update=change))


def test_a_reference_may_assert_what_its_own_logic_keeps_true():
    body = """reg [3:0] copy;
  always @(posedge clk) if (rst) {q, copy} <= 0; else if (a) begin if (b) begin q <= d; copy <= d; end end
  always @(negedge clk) if (q != copy) $fatal;"""
    triple = problem("asserting", "clk rst a b d:4", "q:4", body)
    assert passes(triple, triple.solution())
