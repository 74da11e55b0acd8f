"""EEMD against PyEMD on one core: `python -m benchmarks.eemd SPEECH_FILE`.

Both decompose the same voiced 80 ms segments with 100 trials, 6 modes and 10 sifts.
"""

import os
import statistics
import time
import timeit
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import click
import numpy as np
from llvmlite.binding import get_host_cpu_features
from PyEMD import EEMD
from threadpoolctl import threadpool_limits

from timbrel.core import eemd
from timbrel.core.audio.files import read_audio
from timbrel.core.features.voiced import voiced_segments

TRIALS, NOISE, MODES, SIFTS = 100, 0.01, 6, 10


def our_seconds(segments):
    def run():
        eemd(segments, TRIALS, NOISE, MODES, SIFTS)

    run()
    return statistics.median(timeit.repeat(run, number=1, repeat=50)) / len(segments)


def our_seconds_with_avx2(segments):
    """Numba reads its target once, so this needs a process of its own."""
    os.environ.update(NUMBA_CPU_NAME="x86-64-v3", NUMBA_CPU_FEATURES="+avx2,+fma")
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(our_seconds, segments).result()


def pyemd_seconds(segments):
    started = time.perf_counter()
    for segment in segments.astype(float):
        width = NOISE * segment.std() / np.ptp(segment)  # PyEMD scales its noise by the range
        EEMD(TRIALS, width, parallel=False, FIXE=SIFTS).eemd(segment, max_imf=MODES)
    return (time.perf_counter() - started) / len(segments)


@click.command(help=__doc__)
@click.argument("speech", type=click.Path(exists=True, dir_okay=False))
@click.option("--segments", "count", type=click.IntRange(min=1), default=8, show_default=True)
def main(speech, count):
    voiced = voiced_segments(read_audio(speech)[:, 0])
    if len(voiced) < count:
        raise click.ClickException(f"{speech} has only {len(voiced)} voiced segments")
    segments = voiced[np.linspace(0, len(voiced) - 1, count).astype(int)]
    features = get_host_cpu_features()
    with threadpool_limits(1):
        reference = pyemd_seconds(segments)
        native = f"native ({'with' if features.get('avx512f') else 'no'} AVX-512)"
        ours = {native: our_seconds(segments)}
        if features.get("avx2"):
            ours["AVX2 only"] = our_seconds_with_avx2(segments)
    click.echo(f"PyEMD: {1000 * reference:.0f} ms a segment")
    for name, seconds in ours.items():
        click.echo(f"Timbrel, {name}: {1000 * seconds:.2f} ms, {reference / seconds:.0f}× PyEMD")


if __name__ == "__main__":
    main()
