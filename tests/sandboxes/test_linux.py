"""Confined commands, and what only the Linux sandbox offers."""

import os
import shutil
import socket
import sys
from pathlib import Path

import pytest

from hourglass.errors import Stopped
from hourglass.sandboxes import Limits, linux
from hourglass.sandboxes.forks import folder_of

confined = pytest.mark.skipif(not linux.can_confine(), reason="needs Landlock")


@pytest.fixture(params=[pytest.param(True, marks=confined), False], ids=["confined", "limited"])
def shell(request, monkeypatch, tmp_path):
    monkeypatch.setattr(linux, "can_confine", lambda: request.param)
    return lambda script, **options: sh(script, tmp_path, **options)


def sh(script, folder, read=(), **options):
    places = {"cwd": folder, "read": ["/bin", "/usr/bin", *read], "write": [folder]}
    return linux.run_confined(["/bin/sh", "-c", script], **places, **options)


def test_a_command_starts_others_and_writes_in_its_folder(shell, tmp_path):
    assert shell("echo out | cat > file; cat file; echo err >&2; exit 3") == (3, "out\nerr\n", False)
    assert (tmp_path / "file").read_text() == "out\n"


def test_a_command_has_only_the_environment_that_it_is_given(shell):
    assert shell("echo $HOME$PYTHONHASHSEED$GIVEN", env={"GIVEN": "yes"}).output == "yes\n"


def test_long_output_keeps_its_start_and_end(shell):
    output = shell("seq 100000", limits=Limits(output_bytes=100)).output
    assert output.startswith("1\n2\n") and output.endswith("\n100000\n") and len(output) < 110


@pytest.mark.parametrize(
    ("script", "limits"),
    [
        ("while :; do :; done", Limits(seconds=0.2)),
        ("sh -c 'while :; do :; done'; exit 1", Limits(seconds=0.5)),
        ("sleep 600", Limits(wall_seconds=0.3)),
    ],
)
def test_a_command_is_ended_in_time(shell, script, limits):
    assert shell(script, limits=limits).timed_out


def test_what_a_command_leaves_running_is_ended(shell):
    assert shell("sleep 600 & echo done") == (0, "done\n", False)


def test_a_command_that_cannot_start_is_no_verdict(tmp_path):
    with pytest.raises(Stopped, match="missing"):
        linux.run_confined([tmp_path / "missing"], cwd=tmp_path)


@confined
def test_a_command_reads_and_writes_only_where_it_may(tmp_path):
    scratch, shown, hidden = folders = [tmp_path / name for name in ("scratch", "shown", "hidden")]
    for folder in folders:
        folder.mkdir()
        (folder / "file").write_text(folder.name)
    assert sh(f"cat {shown}/file", scratch, [shown]).output == "shown"
    for script in (f"cat {hidden}/file", f"echo > {shown}/file", f"chmod 777 {shown}/file", f"rm {shown}/file"):
        assert sh(script, scratch, [shown]).returncode != 0
    assert (shown / "file").read_text() == "shown"
    assert sh(f"kill -0 {os.getpid()}", scratch).returncode != 0


@confined
def test_a_command_has_no_network(tmp_path):
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 0))
        code = f"import _socket; _socket.socket(type=_socket.SOCK_DGRAM).sendto(b'x', {server.getsockname()})"
        done = linux.run_confined([sys.executable, "-S", "-c", code], cwd=tmp_path, read=[sys.prefix, sys.base_prefix])
    assert "PermissionError: [Errno 1]" in done.output


@confined
def test_threads_and_the_libraries_behind_extensions_work():
    source = """
import bz2, ctypes, lzma, ssl
from concurrent.futures import ThreadPoolExecutor
def solve(x):
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(lambda module: module.decompress(module.compress(b"z")).decode(), [bz2, lzma]))
"""
    assert linux.LinuxSandbox().run(source, ["solve"], [0], Limits()) == [(["z", "z"], None)]


@confined
def test_numpy_works_when_its_files_are_links_and_what_lies_beside_them_stays_hidden(tmp_path, monkeypatch):
    store = Path(folder_of("numpy"))
    for folder in store.glob("numpy*"):
        skipped = shutil.ignore_patterns("tests")
        shutil.copytree(folder, tmp_path / folder.name, copy_function=os.symlink, ignore=skipped)
    (tmp_path / "answers.json").write_text("[]")
    monkeypatch.setattr(linux, "folder_of", lambda package: str(tmp_path))
    source = "import numpy\ndef solve(path):\n    return open(path).read() if path else numpy.fft.fft([1, 2]).real"
    inputs = [None, str(tmp_path / "answers.json"), pytest.__file__]
    computed, *denied = linux.LinuxSandbox().run(source, ["solve"], inputs, Limits())
    assert computed == ([3, -1], None)
    assert all("PermissionError" in attempt.error for attempt in denied)
