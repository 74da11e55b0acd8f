"""Find recordings in folders."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

AUDIO_SUFFIXES = frozenset({
    ".3gp", ".aac", ".aif", ".aifc", ".aiff", ".amr", ".au", ".caf", ".flac", ".gsm", ".m4a",
    ".mka", ".mkv", ".mov", ".mp2", ".mp3", ".mp4", ".oga", ".ogg", ".opus", ".rf64", ".snd",
    ".sph", ".spx", ".w64", ".wav", ".wave", ".weba", ".webm", ".wma",
})  # fmt: skip


def _raise(error: OSError) -> None:
    raise error


def is_audio(path: Path) -> bool:
    return path.suffix.lower() in AUDIO_SUFFIXES


def find_files(folder: Path, on_error: Callable[[OSError], None] = _raise) -> Iterator[Path]:
    """The files at any depth under `folder`, by name, without hidden files and folders.

    Links are followed, and a folder that several links reach is read once.
    """
    seen: set[str] = set()
    for parent, folders, files in os.walk(folder, onerror=on_error, followlinks=True):
        real = os.path.realpath(parent)
        if real in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(parent, name) for name in sorted(files) if not name.startswith("."))
