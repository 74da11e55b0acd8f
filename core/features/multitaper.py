"""Hermite multitaper spectrograms of WIDTH signals at a time, one in each lane.

Averaging over tapers smooths a spectrum across several bins, so one bin in four carries it. Those
bins come from folding the tapered frame onto a quarter of its length before the FFT. Two real
tapers share each complex FFT.
"""

from functools import lru_cache

import numpy as np
from numpy.polynomial.hermite import hermvander

from ..arrays import Float32, Ints
from ..compiled import compiled
from .lanes import WIDTH, floats, load, store

TAPERS = 4
_SPAN = 5.0  # standard deviations of the first taper on each side
_MIN_POSITIONS = 8


def spectrograms(signals: Float32, window: int) -> Float32:
    """Power (positions, bins, WIDTH) of signals (samples, WIDTH). Bins run from 0 to Nyquist."""
    tapers, order, twiddles = _plan(window)
    starts = positions(len(signals), window)
    power = np.empty((len(starts), len(order) // 2 + 1, WIDTH), np.float32)
    _transform(signals, starts, tapers, order, twiddles, power)
    return power


def positions(length: int, window: int) -> Ints:
    """Where frames start: from end to end, overlapping by at least half."""
    count = max(_MIN_POSITIONS, -(-2 * (length - window) // window) + 1)
    return np.arange(count) * (length - window) // (count - 1)


def hermite_tapers(window: int) -> Float32:
    """(window, TAPERS), orthonormal."""
    time = (np.arange(window) + 0.5) * 2 * _SPAN / window - _SPAN
    functions = hermvander(time, TAPERS - 1) * np.exp(-(time**2) / 2)[:, None]
    return np.ascontiguousarray(np.linalg.qr(functions)[0], np.float32)


@lru_cache(maxsize=64)
def _plan(window: int) -> tuple[Float32, Ints, Float32]:
    bits = max(3, round(np.log2(window / 4)))
    order = np.array([int(f"{index:0{bits}b}"[::-1], 2) for index in range(1 << bits)], np.intp)
    angles = -2 * np.pi * np.arange(len(order) // 2) / len(order)
    twiddles = np.column_stack([np.cos(angles), np.sin(angles)]).astype(np.float32)
    return hermite_tapers(window), order, twiddles


@compiled
def _transform(
    signals: Float32, starts: Ints, tapers: Float32, order: Ints, twiddles: Float32, power: Float32
) -> None:
    size = len(order)
    work = np.empty((size, TAPERS, WIDTH), np.float32)  # real and imaginary parts of two FFTs
    for position in range(len(starts)):
        for fold in range(size):
            a = b = c = d = floats(0)
            for at in range(fold, len(tapers), size):
                sample, taper = load(signals, (starts[position] + at, 0)), tapers[np.uintp(at)]
                a, b = a + sample * taper[0], b + sample * taper[1]
                c, d = c + sample * taper[2], d + sample * taper[3]
            row = order[fold]
            store(work, (row, 0, 0), a)
            store(work, (row, 1, 0), b)
            store(work, (row, 2, 0), c)
            store(work, (row, 3, 0), d)

        half, stride = 1, size // 2
        while half < size:
            for group in range(0, size, 2 * half):
                for offset in range(half):
                    top, bottom = group + offset, group + offset + half
                    turn = np.uintp(offset * stride)
                    cosine, sine = twiddles[turn, 0], twiddles[turn, 1]
                    for part in range(0, TAPERS, 2):
                        a, b = load(work, (top, part, 0)), load(work, (top, part + 1, 0))
                        c, d = load(work, (bottom, part, 0)), load(work, (bottom, part + 1, 0))
                        real, imaginary = c * cosine - d * sine, c * sine + d * cosine
                        store(work, (top, part, 0), a + real)
                        store(work, (top, part + 1, 0), b + imaginary)
                        store(work, (bottom, part, 0), a - real)
                        store(work, (bottom, part + 1, 0), b - imaginary)
            half, stride = 2 * half, stride // 2

        for row in range(size // 2 + 1):
            total = floats(0)
            for part in range(TAPERS):
                a, b = load(work, (row, part, 0)), load(work, (-row & (size - 1), part, 0))
                total = total + a * a + b * b
            store(power, (position, row, 0), total * (0.5 / TAPERS))
