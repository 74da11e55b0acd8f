"""The models against openSMILE's eGeMAPSv02, on one core, and memory over an hour's stream.

    python -m benchmarks.throughput ../shared/corpora

Both get the same decoded audio. openSMILE only extracts features; Timbrel goes on to its events.
"""

import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import click
import numpy as np
import opensmile
import psutil
import soundfile
from threadpoolctl import threadpool_limits

from timbrel.core.audio.files import read_audio
from timbrel.core.audio.pcm import SAMPLE_RATE
from timbrel.models import available, load

ROUNDS = 3
READERS = 24


def read_sets(corpora):
    calls = map(read_audio, sorted((corpora / "calls/audio").glob("*.flac")))
    readings = map(read_audio, sorted((corpora / "librispeech/audio").glob("*.flac"))[:READERS])
    return {
        "Calls": [side.copy() for call in calls for side in call.T],
        "Continuous speech": [reading[:, 0] for reading in readings],
    }


def cost(run, recordings):
    """Milliseconds for each second of audio."""
    started = time.perf_counter()
    for samples in recordings:
        run(samples, SAMPLE_RATE)
    return 1000 * (time.perf_counter() - started) * SAMPLE_RATE / sum(map(len, recordings))


def compare(sets):
    systems = {"openSMILE eGeMAPSv02": opensmile.Smile(opensmile.FeatureSet.eGeMAPSv02)}
    systems |= {f"`{name}`": load(name).analyze for name in available()}
    costs = {name: [] for name in systems}
    for _ in range(ROUNDS):  # in turns, so that a slow spell falls on all alike
        for name, run in systems.items():
            costs[name].append([cost(run, recordings) for recordings in sets.values()])
    medians = {name: np.median(rounds, axis=0) for name, rounds in costs.items()}
    peer = next(iter(medians.values()))
    click.echo(f"| ms for each second of audio | {' | '.join(sets)} |\n| --- | ---: | ---: |")
    for name, own in medians.items():
        cells = (f"{ms:.2f} ({theirs / ms:.1f}×)" for ms, theirs in zip(own, peer, strict=True))
        click.echo(f"| {name} | {' | '.join(cells)} |")


def time_command(samples):
    with tempfile.TemporaryDirectory() as folder:
        soundfile.write(path := Path(folder, "clip.wav"), samples[: 3 * SAMPLE_RATE], SAMPLE_RATE)
        command = [sys.executable, "-m", "timbrel.app", "analyze", path]
        runs = timeit.repeat(lambda: subprocess.check_output(command), number=1, repeat=5)
    click.echo(f"`timbrel analyze` on a 3 s clip: {statistics.median(runs):.2f} s")


def watch_memory(samples):
    stream, megabytes = load().stream(), []
    for minute in np.resize(samples, (60, 60 * SAMPLE_RATE)):
        for chunk in minute.reshape(-1, 3200):
            stream.feed(chunk)
        megabytes.append(psutil.Process().memory_info().rss / 1e6)
    click.echo(f"A stream grew by {megabytes[-1] - megabytes[0]:.1f} MB from minute 1 to 60")


@click.command(help=__doc__)
@click.argument("corpora", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(corpora):
    sets = read_sets(corpora)
    with threadpool_limits(1):
        compare(sets)
        time_command(sets["Continuous speech"][0])
        watch_memory(np.concatenate(sets["Calls"]))


if __name__ == "__main__":
    main()
