"""Audio files, decoded by FFmpeg's libraries and read in blocks."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, BinaryIO

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from ..arrays import Float32
from ..errors import AudioError
from .pcm import Resampler, check_format, to_float

Source = str | os.PathLike[str] | BinaryIO

# Self-contained formats only: a playlist must not lead the decoder to another file or address.
_OPTIONS = {
    "format_whitelist": "wav,w64,flac,ogg,mp3,mov,matroska,aac,aiff,au,caf,amr,asf,gsm",
    "protocol_whitelist": "none",
}
_STATE_THEIR_LENGTH = ("flac", "mov")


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
        if file.seekable():
            _check_length(file)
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


def _check_length(file: BinaryIO) -> None:
    """FFmpeg reads a WAV file that was cut off as if it were whole."""
    start = file.tell()
    header = file.read(12)
    length = file.seek(0, os.SEEK_END) - start
    file.seek(start)
    if not length:
        raise AudioError("the file is empty")
    if header.startswith(b"RIFF") and header.endswith(b"WAVE"):
        promised = int.from_bytes(header[4:8], "little") + 8
        # Some writers miscount the header, and one that cannot seek back states about 2 or 4 GB.
        if length + 64 < promised < 0x7FFF_0000:
            raise AudioError(f"the file is truncated: it has {length} of its {promised} bytes")


def _frames(container: InputContainer) -> Iterator[av.AudioFrame]:
    for packet in container.demux(audio=0):
        try:
            yield from packet.decode()
        except av.InvalidDataError:
            # MP3 has no container, so tags and padding reach the decoder as packets.
            if container.format.name != "mp3":
                raise


def _blocks(container: InputContainer, rate: int, channels: int) -> Iterator[Float32]:
    pending: list[NDArray[Any]] = []
    decoded = yielded = 0
    try:
        for frame in _frames(container):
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
    track = container.streams.audio[0]
    if container.format.name.startswith(_STATE_THEIR_LENGTH) and track.duration and track.time_base:
        promised = float(track.duration * track.time_base)
        if decoded / rate < 0.98 * promised - 0.2:
            raise AudioError(f"the file is truncated: {decoded / rate:.1f} s of {promised:.1f} s")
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
