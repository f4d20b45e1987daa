"""What a grid is, and how it is put into words."""

from typing import Any

from pydantic_core import to_json

Grid = list[list[int]]
MAX_SIDE = 30
MAX_CELLS_LISTED = 60
_COLOURS = frozenset(range(10))


def as_grid(value: Any) -> Grid:
    """Raises ValueError with the cause. Whole floats count as colours, since `numpy.zeros` makes them."""
    if not isinstance(value, list) or not all(isinstance(row, list) for row in value):
        raise ValueError(f"a grid is a list of rows, each a list, but this is {value!r:.60}")
    if not value or not value[0]:
        raise ValueError("the grid is empty")
    for r, row in enumerate(value):
        if len(row) != len(value[0]):
            raise ValueError(f"the grid is ragged: row {r} has {len(row)} cells and row 0 has {len(value[0])}")
    if len(value) > MAX_SIDE or len(value[0]) > MAX_SIDE:
        raise ValueError(f"the grid is {size(value)}, past the limit of {MAX_SIDE}x{MAX_SIDE}")
    if all(set(map(type, row)) == {int} and _COLOURS.issuperset(row) for row in value):
        return value
    for r, row in enumerate(value):
        for c, cell in enumerate(row):
            if type(cell) not in (int, float) or cell not in _COLOURS:
                raise ValueError(f"cell ({r}, {c}) is {cell!r:.30}, not a colour from 0 to 9")
    return [[int(cell) for cell in row] for row in value]


def size(grid: Grid) -> str:
    return f"{len(grid)}x{len(grid[0])}"


def show(grid: Grid) -> str:
    """Spaces keep each cell a token of its own. Without them, tokenizers merge digits and columns are lost."""
    rows = to_json(grid).decode()[2:-2].replace("],[", "\n").replace(",", " ")
    return f"{len(grid)} rows by {len(grid[0])} columns:\n{rows}"


def contrast(expected: Grid, got: Grid) -> str:
    shown = f"The program's output, {show(got)}"
    if size(got) != size(expected):
        return f"The size is {size(got)} and should be {size(expected)}.\n{shown}"
    cells = [(r, c) for r, row in enumerate(expected) for c, colour in enumerate(row) if got[r][c] != colour]
    if len(cells) <= MAX_CELLS_LISTED:
        where = "\n".join(f"({r}, {c}) is {got[r][c]}, should be {expected[r][c]}" for r, c in cells)
    else:
        rows = [zip(*pair, strict=True) for pair in zip(expected, got, strict=True)]
        where = "This map has a dot where a cell is right, and the expected colour where it is wrong:\n"
        where += "\n".join(" ".join("." if want == have else str(want) for want, have in row) for row in rows)
    return f"{shown}\nWrong cells: {len(cells)}.\n{where}"
