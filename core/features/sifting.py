"""EMD's sifting (Vieira §2.1.1) on WIDTH signals at a time.

Maxima and minima alternate, so one list of knots holds both envelopes: knot j belongs to the same
spline as knot j + 2. Each step runs along whichever axis keeps the vectors full:

1. Extrema are found along time, as the bits of a word that compares 64 samples at once.
2. The splines are solved across signals, one in each lane, as their recurrence is serial.
3. The mean of the envelopes is one cubic between neighbouring knots, evaluated along time.

Lanes never mix, so a signal's modes do not depend on its neighbours.
"""

import numpy as np
from numpy.typing import NDArray

from ..arrays import Bools, Float32
from ..compiled import compiled
from .lanes import WIDTH, WORD, floats, load, lowest_bit, rising_bits, store, where_less

Times = NDArray[np.int32]

_RAMP = np.arange(WIDTH, dtype=np.int32)
_PADDING = WORD + WIDTH  # vectors run past the end of a signal
_MIN_EXTREMA = 3

# Rilling, Flandrin and Gonçalvès (2003): |mean| / amplitude is below 0.05 on 95% of the samples
# and below 0.5 on all.
_USUAL_RATIO, _WORST_RATIO, _TOLERANCE = 0.05, 0.5, 0.05


@compiled
def _find_knots(
    signals: Float32, length: int, done: Bools, times: Times, values: Float32, counts: Times
) -> int:
    """List each lane's extrema between two end knots on either side; return the most extrema.

    The outer end knot mirrors the nearest extremum about the end. The inner one lies on the end
    sample, level with the next extremum unless the signal passes that. A lane that is done gets
    envelopes of zero, which leave it as it is.
    """
    one, most = np.uint64(1), 0
    for lane in range(WIDTH):
        slot = np.uint64(2 * WIDTH + lane)
        for start in range(0, 0 if done[lane] else length - 2, WORD - 1):
            rising = rising_bits(signals, (lane, start))
            turns = (rising ^ (rising >> one)) & ((one << min(WORD - 1, length - 2 - start)) - one)
            while turns:
                at = np.uint64(start + 1) + lowest_bit(turns)
                times[0, slot], values[0, slot] = at, signals[lane, at]  # flat indices are faster
                slot += np.uint64(WIDTH)
                turns &= turns - one
        count = int(np.intp(slot)) // WIDTH - 2
        counts[lane] = count = count if count >= _MIN_EXTREMA else 0
        most = max(most, count)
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
    return most


@compiled
def _solve_splines(
    times: Times, values: Float32, counts: Times, rows: int, cubics: Float32
) -> None:
    """Natural splines by Thomas's algorithm: cubics[j] is the piece from knot j to knot j + 2.

    On the way down, `cubics` holds the elimination's terms; on the way up, the coefficients.
    """
    zero = floats(0)
    inner_rows = floats(load(counts, (0,)) + 2)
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
    times: Times,
    counts: Times,
    rows: int,
    cubics: Float32,
    other_sign: float,
    result: Float32,
) -> None:
    """Subtract the envelopes' mean or, when `other_sign` is -1, half their gap with either sign."""
    piece = np.empty((4, WIDTH), np.float32)
    bounds = np.empty((2, WIDTH), np.int32)
    ramp = floats(load(_RAMP, (0,)))
    origins = load(_RAMP, (0,)) * signals.shape[1]  # flat indices save a multiplication a piece
    other = floats(0.5 * other_sign)
    for row in range(1, rows - 2):
        shift = floats(load(times, (row, 0)) - load(times, (row - 1, 0)))
        c0, c1 = load(cubics, (row - 1, 0, 0)), load(cubics, (row - 1, 1, 0))
        c2, c3 = load(cubics, (row - 1, 2, 0)), load(cubics, (row - 1, 3, 0))
        lifted = c3 * shift  # Horner's scheme moves the other envelope's piece to this knot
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
        store(bounds, (0, 0), load(times, (row, 0)) + origins)
        store(bounds, (1, 0), load(times, (row + 1, 0)) + origins)
        for lane in range(WIDTH):
            if row > counts[lane] + 1:
                continue
            at, stop, x = np.intp(bounds[0, lane]), bounds[1, lane], ramp
            a, b, c, d = piece[0, lane], piece[1, lane], piece[2, lane], piece[3, lane]
            # What spills past this piece is overwritten by the next.
            while True:
                mean = a + x * (b + x * (c + x * d))
                store(result, (0, at), load(signals, (0, at)) - mean)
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
    times = np.zeros((length + 4, WIDTH), np.int32)
    values = np.zeros((length + 4, WIDTH), np.float32)
    cubics = np.zeros((length + 4, 4, WIDTH), np.float32)
    counts = np.zeros(WIDTH, np.int32)
    done = np.zeros(WIDTH, np.bool_)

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
                rows = _find_knots(signals, length, done, times, values, counts) + 4
                if rows == 4:
                    break
                _solve_splines(times, values, counts, rows, cubics)
                _subtract_envelopes(signals, times, counts, rows, cubics, 1.0, sifted)
                if rilling:
                    _subtract_envelopes(signals, times, counts, rows, cubics, -1.0, offsets)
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
