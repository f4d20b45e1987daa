"""CPU time of a verdict, ours beside upstream's, over ChipBench's 45 problems.

Usage: python -m benchmarks.chip CHIPBENCH_CHECKOUT
"""

import os
import shlex
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from hourglass.domains.chip.data import load_triples
from hourglass.domains.chip.harness.trace import reference_trace
from hourglass.domains.chip.harness.verdict import judge_design, judge_model
from hourglass.sandboxes.verilog import icarus

ROUNDS = 5
HANG = "reg spin = 0; initial #1 forever spin = ~spin;\nendmodule"
MODEL = """
class TopModule:
    def __init__(self):
        self.q = 0

    def eval(self, inputs):
        self.q = (~self.q & 1) << 3 | self.q >> 1 if inputs["rst_n"] else 0
        return {"Q": self.q}
"""


def cpu_seconds():
    """Of this process and all that it ever started, the sandbox's servers and their forks included."""
    return sum(sum(process.cpu_times()[:4]) for process in [psutil.Process(), *psutil.Process().children(True)])


def measure(label, work, count, rounds=ROUNDS):
    cpu, wall = cpu_seconds(), time.perf_counter()
    for _ in range(rounds):
        work()
    cpu, wall = cpu_seconds() - cpu, time.perf_counter() - wall
    print(f"{label:58} {1000 * cpu / count / rounds:8.1f} ms CPU {1000 * wall / count / rounds:8.1f} ms wall")


def makefile_flow(checkout, folder, triples):
    """Upstream's own configure and Makefile, on samples that are already generated."""
    data, samples, build = (folder / name for name in ("data", "samples", "build"))
    build.mkdir()
    data.mkdir()
    (data / "problems.txt").write_text("".join(f"{triple.name}\n" for triple in triples))
    for triple in triples:
        for suffix, text in (("prompt.txt", triple.spec), ("ref.sv", triple.reference), ("test.sv", triple.testbench)):
            (data / f"{triple.name}_{suffix}").write_text(text)
        (samples / triple.name).mkdir(parents=True)
        stem = samples / triple.name / f"{triple.name}_sample01"
        Path(f"{stem}.sv").write_text(triple.solution())
        Path(f"{stem}-sv-generate.log").touch()
    first = [str(icarus().iverilog.parent), str(Path(sys.executable).parent)]  # not a slow shim for Python
    environment = os.environ | {"PATH": os.pathsep.join([*first, os.environ["PATH"]])}

    def shell(command):
        subprocess.run(command, shell=True, cwd=build, env=environment, check=True, capture_output=True)

    options = [f"--with-dataset={data}", f"--with-problems={data}/problems.txt", f"--with-pregen={samples}"]
    shell(shlex.join(["bash", str(checkout / "configure"), "--with-samples=1", *options]))
    return lambda: shell("rm -f */*-sv-iv-test.log && make SHELL=/bin/bash sv-iv-test")


def main(checkout):
    triples = load_triples(checkout)
    designs = [(triple, triple.solution()) for triple in triples]
    johnson = next(triple for triple in triples if "johnson" in triple.name)
    icarus()
    with TemporaryDirectory() as folder:
        upstream = makefile_flow(checkout, Path(folder), triples)
        upstream()
        measure("upstream: Makefile flow", upstream, len(triples))
        os.environ["HOURGLASS_CACHE"] = folder
        measure("ours: a trace, once", lambda: [reference_trace(t, "verilog", "scoring") for t in triples], 45, 1)
        measure("ours: Verilog verdict", lambda: [judge_design(*design) for design in designs], 45)
        measure("ours, with upstream's beside it", lambda: [judge_design(*d, upstream=True) for d in designs], 45)

        outputs = [dict.fromkeys(reference_trace(t, "python", "scoring").interface.columns, 0) for t in triples]
        constants = [f"class TopModule:\n  def eval(self, inputs): return {values}" for values in outputs]
        assert all(judge_model(johnson, MODEL).marks)
        measure("ours: reference-model verdict, a right counter", lambda: judge_model(johnson, MODEL), 1, 100)
        measure("ours: reference-model verdict, constants", lambda: list(map(judge_model, triples, constants)), 45)
        hang = johnson.solution().replace("endmodule", HANG)
        measure("ours: a hang, both verdicts", lambda: judge_design(johnson, hang, upstream=True), 1, 1)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute()) if len(sys.argv) == 2 else sys.exit(__doc__)
