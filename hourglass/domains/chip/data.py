"""Problems from a folder of triples, or from ChipBench at its pinned commit."""

import shutil
import tarfile
from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

from hourglass.domains.chip.harness.triple import Triple
from hourglass.errors import UserError
from hourglass.files import cache_folder, read_text

COMMIT = "74fe7d283225ae030ef59326a06111c9d372b48e"
URL = f"https://github.com/zhongkaiyu/ChipBench/archive/{COMMIT}.tar.gz"
CONTENTS_SHA256 = "d11e16722400b039772a495735239046473761b58d359feca175ef1b4ed3e168"
"""Of the problems, not of the archive, whose bytes GitHub does not keep stable."""

_SUFFIXES = {"spec": ("_prompt.txt",), "reference": ("_ref.sv", "_ref.v"), "testbench": ("_test.sv", "_test.v")}
# These checkouts hold other sets too, under the same names.
_MAIN_SETS = ("Verilog Gen", "dataset_spec-to-rtl")


def load_triples(folder: Path) -> list[Triple]:
    """Every triple below `folder`, in the order of their paths."""
    if not folder.is_dir():
        raise UserError(f"{folder}: not a folder. Give one that holds NAME_prompt.txt, NAME_ref.sv and NAME_test.sv.")
    folder = next((folder / name for name in _MAIN_SETS if (folder / name).is_dir()), folder)
    found: dict[str, dict[str, Path]] = {}
    for path in sorted(folder.rglob("*")):
        if path.is_dir() or any(part.startswith(".") for part in path.relative_to(folder).parts):
            continue
        for field, suffixes in _SUFFIXES.items():
            if path.name.lower().endswith(suffixes):
                other = found.setdefault(path.name.rpartition("_")[0], {}).setdefault(field, path)
                if other != path:
                    raise UserError(f"{path}: has the same name as {other}. Rename one, or give a narrower folder.")
    if not found:
        raise UserError(f"{folder}: no problems. Each is three files: NAME_prompt.txt, NAME_ref.sv and NAME_test.sv.")
    return [_read(name, paths) for name, paths in found.items()]


def _read(name: str, paths: dict[str, Path]) -> Triple:
    texts = {field: read_text(path).replace("\r\n", "\n") for field, path in paths.items()}
    for field, suffixes in _SUFFIXES.items():
        if not texts.get(field, "").strip():
            path = paths.get(field) or next(iter(paths.values())).with_name(name + suffixes[0])
            raise UserError(f"{path}: missing or empty. A problem needs its prompt, its reference and its testbench.")
    return Triple(name=name, **texts)


def contents_hash(triples: Iterable[Triple]) -> str:
    texts = [text for t in sorted(triples, key=lambda t: t.name) for text in (t.name, t.spec, t.reference, t.testbench)]
    return sha256("\0".join(texts).encode()).hexdigest()


def cached() -> Path:
    return cache_folder() / f"chipbench-{COMMIT[:7]}"


def fetch_chipbench(url: str = URL, contents: str = CONTENTS_SHA256) -> Path:
    """The folder of ChipBench's problems, downloaded on first use and verified on every use."""
    from filelock import FileLock

    folder = cached()
    try:
        if not folder.exists():
            with FileLock(folder.with_suffix(".lock")):
                if not folder.exists():
                    _download(url, contents, folder)
    except (OSError, EOFError, tarfile.TarError) as error:  # the errors of requests are among the first
        raise UserError(
            f"Cannot download ChipBench ({type(error).__name__}). Fetch {url} and unpack it so that "
            f"{folder / 'Verilog Gen'} exists, or give a checkout with --data."
        ) from None
    if contents_hash(load_triples(folder)) != contents:
        raise UserError(f"{folder}: not ChipBench at commit {COMMIT[:7]}. Delete the folder, or give it with --data.")
    return folder


def _download(url: str, contents: str, folder: Path) -> None:
    import pooch

    pooch.get_logger().setLevel("WARNING")
    with TemporaryDirectory(dir=folder.parent) as scratch:
        archive = pooch.retrieve(url, known_hash=None, fname="archive", path=scratch)
        unpacked = Path(scratch, "unpacked")
        with tarfile.open(archive) as tar:
            wanted = [member for member in tar if member.name.split("/")[1:2] in (["Verilog Gen"], ["LICENSE"])]
            tar.extractall(unpacked, wanted, filter="data")
        checkout = next(unpacked.glob("*"), None)
        if not checkout or contents_hash(load_triples(checkout)) != contents:
            raise UserError(f"{url}: not ChipBench at commit {COMMIT[:7]}. Try again, or give a checkout with --data.")
        shutil.move(checkout, folder)
