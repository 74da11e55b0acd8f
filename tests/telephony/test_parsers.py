"""Seeded properties of the state machines, with no sockets."""

import contextlib
import itertools
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.telephony import senders
from tests.telephony.senders import ORGANIZATION, PLATFORMS, SESSION, audiosocket_frame
from timbrel.app.telephony.adapter import Audio, Gap, ProtocolError, Reply, Start, Stop
from timbrel.app.telephony.asterisk import Asterisk
from timbrel.app.telephony.audiosocket import AudioSocket
from timbrel.app.telephony.freeswitch import FreeSwitch, Jambonz
from timbrel.app.telephony.genesys import Genesys
from timbrel.app.telephony.roles import Roles, parse_sides
from timbrel.app.telephony.signatures import Address, Unauthorized, check_genesys
from timbrel.app.telephony.timeline import Timeline
from timbrel.app.telephony.twilio import Twilio
from timbrel.core.errors import TimbrelError

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=100)
ADAPTERS = {
    "twilio": lambda: Twilio(Roles()),
    "genesys": lambda: Genesys(Roles(), SESSION, ORGANIZATION),
    "asterisk": lambda: Asterisk(Roles(), {}),
    "audiosocket": lambda: AudioSocket(Roles()),
    "freeswitch": lambda: FreeSwitch(Roles(), {}),
    "jambonz": lambda: Jambonz(Roles(), {}),
}
ODD_VALUES = [None, True, -1, 2**63, 1e308, 0.5, "", "é\0", "\ud800", "9" * 5000, [], [[]], {}]


def valid_messages(name):
    options = {"asterisk": {"as_json": True}, "audiosocket": {}}.get(name, {"roles": "customer"})
    messages = PLATFORMS[name](SESSION, np.ones((320, 2), np.int16), **options).messages
    if name == "freeswitch":
        messages.insert(
            0, '{"mix": "stereo", "sample_rate": "8k", "uuid": "u", "roles": ["agent"]}'
        )
    if name == "genesys":
        gap = senders.genesys_message(2, "resumed", {"start": "PT1S", "discarded": "PT1S"})
        messages[-1:] = [gap, senders.genesys_message(3, "close")]
    return messages


def steps_of(adapter, messages):
    """The steps up to the stop or the refusal. Any other exception fails the test."""
    steps = []
    with contextlib.suppress(TimbrelError):
        for step in itertools.chain.from_iterable(map(adapter.receive, messages)):
            steps.append(step)
            if isinstance(step, Stop):
                break
    return steps


def assert_lawful(steps):
    """One start, before any audio; only real tracks; only the customer; nothing to play."""
    tracks = None
    for step in steps:
        if isinstance(step, Start):
            assert tracks is None
            tracks = step.tracks
            assert all(c.scored == (c.role == "customer") for t in tracks for c in t.channels)
            assert all(
                isinstance(text, str) for text in (step.call_id or "", *step.metadata.values())
            )
        elif isinstance(step, Audio | Gap):
            assert step.track < len(tracks)
            assert isinstance(step, Audio) or 0 < step.seconds < float("inf")
        elif isinstance(step, Reply):
            assert json.loads(step.message)["type"] in ("opened", "pong")


def with_one_value_changed(value):
    yield from ODD_VALUES
    if isinstance(value, dict):
        for key in value:
            yield {k: v for k, v in value.items() if k != key}
            yield from (value | {key: new} for new in with_one_value_changed(value[key]))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            for new in with_one_value_changed(item):
                yield [*value[:index], new, *value[index + 1 :]]


@pytest.mark.parametrize("name", [name for name in ADAPTERS if name != "audiosocket"])
def test_any_one_wrong_field_is_taken_or_refused_cleanly(name):
    messages = valid_messages(name)
    assert any(isinstance(step, Audio) for step in steps_of(ADAPTERS[name](), messages))
    for index, message in enumerate(messages):
        if isinstance(message, str):
            for changed in with_one_value_changed(json.loads(message)):
                trial = [*messages[:index], json.dumps(changed), *messages[index + 1 :]]
                assert_lawful(steps_of(ADAPTERS[name](), trial))


@pytest.mark.parametrize("name", ADAPTERS)
@seeded
@given(data=st.data())
def test_any_order_of_messages_and_noise_is_taken_or_refused_cleanly(name, data):
    valid = valid_messages(name)
    noise = st.binary() if name == "audiosocket" else st.binary() | st.text()
    cut = st.tuples(st.sampled_from(valid), st.integers(0, 300)).map(lambda p: p[0][: p[1]])
    rest = data.draw(st.lists(st.sampled_from(valid) | cut | noise, max_size=8))
    opening = valid[: data.draw(st.integers(0, len(valid)))]
    assert_lawful(steps_of(ADAPTERS[name](), opening + rest))


@seeded
@given(st.lists(st.binary(max_size=200), min_size=1, max_size=8), st.lists(st.integers(0, 999)))
def test_audiosocket_does_not_depend_on_how_tcp_cuts_the_stream(halves, cuts):
    audio = [half * 2 for half in halves]
    dtmf = audiosocket_frame(0x03, b"5")
    body = dtmf.join(audiosocket_frame(0x10, payload) for payload in audio)
    wire = audiosocket_frame(0x01, bytes(range(16))) + body + b"\0\0\0"
    pieces = [wire[a:b] for a, b in itertools.pairwise([0, *sorted(cuts), None])]

    start, *rest = steps_of(AudioSocket(Roles()), pieces)
    assert start.call_id == "00010203-0405-0607-0809-0a0b0c0d0e0f"
    assert rest == [*map(Audio, audio), Stop()]


def test_audiosocket_tells_a_cut_frame_from_a_hang_up():
    adapter = AudioSocket(Roles())
    assert steps_of(adapter, [audiosocket_frame(0x01, bytes(16)) + b"\x10\x01\x40ab"]) == []
    with pytest.raises(ProtocolError, match="middle of a frame"):
        adapter.flush()


@seeded
@given(st.from_regex(r"[!-~]+", fullmatch=True), st.sampled_from(["alaw", "slin", "slin44"]))
def test_asterisks_plain_and_json_events_mean_the_same(channel_id, codec):
    plain = f"MEDIA_START channel:A/b;1 channel_id:{channel_id} format:{codec} ptime:20"
    as_json = json.dumps({"event": "MEDIA_START", "channel_id": channel_id, "format": codec})
    (start,) = steps_of(ADAPTERS["asterisk"](), [plain, "DTMF_END digit:1"])
    assert start.call_id == channel_id
    assert [start] == steps_of(ADAPTERS["asterisk"](), [as_json])


def rendered(frames):
    timeline = Timeline(0, 8000)
    steps = [step for frame in frames for step in timeline.place(*frame)] + list(timeline.flush())
    return b"".join(
        s.data if isinstance(s, Audio) else bytes(round(s.seconds * 8000)) for s in steps
    )


@seeded
@given(st.lists(st.lists(st.integers(0, 8), max_size=2), max_size=60))
def test_lost_repeated_and_reordered_frames_land_where_their_timestamps_say(delays):
    """Frame n arrives once for each of its delays, that many frames late."""
    arrivals = sorted((n + delay, n) for n, own in enumerate(delays) for delay in own)
    expected = b"".join(bytes([n + 1 if own else 0]) * 160 for n, own in enumerate(delays))
    assert rendered((160 * n, bytes([n + 1]) * 160) for _, n in arrivals) == expected.rstrip(b"\0")


@seeded
@given(st.lists(st.integers(0, 19), max_size=60))
def test_wobbling_timestamps_neither_cut_nor_pad_the_audio(milliseconds):
    frames = [(160 * n + 8 * late, bytes([n + 1]) * 160) for n, late in enumerate(milliseconds)]
    assert rendered(frames) == b"".join(samples for _, samples in frames)


@seeded
@given(st.sampled_from(["signature", "signature-input"]), st.integers(0, 260), st.text(max_size=3))
def test_any_edit_to_a_genesys_signature_is_refused(name, position, text):
    headers = senders.genesys_headers(
        "a", "/b", secret="a2V5", nonce="n" * 22, created=9, expires=9
    )
    original = headers[name]
    headers[name] = original[:position] + text + original[position + 1 :]
    unchanged = headers[name] == original
    with contextlib.nullcontext() if unchanged else pytest.raises(Unauthorized):
        check_genesys(headers, [Address(True, "a", "/b")], b"key", 9)


@seeded
@given(st.lists(st.sampled_from(["customer", " Agent", "mixed", ""]) | st.text("ac,"), max_size=3))
def test_roles_are_read_exactly_or_refused(names):
    cleaned = [name.strip().lower() for name in names]
    if len(names) in (1, 2) and set(cleaned) <= {"customer", "agent", "mixed"}:
        assert list(parse_sides(",".join(names)))[: len(names)] == cleaned
    else:
        with pytest.raises(ProtocolError):
            parse_sides(",".join(names))


@pytest.mark.parametrize(
    ("scored", "offers", "chosen"),
    [
        (["customer"], [["internal", "external"], ["internal"], ["external"]], [["external"]]),
        (["customer"], [["internal"], ["internal", "external"]], [["internal", "external"]]),
        (["customer"], [["internal"]], []),
        (
            ["customer", "agent"],
            [["external"], ["external", "internal"]],
            [["external", "internal"]],
        ),
    ],
)
def test_genesys_is_asked_for_no_more_audio_than_is_scored(scored, offers, chosen):
    adapter = Genesys(Roles(scored=scored), SESSION, ORGANIZATION)
    start, opened = adapter.receive(senders.genesys_open("c1", offers))
    media = json.loads(opened.message)["parameters"]["media"]
    assert media == [senders.genesys_offer(*channels) for channels in chosen]
    roles = {"external": "customer", "internal": "agent"}
    assert [c.role for c in start.tracks[0].channels] == [roles[n] for n in (chosen or offers)[0]]


def test_jambonz_within_dial_is_known_by_the_parent_call_and_keeps_no_numbers():
    call = senders.jambonz("leg", np.ones((1, 1), np.int16), parentCallSid="call", queue="sales")
    start = steps_of(ADAPTERS["jambonz"](), call.messages)[0]
    assert start.call_id == "call"
    assert start.metadata.keys() == {"callSid", "parentCallSid", "direction", "queue"}
