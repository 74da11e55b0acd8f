"""A results file that a later run can resume, however the earlier one ended.

A journal beside it lists its pieces in order: the header, then one for each recording. An entry,
with a copy of its piece, is on disk before the piece is written, so a crash can only leave the last
piece short. Anything else is somebody's edit, and is never overwritten.
"""

import os
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import BinaryIO

from ...core.errors import TimbrelError

_SCHEMA = """
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA journal_mode = WAL;
    CREATE TABLE IF NOT EXISTS pieces (key BLOB, stamp TEXT, size INTEGER, crc INTEGER);
    CREATE TABLE IF NOT EXISTS latest (piece BLOB);
"""
_HEADER = b""  # its stamp is the run's settings
_START_AFRESH = "delete it, or choose another --output"


class Results:
    def __init__(self, path: Path, file: BinaryIO, journal: sqlite3.Connection) -> None:
        self._path, self._file, self._journal = path, file, journal
        self._stamps: dict[bytes, str] = {}

    def stamp(self, path: str) -> str | None:
        """The stamp that came with this recording's result, or None if it has none yet."""
        return self._stamps.get(os.fsencode(path))

    def add(self, path: str, stamp: str, piece: bytes) -> None:
        entry = (os.fsencode(path), stamp, len(piece), zlib.crc32(piece))
        with self._journal:
            self._journal.execute("INSERT INTO pieces VALUES (?, ?, ?, ?)", entry)
            self._journal.execute("REPLACE INTO latest (rowid, piece) VALUES (1, ?)", (piece,))
        self._file.write(piece)
        self._file.flush()
        os.fsync(self._file.fileno())

    def resume(self, settings: str, header: bytes) -> None:
        """Keep the whole pieces, and drop a torn one."""
        self._file.seek(0)
        last_row = end = 0
        entries = self._journal.execute("SELECT rowid, * FROM pieces ORDER BY rowid").fetchall()
        for row, key, stamp, size, crc in entries:
            piece = self._file.read(size)
            if len(piece) < size and self._latest_piece().startswith(piece):
                break
            if zlib.crc32(piece) != crc:
                raise self._refusal("was changed after Timbrel wrote it")
            last_row, end, self._stamps[key] = row, end + size, stamp
        if self._file.read(1):
            raise self._refusal("holds data that no earlier run wrote")
        if len(self._stamps) < 2:  # no result yet, so the settings are free to change
            last_row = end = 0
        elif self._stamps[_HEADER] != settings:
            raise self._refusal("was begun with another model, other rules or another format")
        self._file.truncate(end)
        self._file.seek(end)
        with self._journal:
            self._journal.execute("DELETE FROM pieces WHERE rowid > ?", (last_row,))
        if not last_row:
            self.add(os.fsdecode(_HEADER), settings, header)

    def _latest_piece(self) -> bytes:
        return bytes(self._journal.execute("SELECT piece FROM latest").fetchone()[0])

    def _refusal(self, cause: str) -> TimbrelError:
        return TimbrelError(f"{self._path} {cause}; {_START_AFRESH}")


@contextmanager
def open_results(path: Path, settings: str, header: bytes) -> Iterator[Results]:
    """Opens `path` for one run at a time. Only a run with the same `settings` may add to it."""
    journal_path = path.with_name(f"{path.name}.journal")
    if path.exists() and not journal_path.exists() and (path.stat().st_size or not path.is_file()):
        raise TimbrelError(f"{path} exists, and has no journal to resume from; {_START_AFRESH}")
    try:
        with ExitStack() as stack:
            file = stack.enter_context(path.open("a+b"))
            journal = sqlite3.connect(journal_path, timeout=0)
            stack.enter_context(closing(journal)).executescript(_SCHEMA)
            results = Results(path, file, journal)
            results.resume(settings, header)
            yield results
    except sqlite3.Error as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise TimbrelError(f"another run is writing {path}") from None
        raise TimbrelError(f"{journal_path}: {error}") from None
