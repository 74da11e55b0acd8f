"""From the files and folders that a user names to the recordings in them."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ...models.folders import find_files, is_audio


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


def find_recordings(
    names: Iterable[str], fail: Callable[[str, str], None], tell: Callable[[str], None]
) -> Iterator[Recording]:
    """Recordings in the order given. `fail` takes each path that cannot be read, and the cause."""
    for name in names:
        in_folder = os.path.isdir(name)
        for source in _audio_in(name, fail, tell) if in_folder else [name]:
            path = "/dev/stdin" if source == "-" else absolute(source)
            try:
                status = os.stat(path)
            except OSError as error:
                fail(source, str(error.strerror))
                continue
            size = status.st_size if stat.S_ISREG(status.st_mode) and source != "-" else None
            if size is None and in_folder:  # opening a forgotten pipe would wait for ever
                fail(source, "not a regular file")
            else:
                yield Recording(source, path, size, int(status.st_mtime))


def _audio_in(
    folder: str, fail: Callable[[str, str], None], tell: Callable[[str], None]
) -> list[str]:
    files = list(find_files(Path(folder), lambda error: fail(error.filename, str(error.strerror))))
    others = [file for file in files if not is_audio(file)]
    if len(others) == len(files):
        fail(folder, "no audio files in this folder")
    elif others:
        more = f" and {len(others) - 1} more" if others[1:] else ""
        tell(f"Skipped, with no audio extension: {others[0]}{more}")
    return [str(file) for file in files if is_audio(file)]
