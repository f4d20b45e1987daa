"""A run's SQLite file: creating it, opening it safely, and keeping each text once."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any, Self

import zstandard
from filelock import FileLock, Timeout
from pydantic_core import from_json, to_json

from hourglass.errors import Stopped, UserError

FILE, LOCK = "journal.sqlite", "writer.lock"
FORMAT = 1
APPLICATION = 0x48475253
SPARE_BYTES, BYTES_A_CALL = 8 << 20, 256 << 10
"""Room for the write-ahead log, and for what each call in flight may add."""


class Store:
    def __init__(self, folder: Path, *, write: bool = False) -> None:
        """Readers need no lock, and may open a run that is still going."""
        self.folder = folder.parent if folder.name == FILE else folder
        path = self.folder / FILE
        if not path.is_file():
            raise UserError(f"{folder} is not a run: it holds no {FILE}.")
        self._lock = FileLock(self.folder / LOCK, thread_local=False)
        self._compress = zstandard.ZstdCompressor(level=3).compress
        try:
            self.db = sqlite3.connect(path, timeout=30, check_same_thread=False)
            self._check_format(path)
            if write:
                self._lock.acquire(blocking=False)
                self.db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
        except Timeout:
            raise UserError(f"{folder} is being written by another process. Wait for it, or stop it.") from None
        except (sqlite3.Error, OSError) as error:
            if not self.has_room():  # Even a reader must make the log's index.
                raise disk_full(self.folder) from None
            raise UserError(f"{path} cannot be opened: {error}.") from None

    def _check_format(self, path: Path) -> None:
        application, version = self.db.execute("SELECT * FROM pragma_application_id, pragma_user_version").fetchone()
        if application != APPLICATION:
            raise UserError(f"{path} is not a Hourglass journal.")
        if version > FORMAT:
            raise UserError(f"{path} has format {version}, and this release reads up to {FORMAT}. Upgrade Hourglass.")

    @classmethod
    @contextmanager
    def creating(cls, folder: Path) -> Iterator[Self]:
        """A new, locked store whose first transaction is open. If that fails, nothing is left."""
        path = folder / FILE
        try:
            folder.mkdir(parents=True, exist_ok=True)
            path.touch(exist_ok=False)
        except OSError as error:
            raise (already_a_run(folder) if path.exists() else UserError(f"{folder}: {error.strerror}.")) from None
        try:
            schema = Path(__file__).with_name("schema.sql").read_text(encoding="utf-8")
            db = sqlite3.connect(path)
            db.executescript(
                f"BEGIN; PRAGMA application_id = {APPLICATION}; PRAGMA user_version = {FORMAT}; {schema} END"
            )
            db.close()
            store = cls(folder, write=True)
            with store.db:
                yield store
        except BaseException as error:
            for leftover in (*folder.glob(f"{FILE}*"), folder / LOCK):
                leftover.unlink(missing_ok=True)
            if isinstance(error, sqlite3.Error | Stopped):  # There is no run to resume.
                raise UserError(f"{path} cannot be written. Make room on its disk, or choose another --out.") from None
            raise

    def has_room(self, calls: int = 0) -> bool:
        """Whether the disk can take that many replies. Some network and virtual disks report no size at all."""
        disk = shutil.disk_usage(self.folder)
        return not disk.total or disk.free >= SPARE_BYTES + calls * BYTES_A_CALL

    @contextmanager
    def writing(self) -> Iterator[None]:
        """One transaction. Once it ends, what it wrote survives the death of this process."""
        try:
            with self.db:
                yield
        except sqlite3.OperationalError as error:
            raise Stopped(f"The journal in {self.folder} cannot be written: {error}. Make room.") from None

    def put(self, value: Any) -> int:
        """The id of a text, or the negated id of any other value's JSON."""
        body = value.encode(errors="replace") if isinstance(value, str) else to_json(value)
        digest = sha256(body).digest()[:16]
        row = self.db.execute("SELECT id FROM texts WHERE digest = ?", (digest,)).fetchone()
        insert = "INSERT INTO texts VALUES (NULL, ?, ?)"
        id: Any = row[0] if row else self.db.execute(insert, (digest, self._compress(body))).lastrowid
        return int(id if isinstance(value, str) else -id)

    def get(self, id: int) -> Any:
        body = zstandard.decompress(self.db.execute("SELECT body FROM texts WHERE id = ?", (abs(id),)).fetchone()[0])
        return body.decode() if id > 0 else from_json(body)

    def document(self, name: str) -> Any:
        row = self.db.execute("SELECT json FROM documents WHERE name = ?", (name,)).fetchone()
        return from_json(row[0]) if row else None

    def put_document(self, name: str, value: Any) -> None:
        with self.writing():
            self.db.execute("REPLACE INTO documents VALUES (?, ?)", (name, to_json(value).decode()))

    def close(self) -> None:
        self.db.close()
        self._lock.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def disk_full(folder: Path) -> Stopped:
    return Stopped(f"The disk that holds {folder} is full, or nearly. Make room.")


def already_a_run(folder: Path) -> UserError:
    return UserError(
        f"{folder} already holds a run. Continue it with `hourglass resume {folder}`, or choose another --out."
    )
