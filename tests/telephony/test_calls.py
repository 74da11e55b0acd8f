"""Whole calls with real audio, over real sockets."""

import contextlib
import json
import socket
import struct
import time
import uuid

import numpy as np
import pytest
from websockets.exceptions import InvalidStatus

from tests.serving import wait_for
from tests.telephony import senders
from tests.telephony.calls import (
    analysis_of,
    assert_same_windows,
    conversation,
    logged,
    of_type,
    summary_of,
    telephony_server,
)
from tests.telephony.senders import BEARER, PLATFORMS, dial, genesys_message, play, send, watch

SUBTYPES = dict.fromkeys(PLATFORMS, "PCM_16") | dict.fromkeys(
    ["twilio", "genesys", "asterisk"], "ULAW"
)
TWO_SIDED = ["twilio", "genesys", "freeswitch", "jambonz"]


def events_of(server, call_id, call):
    with watch(server, call_id) as events:
        play(server, call)
    return events


def unfinished(name, call_id):
    """The first half of a call: whole messages, but no hang-up."""
    call = PLATFORMS[name](call_id, conversation())
    call.messages = call.messages[: len(call.messages) // 2 + 1]
    return call


@pytest.mark.parametrize("name", PLATFORMS)
def test_by_default_only_the_customer_is_scored_and_as_analyze_would(
    name, secured, recognizer, call_id
):
    with watch(secured, call_id) as events:
        answer = play(secured, PLATFORMS[name](call_id, conversation()))

    assert_same_windows(events, analysis_of(recognizer, conversation(), SUBTYPES[name]))
    summary = summary_of(events)
    assert (summary["source"], summary["end_reason"], summary["duration"]) == (name, "completed", 6)
    assert [(c["channel"], c["role"]) for c in summary["channels"]] == [(0, "customer")]
    assert "5555551234" not in json.dumps(events) + secured.log()
    replies = [(m["type"], m["seq"], m["clientseq"]) for m in answer.messages]
    expected = [("opened", 1, 1), ("pong", 2, 2), ("pong", 3, 3), ("closed", 4, 4)]
    assert replies == (expected if name == "genesys" else [])


@pytest.mark.parametrize("name", TWO_SIDED)
def test_the_agent_is_scored_once_the_server_allows_it(name, permissive, recognizer, call_id):
    events = events_of(permissive, call_id, PLATFORMS[name](call_id, conversation()))
    assert_same_windows(events, analysis_of(recognizer, conversation(), SUBTYPES[name]), (0, 1))
    assert [c["role"] for c in summary_of(events)["channels"]] == ["customer", "agent"]


@pytest.mark.parametrize("name", TWO_SIDED)
def test_a_call_may_say_that_the_agents_leg_is_tapped(name, secured, recognizer, call_id):
    call = PLATFORMS[name](call_id, conversation(), roles="agent,customer", scored_roles="agent")
    events = events_of(secured, call_id, call)
    assert_same_windows(events, analysis_of(recognizer, conversation(), SUBTYPES[name]), (1,))
    assert {window["role"] for window in of_type(events, "window")} == {"customer"}


@pytest.mark.parametrize(
    ("name", "options", "role"),
    [
        ("twilio", {"roles": "agent"}, "agent"),
        ("asterisk", {"roles": "mixed"}, "mixed"),
        ("freeswitch", {"mix": "mixed", "roles": "customer"}, "mixed"),
        ("jambonz", {"mixType": "mixed"}, "mixed"),
    ],
)
def test_an_unscored_call_says_why(name, options, role, secured, permissive, call_id):
    call = PLATFORMS[name](call_id, conversation()[:, :1], **options)
    events = events_of(secured, call_id, call)
    assert [event["type"] for event in events] == ["call_started", "summary", "call_ended"]
    assert f"only {role} audio, which TIMBREL_SCORED_ROLES leaves out" in logged(secured, call_id)

    windows = of_type(events_of(permissive, call_id, call), "window")
    assert {window["role"] for window in windows} == {role}


@pytest.mark.parametrize(
    ("name", "options", "subtype"),
    [
        ("asterisk", {"codec": "alaw", "as_json": True}, "ALAW"),
        ("asterisk", {"codec": "slin16", "rate": 16000}, "PCM_16"),
        ("audiosocket", {"kind": 0x12, "rate": 16000}, "PCM_16"),
        ("freeswitch", {"rate": 16000, "sample_rate": "16k"}, "PCM_16"),
        ("jambonz", {"rate": 24000}, "PCM_16"),
    ],
)
def test_other_formats(name, options, subtype, secured, recognizer, call_id):
    rate = options.get("rate", 8000)
    events = events_of(secured, call_id, PLATFORMS[name](call_id, conversation(rate), **options))
    assert_same_windows(events, analysis_of(recognizer, conversation(rate), subtype, rate))


def test_twilio_audio_is_placed_by_its_timestamps(secured, recognizer, call_id):
    samples = conversation()[:, :1].copy()
    call = senders.twilio(call_id, samples)
    media = call.messages[2:-1]
    media[20], media[23] = media[23], media[20]
    media = [*media[:41], media[40], *media[41:100], *media[150:297], *media[298:]]
    call.messages[2:-1] = media
    samples[100 * 160 : 150 * 160] = samples[297 * 160 : 298 * 160] = 0

    events = events_of(secured, call_id, call)
    assert_same_windows(events, analysis_of(recognizer, samples))
    assert summary_of(events)["duration"] == 6


def test_twilio_custom_parameters_name_and_label_the_call(secured, call_id):
    call = senders.twilio("CA1", conversation()[:800], queue="billing", auth_token="s3cret")
    call.messages[1] = call.messages[1].replace('"queue"', f'"call_id": "{call_id}", "queue"')
    summary = summary_of(events_of(secured, call_id, call))
    assert summary["metadata"] == {"call_sid": "CA1", "queue": "billing"}


def test_genesys_pauses_and_discards_move_the_clock(secured, recognizer, call_id):
    samples = conversation()[:, :1].copy()
    audio = senders.frames(samples, "ULAW", seconds=0.2)
    call = senders.genesys(call_id, samples)
    call.messages = [
        senders.genesys_open(call_id),
        *audio[:10],
        genesys_message(2, "paused"),
        audio[10],  # strays into the pause
        genesys_message(3, "resumed", {"start": "PT2S", "discarded": "PT1.0S"}),
        *audio[15:20],
        genesys_message(4, "discarded", {"start": "PT4.0S", "discarded": "PT.4S"}),
        genesys_message(5, "update", {"language": "de-de"}),
        genesys_message(6, "error", {"code": 429, "message": "Too many messages"}),
        *audio[22:],
        genesys_message(7, "close", {"reason": "end"}),
    ]
    samples[16000:24000] = samples[32000:35200] = 0

    with watch(secured, call_id) as events:
        opened, closed = play(secured, call).messages
    assert opened["parameters"]["media"] == [senders.genesys_offer("external")]
    assert (closed["type"], closed["clientseq"]) == ("closed", 7)
    assert "Too many messages" in logged(secured, call_id)
    assert_same_windows(events, analysis_of(recognizer, samples))


def test_the_genesys_probe_is_answered_and_is_no_call(secured):
    nobody = str(uuid.UUID(int=0))
    call = senders.genesys(nobody, conversation()[:8000])
    call.messages[0] = senders.genesys_open(nobody, participant={"id": nobody, "ani": ""})
    assert [m["type"] for m in play(secured, call).messages] == ["opened", "pong", "closed"]
    assert nobody not in secured.get("/v1/calls", headers=BEARER).text + secured.log()


@pytest.mark.parametrize("name", PLATFORMS)
def test_a_vanished_peer_still_gets_its_summary(name, secured, call_id):
    call = unfinished(name, call_id)
    with watch(secured, call_id) as events, dial(secured, call) as connection:
        send(connection, call.messages)
        path = f"/v1/calls/{call_id}"
        wait_for(lambda: secured.get(path, headers=BEARER).json().get("duration", 0) > 2.7)
        if call.path:
            connection.socket.shutdown(socket.SHUT_RDWR)
        else:
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    summary = summary_of(events)
    assert summary["end_reason"] == "disconnected"
    assert summary["duration"] == pytest.approx(3, abs=0.21)
    assert secured.metric("timbrel_streams", headers=BEARER) == 0


@contextlib.contextmanager
def half_finished_calls(server):
    """A call from every platform at once. Gives each one's connection and events."""
    with contextlib.ExitStack() as stack:
        calls = {}
        for name in PLATFORMS:
            call_id = str(uuid.uuid4())
            call = unfinished(name, call_id)
            events = stack.enter_context(watch(server, call_id))
            calls[name] = stack.enter_context(dial(server, call)), events
            send(calls[name][0], call.messages)
        yield calls


def assert_turned_away(name, connection, code):
    if name == "genesys":
        while (message := json.loads(connection.recv(60)))["type"] in ("opened", "pong"):
            pass
        assert (message["type"], message["parameters"]["reason"]) == ("disconnect", "error")
    elif name == "audiosocket":
        assert senders.answer(connection).messages == [b"\0\0\0"]
    else:
        answer = senders.answer(connection)
        assert (answer.messages, answer.code) == ([], code)


def test_silent_peers_are_timed_out(permissive, call_id):
    with contextlib.ExitStack() as stack:
        mute = {
            name: stack.enter_context(dial(permissive, sender(call_id, conversation()[:160])))
            for name, sender in PLATFORMS.items()
        }
        with half_finished_calls(permissive) as calls:
            for name in PLATFORMS:
                assert_turned_away(name, calls[name][0], 1008)
                assert_turned_away(name, mute[name], 1008)
    for _, events in calls.values():
        assert summary_of(events)["end_reason"] == "idle_timeout"
        assert summary_of(events)["duration"] == pytest.approx(3, abs=0.21)
    assert permissive.metric("timbrel_streams") == 0


def test_a_paused_call_outlives_the_idle_timeout_while_it_gives_signs_of_life(permissive):
    silence = np.zeros((160, 1), np.int16)
    genesys, freeswitch = senders.genesys("g", silence), senders.freeswitch("f", silence)
    with dial(permissive, genesys) as first, dial(permissive, freeswitch) as second:
        send(first, [genesys.messages[0], genesys_message(2, "paused")])
        for number in range(3, 11):
            first.send(genesys_message(number, "ping"))
            second.send("on hold")
            time.sleep(0.5)
        assert {permissive.get(f"/v1/calls/{name}").json()["state"] for name in "gf"} == {"live"}


def test_a_full_server_refuses_and_a_stopping_one_ends_calls_with_summaries():
    settings = {"TIMBREL_MAX_STREAMS": len(PLATFORMS), "TIMBREL_DRAIN_SECONDS": 0}
    with telephony_server(**settings) as server, half_finished_calls(server) as calls:
        wait_for(lambda: server.metric("timbrel_streams") == len(PLATFORMS))
        with pytest.raises(InvalidStatus) as refusal:
            play(server, unfinished("twilio", "one too many"))
        assert refusal.value.response.status_code == 503
        assert "Retry-After" in refusal.value.response.headers
        extra = senders.audiosocket(str(uuid.uuid4()), conversation()[:160])
        extra.messages = [b"".join(extra.messages)]
        assert play(server, extra).messages == [b"\0\0\0"]

        server.process.terminate()
        for name, (connection, _) in calls.items():
            assert_turned_away(name, connection, 1012)
        assert server.process.wait(30) == 0
        assert "Traceback" not in server.log()
    assert {summary_of(events)["end_reason"] for _, events in calls.values()} == {"draining"}
