"""Properties of what we parse ourselves. Uvicorn's own protocol is the reference for frames."""

import asyncio
import contextlib
import json

import uvicorn
from hypothesis import given, settings
from hypothesis import strategies as st
from starlette.requests import HTTPConnection
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol
from uvicorn.server import ServerState
from websockets.client import ClientProtocol
from websockets.uri import parse_uri

from timbrel.app.server import Settings, protocols
from timbrel.app.server.access import Access
from timbrel.app.server.protocols import GATHER_EXTENSION, AudioWebSocketProtocol
from timbrel.app.server.streaming import check_stop
from timbrel.core import TimbrelError

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)


class Wire(asyncio.Transport):
    def __init__(self):
        super().__init__()
        self.written, self.closed = b"", False

    def write(self, data):
        self.written += data

    def close(self):
        self.closed = True

    def is_closing(self):
        return self.closed

    def pause_reading(self, *_):
        pass

    resume_reading = set_write_buffer_limits = pause_reading

    def get_write_buffer_size(self):
        return 0


def frame(first, payload, key):
    size = len(payload)
    length = bytes([size]) if size < 126 else b"\x7e" + size.to_bytes(2) if size < 65536 else None
    length = bytearray(length or b"\x7f" + size.to_bytes(8))
    if key:
        length[0] |= 0x80
        payload = (int.from_bytes(payload) ^ int.from_bytes((key * size)[:size])).to_bytes(size)
    return bytes([first]) + length + key + payload


async def outcome(protocol_class, pieces, wake_at=0):
    """What the application receives, and what is sent back."""
    messages = []

    async def app(scope, receive, send):
        await receive()
        await send({"type": "websocket.accept"})
        if wake_at:
            scope["extensions"][GATHER_EXTENSION]["wake_at"](wake_at)
        while not messages or messages[-1]["type"] == "websocket.receive":
            messages.append(await receive())

    config = uvicorn.Config(
        app, log_config=None, ws_max_size=70_000, ws_per_message_deflate=False, proxy_headers=False
    )
    state, wire = ServerState(), Wire()
    protocol = protocol_class(config, state, {})
    protocol.connection_made(wire)
    protocol.data_received(ClientProtocol(parse_uri("ws://localhost/")).connect().serialize())
    await asyncio.sleep(0)
    wire.written = b""
    for piece in pieces:
        if piece and not wire.closed:
            protocol.data_received(piece)
    protocol.connection_lost(None)
    await asyncio.gather(*state.tasks)
    return messages, wire.written


FIRST_BYTES = [0x82] * 8 + [0x81, 0x81, 0x02, 0x01, 0x00, 0x80, 0x89, 0x8A, 0x88, 0xC2, 0x83]
payloads = st.one_of(
    st.binary(max_size=20),
    st.text(max_size=5).map(str.encode),
    st.sampled_from([125, 126, 160, 65535, 65536, 70_001]).map(lambda size: b"a" * size),
)
keys = st.sampled_from([b"\x01\x82\x7f\xff"] * 20 + [b""])
frames = st.lists(st.builds(frame, st.sampled_from(FIRST_BYTES), payloads, keys), max_size=8)


def cut(data, sizes):
    for size in sizes:
        yield data[:size]
        data = data[size:]
    yield data


def joined(messages):
    result = []
    for message in messages:
        if "bytes" in message and result and "bytes" in result[-1]:
            result[-1] = message | {"bytes": result[-1]["bytes"] + message["bytes"]}
        elif message.get("bytes") != b"":
            result.append(message)
    return result


@seeded
@given(frames, st.lists(st.integers(1, 40), max_size=20), st.integers(1, 500))
def test_frames_are_read_as_uvicorn_reads_them(frames, sizes, wake_at):
    pieces = list(cut(b"".join(frames), sizes))
    messages, written = asyncio.run(outcome(WebSocketsSansIOProtocol, frames))
    assert asyncio.run(outcome(AudioWebSocketProtocol, pieces)) == (messages, written)
    gathered, _ = asyncio.run(outcome(AudioWebSocketProtocol, pieces, wake_at))
    assert joined(gathered) == joined(messages)


json_values = st.recursive(
    st.none() | st.integers(0, 9) | st.sampled_from(["stop", "type", "Stop"]),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["type", "x"]), inner),
    max_leaves=4,
)


@seeded
@given(json_values.map(json.dumps) | st.text())
def test_only_stop_stops(text):
    is_stop = stopped = False
    with contextlib.suppress(ValueError, AttributeError):
        is_stop = json.loads(text).get("type") == "stop"
    with contextlib.suppress(TimbrelError):
        check_stop(text)
        stopped = True
    assert stopped == is_stop


def header(*prefixes):
    return st.tuples(st.sampled_from([b"", *prefixes]), st.binary(max_size=20)).map(b"".join)


KEYED, KEYLESS = Access(Settings(api_keys=["a-key-too-long-to-be-guessed"])), Access(Settings())


@seeded
@given(header(b"Bearer ", b"Basic "), header(b"[", b"a@"), header(b"http://"), st.text())
def test_no_header_gets_past_the_checks_or_breaks_them(authorization, host, origin, token):
    headers = {b"authorization": authorization, b"host": host + b".test", b"origin": origin + b"!"}
    connection = HTTPConnection(
        {
            "type": "websocket",
            "headers": list(headers.items()),
            "subprotocols": [f"timbrel.key.{token}"],
            "client": ("127.0.0.1", 1),
        }
    )
    assert not KEYED.admits(connection)
    assert not KEYLESS.admits(connection)
    assert not KEYLESS.allows_origin(connection)


def test_headers_that_never_end_are_given_up_on(monkeypatch):
    monkeypatch.setattr(protocols, "HEADER_SECONDS", 0.05)

    async def trickle():
        wire = Wire()
        config = uvicorn.Config(print, log_config=None, interface="asgi3")
        protocol = protocols.GuardedHttpProtocol(config, ServerState(), {})
        protocol.connection_made(wire)
        protocol.data_received(b"GET / HTTP/1.1\r\nX: ")
        for _ in range(20):
            await asyncio.sleep(0.01)
            protocol.data_received(b"a")
        return wire.closed

    assert asyncio.run(trickle())
