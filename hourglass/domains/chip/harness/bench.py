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
  wire [{top_out}:0] line;
  reg [{top_out}:0] lines [0:{last}];
  reg [31:0] step = 0;
  {wiring}
  initial begin
    $readmemh("{name}.in", rows);
    #100 row = rows[0] ^ {row_width}'b{unknown_clocks};
    #100 repeat ({count}) begin row = rows[step]; #100 lines[step] = line; step++; end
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
) -> str:
    """The output bits for each of the encoded rows, one line after another with nothing between.

    The module must have `ports`. The bench is named after a hash of the source, so the source cannot name it,
    and no other module is there to name.
    """
    name = "bench_" + sha256(source.encode(errors="replace")).hexdigest()[:16]
    count = stimulus.count("\n")
    with simulation(seconds) as run:
        if module == "RefModule":
            run.add({DESIGN: source})
        else:
            run.add_untrusted(DESIGN, source)
        run.add({"bench.sv": _bench(name, module, interface, count), f"{name}.in": stimulus})
        try:
            run.compile(name, "bench.sv", DESIGN)
        except SimulationError as error:
            if error.timed_out:
                raise
            # Compiled alone, the design's faults come without the bench's.
            faults = port_faults(interface.ports, _compile_alone(run, module))
            raise SimulationError("\n".join(faults) or str(error)) from None
        if faults := port_faults(ports, _ports(run, module)):
            raise SimulationError("\n".join(faults))
        run.run()
        lines = re.sub(r"//.*", "", run.read(f"{name}.out") or "").replace("\n", "")
    if len(lines) != count * interface.line_width or not lines.isascii():
        raise SimulationError("The design ended the simulation before the stimulus was over.")
    return lines


def ports_of(design: str) -> list[Port]:
    """The ports of a candidate, which must compile by itself."""
    with simulation() as run:
        run.add_untrusted(DESIGN, design)
        return _compile_alone(run, "TopModule")


def _compile_alone(run: Simulation, module: str) -> list[Port]:
    run.compile(module, DESIGN)
    return _ports(run, module)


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
    wiring += [f"assign line = {{{', '.join(outputs)}}};", f"{module} {name}_design ({', '.join(links)});"]
    return _BENCH.format(
        name=name,
        top_in=interface.row_width - 1,
        row_width=interface.row_width,
        top_out=interface.line_width - 1,
        count=count,
        last=count - 1,
        wiring="\n  ".join(wiring),
        unknown_clocks=f"0{interface.mask(interface.clocks):b}"[-interface.row_width :].replace("1", "x"),
    )
