"""Two attempts at every ARC query, in the forms that Kaggle and ARC Prize's own scorer read."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from statistics import fmean
from typing import Any

from pydantic_core import to_json

from hourglass.analysis.series import Series
from hourglass.errors import UserError
from hourglass.runs.decisions import attempts
from hourglass.runs.tables import percent

PLACEHOLDER = [[0, 0], [0, 0]]
SLOTS = ("attempt_1", "attempt_2")
Submission = dict[str, list[dict[str, Any]]]


def kaggle(series: Sequence[Series], path: Path) -> dict[str, Any]:
    submission = _submission(only := _only(series))
    path.write_bytes(to_json(submission))
    return _scored(only, submission)


def arcprize(series: Sequence[Series], folder: Path) -> dict[str, Any]:
    """Their scorer divides by the files it finds and adds up every attempt's cost.

    So every task gets a file, and a task's whole spend goes on its first attempt.
    """
    submission = _submission(only := _only(series))
    for task, queries in submission.items():
        if task == "results" or any(character in task for character in "/\\\0") or not task.strip("."):
            raise UserError(f"ARC Prize's scorer cannot read a task with the id {task!r}. Use --format kaggle.")
        calls = only.run.journal.stored("calls", only.method, task)
        pairs = [
            {
                slot: {"answer": grid, "metadata": _metadata(only, task, index, calls if index == place == 0 else [])}
                for place, (slot, grid) in enumerate(query.items())
            }
            for index, query in enumerate(queries)
        ]
        with (folder / f"{task}.json").open("xb") as file:
            file.write(to_json(pairs))
    return _scored(only, submission)


def _only(series: Sequence[Series]) -> Series:
    run = series[0].run
    if run.manifest.domain != "arc":
        raise UserError(f"This format is for ARC, and {run.folder} is a run on {run.manifest.domain}. Try jsonl.")
    if len(series) > 1:
        raise UserError(f"A submission is of one method. Give --method one of: {', '.join(s.name for s in series)}.")
    return series[0]


def _submission(series: Series) -> Submission:
    return {
        task: [dict(zip(SLOTS, [*grids, PLACEHOLDER, PLACEHOLDER], strict=False)) for grids in queries]
        for task, queries in attempts(series.run.journal, series.method).items()
    }


def _scored(series: Series, submission: Submission) -> dict[str, Any]:
    summary = f"two attempts at each query of {len(submission):,} tasks"
    if missing := sum(query["attempt_1"] is PLACEHOLDER for queries in submission.values() for query in queries):
        summary += f" (placeholders for queries with no prediction: {missing:,})"
    answers = {task: series.run.journal.problem(task).answers for task in submission}
    if None in answers.values():
        return {"summary": f"{summary}, unscored for want of answers"}
    score = fmean(
        fmean(answer in query.values() for answer, query in zip(answers[task], queries, strict=True))
        for task, queries in submission.items()
    )
    return {"summary": f"{summary}, which score {percent(score)}", "score": score}


def _metadata(series: Series, task: str, index: int, calls: Sequence[dict[str, Any]]) -> dict[str, Any]:
    def total(column: str) -> Any:
        return sum(call[column] or 0 for call in calls)

    model = series.model
    times = [datetime.fromtimestamp(call["at"], UTC) for call in calls] or [datetime.fromtimestamp(0, UTC)]
    unused = {"accepted_prediction_tokens": 0, "rejected_prediction_tokens": 0}
    return {
        "model": model.model if model else "none",
        "provider": model.provider if model else "none",
        "start_timestamp": min(times),
        "end_timestamp": max(times),
        "choices": [],
        "kwargs": {
            "method": series.method,
            "caveats": series.run.manifest.caveats,
            "calls_of_unknown_cost": sum(call["cost_usd"] is None for call in calls),
        },
        "usage": {
            "prompt_tokens": total("input_tokens"),
            "completion_tokens": total("output_tokens"),
            "total_tokens": total("input_tokens") + total("output_tokens"),
            "completion_tokens_details": {"reasoning_tokens": total("thinking_tokens"), **unused},
        },
        "cost": {"prompt_cost": 0, "completion_cost": 0, "total_cost": total("cost_usd")},  # we keep only the total
        "task_id": task,
        "pair_index": index,
    }
