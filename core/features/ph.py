"""The pH vocal source feature (Vieira §4.2.3)."""

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Float32
from .eemd import standardize
from .framing import frames_of
from .hurst import fit_hurst, log_variances

FRAME = 400  # 50 ms
HOP = 80
_FIRST_SCALE, _LAST_SCALE = 2, 12
_BLOCK = 1024


def ph(samples: ArrayLike) -> Float32:
    """H of each 50 ms frame and of its successive wavelet approximations: (frames, 10).

    An approximation's details are the frame's own coarser details, so column j is the fit over
    scales 2 + j to 12. Only a mirrored boundary gives a frame that many scales.
    """
    frames = frames_of(samples, FRAME, HOP)
    firsts = range(_FIRST_SCALE, _LAST_SCALE)
    result = np.empty((len(frames), len(firsts)), np.float32)
    for start in range(0, len(frames), _BLOCK):
        block = slice(start, start + _BLOCK)
        variances = log_variances(standardize(frames[block])[0], _LAST_SCALE, "symmetric")
        for column, first in enumerate(firsts):
            result[block, column] = fit_hurst(variances, FRAME, (first, _LAST_SCALE), "symmetric")
    return result
