import json
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soxr

from tests.resources import ROOT
from timbrel.core.audio.files import read_audio
from timbrel.core.errors import AudioError, FormatError, LimitError, TimbrelError


@pytest.fixture(scope="module")
def speech():
    """Six seconds of the sample clip, as 16-bit samples at 8 kHz."""
    samples = read_audio(ROOT / "app" / "console" / "static" / "sample.ogg")[:49_000, 0]
    return (samples * 32767).astype("<i2")


def run(stream, chunks):
    return [event for chunk in chunks for event in stream.feed(chunk)] + stream.close()


def of_type(events, kind):
    return [event for event in events if event["type"] == kind]


def cut(data, rng, longest):
    edges = np.cumsum(rng.integers(1, longest, len(data) // longest * 3 + 1))
    return [data[a:b] for a, b in zip([0, *edges], [*edges, None], strict=True)]


@pytest.mark.parametrize("rate", [8000, 11025, 48000])
def test_chunk_sizes_change_nothing(recognizer, speech, rate):
    samples = soxr.resample(speech, 8000, rate)
    whole = run(recognizer.stream(rate), [samples.tobytes()])
    assert len(of_type(whole, "window")) > 8
    for longest in (51, 9001):
        chunks = cut(samples.tobytes(), np.random.default_rng(longest), longest)
        assert run(recognizer.stream(rate), chunks) == whole
    assert recognizer.analyze(samples, rate)["windows"] == of_type(whole, "window")


def test_stereo_equals_each_channel_alone(recognizer, speech):
    sides = [speech, np.roll(speech, 9000) // 3]
    both = recognizer.analyze(np.stack(sides, axis=1), 8000)
    for number, side in enumerate(sides):
        alone = run(recognizer.stream(channel_ids=[number]), [side])
        assert [w for w in both["windows"] if w["channel"] == number] == of_type(alone, "window")
        assert both["channels"][number] == alone[-1]["channels"][0]


def test_an_unscored_channel_leaves_no_trace(recognizer, speech):
    events = run(recognizer.stream(channels=2, channel_ids=[None, 1]), [np.c_[speech, speech]])
    assert {event["channel"] for event in events[:-1] + events[-1]["channels"]} == {1}


def test_threads_do_not_disturb_each_other(recognizer, speech):
    clips = [np.roll(speech, 5000 * shift) for shift in range(4)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda clip: recognizer.analyze(clip, 8000), clips))
    assert together == [recognizer.analyze(clip, 8000) for clip in clips]


def test_later_audio_never_changes_a_window(recognizer, speech):
    early = recognizer.analyze(speech[:25_600], 8000)["windows"]
    assert early
    assert early == recognizer.analyze(speech, 8000)["windows"][: len(early)]


def test_events_are_consistent(recognizer, speech):
    analysis = json.loads(json.dumps(recognizer.analyze(speech, 8000), allow_nan=False))
    assert analysis["duration"] == len(speech) / 8000
    for window in analysis["windows"]:
        assert window["end"] - window["start"] == pytest.approx(0.8)
        assert window["end"] <= analysis["duration"]
        assert sum(window["scores"].values()) == pytest.approx(1)
        assert window["confidence"] == window["scores"][window["emotion"]]
        assert window["confidence"] == max(window["scores"].values())
        assert any(
            t["start"] <= window["start"] < window["end"] <= t["end"] for t in analysis["turns"]
        )
    [channel] = analysis["channels"]
    talk = pytest.approx(channel["speech_seconds"], abs=0.01)
    assert 3 < channel["speech_seconds"] < analysis["duration"]
    assert sum(channel["emotion_seconds"].values()) == talk
    assert sum(quarter["speech_seconds"] for quarter in channel["trend"]) == talk


@pytest.mark.parametrize("seconds", [0.39, 0.6])
def test_a_single_word_gets_a_window(recognizer, speech, seconds):
    word = speech[14_000 : 14_000 + int(seconds * 8000)]
    [window] = recognizer.analyze(word, 8000)["windows"]
    assert (window["start"], window["end"]) == (0, seconds)


@pytest.mark.parametrize("seconds", [0.02, 1.3, 9.13])
def test_a_gap_is_the_same_as_silence(recognizer, speech, seconds):
    skipping = recognizer.stream()
    events = skipping.feed(speech[:20_001]) + skipping.skip(seconds) + run(skipping, [speech])
    silence = np.zeros(round(seconds * 8000), "<i2")
    assert events == run(recognizer.stream(), [speech[:20_001], silence, speech])


def test_a_gap_of_a_year_takes_no_memory(recognizer, speech):
    stream = recognizer.stream()
    stream.skip(365 * 86400)
    assert run(stream, [speech])[0]["start"] > 365 * 86400 - 1


def test_a_window_comes_with_its_last_sample(recognizer, speech):
    stream, data = recognizer.stream(), speech.tobytes()
    ends = []
    while (wanted := stream.bytes_wanted) <= len(data):
        assert stream.feed(data[: wanted - 1]) == []
        windows = of_type(stream.feed(data[wanted - 1 : wanted]), "window")
        ends += [(window["end"], stream.seconds) for window in windows]
        data = data[wanted:]
    assert ends
    assert all(end == now for end, now in ends)


def test_memory_stays_flat(recognizer, speech):
    stream = recognizer.stream()

    def held_after(repeats):
        for _ in range(repeats):
            stream.feed(speech[8000:20_800])
            stream.skip(120)
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        early, late = held_after(5), held_after(30)
    finally:
        tracemalloc.stop()
    assert stream.seconds > 3600
    assert late - early < 50_000


@pytest.mark.parametrize("length", [10, 4000])
def test_a_bad_chunk_is_refused_and_the_stream_goes_on(recognizer, speech, length):
    floats = (speech / 32768).astype("<f4")
    stream = recognizer.stream(encoding="f32le")
    events = stream.feed(floats[:9000].tobytes())
    with pytest.raises(AudioError, match="NaN"):
        stream.feed(np.full(length, np.nan, "<f4").tobytes())
    events += run(stream, [floats[9000:].tobytes()])
    assert events == run(recognizer.stream(), [speech])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"encoding": "mp3"}, "unknown encoding 'mp3'"),
        ({"sample_rate": 0}, "sample rate is 0"),
        ({"channels": 10**9}, "channels"),
    ],
)
def test_unknown_formats_are_named(recognizer, options, cause):
    with pytest.raises(FormatError, match=cause):
        recognizer.stream(**options)


def test_other_mistakes_are_named(recognizer, speech):
    with pytest.raises(FormatError, match="sample_rate"):
        recognizer.analyze(speech)
    with pytest.raises(AudioError, match="no samples"):
        recognizer.analyze(speech[:0], 8000)
    with pytest.raises(LimitError, match="2 s"):
        recognizer.analyze(speech, 8000, max_seconds=2)
    stream = recognizer.stream()
    assert stream.close()[0]["channels"][0]["emotion"] is None
    with pytest.raises(TimbrelError, match="closed"):
        stream.feed(b"")
