"""What rooms, handsets and telephone lines do to speech. Every label gets the same treatment."""

import io
from typing import NamedTuple

import numpy as np
import soundfile
import soxr
from numpy.random import Generator
from scipy import fft, ndimage, signal

from ..core.arrays import Float32, Float64
from ..core.audio.pcm import SAMPLE_RATE

PACKET = 160
CODECS = {
    "mulaw": ("WAV", "ULAW"),
    "alaw": ("WAV", "ALAW"),
    "gsm": ("WAV", "GSM610"),
    "opus": ("OGG", "OPUS"),
}
_OPUS_12_KBPS = 0.976  # libsndfile maps levels 0 to 1 onto 256 to 6 kbit/s
_SUPPRESSOR_FRAME, _ECHO_FRAMES = 256, 3
_COLOUR_HZ = np.array([0, 150, 300, 500, 800, 1200, 1700, 2300, 3000, 4000])


def through_codec(samples: Float32, codec: str) -> Float32:
    container, subtype = CODECS[codec]
    file = io.BytesIO()
    level = _OPUS_12_KBPS if codec == "opus" else None
    clipped = samples.clip(-1, 1)
    soundfile.write(file, clipped, SAMPLE_RATE, subtype, format=container, compression_level=level)
    file.seek(0)
    decoded: Float32 = soundfile.read(file, len(samples), dtype="float32")[0]
    return decoded


def with_gain(samples: Float32, decibels: float) -> Float32:
    """As a 16-bit line would carry it: rounded, and clipped at full scale."""
    integers = np.round(samples * 10 ** (decibels / 20) * 32768).clip(-32768, 32767)
    return np.asarray(integers / 32768, np.float32)


def with_noise(samples: Float32, snr_db: float, rng: Generator, slope: float = 1.0) -> Float32:
    """Adds noise whose power falls as frequency to the `slope`: 0 is white, 1 is pink."""
    gain_db = -10 * slope * np.log10(np.maximum(_COLOUR_HZ, 100))
    noise = _equalise(rng.standard_normal(len(samples), np.float32), _COLOUR_HZ, gain_db)
    return samples + noise * np.float32(_rms(samples) / _rms(noise) * 10 ** (-snr_db / 20))


def with_packet_loss(samples: Float32, share: float, rng: Generator) -> Float32:
    """Silences that share of the 20 ms packets, with no concealment."""
    kept = rng.random(len(samples) // PACKET + 1) >= share
    return samples * kept.repeat(PACKET)[: len(samples)]


def with_suppression(samples: Float32, noise: float, echo: float, depth_db: float) -> Float32:
    """A handset's spectral subtraction: that many times the noise, and that share of the past.

    In a studio only a shout stands far above the room. Without this, models learn that any
    speech with clean pauses is shouted.
    """
    padded = np.pad(samples, (0, _SUPPRESSOR_FRAME))
    spectra = signal.stft(padded, nperseg=_SUPPRESSOR_FRAME)[2]
    power = ndimage.uniform_filter(np.abs(spectra) ** 2, (5, 3)).clip(1e-20)
    audible = power[:, power.sum(axis=0) >= 1e-9 * power.sum(axis=0).max()]  # not the padding
    unwanted = noise * np.quantile(audible, 0.15, axis=1, keepdims=True)
    unwanted = unwanted + echo * np.pad(power, ((0, 0), (_ECHO_FRAMES, 0)))[:, :-_ECHO_FRAMES]
    gain = np.maximum(1 - unwanted / power, 10 ** (-depth_db / 20))
    return np.asarray(signal.istft(spectra * gain)[1][: len(samples)], np.float32)


class Timing(NamedTuple):
    """A `delay` in samples, which shifts speech against the steps, and then a change of `speed`."""

    delay: int = 0
    speed: float = 1.0


def random_timing(rng: Generator) -> Timing:
    return Timing(int(rng.integers(3200)), rng.uniform(0.9, 1.1) if rng.random() < 0.7 else 1.0)


def random_line(samples: Float32, rng: Generator, timing: Timing | None = None) -> Float32:
    """The same speech from another mouth, room, handset and network."""

    def chance(share: float) -> bool:
        return rng.random() < share

    delay, speed = timing or random_timing(rng)
    samples = np.pad(samples, (delay, PACKET))
    if speed != 1:
        samples = soxr.resample(samples, SAMPLE_RATE * speed, SAMPLE_RATE, "MQ")
    if chance(0.3):
        samples = _reverberate(samples, rng.uniform(0.1, 0.6), rng.uniform(0, 15), rng)
    if chance(0.5):
        samples = with_noise(samples, rng.uniform(10, 40), rng, slope=rng.uniform(0, 2))
    if chance(0.55):
        samples = with_suppression(
            samples, rng.uniform(2, 6), rng.uniform(0, 0.3), rng.uniform(14, 40)
        )
    if chance(0.85):
        tilt_db = rng.uniform(-2, 4) * np.log2(np.maximum(_COLOUR_HZ, 150) / 800)
        samples = _equalise(samples, _COLOUR_HZ, tilt_db + rng.normal(0, 3.5, len(_COLOUR_HZ)))
    if chance(0.5):
        low, high = rng.uniform(150, 350), rng.uniform(3200, 3700)
        edges = np.array([low / 2, low, high, high + 300])
        samples = _equalise(samples, edges, np.array([-40.0, 0, 0, -45]))
    if chance(0.5):
        samples = _compand(samples, rng.uniform(-0.6, 0.5))
    samples = with_gain(samples / np.float32(np.abs(samples).max() + 1e-9), rng.uniform(-26, 4))
    if chance(0.55):
        samples = through_codec(samples, rng.choice(list(CODECS), p=[0.25, 0.2, 0.35, 0.2]))
    if chance(0.15):
        samples = with_packet_loss(samples, rng.uniform(0.01, 0.08), rng)
    return samples


def _rms(samples: Float32) -> float:
    return float(np.sqrt(np.mean(samples * samples))) + 1e-12


def _equalise(samples: Float32, hertz: Float64, gain_db: Float64) -> Float32:
    size = fft.next_fast_len(len(samples) + 256, real=True)
    gain = 10 ** (np.interp(fft.rfftfreq(size, 1 / SAMPLE_RATE), hertz, gain_db) / 20)
    filtered: Float32 = fft.irfft(fft.rfft(samples, size) * gain.astype(np.float32), size)
    return filtered[: len(samples)]


def _reverberate(samples: Float32, rt60: float, direct_db: float, rng: Generator) -> Float32:
    decay = np.logspace(0, -3, int(rt60 * SAMPLE_RATE))
    response = rng.standard_normal(len(decay)) * decay
    response *= 10 ** (-direct_db / 20) / np.linalg.norm(response)
    response[0] = 1
    reverberant: Float32 = signal.fftconvolve(samples, response.astype(np.float32))
    return reverberant[: len(samples)]


def _compand(samples: Float32, exponent: float) -> Float32:
    """A negative exponent compresses, as a gain control does; a positive one gates the noise."""
    power = ndimage.uniform_filter1d(ndimage.maximum_filter1d(samples * samples, 400), 400)
    companded: Float32 = samples * (power / (power.max() + 1e-12) + 1e-3) ** (exponent / 2)
    return companded
