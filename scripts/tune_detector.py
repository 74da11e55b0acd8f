"""Writes core/speech/correction.npz, which teaches Silero that shouts are speech and sneezes not.

    pip install ".[encoder]"
    python -m scripts.tune_detector ../shared/corpora

Nobody marked the frames. In a clip of speech, the loudest are taken as speech and the others keep
Silero's own probability; in ESC-10 and in what a line plays, none is speech. Single words are cut
from the clips too, or it would take any brief sound after silence for a sneeze. It hears none of
the speakers that the model card tests on.
"""

import sys
from dataclasses import asdict
from pathlib import Path
from unittest.mock import patch

import numpy as np
import soxr
import torch
from scipy import signal
from scipy.special import expit
from torch import nn
from torch.nn import functional

from benchmarks.line_sounds import line_sounds
from timbrel.core.audio.pcm import SAMPLE_RATE
from timbrel.core.speech import detector
from timbrel.core.speech.steps import HOP, speech_steps
from timbrel.models import DEFAULT_MODEL
from timbrel.models.clip_audio import read_clips
from timbrel.models.manifest import read_manifest
from timbrel.models.recipe import read_recipe
from timbrel.models.telephone import random_line, with_gain, with_noise
from timbrel.models.training.dataset import recipe_clips

TARGET = Path(__file__).parent.parent / "core" / "speech" / "correction.npz"
SHOUT_PEAK = 0.6  # CREMA-D keeps its recording levels
SHOUT_WEIGHT, SOUND_WEIGHT, SOUND_COPIES = 5, 4, 20  # more on sounds loses speech on bad lines
READER_WORDS = 20
WORD_SAMPLES, CUT_REACH = (2000, 4400), 600
WIDTH, STEPS, BATCH, LEARNING_RATE = 64, 2000, 2048, 1e-2


def correcting_with(correction):
    """Within this context, the detector uses `correction` in place of the shipped one."""
    return patch.object(detector, "correction", lambda: correction)


def _listen(samples):
    """Each frame's log odds and then its state, as Silero gives them in a stream."""
    rows = []

    def record(log_odds, states):
        rows.append(np.column_stack((log_odds, states)))
        return log_odds

    with correcting_with(record):
        speech_steps(samples)
    return np.concatenate(rows)


def _pitched(samples, factor):
    return soxr.resample(samples, SAMPLE_RATE * factor, SAMPLE_RATE)


def _speech_lesson(samples, weight):
    """Silero's frames, their targets and their weights."""
    heard = _listen(samples)
    samples = np.pad(samples, (0, -len(samples) % HOP))
    frames = samples[: len(samples) // detector.FRAME * detector.FRAME].reshape(-1, detector.FRAME)
    decibels = 10 * np.log10(np.square(frames).mean(axis=1) + 1e-12)
    loudest = decibels > max(decibels.max() - 10, np.quantile(decibels, 0.15) + 15)
    if len(frames) != len(heard):  # a stream skips digital silence, so the two do not line up
        loudest = False
    targets = np.where(loudest, 1, expit(heard[:, 0]))
    return heard, targets, np.where(loudest, weight, np.ones(len(heard)))


def _lone_word(samples, rng):
    """A syllable or two, cut at dips in the energy, and heard after silence or a line's noise."""
    loudness = np.sqrt(np.convolve(np.square(samples, dtype=float), np.hanning(320), "same"))
    middle = rng.choice(len(samples), p=loudness / loudness.sum())
    half = rng.integers(*WORD_SAMPLES) // 2
    searches = (np.clip(middle + side - CUT_REACH, 0, len(samples) - 1) for side in (-half, half))
    start, end = (at + loudness[at : at + 2 * CUT_REACH].argmin() for at in searches)
    word = samples[start:end] * signal.windows.tukey(end - start, 0.2).astype(np.float32)
    word = _pitched(word, rng.uniform(0.75, 1.15))
    setting = rng.random()
    if setting < 0.4:
        return np.pad(word, (rng.integers(HOP), 0))
    if setting < 0.7:
        return random_line(word, rng)
    padded = np.pad(word, (rng.integers(SAMPLE_RATE), HOP // 2))
    return with_noise(padded, rng.uniform(25, 55), rng, slope=rng.uniform(0, 2))


def speech_lessons(corpora):
    rng = np.random.default_rng(0)
    clips = recipe_clips(read_recipe(DEFAULT_MODEL), corpora)
    clips = [clip for clip in clips if clip.corpus in ("crema-d", "librispeech")]
    lessons = []
    for index, (clip, samples) in enumerate(zip(clips, read_clips(clips), strict=True)):
        if clip.corpus == "crema-d" and np.abs(samples).max() > SHOUT_PEAK:
            shrill = with_gain(_pitched(samples, rng.uniform(1.05, 1.25)), rng.uniform(-6, 8))
            versions = samples, shrill, random_line(shrill, rng)
            lessons += [_speech_lesson(version, SHOUT_WEIGHT) for version in versions]
        elif clip.corpus == "librispeech" or index % 2:
            lessons += [_speech_lesson(each, 1) for each in (samples, random_line(samples, rng))]
        for _ in range(READER_WORDS if clip.corpus == "librispeech" else index % 2):
            lessons.append(_speech_lesson(_lone_word(samples, rng), 1))
    return lessons


def sound_lesson(samples):
    """For one recording without speech, as it is and through many lines."""
    rng = np.random.default_rng(len(samples) + int(np.abs(samples).argmax()))
    pitched = [_pitched(samples, factor) for factor in rng.uniform(0.75, 1.25, SOUND_COPIES)]
    versions = [samples, *pitched[::4], *(random_line(each, rng) for each in pitched)]
    heard = np.concatenate(list(map(_listen, versions)))
    return heard, np.zeros(len(heard)), np.full(len(heard), SOUND_WEIGHT)


def line_lessons():
    sounds = (sound.astype(np.float32) for sound in line_sounds(3).values())
    return [sound_lesson(sound) for sound in sounds if sound.any()]


def fit(lessons):
    torch.manual_seed(0)
    heard, targets, weights = (
        torch.from_numpy(np.concatenate(parts)).float() for parts in zip(*lessons, strict=True)
    )
    centre, scale = heard[:, 1:].mean(0), heard[:, 1:].std(0) + 1e-2
    hidden, output = nn.Linear(len(centre), WIDTH), nn.Parameter(torch.zeros(WIDTH))
    optimizer = torch.optim.Adam([*hidden.parameters(), output], weight_decay=5e-5)
    for step in range(STEPS):
        rows = torch.randint(len(heard), (BATCH,))
        log_odds = heard[rows, 0] + hidden((heard[rows, 1:] - centre) / scale).relu() @ output
        loss = functional.binary_cross_entropy_with_logits(log_odds, targets[rows], weights[rows])
        loss.backward()
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - step / STEPS)
        optimizer.step()
        optimizer.zero_grad()
    slopes = hidden.weight / scale
    parts = slopes.T.contiguous(), hidden.bias - slopes @ centre, output
    # Weight decay leaves unused units with subnormal numbers, which are slow to multiply.
    return detector.Correction(*(part.detach().numpy().round(6) for part in parts))


def main(corpora):
    sounds = read_clips(read_manifest(corpora / "esc10", labelled=False))
    lessons = [*speech_lessons(corpora), *line_lessons(), *map(sound_lesson, sounds)]
    np.savez(TARGET, **asdict(fit(lessons)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
