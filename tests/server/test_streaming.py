from contextlib import ExitStack

import numpy as np
import pytest
import soxr
from websockets.sync.client import connect

from tests.server.talking import (
    STOP,
    kinds,
    library_events,
    open_socket,
    pcm,
    play,
    ready,
    until,
    until_closed,
)
from tests.serving import wait_for
from timbrel.app.server.protocols import BUSY_CONNECTIONS


@pytest.mark.parametrize("chunk", [1, 7, 320, 6400, 6401, 1 << 20])
def test_any_chunk_size_gives_the_librarys_events(server, recognizer, speech, chunk):
    expected = library_events(recognizer, speech)
    assert "window" in kinds(expected)
    assert play(server, speech, chunk) == expected


def test_a_stereo_call_is_the_same_by_socket_rest_and_library(server, recognizer, call_path):
    expected = recognizer.analyze(call_path)
    posted = server.post("/v1/analyze", content=call_path.read_bytes()).json()
    streamed = play(server, pcm(call_path), 100_001, channels=2)
    assert {window["channel"] for window in expected["windows"]} == {0, 1}
    assert posted == expected | {"source": None}
    assert [event for event in streamed if event["type"] == "window"] == expected["windows"]
    assert streamed[-1]["channels"] == expected["channels"]


@pytest.mark.parametrize(("encoding", "rate"), [("f32le", 48000), ("s16le", 44100)])
def test_other_rates_and_encodings(server, recognizer, speech, encoding, rate):
    samples = soxr.resample(np.frombuffer(speech, "<i2"), 8000, rate)
    audio = (samples if encoding == "s16le" else samples.astype("<f4") / 32768).tobytes()
    format = {"encoding": encoding, "sample_rate": rate}
    assert play(server, audio, 1001, **format) == library_events(recognizer, audio, **format)


def test_a_window_comes_without_waiting_for_more_audio(server, recognizer, speech):
    stream = recognizer.stream()
    frames = (speech[start : start + 320] for start in range(0, len(speech), 320))
    with ready(server) as socket:
        for frame in frames:
            socket.send(frame)
            if expected := stream.feed(frame):
                break
        assert until(socket, "window") == expected[:1]


def test_a_client_may_send_everything_before_it_reads(server, recognizer, speech):
    audio = speech * 30
    with connect(f"{server.ws_url}/v1/stream", proxy=None, max_queue=1) as socket:
        socket.send(audio)
        socket.send(STOP)
        assert until_closed(socket)[1:] == library_events(recognizer, audio)


def test_ready_describes_the_stream(server, recognizer):
    with ready(server, call_id="<b>π/1</b>", encoding="mulaw") as socket:
        assert socket.ready["call_id"] == "<b>π/1</b>"
        assert socket.ready["labels"] == list(recognizer.labels)
        socket.send(STOP)
        assert kinds(until_closed(socket)) == ["summary"]


@pytest.mark.parametrize(
    ("query", "code"),
    [
        ({"model": "nope"}, "unknown_model"),
        ({"encoding": "mp3"}, "unsupported_format"),
        ({"sample_rate": 1}, "unsupported_format"),
        ({"channels": 10**9}, "unsupported_format"),
        ({"channels": "two"}, "invalid_request"),
        ({"call_id": "a\nb"}, "invalid_request"),
        ({"call_id": "x" * 257}, "invalid_request"),
    ],
)
def test_a_bad_parameter_gets_an_error_event(server, query, code):
    with open_socket(server, "/v1/stream", **query) as socket:
        assert [event["code"] for event in until_closed(socket)] == [code]
        assert socket.close_code == 1008


@pytest.mark.parametrize(
    ("message", "code"),
    [(np.float32([0, np.nan]).tobytes(), "invalid_audio"), ("hello", "invalid_request")],
)
def test_bad_input_ends_only_its_own_stream(server, recognizer, speech, message, code):
    with ready(server) as bystander, ready(server, encoding="f32le") as socket:
        bystander.send(speech[:9000])
        socket.send(bytes(32000))
        socket.send(message)
        error, summary = until_closed(socket)
        assert (error["code"], summary["duration"]) == (code, 1.0)
        bystander.send(speech[9000:])
        bystander.send(STOP)
        assert until_closed(bystander) == library_events(recognizer, speech)


def test_an_oversized_message_is_refused(server):
    with ready(server) as socket:
        socket.socket.sendall(b"\x82\xff" + ((1 << 20) + 1).to_bytes(8) + bytes(4))  # its header
        until_closed(socket)
        assert socket.close_code == 1009


def test_a_hang_up_still_gets_a_summary_of_all_its_audio(server, speech):
    with ready(server, call_id="hung-up") as socket:
        socket.send(speech * 3)
        socket.send(speech[:100])
    call = wait_for(lambda: (found := server.get("/v1/calls/hung-up").json())["summary"] and found)
    assert call["end_reason"] == "disconnected"
    assert call["summary"]["duration"] == (3 * len(speech) + 100) / 16000


def test_a_busy_server_gathers_frames_and_still_hears_pings_and_stop(server, recognizer, speech):
    with ExitStack() as others:
        for _ in range(BUSY_CONNECTIONS):
            others.enter_context(ready(server, "/v1/events", call_id="nobody"))
        with ready(server) as socket:
            assert socket.ping().wait(30)
            for start in range(0, 12_800, 320):
                socket.send(speech[start : start + 320])
            events = until(socket, "window")  # with no later audio to push it through
            socket.send(speech[12_800:13_000])
            socket.send(STOP)
            assert events + until_closed(socket) == library_events(recognizer, speech[:13_000])
