"""Examples in, a rule and a program out."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from hourglass.domains.pairs.examples import Sheet, as_json
from hourglass.domains.pairs.learned import Learned
from hourglass.domains.pairs.write import write_rows
from hourglass.errors import Stopped, UserError
from hourglass.runs.journal import digest
from hourglass.runs.launch import arun, new_folder
from hourglass.runs.store import FILE
from hourglass.state import Example
from hourglass.threads import blocking


async def alearn(
    examples: str | Path | Mapping[Any, Any] | Iterable[Any],
    *,
    queries: Iterable[Any] = (),
    holdout: float = 0,
    **settings: Any,
) -> Learned:
    """Learn a function from `(input, output)` pairs, a dict, or a table's file.

    `queries` are inputs that it must also handle. `settings`, such as `model` and `samples`, are those of `run`.
    """
    folder = new_folder("pairs", settings.pop("out", None))
    options = {"holdout": holdout, **settings.pop("options", {})}
    if isinstance(examples, str | Path):
        if list(queries):
            raise UserError("With a file, the queries are its rows that have no output.")
        run = await arun("pairs", data=examples, options=options, out=folder, **settings)
    else:
        rows = _rows(examples.items() if isinstance(examples, Mapping) else examples, queries)
        data = folder / f"examples-{digest(rows)[:8]}.jsonl"  # kept with the run, so that it can be resumed
        write_rows(data, rows)
        try:
            run = await arun("pairs", data=data, options=options, out=folder, **settings)
        finally:
            if not (folder / FILE).exists():  # the run never began
                data.unlink()
                with suppress(OSError):
                    folder.rmdir()
    if not run.complete:
        raise Stopped(
            f"{run.stopped or 'Some samples were lost.'} Go on with hourglass.resume({str(folder)!r}).learned"
        )
    return run.learned


learn = blocking(alearn)


def _rows(examples: Iterable[Any], queries: Iterable[Any]) -> list[dict[str, Any]]:
    rows = {}
    for number, pair in enumerate([*examples, *((query, None) for query in queries)], 1):
        match dict(pair) if isinstance(pair, Example) else pair:
            case [given, output] | {"input": given, "output": output}:
                rows[number] = as_json({"input": given, "output": output}, f"Example {number}")
            case _:
                raise UserError(f"Example {number} is {pair!r:.60}. Expected a pair, (input, output).")
    Sheet(name="learn", rows=rows, unit="example").examples()  # refuse contradictions before a file is written
    return list(rows.values())
