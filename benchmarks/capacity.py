"""How many live calls one core holds, and what happens at twice that. Linux, two cores or more.

python -m benchmarks.capacity ../shared/corpora/calls/audio
"""

import argparse
import asyncio
import os
import random
import struct
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
import uvloop

from benchmarks.callers import excerpts, play, wire_frames
from tests.serving import serve
from timbrel.models import load

RAMP_SECONDS = 4
P99_LIMIT_MS = 100
EXCERPTS = 60


@dataclass
class Trial:
    offered: int
    admitted: int
    wrong: int  # admitted streams whose windows are not exactly the library's
    p50: float
    p99: float
    megabytes: float

    @property
    def held(self):
        return self.admitted == self.offered and not self.wrong and self.p99 < P99_LIMIT_MS


class Bench:
    def __init__(self, folder, seconds):
        self.seconds = seconds
        self.audio = excerpts(folder, seconds, EXCERPTS)
        random.Random(0).shuffle(self.audio)
        self.frames = list(map(wire_frames, self.audio))

    def score_in_process(self):
        """Note the windows to expect, and return the streams that a core could score."""
        recognizer = load()
        recognizer.warm_up()
        self.expected = []
        started = time.process_time()
        for audio in self.audio:
            stream = recognizer.stream(encoding="mulaw")
            events = stream.feed(audio) + stream.close()
            self.expected.append([event for event in events if event["type"] == "window"])
        return EXCERPTS * self.seconds / (time.process_time() - started)

    def trial(self, server, count, title="", ramp=RAMP_SECONDS, meanwhile=None):
        return uvloop.run(self._trial(server, count, title, ramp, meanwhile))

    async def _trial(self, server, count, title, ramp, meanwhile):
        worker = psutil.Process(server.process.pid)
        steady = time.perf_counter() + ramp
        playing = asyncio.create_task(play(server, self.frames, count, ramp))
        await asyncio.sleep(ramp)
        worker.cpu_percent()
        other = meanwhile and asyncio.create_task(asyncio.to_thread(meanwhile))
        await asyncio.sleep(self.seconds - ramp - 0.5)
        cpu, megabytes = worker.cpu_percent(), worker.memory_info().rss / 1e6
        callers, lateness = await playing
        if other:
            await other

        admitted = {index: caller for index, caller in enumerate(callers) if caller.admitted}
        wrong = sum(
            caller.summary is None or caller.windows != self.expected[index % EXCERPTS]
            for index, caller in admitted.items()
        )
        # Only while every stream is running.
        full = [
            latency
            for caller in admitted.values()
            for left, latency in caller.latencies
            if steady <= left <= steady - ramp + self.seconds
        ]
        p50, p99 = np.percentile(full, [50, 99]) * 1000
        ping = max(seconds for caller in admitted.values() for seconds in caller.ping_seconds)
        print(
            f"{title:>10} {count:4} offered {len(admitted):4} admitted {wrong} wrong  "
            f"p50 {p50:5.1f} ms  p99 {p99:5.1f} ms of {len(full)}  slowest ping {ping * 1e3:.0f} ms"
            f"  cpu {cpu:.0f}%  {megabytes:.0f} MB  generator late by {lateness * 1e3:.0f} ms",
            flush=True,
        )
        if refused := [caller for caller in callers if not caller.admitted]:
            slowest = max(caller.answer_seconds for caller in refused) * 1000
            codes = {caller.close_code for caller in refused}
            print(f"{'':10} refused within {slowest:.0f} ms, with close codes {codes}")
        return Trial(count, len(admitted), wrong, p50, p99, megabytes)

    def search(self, server, guess):
        """The best trial held, to within 4%."""
        best, failed, count = None, None, guess
        while not (best and failed and failed - best.offered <= max(1, 0.04 * failed)):
            trial = self.trial(server, count, "search")
            best, failed = (trial, failed) if trial.held else (best, count)
            if best and failed:
                count = (best.offered + failed) // 2
            else:
                count = round(count * 1.15) + 1 if best else int(count * 0.85)
        return best

    def upload(self, server):
        audio = b"".join(self.audio)
        header = struct.pack(">4s5I", b".snd", 24, len(audio), 1, 8000, 1)  # Sun AU, µ-law
        started = time.perf_counter()
        server.post("/v1/analyze", content=header + audio).raise_for_status()
        took = time.perf_counter() - started
        print(f"{'':10} an upload of {len(audio) / 8000:.0f} s took {took:.1f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("calls", type=Path, help="a folder of stereo 8 kHz FLAC calls")
    parser.add_argument("--seconds", type=int, default=24, help="the length of each stream")
    parser.add_argument("--streams", type=int, nargs="+", help="try only these numbers")
    options = parser.parse_args()

    server_core, load_core = sorted(os.sched_getaffinity(0))[:2]
    os.sched_setaffinity(0, {server_core})
    bench = Bench(options.calls, options.seconds)
    in_process = bench.score_in_process()
    print(f"in process, one core scores {in_process:.0f} streams")
    with serve(TIMBREL_WORKERS="") as server:
        os.sched_setaffinity(0, {load_core})
        idle = psutil.Process(server.process.pid).memory_info().rss / 1e6
        for count in options.streams or ():
            bench.trial(server, count)
        if options.streams:
            return
        best = bench.search(server, round(0.6 * in_process))
        bench.trial(server, best.offered // 2, "half")
        bench.trial(server, best.offered * 2, "twice")
        bench.trial(server, best.offered * 2, "all at once", ramp=0.4)
        bench.trial(server, best.offered // 2, "upload", meanwhile=lambda: bench.upload(server))
    print(
        f"capacity: {best.offered} streams, {best.offered / in_process:.0%} of in-process; "
        f"{idle:.0f} MB idle, {best.megabytes:.0f} MB full, "
        f"{(best.megabytes - idle) / best.offered:.2f} MB a stream"
    )


if __name__ == "__main__":
    main()
