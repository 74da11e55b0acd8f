"""Malformed, oversized and out-of-order messages, over real sockets."""

import json

import pytest

from tests.telephony import senders
from tests.telephony.calls import conversation, logged, summary_of
from tests.telephony.senders import (
    PLATFORMS,
    answer,
    audiosocket_frame,
    dial,
    genesys_message,
    genesys_open,
    send,
    twilio_media,
    twilio_start,
    watch,
)

START = twilio_start("CA1")
MEDIA_START = "MEDIA_START format:ulaw"
OPEN = genesys_open("c1", [["external", "internal"]])
UUID = audiosocket_frame(0x01, bytes(16))
LONG = json.dumps({"event": "mark", "name": "x" * 70_000})


def answer_to(server, name, messages):
    call = PLATFORMS[name](str(senders.SESSION), conversation()[:160])
    if call.path:
        call.path = call.path.partition("?")[0]
    with dial(server, call) as connection:
        send(connection, messages)
        return answer(connection)


def cases(*rows):
    return [pytest.param(*row, id=f"{number}-{row[-1]}") for number, row in enumerate(rows)]


@pytest.mark.parametrize(
    ("name", "messages", "code", "cause"),
    cases(
        ("twilio", ["{"], 1008, "not valid JSON"),
        ("twilio", ["[]"], 1008, "not a JSON object"),
        ("twilio", ["{}"], 1008, "names no event"),
        ("twilio", [START, b"\xff"], 1008, "binary"),
        ("twilio", [twilio_media(0, b"\xff")], 1008, "before start"),
        ("twilio", [START, START], 1008, "twice"),
        ("twilio", [START.replace("x-mulaw", "opus")], 1008, "start.mediaFormat.encoding"),
        ("twilio", [twilio_start("CA1", roles="boss")], 1008, "roles must be"),
        ("twilio", [twilio_start("CA\n1")], 1008, "printable"),
        ("twilio", [START, twilio_media(0, b"\xff", "outbound")], 1008, "media.track"),
        ("twilio", [START, twilio_media(-20, b"\xff")], 1008, "media.timestamp"),
        ("twilio", [START, twilio_media(0, b"\xff").replace("/w", "é!")], 1008, "base64"),
        ("twilio", [START, twilio_media(10**11, b"\xff")], 1009, "may last"),
        ("twilio", [START, LONG], 1009, "65535"),
        ("asterisk", [b"\xff" * 160], 1008, "before MEDIA_START"),
        ("asterisk", ["DTMF_END digit:1"], 1008, "must be MEDIA_START"),
        ("asterisk", ["MEDIA_START"], 1008, "MEDIA_START.format"),
        ("asterisk", ["MEDIA_START format:opus"], 1008, "c(ulaw)"),
        ("asterisk", ['{"event":'], 1008, "not valid JSON"),
        ("asterisk", [MEDIA_START, MEDIA_START], 1008, "twice"),
        ("asterisk", [MEDIA_START, "x" * 70_000], 1009, "65535"),
        ("freeswitch", [bytes(320)], 1008, "?mix=mono&sample_rate=8000"),
        ("freeswitch", ['{"mix":"quad","sample_rate":8000}'], 1008, "metadata.mix"),
        ("freeswitch", ['{"mix":"mono","sample_rate":1}'], 1008, "sample rate"),
        ("freeswitch", [LONG], 1009, "65535"),
        ("jambonz", [bytes(320)], 1008, "before the call's metadata"),
        ("jambonz", ["hello"], 1008, "not valid JSON"),
        ("jambonz", ['{"mixType":"mono","sampleRate":"fast"}'], 1008, "metadata.sampleRate"),
        ("jambonz", [LONG], 1009, "65535"),
    ),
)
def test_a_bad_message_closes_the_socket_with_its_cause(name, messages, code, cause, secured):
    refusal = answer_to(secured, name, messages)
    assert (refusal.messages, refusal.code) == ([], code)
    assert cause in refusal.reason


@pytest.mark.parametrize("name", [name for name in PLATFORMS if name != "audiosocket"])
def test_a_frame_past_the_servers_limit_is_refused_on_its_header(name, secured, call_id):
    with dial(secured, PLATFORMS[name](call_id, conversation()[:160])) as connection:
        connection.socket.sendall(b"\x82\xff" + (2 << 20).to_bytes(8) + bytes(4))
        assert answer(connection).code == 1009


@pytest.mark.parametrize(
    ("messages", "reason", "cause"),
    cases(
        (["{"], "error", "not valid JSON"),
        ([LONG], "error", "65535"),
        ([b"\xff"], "error", "before any media"),
        ([genesys_message(1, "ping")], "error", "must be open"),
        ([genesys_message(1, "open")], "error", "open.organizationId"),
        ([genesys_message(1, "open", version="1")], "error", "message.version"),
        ([genesys_open("c1", organizationId="other")], "unauthorized", "organizationId"),
        ([OPEN.replace("PCMU", "OPUS")], "error", "no media offer"),
        ([OPEN, OPEN.replace('"seq": 1', '"seq": 2')], "error", "twice"),
        ([OPEN, genesys_message(3, "ping")], "error", "expected seq 2, but got 3"),
        ([OPEN, genesys_message(1, "ping")], "error", "expected seq 2, but got 1"),
        ([OPEN, genesys_message(2, "ping", serverseq=5)], "error", "serverseq"),
        ([OPEN, genesys_message(2, "ping", id="other")], "error", "Session-Id"),
        ([OPEN, genesys_message(2, "discarded", {"start": "1s"})], "error", "discarded.start"),
        ([OPEN, b"\xff" * 3], "error", "between the two channels"),
    ),
)
def test_genesys_is_told_to_disconnect_and_its_close_is_answered(messages, reason, cause, secured):
    close = genesys_message(9, "close", {"reason": "disconnect"})
    replies = answer_to(secured, "genesys", [*messages, b"\xff" * 2, close]).messages
    assert [reply["seq"] for reply in replies] == list(range(1, len(replies) + 1))
    disconnect, closed = replies[-2:]
    assert (disconnect["type"], disconnect["parameters"]["reason"]) == ("disconnect", reason)
    assert cause in disconnect["parameters"]["info"]
    assert (closed["type"], closed["clientseq"]) == ("closed", 9)


@pytest.mark.parametrize(
    ("data", "cause"),
    cases(
        (b"GET / HTTP/1.1\r\n\r\n", "first frame must be the call's UUID"),
        (audiosocket_frame(0x10, bytes(320)), "first frame must be the call's UUID"),
        (audiosocket_frame(0x01, bytes(36)), "in 16 bytes"),
        (UUID + UUID, "a frame of kind 1"),
        (UUID + b"\x42\xff\xff", "a frame of kind 66"),
        (UUID + audiosocket_frame(0x10, bytes(3)), "middle of a sample"),
        (UUID + audiosocket_frame(0x10, bytes(2)) + b"\x12\0\2", "sample rate changed"),
        (UUID + audiosocket_frame(0xFF, b"\x02"), "Asterisk reported an error"),
    ),
)
def test_audiosocket_hangs_up_on_a_bad_frame(data, cause, secured):
    before = len(secured.log())
    assert answer_to(secured, "audiosocket", [data]).messages == [b"\0\0\0"]
    assert cause in secured.log()[before:]


def test_g711_that_audiosocket_labels_as_linear_is_pointed_out(secured, call_id):
    call = senders.audiosocket(call_id, conversation()[:80])
    senders.play(secured, call)
    assert "c(slin)" in logged(secured, call_id)


@pytest.mark.parametrize(
    ("name", "bad"), [("twilio", "{"), ("genesys", "{"), ("audiosocket", b"\x42\0\0")]
)
def test_the_audio_before_a_bad_message_is_still_summarised(name, bad, secured, call_id):
    call = PLATFORMS[name](call_id, conversation())
    call.messages.insert(-1, bad)
    with watch(secured, call_id) as events:
        senders.play(secured, call)
    summary = summary_of(events)
    assert (summary["end_reason"], summary["duration"]) == ("protocol_error", 6)
    assert summary["channels"][0]["speech_seconds"] > 0
