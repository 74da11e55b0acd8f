"""EMD written the obvious way, in float64 with SciPy's splines, to check the kernel against."""

import numpy as np
from scipy.interpolate import CubicSpline


def extrema(signal):
    """Maxima and minima. A level stretch counts as falling."""
    rising = np.diff(signal) > 0
    inner = np.arange(1, len(signal) - 1)
    return inner[rising[:-1] & ~rising[1:]], inner[~rising[:-1] & rising[1:]]


def envelope(signal, own, other, outermost):
    last = len(signal) - 1
    knots = {at: signal[at] for at in own}
    if own[0] < other[0]:
        knots[-own[0]] = signal[own[0]]
    else:
        knots[0] = outermost(signal[0], signal[own[0]])
    if own[-1] > other[-1]:
        knots[2 * last - own[-1]] = signal[own[-1]]
    else:
        knots[last] = outermost(signal[last], signal[own[-1]])
    times, values = zip(*sorted(knots.items()), strict=True)
    return CubicSpline(times, values, bc_type="natural")(np.arange(len(signal)))


def sift(signal, sifts, rilling):
    for _ in range(sifts):
        maxima, minima = extrema(signal)
        if len(maxima) + len(minima) < 3:
            break
        upper, lower = envelope(signal, maxima, minima, max), envelope(signal, minima, maxima, min)
        ratio = np.abs(upper + lower) / np.abs(upper - lower)
        crossings = np.count_nonzero(np.diff(signal > 0))
        balanced = abs(len(maxima) + len(minima) - crossings) <= 1
        if rilling and balanced and np.mean(ratio > 0.05) <= 0.05 and ratio.max() <= 0.5:
            break
        signal = signal - (upper + lower) / 2
    return signal


def emd(signal, modes=6, sifts=10, rilling=False):
    found = []
    for _ in range(modes):
        found.append(sift(signal, sifts, rilling))
        signal = signal - found[-1]
    return np.array(found)
