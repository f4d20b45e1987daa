"""Plays rows of inputs into one module, and samples its outputs after each has settled."""

import re
from collections.abc import Sequence
from hashlib import sha256

from hourglass.domains.chip.harness.ports import Interface, Port, port_faults
from hourglass.sandboxes.verilog import SECONDS, Simulation, SimulationError, simulation

DESIGN = "design.sv"

# Time advances far between rows, so that a design's own `#1` settles. At power-up, data is known before clocks are.
_BENCH = """`timescale 1ns/1ps
module {name};
  reg [{top_in}:0] row, rows [0:{last}];
  reg [{top_out}:0] lines [0:{last}];
  reg [31:0] step = 0;
  {wiring}
  initial begin
    $readmemh("{name}.in", rows);
    #100 row = rows[0] ^ {row_width}'b{unknown_clocks};
    #100 repeat ({count}) begin row = rows[step]; #100 lines[step] = {{{outputs}}}; step++; end
    $writememb("{name}.out", lines);
    $finish(0);
  end
endmodule
"""


def encode(rows: Sequence[int]) -> str:
    return "".join([f"{row:x}\n" for row in rows])


def play(
    source: str,
    interface: Interface,
    stimulus: str,
    *,
    module: str = "TopModule",
    seconds: float = SECONDS,
    ports: Sequence[Port] = (),
    unknown_is_true: bool = False,
) -> str:
    """The output bits for each of the encoded rows, one line after another with nothing between.

    The module must have `ports`. The bench is named after a hash of the source, so the source cannot name it,
    and no other module is there to name.
    """
    name = "bench_" + sha256(source.encode(errors="replace")).hexdigest()[:16]
    count = stimulus.count("\n")
    sources = {"bench.sv": _bench(name, module, interface, count), DESIGN: source}
    with simulation(seconds) as run:
        if module != "RefModule":
            run.screen(source)
        run.add({f"{name}.in": stimulus})
        try:
            (run.run_taking_unknown_as_true if unknown_is_true else run.run)(name, sources)
        except SimulationError as error:
            if error.timed_out:
                raise
            run.compile(module, {DESIGN: source})  # alone, the design's faults come without the bench's
            raise SimulationError("\n".join(port_faults(ports, _ports(run, module))) or str(error)) from None
        if faults := port_faults(ports, _ports(run, module)):
            raise SimulationError("\n".join(faults))
        lines = re.sub(r"//.*", "", run.read(f"{name}.out") or "").replace("\n", "")
    if len(lines) != count * interface.line_width or not lines.isascii():
        raise SimulationError("The design ended the simulation before the stimulus was over.")
    return lines


def ports_of(design: str) -> list[Port]:
    """The ports of a candidate, which must compile by itself."""
    with simulation() as run:
        run.screen(design)
        run.compile("TopModule", {DESIGN: design})
        return _ports(run, "TopModule")


def _ports(run: Simulation, module: str) -> list[Port]:
    ports = [{"name": name, "direction": way, "width": width} for name, way, width in run.ports(module)]
    return [Port.model_validate(port) for port in ports if port["direction"] in ("input", "output", "inout")]


def _bench(name: str, module: str, interface: Interface, count: int) -> str:
    wiring, links = [], []
    for number, port in enumerate(interface.ports):
        wire = f"port{number}"
        wiring.append(f"wire [{port.width - 1}:0] {wire};")
        links.append(f".\\{port.name} ({wire})")
        if port.direction != "output":
            low = interface.offsets[port.name]
            release = f"row[{low + port.width}] ? 'z : " if port.direction == "inout" else ""
            wiring.append(f"assign {wire} = {release}row[{low} +: {port.width}];")
    outputs = [f"port{number}" for number, port in enumerate(interface.ports) if port.direction != "input"]
    wiring.append(f"{module} {name}_design ({', '.join(links)});")
    return _BENCH.format(
        name=name,
        top_in=interface.row_width - 1,
        row_width=interface.row_width,
        top_out=interface.line_width - 1,
        outputs=", ".join(outputs),
        count=count,
        last=count - 1,
        wiring="\n  ".join(wiring),
        unknown_clocks=f"0{interface.mask(interface.clocks):b}"[-interface.row_width :].replace("1", "x"),
    )
