"""Audio files, decoded by FFmpeg's libraries and read in blocks."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import BinaryIO

import av
import numpy as np
from av.container import InputContainer

from ..arrays import Float32
from ..errors import AudioError
from .pcm import Resampler, check_format, to_float

Source = str | os.PathLike[str] | BinaryIO

# Self-contained formats only: a playlist must not lead the decoder to another file or address.
_OPTIONS = {
    "format_whitelist": "wav,w64,flac,ogg,mp3,mov,matroska,aac,aiff,au,caf,amr,asf",
    "protocol_whitelist": "none",
}


@dataclass(frozen=True)
class Recording:
    """`blocks` yields (samples, channels), about a second at a time. `seconds` is an estimate."""

    sample_rate: int
    channels: int
    seconds: float | None
    blocks: Iterator[Float32]


@contextmanager
def open_recording(source: Source) -> Iterator[Recording]:
    with ExitStack() as stack:
        file = source
        if isinstance(file, str | os.PathLike):
            file = stack.enter_context(open(file, "rb"))
        try:
            container = av.open(file, "r", container_options=_OPTIONS, metadata_errors="replace")
        except (av.FFmpegError, OSError):
            raise AudioError(
                "not audio, or damaged: expected WAV, FLAC, Ogg, MP3, M4A or WebM"
            ) from None
        stack.enter_context(container)
        if not container.streams.audio or container.streams.audio[0].codec_context is None:
            raise AudioError("the file has no audio track that can be decoded")
        track = container.streams.audio[0]
        rate, channels = track.sample_rate, track.channels
        check_format(rate, "f32le", channels)
        seconds = container.duration / av.time_base if container.duration else None
        yield Recording(rate, channels, seconds, _blocks(container, rate, channels))


def _blocks(container: InputContainer, rate: int, channels: int) -> Iterator[Float32]:
    pending: list[Float32] = []
    decoded = yielded = 0
    try:
        for frame in container.decode(audio=0):
            if (frame.sample_rate, frame.layout.nb_channels) != (rate, channels):
                raise AudioError(f"the sample rate or channels change at {decoded / rate:.1f} s")
            samples = frame.to_ndarray()
            pending.append(samples.T if frame.format.is_planar else samples.reshape(-1, channels))
            decoded += frame.samples
            if decoded - yielded >= rate:
                yield to_float(np.concatenate(pending))
                pending, yielded = [], decoded
    except av.FFmpegError:
        raise AudioError(f"the audio is damaged or truncated at {decoded / rate:.1f} s") from None
    if not decoded:
        raise AudioError("the file holds no samples: it is empty or truncated")
    if pending:
        yield to_float(np.concatenate(pending))


def read_audio(source: Source) -> Float32:
    """A whole file as (samples, channels) at 8 kHz."""
    with open_recording(source) as recording:
        resamplers = [Resampler(recording.sample_rate) for _ in range(recording.channels)]

        def convert(block: Float32, last: bool = False) -> Float32:
            columns = zip(resamplers, block.T, strict=True)
            return np.stack([resampler.convert(column, last) for resampler, column in columns], 1)

        blocks = [convert(block) for block in recording.blocks]
        return np.concatenate([*blocks, convert(blocks[0][:0], last=True)])
