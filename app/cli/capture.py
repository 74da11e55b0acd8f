"""Live audio for `listen`: the microphone through PortAudio, or raw bytes on standard input."""

import os
import queue
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from ...core.audio.pcm import SILENCE, Encoding
from ...core.errors import FormatError, TimbrelError

BLOCK_SECONDS = 0.05
QUEUE_LENGTH = 1200  # a minute of the microphone
POLL_SECONDS = 0.1
READ_BYTES = 8192
FILE_SIGNATURES = (b"RIFF", b"RF64", b"OggS", b"fLaC", b"ID3\x03", b"ID3\x04", b"\x1aE\xdf\xa3")
NO_PORTAUDIO = (
    "PortAudio is not installed; install it (apt install libportaudio2, dnf install portaudio), "
    "or pipe raw audio to `timbrel listen -`"
)
NO_MICROPHONE = "no microphone was found; plug one in, or pipe raw audio to `timbrel listen -`"
SEE_DEVICES = "choose one from `timbrel listen --list-devices`"


@dataclass(frozen=True)
class Device:
    index: int
    name: str
    sample_rate: int
    is_default: bool


@dataclass(frozen=True)
class RawFormat:
    sample_rate: int
    encoding: Encoding
    channels: int

    def bytes_in(self, seconds: float) -> int:
        return round(seconds * self.sample_rate) * self.channels * len(SILENCE[self.encoding])


class Inbox:
    """Carries chunks from the thread that captures them to the one that scores them."""

    def __init__(self) -> None:
        self._queue: queue.Queue[bytes | Exception] = queue.Queue(QUEUE_LENGTH)
        self.stopped = False  # a plain flag, since a signal handler sets it and may take no lock
        self.overflowed = False

    def put(self, item: bytes | Exception) -> None:
        """Add a chunk, the end (no bytes), or the reason why no more can come."""
        while not self.stopped:
            with suppress(queue.Full):
                self._queue.put(item, timeout=POLL_SECONDS)
                return

    def chunks(self, limit: int | None) -> Iterator[bytes]:
        """The audio, up to `limit` bytes, until it ends or `stopped` is set."""
        while not self.stopped and limit != 0:
            try:
                item = self._queue.get(timeout=POLL_SECONDS)
            except queue.Empty:
                continue
            if isinstance(item, Exception):
                raise item
            if not item:
                return
            if limit is not None:
                item = item[:limit]
                limit -= len(item)
            yield item


def _sounddevice() -> Any:
    try:
        import sounddevice  # late: it fails without PortAudio, which standard input does not need
    except OSError:
        raise TimbrelError(NO_PORTAUDIO) from None
    return sounddevice


def input_devices() -> list[Device]:
    sounddevice = _sounddevice()
    default = sounddevice.default.device[0]
    devices = [
        Device(index, info["name"], round(info["default_samplerate"]), index == default)
        for index, info in enumerate(sounddevice.query_devices())
        if info["max_input_channels"]
    ]
    if not devices:
        raise TimbrelError(NO_MICROPHONE)
    return devices


def find_device(wanted: str | None) -> Device:
    """The device with this number, this name or this part of a name; or else the default."""
    devices = input_devices()
    if wanted is None:
        matches = [device for device in devices if device.is_default]
    elif wanted.isdecimal():
        matches = [device for device in devices if device.index == int(wanted)]
    else:
        matches = [device for device in devices if device.name == wanted] or [
            device for device in devices if wanted.casefold() in device.name.casefold()
        ]
    if len(matches) == 1:
        return matches[0]
    if wanted is None:
        raise TimbrelError(f"there is no default microphone; {SEE_DEVICES}")
    problem = "several input devices match" if matches else "no input device matches"
    raise TimbrelError(f"{problem} {wanted!r}; {SEE_DEVICES}")


@contextmanager
def from_microphone(device: Device, inbox: Inbox) -> Iterator[None]:
    """Fill `inbox` with mono s16le at the device's own rate."""
    sounddevice = _sounddevice()

    def take(block: Any, _frames: int, _time: Any, status: Any) -> None:
        inbox.overflowed |= status.input_overflow
        inbox.put(bytes(block))

    try:
        with sounddevice.RawInputStream(
            device=device.index,
            samplerate=device.sample_rate,
            blocksize=round(device.sample_rate * BLOCK_SECONDS),
            channels=1,
            dtype="int16",
            callback=take,
            finished_callback=lambda: inbox.put(TimbrelError(f"{device.name} was disconnected")),
        ):
            try:
                yield
            finally:
                inbox.stopped = True  # or closing would wait for a callback that waits for room
    except sounddevice.PortAudioError as error:
        raise TimbrelError(f"cannot open {device.name}: {error.args[0]}; {SEE_DEVICES}") from None


@contextmanager
def from_standard_input(inbox: Inbox) -> Iterator[None]:
    """Fill `inbox` from a thread, so that Ctrl-C still gets a summary while the pipe is quiet."""

    def read() -> None:
        try:
            chunk = os.read(0, READ_BYTES)
            if chunk.startswith(FILE_SIGNATURES):
                raise FormatError("standard input is a file, not raw audio; use `timbrel analyze`")
            while chunk and not inbox.stopped:
                inbox.put(chunk)
                chunk = os.read(0, READ_BYTES)
            inbox.put(b"")
        except (FormatError, OSError) as error:
            inbox.put(error)

    threading.Thread(target=read, daemon=True).start()
    yield
