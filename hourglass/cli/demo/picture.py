"""A solved ARC task in the terminal: its grids in colour, then φ and T."""

from rich.columns import Columns
from rich.console import Group
from rich.panel import Panel
from rich.text import Text

from hourglass.domains.arc.grids import Grid
from hourglass.runs.journal import Journal
from hourglass.runs.tables import plain

PALETTE = ("000000", "0074d9", "ff4136", "2ecc40", "ffdc00", "aaaaaa", "f012be", "ff851b", "7fdbff", "870c25")
LINES_SHOWN = 9


def task_panel(journal: Journal, task: str) -> Panel:
    problem, outcome = journal.problem(task), journal.outcome("hourglass", task, 0)
    example = problem.task.support[0]
    grids = {
        "example": example.input,
        "its output": example.output,
        "query": problem.task.queries[0],
        "prediction": outcome.predictions[0],
    }
    body = Group(
        Columns([_grid(name, grid) for name, grid in grids.items() if grid], padding=(0, 1)),
        *_field("φ, the schema", outcome.last("phi")),
        *_field("T, the rule", outcome.last("rule")),
    )
    return Panel(body, title=f"{task}: {journal.score('hourglass', task, 0).reason}", title_align="left")


def _grid(name: str, grid: Grid) -> Text:
    """Each cell keeps its digit, faintly, for terminals and logs with no colour."""
    text = Text.assemble((name, "bold"))
    for row in grid:
        text.append("\n")
        for cell in row:
            text.append(f"{cell} ", f"#555555 on #{PALETTE[cell]}")
    return text


def _field(name: str, text: str) -> list[Text]:
    lines = [line for line in text.replace("**", "").splitlines() if line.strip()]
    rest = [Text(f"… {len(lines) - LINES_SHOWN} more lines in the report", "dim")] * (len(lines) > LINES_SHOWN)
    return [Text(f"\n{name}", "bold cyan"), plain("\n".join(lines[:LINES_SHOWN])), *rest]
