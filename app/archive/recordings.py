"""From the files and folders that a user names to the recordings in them."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ...models.folders import find_audio


@dataclass(frozen=True)
class Recording:
    """`source` is the path as given, `path` its absolute form, and `size` None for a pipe."""

    source: str
    path: str
    size: int | None
    modified: int

    @property
    def stamp(self) -> str:
        """Changes when the file does."""
        return f"{self.size} {self.modified}"


def absolute(source: str) -> str:
    """One spelling from any working folder. A link to a file keeps its own name."""
    folder, name = os.path.split(source)
    return os.path.join(os.path.realpath(folder), name)


def find_recordings(names: Iterable[str], fail: Callable[[str, str], None]) -> Iterator[Recording]:
    """Recordings in the order given. `fail` takes each path that cannot be read, and the cause."""

    def report(error: OSError) -> None:
        fail(os.fspath(error.filename), str(error.strerror))

    for name in names:
        in_folder = os.path.isdir(name)
        sources = list(map(str, find_audio(Path(name), report))) if in_folder else [name]
        if not sources:
            fail(name, "no audio files in this folder")
        for source in sources:
            try:
                status = os.stat(source)
            except OSError as error:
                report(error)
                continue
            size = status.st_size if stat.S_ISREG(status.st_mode) else None
            if size is None and in_folder:  # opening a forgotten pipe would wait for ever
                fail(source, "not a regular file")
            else:
                yield Recording(source, absolute(source), size, int(status.st_mtime))
