"""Raw audio in chunks of any size, to float samples at 8 kHz."""

from typing import Any, Literal, get_args

import numpy as np
import soxr
from numpy.typing import NDArray

from ..arrays import Float32
from ..errors import AudioError, FormatError

SAMPLE_RATE = 8000
MIN_SAMPLE_RATE, MAX_SAMPLE_RATE = 4000, 384_000
MAX_CHANNELS = 32
# Float audio may overshoot ±1 or be on the 32-bit integer scale; squares must still fit float32.
MAX_AMPLITUDE = 2.0**32

Encoding = Literal["s16le", "f32le", "mulaw", "alaw"]
ENCODINGS: tuple[Encoding, ...] = get_args(Encoding)
SILENCE = {"s16le": b"\0\0", "f32le": b"\0\0\0\0", "mulaw": b"\xff", "alaw": b"\xd5"}


def _g711_tables() -> dict[str, Float32]:
    """Each byte's sample value: a sign, a 3-bit exponent and a 4-bit mantissa (ITU-T G.711)."""
    byte = np.arange(256)
    sign = np.where(byte & 0x80, 1, -1) / 32768
    mu, a = ~byte & 0x7F, (byte ^ 0x55) & 0x7F
    mulaw = ((((mu & 15) << 3) + 132) << (mu >> 4)) - 132
    alaw = np.where(a < 16, (a << 4) + 8, ((((a & 15) << 4) + 264) << (a >> 4)) >> 1)
    return {"mulaw": (sign * mulaw).astype(np.float32), "alaw": (sign * alaw).astype(np.float32)}


G711 = _g711_tables()


def check_format(sample_rate: int, encoding: str, channels: int) -> None:
    if encoding not in ENCODINGS:
        raise FormatError(f"unknown encoding {encoding!r}; use one of {', '.join(ENCODINGS)}")
    if not MIN_SAMPLE_RATE <= sample_rate <= MAX_SAMPLE_RATE:
        raise FormatError(
            f"the sample rate is {sample_rate} Hz; "
            f"it must be from {MIN_SAMPLE_RATE} to {MAX_SAMPLE_RATE}"
        )
    if not 1 <= channels <= MAX_CHANNELS:
        raise FormatError(f"there are {channels} channels; there must be 1 to {MAX_CHANNELS}")


def decode_bytes(data: bytes | bytearray, encoding: str) -> Float32:
    """Whole samples in one of `ENCODINGS`, as floats."""
    if encoding in G711:
        return G711[encoding].take(np.frombuffer(data, np.uint8))
    return to_float(np.frombuffer(data, "<i2" if encoding == "s16le" else "<f4"))


def to_float(samples: NDArray[Any]) -> Float32:
    """Integer samples scaled to ±1; float samples checked and left as they are."""
    kind, half_range = samples.dtype.kind, 2.0 ** (8 * samples.itemsize - 1)
    if kind in "iu" and samples.itemsize <= 4:
        scaled = samples.astype(np.float32) * np.float32(1 / half_range)
        return scaled - np.float32(1) if kind == "u" else scaled
    if kind != "f":
        raise AudioError(f"samples must be floats or 8- to 32-bit integers, not {samples.dtype}")
    if not float(np.abs(samples).max(initial=0)) <= MAX_AMPLITUDE:
        raise AudioError("the audio holds NaN, infinite or absurdly large samples")
    return samples.astype(np.float32, copy=False)


class Resampler:
    """Converts one channel to 8 kHz, keeping the filter's state from one chunk to the next."""

    def __init__(self, sample_rate: int) -> None:
        self._filter = None
        if sample_rate != SAMPLE_RATE:
            self._filter = soxr.ResampleStream(sample_rate, SAMPLE_RATE, 1)

    def convert(self, samples: Float32, last: bool = False) -> Float32:
        if self._filter is None:
            return samples
        converted: Float32 = self._filter.resample_chunk(np.ascontiguousarray(samples), last)
        return converted
