"""A run stored by any release opens, whole, in this one. Never regenerate a file in formats/: add another."""

import shutil
from pathlib import Path

import pytest

import hourglass
from hourglass.runs.store import FILE, FORMAT


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_stored_competition_with_scripted_replies_opens_whole(tmp_path, number):
    shutil.copy(Path(__file__).with_name("formats") / f"{number}.sqlite", tmp_path / FILE)
    run = hourglass.Run(tmp_path)
    [row] = run.results
    assert (row.complete, row.slot1, row.runs, row.calls, row.cost_usd) == (True, 1, 2, 8, pytest.approx(0.016))

    sample = "hourglass", "1e0a9b12", 1
    calls = list(run.journal.calls(*sample))
    assert [call.key.stage for call in calls] == ["induce", "deduce", "implement", "refine"]
    assert "<feedback>" in calls[-1].request.prompt
    assert run.journal.outcome(*sample).last("artifact") in calls[-1].reply.text
    assert run.journal.predictions(*sample) == run.journal.problem("1e0a9b12").answers
    assert hourglass.export(run, "kaggle", tmp_path / "submission.json").score == 1
    assert hourglass.report(run, out=tmp_path / "report.html").stat().st_size > 10_000
