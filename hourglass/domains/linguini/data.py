"""BBEH's task.json, fetched at a pinned commit or given by the user."""

from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from hourglass.domains.linguini.split import Unsplit, split
from hourglass.errors import UserError, explain
from hourglass.files import cache_folder, read_json
from hourglass.state import Problem, Task

COMMIT = "80d12ca916b7158f22293fcf3144f4d3d854d4be"
URL = f"https://raw.githubusercontent.com/google-deepmind/bbeh/{COMMIT}/bbeh/benchmark_tasks/bbeh_linguini/task.json"
SHA256 = "ba387d2aa1bde122e6c9937fca4e075b9cc7d64e6047b170cfcffd6304919ea8"


class Item(BaseModel):
    input: str = Field(max_length=100_000)
    target: str = Field(min_length=1)


class Items(BaseModel):
    examples: list[Item] = Field(min_length=1)


def cached() -> Path:
    return cache_folder() / f"linguini-{COMMIT[:12]}.json"


def fetch(url: str = URL, sha256: str = SHA256) -> Path:
    """The cached file, downloaded on first use."""
    import pooch

    pooch.get_logger().setLevel("WARNING")
    download = pooch.HTTPDownloader(timeout=30)
    try:
        return Path(pooch.retrieve(url, sha256, cached().name, cached().parent, downloader=download))
    except ValueError:
        cause = "what arrived is not the pinned file"
    except OSError as error:  # which includes the errors of `requests`
        cause = error.strerror or type(error).__name__
    raise UserError(f"Could not fetch Linguini ({cause}). Download {url} yourself, and pass it with --data.")


def load(path: Path) -> list[Problem]:
    """Every item, named by its zero-based index. `path` is task.json, its folder, or a checkout of BBEH."""
    if path.is_dir():
        path = next(path.glob("**/bbeh_linguini/task.json"), path / "task.json")
    try:
        items = Items.model_validate(read_json(path)).examples
    except ValidationError as error:
        raise UserError(f"{path}: {explain(error)}. Expected BBEH's bbeh_linguini/task.json.") from None
    problems = []
    clusters: dict[str, str] = {}
    for index, item in enumerate(items):
        name, text = str(index), item.input.replace("\r\n", "\n")
        try:
            task, skipped = split(name, text), None
        except Unsplit as reason:
            task, skipped = Task(id=name), str(reason)
        cluster = clusters.setdefault(text.partition("\n")[0], f"puzzle of {name}")  # a puzzle's items open alike
        problems.append(Problem(task=task, answers=[item.target], cluster=cluster, skipped=skipped))
    return problems
