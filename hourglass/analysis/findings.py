"""Tables with their notes, for the terminal, Markdown, LaTeX, CSV, JSON and data frames."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from rich.console import RenderableType
from rich.padding import Padding
from rich.table import Table as TerminalTable

from hourglass.errors import unknown
from hourglass.runs import tables

Record = dict[str, Any]

LATEX_ROWS = 40
"""A float cannot break over pages, so a longer table is set in parts."""
_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # after \\, these would be read as its options
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"},
    **{"φ": r"$\phi$", "−": "$-$", "×": r"$\times$", "–": "--", "\ufffd": "?"},
}


@dataclass(frozen=True)
class Table:
    """`rows` holds the figures in full. `cells` is how people read them: `labels` columns of words, then figures."""

    title: str
    rows: Sequence[Record]
    cells: Sequence[Mapping[str, str]]
    caption: str = ""
    labels: int = 1

    @classmethod
    def of(
        cls, title: str, rows: Sequence[Record], show: Callable[[Record], dict[str, str]], caption: str, labels: int = 1
    ) -> "Table":
        return cls(title, rows, [show(row) for row in rows], caption, labels)

    @classmethod
    def printed(cls, table: TerminalTable, title: str = "Totals") -> "Table":
        """One that was made for the terminal. Its rows are its cells."""
        header = [str(column.header) for column in table.columns]
        lines = zip(*(map(str, column.cells) for column in table.columns), strict=True)
        cells = [dict(zip(header, line, strict=True)) for line in lines]
        labels = sum(column.justify == "left" for column in table.columns)
        return cls(str(table.title or title).strip(), cells, cells, str(table.caption or "").strip(), labels)

    @property
    def header(self) -> list[str]:
        return list(dict.fromkeys(name for row in self.cells for name in row))

    @property
    def body(self) -> list[list[str]]:
        header = self.header
        return [[row.get(name, "–") for name in header] for row in self.cells]


@dataclass(frozen=True, repr=False)
class Findings:
    """Print it, or show it in a notebook. Every form of it carries the notes."""

    tables: Mapping[str, Table]
    notes: Sequence[str]
    """Caveats, and which runs are incomplete."""
    summary: Record = field(default_factory=dict)
    """Further keys for the JSON form."""

    def __add__(self, other: "Findings") -> "Findings":
        notes = list(dict.fromkeys([*self.notes, *other.notes]))
        return Findings({**self.tables, **other.tables}, notes, self.summary | other.summary)

    def rows(self, table: str | None = None) -> list[Record]:
        """One table, by default the first, as `pandas.DataFrame` takes it."""
        if table and table not in self.tables:
            raise unknown("table", table, list(self.tables))
        return [row | {"notes": " ".join(self.notes)} for row in self.tables[table or next(iter(self.tables))].rows]

    def to_json(self) -> Record:
        return self.summary | {name: list(table.rows) for name, table in self.tables.items()} | {"notes": self.notes}

    def to_csv(self) -> str:
        """All tables in one, with a column that says which."""
        from hourglass.domains.pairs.write import as_cell

        rows = [{"table": name} | row for name in self.tables for row in self.rows(name)]
        rows = rows or [{"notes": " ".join(self.notes)}]
        columns = [*dict.fromkeys(name for row in rows for name in row if name != "notes"), "notes"]
        writer = csv.writer(text := io.StringIO(), lineterminator="\n")
        for cells in [columns, *(map(row.get, columns) for row in rows)]:
            writer.writerow(_line(as_cell(cell)) for cell in cells)
        return text.getvalue()

    def to_markdown(self) -> str:
        blocks = []
        for table in self.shown:
            rule = [":--" if index < table.labels else "--:" for index in range(len(table.header))]
            lines = [map(_markdown, table.header), rule, *(map(_markdown, row) for row in table.body)]
            grid = "\n".join(f"| {' | '.join(line)} |" for line in lines)
            blocks += [f"### {_markdown(table.title)}", grid, _markdown(table.caption)]
        blocks += [f"> Note: {_markdown(note)}" for note in self.notes]
        return "\n\n".join(filter(None, blocks)) + "\n"

    def to_latex(self) -> str:
        """Needs booktabs and graphicx. Each table repeats the notes, since a paper may take only one."""
        lines = []
        for table, start in ((each, n) for each in self.shown for n in range(0, len(each.cells), LATEX_ROWS)):
            rows = [table.header, *table.body[start : start + LATEX_ROWS]]
            head, *body = (" & ".join(map(_latex, row)) + r" \\" for row in rows)
            columns = "l" * table.labels + "r" * (len(table.header) - table.labels)
            caption = _latex(" ".join([f"{table.title}{', continued' if start else ''}.", table.caption, *self.notes]))
            lines += [r"\begin{table}", r"\centering\small", rf"\caption{{{caption}}}"]
            lines += [r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"]
            lines += [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", head, r"\midrule", *body, r"\bottomrule"]
            lines += [r"\end{tabular}}", r"\end{table}", ""]
        return "\n".join(lines or [_latex(note) + "\n" for note in self.notes])

    @property
    def shown(self) -> list[Table]:
        return [table for table in self.tables.values() if table.cells]

    def __rich_console__(self, *_: object) -> Iterator[RenderableType]:
        for table in self.shown:
            yield Padding(tables.plain(table.title, "bold"), (0, 2), expand=False)
            if table.caption:
                yield Padding(tables.plain(table.caption, "dim"), (0, 2), expand=False)
            yield tables.table(table.header, table.body, labels=table.labels)
        yield from (tables.plain(note, "yellow") for note in self.notes)

    def __repr__(self) -> str:
        return tables.as_text(self)


def by_title(found: Iterable[Table]) -> dict[str, Table]:
    return {table.title: table for table in found}


def _line(text: str) -> str:
    return " ".join(tables.plain(text).plain.splitlines())


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]|:(?=//)|(?<=www)\.", r"\\\g<0>", _line(text))


def _latex(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in _line(text))
