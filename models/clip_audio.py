"""The samples that a manifest's clips stand for."""

from collections.abc import Iterable, Iterator
from itertools import groupby

import numpy as np

from ..core.arrays import Float32
from ..core.audio.files import read_audio
from ..core.audio.pcm import SAMPLE_RATE
from ..core.errors import TimbrelError
from .manifest import Clip


def read_clips(clips: Iterable[Clip]) -> Iterator[Float32]:
    """Mono 8 kHz samples for each clip. Neighbours from one recording share one decoding."""
    for path, group in groupby(clips, lambda clip: clip.path):
        recording = None
        for clip in group:
            try:
                recording = read_audio(path) if recording is None else recording
                yield _cut(recording, clip)
            except TimbrelError as error:
                raise TimbrelError(f"{clip.corpus}, row {clip.row}: {path}: {error}") from None


def _cut(recording: Float32, clip: Clip) -> Float32:
    length, channels = recording.shape
    start = round((clip.start or 0) * SAMPLE_RATE)
    end = length if clip.end is None else round(clip.end * SAMPLE_RATE)
    if start >= min(end, length) or end > length + SAMPLE_RATE:  # a rounded-up end is harmless
        raise TimbrelError(f"the span does not fit the recording's {length / SAMPLE_RATE:.1f} s")
    span = recording[start:end]
    if clip.channel is not None:
        if clip.channel >= channels:
            raise TimbrelError(f"no channel {clip.channel}: there are {channels}, counted from 0")
        return span[:, clip.channel].copy()
    products = span.T @ span
    loudest = products.diagonal().argmax()
    energy, shared = products.diagonal(), products[loudest] ** 2
    if np.any((energy > 0.01 * energy[loudest]) & (shared < 0.1 * energy * energy[loudest])):
        raise TimbrelError("its channels hold different sound; name one in a `channel` column")
    return span[:, loudest].copy()
