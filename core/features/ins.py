"""The index of non-stationarity (Vieira §2.2, after Borgnat and others)."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..arrays import Float32, Float64
from ..compiled import compiled
from ..errors import TimbrelError
from .eemd import Sifts, decompose, standardize
from .framing import frames_of
from .hhhc import MODES
from .lanes import WIDTH, floats, frexp, load, store, where_less
from .multitaper import spectrograms

SPAN = 6400  # 800 ms
SCALES = tuple(np.geomspace(0.0015, 0.5, 10).tolist())
SURROGATES = 50
_MIN_WINDOW = 8
_LEAST_POWER = 1e-10  # of a unit-variance signal: about float32's rounding noise
_LEAST_SPREAD = 1e-20


def ins(
    signals: ArrayLike, scales: Sequence[float] = SCALES, surrogates: int = SURROGATES
) -> Float64:
    """INS at each time scale (window length over signal length): (..., length) -> (..., scales).

    A stationary signal gives about 1. The surrogates' phases are fixed, so results repeat.
    """
    return _index(_spreads(signals, scales, surrogates))


def stationarity_test(
    signals: ArrayLike,
    scales: Sequence[float] = SCALES,
    surrogates: int = SURROGATES,
    confidence: float = 0.95,
) -> tuple[Float64, Float64]:
    """INS and its threshold γ. A signal is non-stationary at the scales where INS exceeds γ."""
    from scipy.special import gammaincinv  # slow to import, and serving never needs it

    if not 0 < confidence < 1:
        raise TimbrelError(f"confidence must lie between 0 and 1, not {confidence!r}")
    spreads = _spreads(signals, scales, surrogates)
    null = spreads[..., 1:, :] / spreads[..., 1:, :].mean(axis=-2, keepdims=True)
    shape = 1 / (null.var(axis=-2, ddof=1) + 1e-9)  # a Gamma law with the surrogates' moments
    return _index(spreads), np.sqrt(gammaincinv(shape, confidence) / shape)


def ins_features(
    samples: ArrayLike, *, trials: int = 100, noise: float = 0.01, sifts: Sifts = 10
) -> Float32:
    """Log INS of six EEMD modes at ten time scales, for each whole 800 ms: (spans, 60)."""
    spans = frames_of(samples, SPAN, SPAN)
    result = np.empty((len(spans), MODES * len(SCALES)), np.float32)
    for row, span in zip(result, spans, strict=True):
        row[:] = np.log(ins(decompose(standardize(span)[0], trials, noise, MODES, sifts))).ravel()
    return result


def _index(spreads: Float64) -> Float64:
    return np.asarray(np.sqrt(spreads[..., 0, :] / spreads[..., 1:, :].mean(axis=-2)))


def _spreads(signals: ArrayLike, scales: Sequence[float], surrogates: int) -> Float64:
    """Θ of equation 5 for each signal and then its surrogates: (..., 1 + surrogates, scales)."""
    unit, _ = standardize(signals)
    length = unit.shape[-1]
    windows = [round(scale * length) for scale in scales]
    if not all(_MIN_WINDOW <= window < length for window in windows):
        raise TimbrelError(
            f"each scale must give a window of {_MIN_WINDOW} to {length - 1} samples, not {windows}"
        )
    if surrogates < 2:
        raise TimbrelError(f"at least 2 surrogates are needed, not {surrogates}")

    transforms = np.fft.rfft(unit.reshape(-1, length))
    turns = _phase_turns(surrogates, length)
    jobs = len(transforms) * len(turns)
    spreads = np.empty((jobs + WIDTH, len(windows)))
    lanes = np.empty((length, WIDTH), np.float32)
    for first in range(0, jobs, WIDTH):
        signal, version = np.divmod(np.arange(first, first + WIDTH) % jobs, len(turns))
        lanes.T[:] = np.fft.irfft(transforms[signal] * turns[version], length)
        for column, window in enumerate(windows):
            spreads[first : first + WIDTH, column] = _spread(spectrograms(lanes, window))
    return spreads[:jobs].reshape(*unit.shape[:-1], len(turns), len(windows)) + _LEAST_SPREAD


@lru_cache(maxsize=2)
def _phase_turns(surrogates: int, length: int) -> NDArray[np.complex64]:
    """Row 0 keeps a signal as it is; the others make its phases uniformly random."""
    angles = np.random.RandomState(0).uniform(0, 2 * np.pi, (1 + surrogates, length // 2 + 1))
    angles[0] = 0
    if length % 2 == 0:
        angles[:, -1] = 0  # the Nyquist term is real
    return np.asarray(np.exp(1j * angles), np.complex64)


@compiled
def _spread(power: Float32) -> Float32:
    """The variance over time of equation 4, between each local spectrum and the average one."""
    count, bins, _ = power.shape
    zero = floats(0)
    average = np.full((bins, WIDTH), _LEAST_POWER, np.float32)
    for position in range(count):
        for row in range(bins):
            store(
                average,
                (row, 0),
                load(average, (row, 0)) + load(power, (position, row, 0)) * (1 / count),
            )

    mean = squares = zero
    for position in range(count):
        local_sum = usual_sum = local_moment = usual_moment = deviation = zero
        for row in range(bins):
            local, usual = load(power, (position, row, 0)) + _LEAST_POWER, load(average, (row, 0))
            log_ratio = _log(local / usual)
            local_sum, usual_sum = local_sum + local, usual_sum + usual
            local_moment = local_moment + local * log_ratio
            usual_moment = usual_moment + usual * log_ratio
            deviation = deviation + (log_ratio - 2 * where_less(log_ratio, zero, log_ratio))
        symmetric_kl = local_moment / local_sum - usual_moment / usual_sum
        change = symmetric_kl * (1 + deviation / bins) - mean
        mean = mean + change / (position + 1)  # Welford's update
        squares = squares + change * change * (position / (position + 1))
    variance = np.empty(WIDTH, np.float32)
    store(variance, (0,), squares / count)
    return variance


@compiled
def _log(lanes: Any) -> Any:
    """The natural logarithm to 1e-6, by the series of artanh. LLVM has no vector logarithm."""
    mantissa, exponent = frexp(lanes)
    z = (mantissa - 0.5**0.5) / (mantissa + 0.5**0.5)
    square = z * z
    series = z * (2 + square * (2 / 3 + square * (2 / 5 + square * (2 / 7))))
    return series + (exponent - 0.5) * np.log(2.0)
