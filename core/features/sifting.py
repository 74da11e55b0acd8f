"""EMD's sifting (Vieira §2.1.1) on WIDTH signals at a time.

Maxima and minima alternate, so one list of knots holds both envelopes: knot j belongs to the same
spline as knot j + 2. Each step runs along whichever axis keeps the vectors full:

1. Extrema are found along time, WIDTH samples at once, without a branch.
2. The splines are solved across signals, one in each lane, as their recurrence is serial.
3. The mean of the envelopes is one cubic between neighbouring knots, evaluated along time.

Lanes never mix, so a signal's modes do not depend on its neighbours.
"""

import numpy as np
from numpy.typing import NDArray

from ..arrays import Bools, Float32, Ints
from ..compiled import compiled
from .lanes import WIDTH, floats, load, store, turns, where_less

Places = NDArray[np.uint32]
Times = NDArray[np.int32]

_SET_BITS = np.array(
    [sorted(range(WIDTH), key=lambda bit: not bits >> bit & 1) for bits in range(1 << WIDTH)],
    dtype=np.uint32,
)
_RAMP = np.arange(WIDTH, dtype=np.float32)
_PADDING = 4 * WIDTH  # vectors run past the end of a signal
_MIN_EXTREMA = 3

# Rilling, Flandrin and Gonçalvès (2003): |mean| / amplitude is below 0.05 on 95% of the samples
# and below 0.5 on all.
_USUAL_RATIO, _WORST_RATIO, _TOLERANCE = 0.05, 0.5, 0.05


@compiled
def _find_extrema(signals: Float32, length: int, places: Places, counts: Ints) -> None:
    for lane in range(WIDTH):
        found = np.uintp(0)
        offsets = load(_SET_BITS, (0, 0)) * 0 + 1
        for at in range(1, length - 1, WIDTH):
            bits, count = turns(
                load(signals, (lane, at - 1)),
                load(signals, (lane, at)),
                load(signals, (lane, at + 1)),
            )
            store(places, (lane, found), load(_SET_BITS, (bits, 0)) + offsets)
            offsets = offsets + WIDTH
            found += count
        while found and places[lane, found - np.uintp(1)] >= length - 1:
            found -= np.uintp(1)
        counts[lane] = found


@compiled
def _place_knots(
    signals: Float32, length: int, places: Places, counts: Ints, times: Times, values: Float32
) -> int:
    """List each lane's extrema between two end knots on either side; return the longest list.

    The outer end knot mirrors the nearest extremum about the end. The inner one lies on the end
    sample, level with the next extremum unless the signal passes that. A lane without extrema
    gets envelopes of zero, which leave it as it is.
    """
    most = 0
    for lane in range(WIDTH):
        most = max(most, counts[lane])
    for row in range(most):
        for lane in range(WIDTH):
            at = places[lane, row]
            times[row + 2, lane] = at
            values[row + 2, lane] = signals[lane, at]
    for lane in range(WIDTH):
        count = counts[lane]
        for end, inner, step in ((0, 1, 1), (length - 1, count + 2, -1)):
            times[inner, lane] = end
            if count == 0:
                times[inner - step, lane] = end - step
                values[inner - step, lane] = values[inner, lane] = 0
                continue
            nearest, level = values[inner + step, lane], values[inner + 2 * step, lane]
            edge = signals[lane, end]
            times[inner - step, lane] = 2 * end - times[inner + step, lane]
            values[inner - step, lane] = nearest
            values[inner, lane] = min(level, edge) if level < nearest else max(level, edge)
    return most + 4


@compiled
def _solve_splines(times: Times, values: Float32, counts: Ints, rows: int, cubics: Float32) -> None:
    """Natural splines by Thomas's algorithm: cubics[j] is the piece from knot j to knot j + 2."""
    zero = floats(0)
    inner_rows = floats(load(times, (rows, 0)))
    for row in range(rows - 2):
        span = floats(load(times, (row + 2, 0)) - load(times, (row, 0)))
        inverse = 1 / span
        slope = (load(values, (row + 2, 0)) - load(values, (row, 0))) * inverse
        upper = right = zero
        if row >= 2:
            before = floats(load(times, (row, 0)) - load(times, (row - 2, 0)))
            pivot = 1 / (2 * (before + span) - before * load(cubics, (row - 2, 0, 0)))
            bend = slope - load(cubics, (row - 2, 1, 0)) - before * load(cubics, (row - 2, 2, 0))
            upper = where_less(floats(row), inner_rows, span * pivot)
            right = where_less(floats(row), inner_rows, bend * pivot)
        store(cubics, (row, 0, 0), upper)
        store(cubics, (row, 1, 0), slope)
        store(cubics, (row, 2, 0), right)
        store(cubics, (row, 3, 0), inverse)
    next_curve = far_curve = zero  # a sixth of the second derivative
    for row in range(rows - 3, -1, -1):
        span = floats(load(times, (row + 2, 0)) - load(times, (row, 0)))
        curve = load(cubics, (row, 2, 0)) - load(cubics, (row, 0, 0)) * far_curve
        store(cubics, (row, 0, 0), load(values, (row, 0)))
        store(cubics, (row, 1, 0), load(cubics, (row, 1, 0)) - span * (2 * curve + far_curve))
        store(cubics, (row, 2, 0), 3 * curve)
        store(cubics, (row, 3, 0), (far_curve - curve) * load(cubics, (row, 3, 0)))
        next_curve, far_curve = curve, next_curve


@compiled
def _subtract_envelopes(
    signals: Float32,
    length: int,
    times: Times,
    counts: Ints,
    rows: int,
    cubics: Float32,
    other_sign: float,
    result: Float32,
) -> None:
    """Subtract the envelopes' mean, or with `other_sign` -1, plus or minus half their gap."""
    piece = np.empty((4, WIDTH), np.float32)
    ramp = load(_RAMP, (0,))
    other = floats(0.5 * other_sign)
    for row in range(1, rows - 2):
        shift = floats(load(times, (row, 0)) - load(times, (row - 1, 0)))
        c0, c1 = load(cubics, (row - 1, 0, 0)), load(cubics, (row - 1, 1, 0))
        c2, c3 = load(cubics, (row - 1, 2, 0)), load(cubics, (row - 1, 3, 0))
        lifted = c3 * shift
        c2 = c2 + lifted
        c1 = c1 + c2 * shift
        c0 = c0 + c1 * shift
        c2 = c2 + lifted
        c1 = c1 + c2 * shift
        c2 = c2 + lifted
        store(piece, (0, 0), 0.5 * load(cubics, (row, 0, 0)) + other * c0)
        store(piece, (1, 0), 0.5 * load(cubics, (row, 1, 0)) + other * c1)
        store(piece, (2, 0), 0.5 * load(cubics, (row, 2, 0)) + other * c2)
        store(piece, (3, 0), 0.5 * load(cubics, (row, 3, 0)) + other * c3)
        for lane in range(WIDTH):
            if row > counts[lane] + 1:
                continue
            at, stop, x = np.intp(times[row, lane]), times[row + 1, lane], ramp
            # What spills past this piece is overwritten by the next.
            while True:
                mean = piece[0, lane] + x * (
                    piece[1, lane] + x * (piece[2, lane] + x * piece[3, lane])
                )
                store(result, (lane, at), load(signals, (lane, at)) - mean)
                at += WIDTH
                if at > stop:
                    break
                x = x + WIDTH


@compiled
def _is_mode(signal: Float32, sifted: Float32, offset: Float32, length: int, extrema: int) -> bool:
    """Rilling's rule, given the signal less the mean and less the amplitude of its envelopes."""
    unusual = extreme = crossings = 0
    for at in range(length):
        mean, amplitude = abs(signal[at] - sifted[at]), abs(signal[at] - offset[at])
        unusual += mean > np.float32(_USUAL_RATIO) * amplitude
        extreme += mean > np.float32(_WORST_RATIO) * amplitude
    for at in range(length - 1):
        crossings += (signal[at] > 0) != (signal[at + 1] > 0)
    return unusual <= _TOLERANCE * length and extreme == 0 and abs(extrema - crossings) <= 1


@compiled
def sum_modes(segments: Float32, noise: Float32, sifts: int, rilling: bool, sums: Float32) -> None:
    """Add the modes of segments[s] + noise[t], for every trial t in order, to sums[s].

    Each mode takes `sifts` sifts, or at most that many under Rilling's rule. Sifting also stops
    below three extrema: that trend is the last mode that is not zero.
    """
    trials, length = noise.shape
    shape = (WIDTH, length + _PADDING)
    residuals, signals = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
    sifted, offsets = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
    places = np.zeros(shape, np.uint32)
    times = np.zeros((length + 4, WIDTH), np.int32)
    values = np.zeros((length + 4, WIDTH), np.float32)
    cubics = np.zeros((length + 4, 4, WIDTH), np.float32)
    counts = np.zeros(WIDTH, np.intp)
    done: Bools = np.zeros(WIDTH, np.bool_)

    jobs = len(segments) * trials
    for first in range(0, jobs, WIDTH):
        lanes = min(WIDTH, jobs - first)
        for lane in range(lanes):
            segment, trial = divmod(first + lane, trials)
            for at in range(length):
                residuals[lane, at] = segments[segment, at] + noise[trial, at]
        for mode in range(sums.shape[1]):
            for lane in range(WIDTH):
                done[lane] = lane >= lanes
                for at in range(length):
                    signals[lane, at] = residuals[lane, at]
            for _ in range(sifts):
                _find_extrema(signals, length, places, counts)
                for lane in range(WIDTH):
                    if done[lane] or counts[lane] < _MIN_EXTREMA:
                        counts[lane] = 0
                rows = _place_knots(signals, length, places, counts, times, values)
                if rows == 4:
                    break
                for lane in range(WIDTH):
                    times[rows, lane] = counts[lane] + 2
                _solve_splines(times, values, counts, rows, cubics)
                _subtract_envelopes(signals, length, times, counts, rows, cubics, 1.0, sifted)
                if rilling:
                    _subtract_envelopes(signals, length, times, counts, rows, cubics, -1.0, offsets)
                    for lane in range(lanes):
                        if counts[lane] and _is_mode(
                            signals[lane], sifted[lane], offsets[lane], length, counts[lane]
                        ):
                            done[lane] = True
                            for at in range(length):
                                sifted[lane, at] = signals[lane, at]
                signals, sifted = sifted, signals
            for lane in range(lanes):
                segment = (first + lane) // trials
                for at in range(length):
                    sums[segment, mode, at] += signals[lane, at]
                    residuals[lane, at] -= signals[lane, at]
