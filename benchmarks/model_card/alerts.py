"""The default `escalation` rule, on calls assembled from unheard speakers."""

import numpy as np

from timbrel.core import Recognizer
from timbrel.core.audio.pcm import SAMPLE_RATE
from timbrel.core.speech.steps import HOP, HOP_SECONDS, StepMaker
from timbrel.models.clip_audio import read_clips
from timbrel.models.telephone import through_codec
from timbrel.models.training.workbench import by_speaker

DEADLINE_SECONDS = 5  # of angry speech
CALM_LEAD, ANGRY_STRETCH = 4, 6  # clips
PAUSE_SECONDS = 1
CALM_CALL_CLIPS = 20


def assemble(clips):
    """Each clip and a pause, through G.711."""
    padded = [np.pad(samples, (0, PAUSE_SECONDS * SAMPLE_RATE)) for samples in read_clips(clips)]
    return through_codec(np.concatenate(padded), "mulaw")


def angry_calls(clips):
    """Calls that start calm and turn angry, and when they turn. No angry clip is used twice."""
    rng = np.random.default_rng(0)
    for own in by_speaker(clips):
        calm, angry = ([c for c in own if c.emotion == label] for label in ("neutral", "anger"))
        if not calm:
            continue
        angry = [angry[row] for row in rng.permutation(len(angry))]
        for first in range(0, len(angry) - ANGRY_STRETCH + 1, ANGRY_STRETCH):
            lead = assemble([calm[row] for row in rng.permutation(len(calm))[:CALM_LEAD]])
            stretch = assemble(angry[first : first + ANGRY_STRETCH])
            yield np.concatenate((lead, stretch)), len(lead) / SAMPLE_RATE


def calm_calls(clips):
    for own in by_speaker(clip for clip in clips if clip.emotion == "neutral"):
        for first in range(0, len(own), CALM_CALL_CLIPS):
            yield assemble(own[first : first + CALM_CALL_CLIPS])


def delay(recognizer, samples, onset):
    """The seconds of speech from the onset to the alert; infinite if it came early or never."""
    alerts = recognizer.analyze(samples, SAMPLE_RATE)["alerts"]
    if not alerts or alerts[0]["end"] <= onset:
        return np.inf
    hops = samples[: len(samples) // HOP * HOP].reshape(-1, HOP)
    speech = [step.speech_seconds for step in map(StepMaker().step, hops)]
    return sum(speech[int(onset / HOP_SECONDS) : round(alerts[0]["end"] / HOP_SECONDS)])


def escalation(study):
    yield [
        "Speakers",
        "Angry stretches caught in time",
        "Median delay of alerts",
        "Alerts in calm calls",
    ]
    sources = {
        "CREMA-D, unheard actors": (study.shipped, study.test_clips("crema-d")),
        **{
            f"{name}, left out": (Recognizer(study.without(name).model("")), study.test_clips(name))
            for name in ("banglaser", "emodb")
        },
        "Telephone prompts": (study.shipped, study.prompts),
    }
    all_delays, all_calm = [], []
    for name, (recognizer, clips) in sources.items():
        delays = [delay(recognizer, *call) for call in angry_calls(clips)]
        calm = [recognizer.analyze(call, SAMPLE_RATE) for call in calm_calls(clips)]
        yield row(name, delays, calm)
        all_delays += delays
        all_calm += calm
    calls = [study.shipped.analyze(clip.path) for clip in study.corpus("calls")]
    yield row("Bank calls, both sides", [], calls)
    yield row("**All**", all_delays, all_calm + calls)


def row(name, delays, calm):
    minutes = sum(analysis["duration"] for analysis in calm) / 60
    false_alarms = f"{sum(len(analysis['alerts']) for analysis in calm)} in {minutes:.0f} min"
    if not delays:
        return [name, "", "", false_alarms]
    caught = sum(seconds <= DEADLINE_SECONDS for seconds in delays)
    in_time = f"{caught} of {len(delays)} ({caught / len(delays):.0%})"
    return [name, in_time, f"{np.median([d for d in delays if d < np.inf]):.1f} s", false_alarms]
