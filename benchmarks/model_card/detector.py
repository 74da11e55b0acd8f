"""The speech detector: windows where nobody speaks, and speech that gets none."""

from functools import partial
from itertools import compress

import numpy as np

from benchmarks.line_sounds import line_sounds
from scripts.tune_detector import correcting_with, fit, line_lessons, sound_lesson, speech_lessons
from timbrel.core.audio.files import read_audio
from timbrel.core.audio.pcm import SAMPLE_RATE
from timbrel.models.clip_audio import read_clips
from timbrel.models.evaluation.predictions import predict

from .study import ASTERISK, LANGUAGES

SOUND_FOLDS = 5


def uncorrected():
    return correcting_with(lambda log_odds, states: log_odds)


def non_speech(study):
    yield ["Sound", "Minutes", "Time that gets a window, %", "Uncorrected"]

    def analyse(recordings):
        return [study.shipped.analyze(samples, SAMPLE_RATE) for samples in recordings]

    def row(name, recordings, analyses=None):
        with uncorrected():
            alone = analyse(recordings)
        seconds = sum(analysis["duration"] for analysis in alone)
        covered = (
            sum(t["end"] - t["start"] for analysis in found for t in analysis["turns"])
            for found in (analyses or analyse(recordings), alone)
        )
        return [name, f"{seconds / 60:.0f}", *(f"{100 * time / seconds:.2f}" for time in covered)]

    yield row("Hold music", list(map(read_audio, sorted((ASTERISK / "moh").glob("*.wav")))))
    yield row("Tones, DTMF, ringback, hum and noise", line_sounds(30).values())

    # The shipped correction has heard ESC-10, so each fold is judged by one made without it.
    clips = study.corpus("esc10")
    sounds = list(read_clips(clips))
    sources = [clip.path.stem.split("-")[-2] for clip in clips]  # some share a recording
    folds = np.unique(sources, return_inverse=True)[1] % SOUND_FOLDS
    common = [*speech_lessons(study.root), *line_lessons()]
    lessons = list(map(sound_lesson, sounds))
    analyses = []
    for fold in study.bench.track(range(SOUND_FOLDS), description="Correcting the detector"):
        with correcting_with(fit([*common, *compress(lessons, folds != fold)])):
            analyses += analyse(compress(sounds, folds == fold))
    yield row("ESC-10: dogs, babies, sneezes, machines", sounds, analyses)


def missed_speech(study):
    yield ["Speech that the detector never heard", "Clips", "No window", "Uncorrected"]

    def row(name, clips, *distort):
        def missed():
            predictions = predict(study.shipped, clips, study.bench.track, *distort)
            return sum(not p.windows for p in predictions)

        with uncorrected():
            alone = missed()
        return [name, len(clips), missed(), alone]

    yield from (row(corpus, study.test_clips(corpus)) for corpus in LANGUAGES)
    amid_silence = partial(np.pad, pad_width=SAMPLE_RATE)
    yield row("Lone numbers, from the prompts", study.numbers, amid_silence)
