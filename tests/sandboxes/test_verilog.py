import os
import shutil
import subprocess
import sys

import pytest

from hourglass.errors import Stopped, UserError
from hourglass.sandboxes import linux
from hourglass.sandboxes.verilog import SimulationError, find_icarus, icarus, install, simulation

confined = pytest.mark.skipif(not linux.can_confine(), reason="needs Landlock")


def simulate(body, before="", seconds=3):
    source = f"{before}\nmodule top;\n{body}\nendmodule"
    with simulation(seconds) as run:
        run.screen(source)
        return run.run("top", {"top.sv": source})


def test_a_design_runs():
    assert simulate('initial $display("%0d", 6 * 7);') == "42\n"


def test_ports_are_read_from_the_compiled_design():
    with simulation() as run:
        outer = "module a #(W = 3) (input [W:0] x, inout y); b one (x[0]); endmodule"
        run.compile("a", {"a.sv": outer, "b.sv": "module b (input z); endmodule"})
        assert run.ports("a") == [("x", "input", 4), ("y", "inout", 1)]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ('initial forever $display("again and again");', "Simulation did not end"),
        (
            "function integer f(input integer n); while (1) f = n; endfunction\nlocalparam P = f(1);",
            "Compilation did not",
        ),
        ("int a[]; initial begin a = new[1 << 30]; $display(a[5]); end", "memory limit"),
        ("//" + "x" * 2**20, "longer than the limit"),
    ],
    ids=["simulation", "compilation", "memory", "size"],
)
def test_a_design_is_bounded(body, words):
    with pytest.raises(SimulationError, match=words):
        simulate(body, seconds=0.5)


def test_output_is_bounded():
    assert len(simulate('initial repeat (50000) $display("a line of some length");')) < 2**17


@confined
def test_a_design_cannot_wait_for_its_own_output():
    assert simulate('initial $display("%0d", $fopen("/dev/stdout", "r"));') == "0\n"
    with pytest.raises(SimulationError, match="/dev/stderr not found"):
        simulate('`include "/dev/stderr"')


@confined
def test_a_design_cannot_learn_the_name_of_the_file_that_lists_its_ports():
    assert simulate('initial $display("%0d", $fgetc($fopen("settings", "r")));') == "-1\n"


def test_a_fault_is_told_in_the_same_words_every_time():
    def told():
        with pytest.raises(SimulationError, match="not defined") as fault:
            simulate("initial $unheard_of;")
        return str(fault.value)

    assert told() == told()


def test_a_full_disk_is_no_fault_of_the_design(monkeypatch, tmp_path):
    nearly_full = shutil.disk_usage(tmp_path)._replace(free=20_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: nearly_full)
    with pytest.raises(Stopped, match="Make room"):
        simulate("")


@confined
def test_a_design_reaches_no_file_outside_its_folder(tmp_path):
    (tmp_path / "answer.sv").write_text("wire answer = 1;\n")
    assert simulate(f'initial $display("%0d", $fopen("{tmp_path}/answer.sv", "r"));') == "0\n"
    simulate(f'reg m[0:0]; initial $writememb("{tmp_path}/written", m);')
    assert not (tmp_path / "written").exists()
    with pytest.raises(SimulationError):
        simulate(f'`include "{tmp_path}/answer.sv"\ninitial $display(answer);')


@pytest.mark.parametrize(
    ("before", "body"),
    [
        ("", 'integer f = $fopen("FILE", "w");'),
        ("", 'reg m[0:0]; initial $readmemh("FILE", m);'),
        ("", 'initial begin $dumpfile("FILE"); $dumpvars; end'),
        ("", '`include "FILE"'),
        ("`define A $write\n`define B memh", 'reg m[0:0]; initial `A`B("FILE", m);'),
        ("`define DO(what) `what", '`DO(include) "FILE"'),
    ],
)
def test_without_confinement_a_design_that_touches_files_is_refused(monkeypatch, tmp_path, before, body):
    monkeypatch.setattr(linux, "can_confine", lambda: False)
    with pytest.raises(SimulationError, match="cannot confine"):
        simulate(body.replace("FILE", str(tmp_path / "file")), before)
    assert not (tmp_path / "file").exists()


def test_without_confinement_other_designs_run(monkeypatch):
    monkeypatch.setattr(linux, "can_confine", lambda: False)
    assert simulate('initial begin $display("%0d", $clog2(`N)); $finish(0); end', "`define N 8") == "3\n"


def test_processes_that_need_the_simulator_at_once_share_one_installation(tmp_path):
    code = "from tests.sandboxes.test_verilog import *; print(icarus(), simulate('initial $display(1 + 1);').strip())"
    environment = os.environ | {"HOURGLASS_CACHE": str(tmp_path / "a cache"), "PATH": ""}
    processes = [
        subprocess.Popen([sys.executable, "-c", code], env=environment, stdout=-1, text=True) for _ in range(2)
    ]
    assert {process.communicate()[0] for process in processes} == {f"{tmp_path}/a cache/icarus-12/bin/iverilog 2\n"}


@pytest.mark.parametrize(("version", "suits"), [("12.0", True), ("13.0", False)])
def test_only_version_12_is_taken_from_the_path(monkeypatch, tmp_path, version, suits):
    (tmp_path / "bin").mkdir()
    (tmp_path / "lib" / "x86_64-linux-gnu" / "ivl").mkdir(parents=True)
    for name in ("iverilog", "vvp"):
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\necho 'Icarus Verilog version {version} (stable)'")
        (tmp_path / "bin" / name).chmod(0o755)
    monkeypatch.setenv("HOURGLASS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert (find_icarus() is not None) == suits


def test_a_failed_installation_says_what_to_do_and_leaves_nothing_that_passes_for_one(monkeypatch, tmp_path):
    def offline(prefix):
        (prefix / "bin").mkdir(parents=True)
        raise ConnectionError("no route")

    monkeypatch.setenv("HOURGLASS_CACHE", str(tmp_path))
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(install, "_install", offline)
    with pytest.raises(UserError, match=r"no route.*on PATH"):
        icarus.__wrapped__()
    assert find_icarus() is None
