"""Servers, audio and comparisons that the telephony, webhook and deployment tests share."""

import contextlib
import functools
import io
import json

import numpy as np
import pytest
import soundfile
import soxr

from tests.resources import corpus
from tests.serving import free_port, serve
from tests.telephony.senders import encode


@contextlib.contextmanager
def telephony_server(*arguments, **settings):
    port = free_port()
    with serve(
        "--model", "fusion", *arguments, TIMBREL_AUDIOSOCKET_PORT=port, **settings
    ) as server:
        server.audiosocket_port = port
        yield server


@functools.cache
def conversation(rate=8000):
    """Six seconds: a shouting customer on channel 0, and a calm agent on channel 1."""

    def side(name):
        samples, its_rate = soundfile.read(corpus(f"emodb/audio/{name}.flac"))
        return np.resize(soxr.resample(samples, its_rate, rate), 6 * rate)

    return (np.stack([side("03a05Wa"), side("08a01Na")], axis=1) * 24000).astype(np.int16)


def analysis_of(recognizer, samples, subtype="ULAW", rate=8000):
    """What the library makes of the same audio, saved as a WAV file."""
    return recognizer.analyze(io.BytesIO(encode(samples, subtype, rate, "WAV")))


def of_type(events, kind):
    return [event for event in events if event["type"] == kind]


def summary_of(events):
    (summary,) = of_type(events, "summary")
    return summary


def assert_same_windows(events, analysis, channels=(0,)):
    def place(window):
        return window["channel"], window["start"], window["end"]

    got = sorted(of_type(events, "window"), key=place)
    expected = sorted((w for w in analysis["windows"] if w["channel"] in channels), key=place)
    assert {window["channel"] for window in expected} == set(channels)
    assert list(map(place, got)) == list(map(place, expected))
    for window, reference in zip(got, expected, strict=True):
        assert window["scores"] == pytest.approx(reference["scores"], abs=1e-6)


def logged(server, call_id):
    """The messages that the server has logged about a call."""
    lines = [json.loads(line) for line in server.log().splitlines() if call_id in line]
    return "\n".join(line["message"] for line in lines)
