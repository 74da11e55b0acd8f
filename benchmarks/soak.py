"""Calls that come and go, well and badly, while memory, descriptors and events are counted.

python -m benchmarks.soak ../shared/corpora/calls/audio
"""

import argparse
import asyncio
import collections
import json
import random
import time
from pathlib import Path

import psutil
from websockets.asyncio.client import connect

from benchmarks.callers import FRAME_BYTES, FRAME_SECONDS, excerpts
from tests.serving import serve

ENDINGS = ("stop", "stop", "close", "reset", "bad message", "silence")
IDLE_SECONDS = 10


class Soak:
    def __init__(self, server, folder, minutes):
        self.server = server
        self.files = sorted(folder.glob("*.flac"))
        self.audio = excerpts(folder, 20, 60)
        self.deadline = time.monotonic() + minutes * 60
        self.random = random.Random(0)
        self.endings = collections.Counter()
        self.uploads = 0
        self.events = 0
        self.lost = 0
        self.next_seq = {}
        self.started, self.summarised = set(), set()

    async def call(self):
        audio = self.random.choice(self.audio)[: self.random.randrange(8000, 160_000)]
        ending = self.random.choice(ENDINGS)
        url = f"{self.server.ws_url}/v1/stream?encoding=mulaw"
        async with connect(url, proxy=None, max_queue=None) as socket:
            self.started.add(json.loads(await socket.recv())["stream_id"])
            for start in range(0, len(audio), FRAME_BYTES):
                await socket.send(audio[start : start + FRAME_BYTES])
                await asyncio.sleep(FRAME_SECONDS)
            if ending == "reset":
                socket.transport.abort()
            elif ending == "close":
                await socket.close()
            elif ending != "silence":
                await socket.send('{"type":"stop"}' if ending == "stop" else "?")
            await socket.wait_closed()
        self.endings[ending] += 1

    async def visit(self):
        """A short-lived subscriber, a listing and an upload."""
        async with connect(f"{self.server.ws_url}/v1/events", proxy=None, max_queue=None):
            await asyncio.sleep(20)
        (await asyncio.to_thread(self.server.get, "/v1/calls")).raise_for_status()
        file = self.random.choice(self.files).read_bytes()
        (await asyncio.to_thread(self.server.post, "/v1/analyze", content=file)).raise_for_status()
        self.uploads += 1

    async def repeat(self, action):
        while time.monotonic() < self.deadline:
            await action()

    async def count_events(self, socket):
        async for text in socket:
            event = json.loads(text)
            if "seq" not in event:
                print("notice:", event)
                continue
            self.events += 1
            self.lost += event["seq"] - self.next_seq.get(event["stream_id"], 1)
            self.next_seq[event["stream_id"]] = event["seq"] + 1
            if event["type"] == "summary":
                self.summarised.add(event["stream_id"])

    def report(self, moment):
        parent = psutil.Process(self.server.process.pid)
        processes = [parent, *parent.children()]
        usage = [f"{p.memory_info().rss / 1e6:.1f} MB, {p.num_fds()} fds" for p in processes]
        print(f"{moment:>8}: {self.endings.total():5} calls | " + " | ".join(usage), flush=True)

    async def report_each_minute(self):
        for minute in range(1, 100_000):
            await asyncio.sleep(60)
            self.report(f"{minute} min")

    async def run(self, streams):
        self.report("before")
        async with connect(f"{self.server.ws_url}/v1/events", proxy=None) as socket:
            await socket.recv()
            watchers = asyncio.gather(self.count_events(socket), self.report_each_minute())
            await asyncio.gather(*map(self.repeat, [self.visit, *[self.call] * streams]))
            await asyncio.sleep(2)
            watchers.cancel()
            await asyncio.gather(watchers, return_exceptions=True)
        await asyncio.sleep(1)
        self.report("after")
        print(f"endings {dict(self.endings)}, {self.uploads} uploads")
        print(
            f"{self.events} events, {self.lost} lost; "
            f"{len(self.started - self.summarised)} of {len(self.started)} calls lack a summary; "
            f"{self.server.metric('timbrel_streams'):.0f} streams left"
        )
        levels = [json.loads(line)["level"] for line in self.server.log().splitlines()]
        print(f"log lines: {dict(collections.Counter(levels))}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("calls", type=Path, help="a folder of stereo 8 kHz FLAC calls")
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--streams", type=int, default=10)
    options = parser.parse_args()
    with serve(TIMBREL_WORKERS=2, TIMBREL_IDLE_SECONDS=IDLE_SECONDS) as server:
        asyncio.run(Soak(server, options.calls, options.minutes).run(options.streams))


if __name__ == "__main__":
    main()
