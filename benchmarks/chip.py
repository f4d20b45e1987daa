"""CPU time of a verdict, ours beside upstream's, over ChipBench's 45 problems.

Usage: python -m benchmarks.chip CHIPBENCH_CHECKOUT

Upstream's verdict on Python models is timed too if `verilator`, `make` and `g++` are on PATH.
"""

import os
import shlex
import shutil
import subprocess
import sys
import time
from collections import Counter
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
    q = 0

    def eval(self, inputs):
        {}
"""
MODELS = {
    "Prob031_johnson_counter": (
        "self.q = (~self.q & 1) << 3 | self.q >> 1 if inputs['rst_n'] else 0; return {'Q': self.q}"
    ),
    "Prob020_write_state_machine_two_stage": (
        "self.q = self.q % 4 + inputs['data'] if inputs['rst'] else 0; return {'flag': int(self.q == 4)}"
    ),
    "Prob014_sequence_generator": (
        "self.q = self.q % 6 + 1 if inputs['rst_n'] else 0; return {'data': int('0001011'[self.q])}"
    ),
}
# Upstream's link command is written for Verilator 4. Version 5 needs one more object, which is built here once.
LINKER = '#!/bin/sh\ncase "$*" in *obj_dir/sim*) set -- "$@" {threads} -pthread;; esac\nexec {compiler} "$@"\n'


def cpu_seconds():
    """Of this process and all that it ever started, the sandbox's servers and their forks included."""
    return sum(sum(process.cpu_times()[:4]) for process in [psutil.Process(), *psutil.Process().children(True)])


def measure(works, count, rounds=ROUNDS):
    """The works take turns, so that a change in the machine's load meets them all. Each is set against the first."""
    cpu, wall = Counter(), Counter()
    for _ in range(rounds):
        for label, work in works.items():
            cpu_before, wall_before = cpu_seconds(), time.perf_counter()
            work()
            cpu[label] += cpu_seconds() - cpu_before
            wall[label] += time.perf_counter() - wall_before
    for label in works:
        scale, ratio = 1000 / count / rounds, cpu[label] / next(iter(cpu.values()))
        share = f"{ratio:8.3f} of the first" if len(works) > 1 else ""
        print(f"{label:48}{scale * cpu[label]:8.1f} ms CPU {scale * wall[label]:8.1f} ms wall{share}", flush=True)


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


def verilator_flow(checkout, folder, models):
    """Upstream's own cross-language check, which must pass each model."""
    root = Path(subprocess.check_output(["verilator", "--getenv", "VERILATOR_ROOT"], text=True).strip())
    threads, linker = folder / "threads.o", folder / "g++"
    subprocess.run(["g++", "-c", "-o", threads, root / "include" / "verilated_threads.cpp"], check=True)
    linker.write_text(LINKER.format(threads=threads, compiler=shutil.which("g++")))
    linker.chmod(0o755)
    path = os.pathsep.join([str(folder), str(Path(sys.executable).parent), os.environ["PATH"]])
    command = [sys.executable, "-B", checkout / "Tool_Box/crosslang_verify/main.py", "ref.sv", "--dut-py", "dut.py"]

    def flow():
        for triple, model in models:
            with TemporaryDirectory() as work:
                Path(work, "ref.sv").write_text(triple.reference)
                Path(work, "dut.py").write_text(model)
                subprocess.run(command, cwd=work, env=os.environ | {"PATH": path}, check=True, capture_output=True)

    return flow


def designs(checkout, folder, triples):
    solutions = [(triple, triple.solution()) for triple in triples]
    measure({"a trace, once": lambda: [reference_trace(t, "verilog", "scoring") for t in triples]}, len(triples), 1)
    works = {
        "Verilog: upstream's Makefile flow": makefile_flow(checkout, folder, triples),
        "Verilog: ours": lambda: [judge_design(*solution) for solution in solutions],
        "Verilog: ours, with upstream's beside it": lambda: [judge_design(*s, upstream=True) for s in solutions],
    }
    measure(works, len(triples))


def models(checkout, folder, triples):
    right = [(triple, MODEL.format(MODELS[triple.name])) for triple in triples if triple.name in MODELS]
    assert all(judge_model(*model).marks[0] for model in right)
    if shutil.which("verilator"):
        measure({"Python: upstream's Verilator flow": verilator_flow(checkout, folder, right)}, len(right), 1)
    measure({"Python: ours, on the same": lambda: [judge_model(*model) for model in right]}, len(right), 30)
    outputs = [dict.fromkeys(reference_trace(t, "python", "scoring").interface.columns, 0) for t in triples]
    constants = [MODEL.format(f"return {values}") for values in outputs]
    measure({"Python: ours, constants on all": lambda: list(map(judge_model, triples, constants))}, len(triples))


def hangs(triple):
    design = triple.solution().replace("endmodule", HANG)
    measure({"a design that hangs, both verdicts": lambda: judge_design(triple, design, upstream=True)}, 1, 1)
    measure({"a model that spins": lambda: judge_model(triple, MODEL.format("while True: pass"))}, 1, 1)
    measure({"a model that sleeps": lambda: judge_model(triple, MODEL.format("import time; time.sleep(99)"))}, 1, 1)


def main(checkout):
    triples = load_triples(checkout)
    icarus()
    with TemporaryDirectory() as folder:
        os.environ["HOURGLASS_CACHE"] = folder
        designs(checkout, Path(folder), triples)
        models(checkout, Path(folder), triples)
        hangs(next(triple for triple in triples if triple.name in MODELS))


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute()) if len(sys.argv) == 2 else sys.exit(__doc__)
