"""Times every way in, on 1 s, 5 min and 1 h of the same audio.

    python -m benchmarks.interfaces ../shared/corpora/calls/audio

The audio is the callers' side of real calls, end to end, as 8 kHz µ-law. Each time runs from
connecting to holding the summary. Sockets get their platform's usual frames, as fast as the server
takes them. A run whose windows are not the library's is an error, not a result.
"""

import io
import itertools
import json
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import click
import httpx
import numpy as np
import soundfile
from websockets.frames import Frame, Opcode

from tests.serving import environment
from tests.telephony import senders
from tests.telephony.calls import assert_same_windows, telephony_server
from timbrel.models import load

RATE = 8000
FRAMES_PER_WRITE = 200


def callers(folder, seconds):
    """Starts at the first caller's loudest second, so that even one second holds speech."""
    paths = sorted(folder.glob("*.flac"))
    sides = [soundfile.read(path, dtype="int16", always_2d=True)[0][:, 0] for path in paths]
    whole_seconds = sides[0][: len(sides[0]) // RATE * RATE].reshape(-1, RATE)
    start = whole_seconds.std(axis=1).argmax() * RATE
    samples = np.resize(np.concatenate(sides)[start:], (seconds * RATE, 1))
    wav = senders.encode(samples, "ULAW", container="WAV")
    return wav, soundfile.read(io.BytesIO(wav), dtype="int16", always_2d=True)[0]


def framed(call):
    """The call's bytes on the wire, made beforehand so that the sender is not what is timed."""

    def frame(message):
        if call.path is None:
            return message
        if isinstance(message, str):
            return Frame(Opcode.TEXT, message.encode()).serialize(mask=True)
        return Frame(Opcode.BINARY, message).serialize(mask=True)

    frames = map(frame, call.messages)
    return list(iter(lambda: b"".join(itertools.islice(frames, FRAMES_PER_WRITE)), b""))


def write(connection, blocks):
    for block in blocks:
        if hasattr(connection, "sendall"):
            connection.sendall(block)
        else:
            with connection.send_context():  # or a pong could land inside a frame
                connection.socket.sendall(block)


class Interfaces:
    """Each method takes the audio through one interface, and returns the events."""

    def __init__(self, recognizer, server, client, path, samples):
        self.recognizer, self.server, self.client = recognizer, server, client
        self.path, self.samples = path, samples
        self.elapsed = None

    @contextmanager
    def timed(self):
        started = time.perf_counter()
        yield
        self.elapsed = time.perf_counter() - started

    def analyze(self):
        with self.timed():
            return self.recognizer.analyze(self.path)["windows"]

    def stream(self):
        frames = senders.frames(self.samples, "ULAW")
        with self.timed():
            stream = self.recognizer.stream(RATE, "mulaw")
            return [event for frame in frames for event in stream.feed(frame)] + stream.close()

    def cli(self):
        command = [sys.executable, "-m", "timbrel.app", "analyze", "--json", self.path]
        with self.timed():
            return json.loads(subprocess.check_output(command, env=environment()))["windows"]

    def rest(self):
        with self.timed(), self.path.open("rb") as file:
            response = self.client.post("/v1/analyze", files={"file": file})
            return response.raise_for_status().json()["windows"]

    def websocket(self):
        messages = [*senders.frames(self.samples, "ULAW"), '{"type":"stop"}']
        call = senders.Call("/v1/stream?encoding=mulaw", messages)
        blocks = framed(call)
        with self.timed(), senders.dial(self.server, call) as connection:
            write(connection, blocks)
            return senders.answer(connection).messages

    def adapter(self, name):
        call_id = str(uuid.uuid4())
        call = senders.PLATFORMS[name](call_id, self.samples)
        blocks = framed(call)
        with senders.watch(self.server, call_id) as events:
            started = time.perf_counter()
            with senders.dial(self.server, call, close_timeout=60) as connection:
                write(connection, blocks)
                senders.hang_up(connection, call)
        self.elapsed = time.perf_counter() - started
        return events

    def run(self, name):
        return self.adapter(name) if name in senders.PLATFORMS else getattr(self, name)()


NAMES = ["analyze", "stream", "cli", "rest", "websocket", *senders.PLATFORMS]


def median_seconds(interfaces, name, analysis, runs):
    times = []
    for _ in range(runs):
        assert_same_windows(interfaces.run(name), analysis)
        times.append(interfaces.elapsed)
    return statistics.median(times)


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--seconds", "lengths", multiple=True, type=int, default=[1, 300, 3600])
@click.option("--only", "names", multiple=True, type=click.Choice(NAMES), default=NAMES)
def main(folder, lengths, names):
    recognizer = load()
    recognizer.warm_up()
    rows = {name: [] for name in names}
    with (
        tempfile.TemporaryDirectory() as scratch,
        telephony_server() as server,
        httpx.Client(base_url=server.url, timeout=600, trust_env=False) as client,
    ):
        for seconds in lengths:
            wav, samples = callers(folder, seconds)
            (path := Path(scratch, "callers.wav")).write_bytes(wav)
            analysis = recognizer.analyze(path)
            runs = 7 if seconds < 10 else 3 if seconds < 600 else 1
            click.echo(f"{seconds} s: {len(analysis['windows'])} windows, median of {runs}")
            interfaces = Interfaces(recognizer, server, client, path, samples)
            for name in names:
                rows[name].append(median_seconds(interfaces, name, analysis, runs))
                click.echo(f"  {name}: {rows[name][-1]:.3g} s", err=True)

    click.echo(f"\n| Interface | {' | '.join(f'{seconds} s' for seconds in lengths)} |")
    click.echo(f"| --- |{' ---: |' * len(lengths)}")
    for name, times in rows.items():
        cells = (f"{t * 1000:.3g} ms" if t < 0.9995 else f"{t:.3g} s" for t in times)
        click.echo(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
