"""Real calls played in real time, as 20 ms µ-law frames, cheaply enough to load a server."""

import asyncio
import io
import json
import time

import numpy as np
import soundfile
from websockets.client import ClientProtocol
from websockets.frames import Frame, Opcode
from websockets.uri import parse_uri

FRAME_BYTES = 160
FRAME_SECONDS = 0.02


def excerpts(folder, seconds, count):
    """µ-law excerpts that cover both sides of every call evenly."""
    calls = [soundfile.read(path, dtype="int16")[0] for path in sorted(folder.glob("*.flac"))]
    encoded = io.BytesIO()
    sides = np.concatenate([side for call in calls for side in call.T])
    soundfile.write(encoded, sides, 8000, format="RAW", subtype="ULAW")
    audio = encoded.getvalue()
    starts = (index * len(audio) // count for index in range(count))
    return [(audio * 2)[start : start + seconds * 8000] for start in starts]


def wire_frames(audio):
    starts = range(0, len(audio), FRAME_BYTES)
    frames = (Frame(Opcode.BINARY, audio[start : start + FRAME_BYTES]) for start in starts)
    return [frame.serialize(mask=True) for frame in frames]


class Caller(asyncio.Protocol):
    """One stream. It notes when each frame left, and when each answer came."""

    def __init__(self, server, frames):
        self._wire = ClientProtocol(parse_uri(f"{server.ws_url}/v1/stream?encoding=mulaw"))
        self._frames = frames
        self._sent = []
        self._dialled = time.perf_counter()
        self._pinged = None
        self.answer_seconds = None
        self.admitted = False
        self.windows = []
        self.latencies = []  # (when the window's last frame left, seconds until its event)
        self.ping_seconds = []
        self.summary = None
        self.closed = asyncio.get_running_loop().create_future()

    def connection_made(self, transport):
        self._transport = transport
        self._wire.send_request(self._wire.connect())
        self._flush()

    def connection_lost(self, error):
        self.close_code = self._wire.close_rcvd and self._wire.close_rcvd.code
        self.closed.set_result(None)

    def tick(self):
        """Send the next frame, if it is time for one."""
        count = len(self._sent)
        if not self.admitted or count == len(self._frames) or self.closed.done():
            return
        self._sent.append(time.perf_counter())
        self._transport.write(self._frames[count])
        if count + 1 == len(self._frames):
            self._wire.send_text(b'{"type":"stop"}')
            self._flush()
        elif count % 250 == 207:
            self._pinged = time.perf_counter()
            self._wire.send_ping(b"")
            self._flush()

    def data_received(self, data):
        now = time.perf_counter()
        self._wire.receive_data(data)
        for frame in self._wire.events_received():
            if getattr(frame, "opcode", None) == Opcode.PONG:
                self.ping_seconds.append(now - self._pinged)
            elif getattr(frame, "opcode", None) == Opcode.TEXT:
                self._note(json.loads(frame.data), now)
        self._flush()

    def _note(self, event, now):
        if self.answer_seconds is None:
            self.answer_seconds = now - self._dialled
            self.admitted = event["type"] == "ready"
        elif event["type"] == "window":
            self.windows.append(event)
            left = self._sent[round(event["end"] / FRAME_SECONDS) - 1]
            self.latencies.append((left, now - left))
        elif event["type"] == "summary":
            self.summary = event

    def _flush(self):
        if data := b"".join(self._wire.data_to_send()):
            self._transport.write(data)


async def play(server, recordings, count, ramp_seconds):
    """Start `count` callers evenly over the ramp, and wait until all have ended.

    Returns them, and the worst lateness of the load generator itself.
    """
    loop = asyncio.get_running_loop()
    slots = [[] for _ in range(20)]  # callers' frames are spread over each 20 ms
    callers, lateness = [], 0.0

    async def keep_time():
        nonlocal lateness
        start, millisecond = time.perf_counter(), 0
        while True:
            while (late := time.perf_counter() - start - millisecond / 1000) >= 0:
                lateness = max(lateness, late)
                for caller in slots[millisecond % 20]:
                    caller.tick()
                millisecond += 1
            await asyncio.sleep(0.001)

    clock = asyncio.create_task(keep_time())
    began = time.perf_counter()
    for index in range(count):
        await asyncio.sleep(began + index * ramp_seconds / count - time.perf_counter())
        caller = Caller(server, recordings[index % len(recordings)])
        await loop.create_connection(lambda caller=caller: caller, "127.0.0.1", server.port)
        callers.append(caller)
        slots[index % 20].append(caller)
    longest = max(map(len, recordings)) * FRAME_SECONDS
    await asyncio.wait([caller.closed for caller in callers], timeout=longest + 30)
    clock.cancel()
    return callers, lateness
