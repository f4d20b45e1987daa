"""The two uses of a problem's own testbench: its stimulus, and upstream's verdict."""

import re
from itertools import groupby

from hourglass.domains.chip.harness.ports import Interface
from hourglass.domains.chip.harness.triple import Triple, borrowed_modules
from hourglass.sandboxes.verilog import SimulationError, simulation

TRUSTED_SECONDS = 30
MAX_ROWS = 500_000

_UPSTREAM_PASS = re.compile(r"^Mismatches: 0 in \d+ samples$", re.MULTILINE)
_UPSTREAM_FAIL = re.compile(
    "error|TIMEOUT|always_comb process has no sensitivities|found no sensitivities so it will never trigger"
    "|is declared here as wire|Unknown module type|Unable to bind wire/reg"
)


def record_stimulus(triple: Triple, interface: Interface) -> list[int]:
    """The inputs at the end of each time step in which they changed. Unknown bits become zeros."""
    testbench = re.sub(r"'\{\s*default\s*:\s*'?0\s*\}", "'0", triple.testbench)  # the same, in words Icarus knows
    helpers = borrowed_modules(triple.reference + "\n" + testbench, triple.spec)
    files = {f"{triple.name}_test.sv": testbench, f"{triple.name}_ref.sv": f"{triple.reference}\n{helpers}"}
    test = "".join(f'`line 1 "{name}" 0\n{text}\n' for name, text in files.items())
    with simulation(TRUSTED_SECONDS) as run:
        try:
            run.run("tb", {"macros.sv": triple.macros(), "test.sv": test, "recorder.sv": _recorder(interface)})
        except SimulationError as error:
            raise SimulationError(f"{error} Does the testbench call $finish?") if error.timed_out else error from None
        lines = [line for line, _ in groupby((run.read("recording") or "").split())]
    if len(lines) > MAX_ROWS:
        raise SimulationError(f"The testbench changes its inputs more than {MAX_ROWS:,} times, which is the limit.")
    return [int(line.replace("x", "0").replace("z", "0"), 2) for line in lines]


def _recorder(interface: Interface) -> str:
    """A `TopModule` that behaves as the reference does, since some testbenches react to the outputs."""
    ports = ", ".join(f"{port.direction} wire [{port.width - 1}:0] \\{port.name} " for port in interface.ports)
    fields = [
        f"\\{port.name} === {port.width}'bz, " * (port.direction == "inout") + f"\\{port.name} "
        for port in reversed(interface.inputs)
    ]
    row = ", ".join(fields) or "1'b0"
    return (
        f"module TopModule ({ports});\n  RefModule recorded_design (.*);\n"
        f"  wire [{interface.row_width - 1}:0] recorded_row = {{{row}}};\n"
        '  integer recorded_file = $fopen("recording");\n'
        '  always begin $fstrobe(recorded_file, "%b", recorded_row); @(recorded_row); end\nendmodule\n'
    )


def upstream_verdict(triple: Triple, design: str, seconds: float) -> bool:
    """What ChipBench's own flow says, faults and all. Only this one bit leaves the run that holds the reference."""
    try:
        with simulation(seconds) as run:
            run.screen(design)
            log = run.run(
                "tb", {"design.sv": design, "test.sv": triple.testbench, "ref.sv": triple.reference}, warn=True
            )
    except SimulationError:
        return False
    return bool(_UPSTREAM_PASS.search(log)) and not _UPSTREAM_FAIL.search(log)
