"""Where each recording's timeline picture goes."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from ...core.errors import TimbrelError
from .timeline import draw_timeline

_SUFFIXES = (".png", ".svg", ".pdf")


class Pictures:
    """`target` is one recording's picture, or a folder that mirrors the folders in `names`."""

    def __init__(self, target: Path, names: Sequence[str], labels: Sequence[str]) -> None:
        self._target = target
        self._root = None
        suffix = target.suffix.lower()
        if suffix not in _SUFFIXES:
            paths = [os.path.abspath(name) for name in names]
            folders = [path if os.path.isdir(path) else os.path.dirname(path) for path in paths]
            self._root = os.path.commonpath(folders)
            target.mkdir(parents=True, exist_ok=True)
        elif len(names) > 1 or os.path.isdir(names[0]):
            raise TimbrelError(f"{target} can hold one timeline; give --plot a folder for several")
        file_format = "png" if self._root else suffix[1:]
        self.draw = partial(draw_timeline, labels=labels, file_format=file_format)

    def write(self, source: str, picture: bytes) -> None:
        path = self._target
        if self._root:
            path /= f"{os.path.relpath(source, self._root)}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(picture)
