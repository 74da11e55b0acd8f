"""Vieira's features against real time on one core: `python -m benchmarks.ins SPEECH_FILE`.

The input is the file's voiced frames alone, so no pause flatters the figures. EEMD has 100 trials
and 10 sifts, and INS has 50 surrogates.
"""

import statistics
import timeit

import click
import numpy as np
from threadpoolctl import threadpool_limits

from timbrel.core import hhhc, ph, teo
from timbrel.core.audio.files import read_audio
from timbrel.core.audio.pcm import SAMPLE_RATE
from timbrel.core.features import voiced
from timbrel.core.features.framing import frames_of
from timbrel.core.features.ins import SPAN, ins_features


def every_hhhc(samples):
    return hhhc(frames_of(samples, voiced.SEGMENT, voiced.SEGMENT_HOP))


FEATURES = {
    "HHHC": every_hhhc,
    "INS": ins_features,
    "HHHC + INS": lambda samples: (every_hhhc(samples), ins_features(samples)),
    "pH": ph,
    "TEO": teo,
}


@click.command(help=__doc__)
@click.argument("speech", type=click.Path(exists=True, dir_okay=False))
def main(speech):
    samples = np.resize(voiced.voiced_part(read_audio(speech)[:, 0]), 5 * SPAN)
    if not samples.any():
        raise click.ClickException(f"{speech} has no voiced speech")
    for name, extract in FEATURES.items():
        with threadpool_limits(1):
            runs = timeit.repeat(lambda extract=extract: extract(samples), number=1, repeat=8)
        cost = statistics.median(runs[1:]) * SAMPLE_RATE / len(samples)
        click.echo(f"{name}: {1000 * cost:.1f} ms a second of speech, {1 / cost:.1f}× real time")


if __name__ == "__main__":
    main()
