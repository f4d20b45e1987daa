"""Small problems in ChipBench's layout, with testbenches that have its habits: they race, and reset only once."""

from hourglass.domains.chip.harness.triple import Triple

_TESTBENCH = """`timescale 1ps/1ps
{macros}
module tb;
  reg tick = 0;
  integer benchmarker = 0, samples = 0;
  always #5 tick = ~tick;
  {wires}
  RefModule good1 ({good});
  TopModule top_module1 ({tried});
  always @(tick) begin samples++; if ({differs}) benchmarker++; end
  initial begin {stimulus} #1 $finish; end
  final $display("Mismatches: %0d in %0d samples", benchmarker, samples);
endmodule
"""


def ports(text):
    return [(port.partition(":")[0], int(port.partition(":")[2] or 1)) for port in text.split()]


def problem(name, inputs, outputs, body, *, words="", stimulus=None, clock="clk", macros=""):
    """`inputs` and `outputs` are like "a:8 b". The reference holds a word, `refmarker`, that no prompt may."""
    ins, outs = ports(inputs), ports(outputs)
    listed = [("input", *port) for port in ins] + [("output", *port) for port in outs]
    spec = "".join(f" - {way} {port}{f' ({bits} bits)' * (bits > 1)}\n" for way, port, bits in listed)
    header = ", ".join(f"{way} {'logic ' * (way == 'output')}[{bits - 1}:0] {port}" for way, port, bits in listed)
    wires = [f"wire {port} = tick;" if port == clock else f"reg [{bits - 1}:0] {port} = 0;" for port, bits in ins]
    wires += [f"wire [{bits - 1}:0] {port}_ref, {port}_dut;" for port, bits in outs]
    shake = " ".join(f"{port} = $random;" for port, _ in ins if port != clock)

    def links(side):
        return ", ".join([f".{port}({port})" for port, _ in ins] + [f".{port}({port}_{side})" for port, _ in outs])

    testbench = _TESTBENCH.format(
        macros=macros,
        wires="\n  ".join(wires),
        good=links("ref"),
        tried=links("dut"),
        differs=" || ".join(f"{port}_ref !== ({port}_ref ^ {port}_dut ^ {port}_ref)" for port, _ in outs),
        stimulus=stimulus or f"repeat (20) @(posedge tick) begin {shake} end",
    )
    reference = f"module RefModule ({header});\n  wire refmarker;\n  {body}\nendmodule\n"
    return Triple(name=name, spec=f"Write TopModule.\n\n{spec}\n{words}\n", reference=reference, testbench=testbench)


def variant(triple, old="", new=""):
    """The reference as a candidate, with one change."""
    design = triple.solution().replace("wire refmarker;", "")
    assert old in design
    return design.replace(old, new) if old else design


def with_lines(triple, lines):
    return variant(triple, "endmodule", f"{lines}\nendmodule")


def write(folder, *triples):
    folder.mkdir(parents=True, exist_ok=True)
    for triple in triples:
        for suffix, text in (("prompt.txt", triple.spec), ("ref.sv", triple.reference), ("test.sv", triple.testbench)):
            (folder / f"{triple.name}_{suffix}").write_text(text, encoding="utf-8")
    return folder


COUNTER = problem(
    "counter",
    "clk rst_n up",
    "count:4",
    "always @(posedge clk or negedge rst_n) if (!rst_n) count <= 0; else if (up) count <= count + 1;",
    words="Count the rising edges at which up is high. rst_n is asynchronous, and active low.",
    stimulus="repeat (2) @(posedge tick); rst_n <= 1; repeat (40) @(posedge tick) up = $random;",
)
COUNTER_MODEL = """class TopModule:
    def __init__(self):
        self.count = 0

    def eval(self, inputs):
        self.count = (self.count + inputs["up"]) & 15 if inputs["rst_n"] else 0
        return {"count": self.count}
"""

ADDER = problem("adder", "a:16 b:16", "sum:16 same", "assign sum = a + b; assign same = a == b;")

_INVERTER = "module invert (input [3:0] x, output [3:0] y);\n  assign y = ~x;\nendmodule"
BORROWER = problem(
    "borrower",
    "a:4",
    "y:4",
    "invert one (a ^ `KEY, y);",
    words=f"Use this module:\n```\n{_INVERTER}\n```",
    macros="`define KEY 4'd9",
)

# Its reset is synchronous and active low, and neither its name nor its testbench tells.
REGISTER = problem("register", "clk rst d:8", "q:8", "always @(posedge clk) q <= rst ? d : 8'd7;")

DETECTOR = problem(
    "detector",
    "clk rst_n a",
    "match",
    """reg [6:0] seen;
  always @(posedge clk or negedge rst_n) if (!rst_n) seen <= 0; else seen <= {seen, a};
  always @(posedge clk, negedge rst_n) if (!rst_n) match <= 0; else match <= {seen, a} == 8'b10110010;""",
)

TIMER = problem(
    "timer",
    "clk reset",
    "done",
    "reg [11:0] n; always @(posedge clk) n <= reset ? 0 : n + !done; assign done = n == 3000;",
)

CROSSING = problem(
    "crossing",
    "wclk rclk rst_n d:4",
    "q:4",
    """reg [3:0] held;
  always @(posedge wclk or negedge rst_n) if (!rst_n) held <= 0; else held <= d;
  always @(posedge rclk or negedge rst_n) if (!rst_n) q <= 0; else q <= held;""",
    clock="wclk",
)

# Whether `q` gets the old `held` or the new depends on the order in which Icarus wakes the blocks, which varies.
RACY = problem(
    "racy",
    "clk rst_n d:4",
    "q:4",
    """reg [3:0] held; // zwölf Übergänge
  always_ff @(posedge clk or negedge rst_n) if (!rst_n) held = 0; else held = d;
  always_ff @(posedge clk or negedge rst_n) if (!rst_n) q <= 0; else q <= held;""",
)

LATCH = problem("latch", "open d:4", "q:4", "always @* if (open) q = d;")

_BUFFER = "assign y = enable ? a : 4'bz;"
TRISTATE = problem("tristate", "enable a:4", "y:4", _BUFFER, words="Unless enabled, y is high-impedance.")
UNSAID = problem("unsaid", "enable a:4", "y:4", _BUFFER, words="When enabled, y is a.")

ALL = [COUNTER, ADDER, BORROWER, REGISTER, DETECTOR, TIMER, CROSSING, LATCH, TRISTATE, UNSAID]
