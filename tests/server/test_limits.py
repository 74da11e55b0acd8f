import contextlib
import socket
import time

import numpy as np
import psutil
from websockets.client import ClientProtocol
from websockets.exceptions import ConnectionClosed
from websockets.uri import parse_uri

from tests.server.talking import (
    STOP,
    begin_upload,
    kinds,
    library_events,
    open_socket,
    play,
    ready,
    until_closed,
    wav,
)
from tests.serving import wait_for


def test_a_full_server_refuses_streams_and_recovers(strict):
    wait_for(lambda: strict.metric("timbrel_streams", headers=strict.key) == 0)
    with contextlib.ExitStack() as stack:
        held = [stack.enter_context(ready(strict, headers=strict.key)) for _ in range(3)]
        with open_socket(strict, "/v1/stream", headers=strict.key) as extra:
            assert until_closed(extra)[0]["code"] == "overloaded"
            assert extra.close_code == 1013
        assert held[0].ping().wait(30)
        held[0].send(STOP)
        until_closed(held[0])
        assert kinds(play(strict, b"", headers=strict.key)) == ["summary"]
    assert strict.metric('timbrel_refusals_total{reason="overloaded"}', headers=strict.key) == 1


def test_subscribers_are_limited(strict):
    options = {"path": "/v1/events", "headers": strict.key}
    with (
        ready(strict, **options),
        ready(strict, **options),
        open_socket(strict, **options) as third,
    ):
        assert kinds(until_closed(third)) == ["error"]
        assert third.close_code == 1013


def test_a_trickle_is_ended_with_a_summary(strict, speech):
    with ready(strict, headers=strict.key) as caller:
        caller.send(speech)
        with contextlib.suppress(ConnectionClosed):
            for _ in range(600):
                caller.send(b"\0")
                time.sleep(0.05)
        events = until_closed(caller)
    assert [event["code"] for event in events if event["type"] == "error"] == ["idle_timeout"]
    assert events[-1]["type"] == "summary"
    assert events[-1]["duration"] < len(speech) / 16000 + 599 / 16000


def test_a_call_has_a_greatest_length(strict):
    with ready(strict, headers=strict.key, encoding="mulaw") as caller:
        with contextlib.suppress(ConnectionClosed):
            for _ in range(3):
                caller.send(b"\xff" * 1_000_000)
        error, summary = until_closed(caller)
    assert error["code"] == "limit_exceeded"
    assert 300 <= summary["duration"] < 375


def test_a_fast_sender_is_held_back_and_loses_nothing(server):
    worker = psutil.Process(server.process.pid)
    before = peak = worker.memory_info().rss
    second = bytes(384_000 * 2)
    with ready(server, sample_rate=384_000) as caller:
        for _ in range(200):
            caller.send(second)
            peak = max(peak, worker.memory_info().rss)
        caller.send(STOP)
        assert until_closed(caller)[-1]["duration"] == 200
    assert peak - before < 30e6 < 200 * len(second) / 4


def test_calls_and_clips_are_answered_during_a_long_upload(server, recognizer, speech, angry_path):
    hour = wav(np.resize(np.frombuffer(speech, "<i2"), 3600 * 8000), "ULAW")
    analyses = server.metric("timbrel_analyses_total")
    with begin_upload(server, len(hour)) as upload:
        upload.sendall(hour)
        assert play(server, speech) == library_events(recognizer, speech)
        assert server.post("/v1/analyze", content=angry_path.read_bytes()).is_success
        assert server.metric("timbrel_analyses_total") == analyses + 1
    # Nobody waits for the hour any more, so the work stops.
    worker = psutil.Process(server.process.pid)
    wait_for(lambda: worker.cpu_percent(0.3) < 5)
    assert server.metric("timbrel_analyses_total") == analyses + 1


def test_a_subscriber_that_stops_reading_delays_no_call_and_is_dropped(strict, speech):
    wire = ClientProtocol(parse_uri(f"{strict.ws_url}/v1/events"))
    request = wire.connect()
    request.headers.update(strict.key)
    with socket.socket() as deaf:
        deaf.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
        deaf.connect(("127.0.0.1", strict.port))
        deaf.sendall(request.serialize())
        wait_for(lambda: strict.metric("timbrel_subscribers", headers=strict.key) == 1)
        assert kinds(play(strict, speech * 10, headers=strict.key))[-1] == "summary"
        wait_for(lambda: strict.metric("timbrel_subscribers", headers=strict.key) == 0)
