"""`hourglass demo`: recorded replies, through the real graph, sandbox and scorer."""

from pathlib import Path
from typing import Annotated

from typer import Option

import hourglass
from hourglass.cli.options import Json
from hourglass.cli.output import show, show_json

RECORDING = Path(__file__).with_name("recording.jsonl")


def demo(
    out: Annotated[Path | None, Option(metavar="RUN", help="The run's folder.  [default: under runs/]")] = None,
    json: Json = False,
) -> None:
    """Replay a shipped recording on three ARC training tasks. It needs no key."""
    from hourglass.cli.demo.picture import task_panel
    from hourglass.files import read_json_lines

    tasks = [line["task"] for _, line in read_json_lines(RECORDING)]
    run = hourglass.run("arc", data="training", tasks=tasks, model=f"replay:{RECORDING}", out=out, progress=False)
    report = run.folder / "report.html"
    hourglass.report(run, out=report)
    if json:
        show_json(run.to_json() | {"report": str(report)})
        return
    show(
        "This is a replay. The replies are model-written, recorded and unedited; no model is being called.",
        "The graph, the sandbox and the scorer are running for real.\n",
        *(task_panel(run.journal, task) for task in dict.fromkeys(tasks)),
        run,
        f"\nWhat each stage saw and wrote: {report}",
        "With a live model (set OPENAI_API_KEY first):\n  hourglass run arc --model openai:gpt-5.5 --limit 5",
    )
