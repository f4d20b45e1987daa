"""Run by test_full_disk.py, in a mount namespace where pytest's temporary folder is a small tmpfs."""

import asyncio
import gc
import shutil
from contextlib import suppress

import pytest

import hourglass
from hourglass import Stopped, UserError
from tests.helpers import REPLY, run_arc, write_tasks
from tests.loopback.batches import BatchLoopback

MB = 1 << 20


@pytest.fixture
def leave(tmp_path):
    """Fill the disk until only so many bytes are free. With None, empty it again."""

    def leave(free):
        (tmp_path / "filler").write_bytes(b"")
        if free is not None:
            with suppress(OSError):  # A run may take some of the room between measuring it and filling it.
                (tmp_path / "filler").write_bytes(bytes(shutil.disk_usage(tmp_path).free - free))

    gc.collect()  # An earlier test's journal frees its log when it closes.
    assert shutil.disk_usage(tmp_path).total < 100 * MB
    yield leave
    leave(None)


@pytest.mark.parametrize("free", [0, 40_000, 72_000, 100_000])
def test_a_run_that_cannot_be_created_leaves_nothing_and_costs_nothing(server, tmp_path, leave, free):
    data = write_tasks(tmp_path / "tasks", 4)
    leave(free // 4096 * 4096)
    with pytest.raises(UserError, match="Make room"):
        run_arc(server, tmp_path, data=data)
    assert not server.prompts and not any((tmp_path / "run").iterdir())


@pytest.mark.parametrize(("free", "paid_twice"), [(4 * MB, 0), (0, 4)])
def test_a_disk_that_fills_stops_the_run_and_only_a_sudden_one_costs_the_calls_in_flight(
    server, tmp_path, leave, free, paid_twice
):
    def reply(prompt):
        if len(server.prompts) == 8:
            leave(free)
        return asyncio.sleep(0.02, REPLY)

    server.reply = reply
    run = run_arc(server, tmp_path, tasks=8, concurrency=4, budget=100)
    assert run.status == "stopped" and "Make room" in run.stopped and "incomplete" in repr(run)
    leave(None)
    (row,) = hourglass.resume(run.folder, progress=False).results
    assert (row.finished, row.errors, row.pass_at) == (8, 0, {"1": 1}) and len(server.prompts) <= 24 + paid_twice


def test_resuming_on_a_full_disk_stops_again(server, tmp_path, leave):
    run_arc(server, tmp_path, budget=0).journal.close()
    leave(0)
    with pytest.raises(Stopped, match="Make room"):
        hourglass.resume(tmp_path / "run", budget=10, progress=False)
    leave(None)
    assert hourglass.resume(tmp_path / "run", budget=10, progress=False).complete and len(server.prompts) == 3


def test_a_run_that_closes_on_a_full_disk_keeps_what_it_stored(server, tmp_path, leave):
    run = run_arc(server, tmp_path, tasks=20)  # It is still open here, so its log is not yet folded into the file.
    leave(0)
    run.journal.close()
    leave(None)
    assert hourglass.Run(run.folder).complete


def test_a_file_of_requests_is_whole_or_absent(server, tmp_path, leave):
    data = write_tasks(tmp_path / "tasks", 40)
    leave(4 * MB)
    with pytest.raises(Stopped, match=r"requests\.jsonl cannot be written"):
        run_arc(server, tmp_path, data=data, samples=40, tier="files")
    assert all(path.name.startswith(("journal", "writer")) for path in (tmp_path / "run").iterdir())
    leave(None)
    assert "Requests to answer: 1600," in hourglass.resume(tmp_path / "run", progress=False).stopped


def test_a_job_whose_replies_find_no_room_is_collected_again(tmp_path, leave):
    with BatchLoopback(lambda prompt: REPLY, ending=lambda job: leave(0) or "completed") as server:
        assert "Make room" in run_arc(server, tmp_path, tasks=4, tier="batch").stopped
        leave(None)
        server.ending = lambda job: "completed"
        assert hourglass.resume(tmp_path / "run", progress=False).complete and len(server.prompts) == 12
