"""Voiced speech: 16 ms frames of high energy and few zero crossings (Vieira §4.1).

Energy is judged against the loudest frame given. So gain does not matter, and a stream that passes
only its latest samples never looks ahead.
"""

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Bools, Float32
from .framing import frames_of

FRAME = 128  # 16 ms
SEGMENT = 640  # 80 ms
SEGMENT_HOP = 320
RANGE_DB = 20.0
MAX_CROSSING_RATE = 0.35  # white noise has 0.5; shouted vowels reach 0.3


def voiced_segments(samples: ArrayLike) -> Float32:
    """The 80 ms segments, 40 ms apart, in which most frames are voiced: (n, 640)."""
    segments = frames_of(samples, SEGMENT, SEGMENT_HOP)
    voiced = _is_voiced(segments.reshape(-1, SEGMENT // FRAME, FRAME), RANGE_DB, MAX_CROSSING_RATE)
    return np.asarray(segments[2 * voiced.sum(axis=1) > voiced.shape[1]])


def voiced_part(
    samples: ArrayLike, range_db: float = RANGE_DB, max_crossing_rate: float = MAX_CROSSING_RATE
) -> Float32:
    """The frames that are within `range_db` of the loudest and cross zero seldom, joined."""
    frames = frames_of(samples, FRAME, FRAME)
    return np.ravel(frames[_is_voiced(frames, range_db, max_crossing_rate)])


def _is_voiced(frames: Float32, range_db: float, max_crossing_rate: float) -> Bools:
    centred = frames - frames.mean(axis=-1, keepdims=True, dtype=np.float64)
    energy = np.vecdot(centred, centred)
    positive = centred > 0
    crossings = (positive[..., 1:] != positive[..., :-1]).sum(axis=-1)
    loud = energy > energy.max(initial=0) * 10 ** (-range_db / 10)
    return np.asarray(loud & (crossings < max_crossing_rate * frames.shape[-1]))
