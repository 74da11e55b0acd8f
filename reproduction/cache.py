"""Features kept on disk between runs."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from timbrel.core.arrays import Float32


@dataclass(frozen=True)
class Cache:
    folder: Path

    def rows(
        self, extract: Callable[..., Any], audio: Sequence[Float32], **settings: object
    ) -> Float32:
        """`extract(samples, **settings)` for each piece of audio, stacked.

        The key includes the first result, so a change to the extractor is noticed.
        """
        first = np.asarray(extract(audio[0], **settings), np.float32)
        key = hashlib.sha256(repr(sorted(settings.items())).encode())
        for array in (first, *audio):
            key.update(array.tobytes())
        path = self.folder / f"{key.hexdigest()[:32]}.npy"
        if not path.exists():
            rest = [extract(samples, **settings) for samples in audio[1:]]
            self.folder.mkdir(parents=True, exist_ok=True)
            partial = path.with_suffix(".partial.npy")
            np.save(partial, np.array([first, *rest], np.float32))
            partial.replace(path)
        return np.asarray(np.load(path))
