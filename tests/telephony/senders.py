"""Each platform's side of a call, written from its documentation. Benchmarks use these too.

Audio is int16 samples, shaped (samples, channels), with the tapped party first.
"""

import base64
import contextlib
import hashlib
import hmac
import io
import json
import secrets
import socket
import struct
import time
import uuid
from dataclasses import dataclass, field
from urllib.parse import urlencode

import soundfile
from twilio.request_validator import RequestValidator
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

KEY = "test-key"
BEARER = {"Authorization": f"Bearer {KEY}"}
BASIC = {"Authorization": "Basic " + base64.b64encode(f"pbx:{KEY}".encode()).decode()}
TWILIO_TOKEN = "test-token"
GENESYS_SECRET = base64.b64encode(b"a secret that only tests use").decode()
CREDENTIALS = {
    "TIMBREL_API_KEYS": KEY,
    "TIMBREL_PUBLIC_URL": "https://ser.example.com/emotion/",
    "TIMBREL_TWILIO_AUTH_TOKEN": TWILIO_TOKEN,
    "TIMBREL_GENESYS_CLIENT_SECRET": GENESYS_SECRET,
}
TWILIO_URL = "wss://ser.example.com/emotion/v1/telephony/twilio"
GENESYS_COMPONENTS = (
    "@request-target @authority audiohook-organization-id audiohook-session-id "
    "audiohook-correlation-id x-api-key"
)
ORGANIZATION = "d7934305-0972-4844-938e-9060eef73d05"
SESSION = "30b0e395-84d3-4570-ac13-9a62d8f514c0"


@dataclass
class Call:
    """What a platform sends. With no `path`, it goes over plain TCP."""

    path: str | None
    messages: list
    headers: dict = field(default_factory=dict)
    subprotocol: str | None = None


@dataclass
class Answer:
    """All that the server sent back."""

    messages: list
    code: int | None = None
    reason: str = ""


def encode(samples, subtype, rate=8000, container="RAW"):
    """By libsndfile, which shares no code with the server."""
    file = io.BytesIO()
    soundfile.write(file, samples, rate, subtype, "LITTLE", container)
    return file.getvalue()


def frames(samples, subtype, rate=8000, seconds=0.02):
    data = encode(samples, subtype, rate)
    size = round(rate * seconds) * samples.shape[1] * (2 if subtype == "PCM_16" else 1)
    return [data[start : start + size] for start in range(0, len(data), size)]


def twilio_signature(url=TWILIO_URL, token=TWILIO_TOKEN):
    return {"X-Twilio-Signature": RequestValidator(token).compute_signature(url, {})}


def twilio_start(call_id, tracks=("inbound",), **parameters):
    start = {
        "accountSid": "AC0",
        "streamSid": "MZ0",
        "callSid": call_id,
        "tracks": tracks,
        "customParameters": parameters,
        "mediaFormat": {"encoding": "audio/x-mulaw", "sampleRate": 8000, "channels": 1},
    }
    return json.dumps({"event": "start", "sequenceNumber": "1", "start": start})


def twilio_media(timestamp, frame, track="inbound", chunk=1):
    payload = base64.b64encode(frame).decode()
    media = {"track": track, "chunk": str(chunk), "timestamp": str(timestamp), "payload": payload}
    envelope = {"event": "media", "sequenceNumber": str(chunk + 1), "streamSid": "MZ0"}
    return json.dumps({**envelope, "media": media})


def twilio(call_id, samples, **parameters):
    tracks = ["inbound", "outbound"][: samples.shape[1]]
    messages = ['{"event":"connected","protocol":"Call","version":"1.0.0"}']
    messages.append(twilio_start(call_id, tracks, **parameters))
    sides = [frames(samples[:, [side]], "ULAW") for side in range(len(tracks))]
    for number, moment in enumerate(zip(*sides, strict=True)):
        for track, frame in zip(tracks, moment, strict=True):
            messages.append(twilio_media(20 * number, frame, track, len(messages) - 1))
    messages.append(json.dumps({"event": "stop", "stop": {"callSid": call_id}}))
    return Call("/v1/telephony/twilio", messages, twilio_signature())


def genesys_headers(
    authority="ser.example.com",
    target="/emotion/v1/telephony/genesys",
    key=KEY,
    secret=GENESYS_SECRET,
    components=GENESYS_COMPONENTS,
    session=SESSION,
    **changes,
):
    headers = {
        "audiohook-organization-id": ORGANIZATION,
        "audiohook-session-id": session,
        "audiohook-correlation-id": "e160e428-53e2-487c-977d-96989bf5c99d",
        "x-api-key": key,
    }
    now = int(time.time())
    fields = {"keyid": key, "nonce": secrets.token_urlsafe(18), "alg": "hmac-sha256"}
    fields |= {"created": now, "expires": now + 30} | changes
    names = components.split()
    parameters = "(" + " ".join(map(json.dumps, names)) + ")"
    parameters += "".join(f";{name}={json.dumps(value)}" for name, value in fields.items())
    values = {**headers, "@request-target": target, "@authority": authority}
    base = "".join(f'"{name}": {values.get(name, "")}\n' for name in names)
    base += f'"@signature-params": {parameters}'
    digest = hmac.new(base64.b64decode(secret), base.encode(), hashlib.sha256).digest()
    signature = f"sig1=:{base64.b64encode(digest).decode()}:"
    return headers | {"signature-input": f"sig1={parameters}", "signature": signature}


def genesys_message(number, kind, parameters=None, **changes):
    envelope = {"version": "2", "id": SESSION, "type": kind, "seq": number, "serverseq": 0}
    return json.dumps({**envelope, "position": "PT0S", "parameters": parameters or {}} | changes)


def genesys_offer(*channels):
    return {"type": "audio", "format": "PCMU", "channels": list(channels), "rate": 8000}


def genesys_open(call_id, offers=(["external", "internal"], ["external"], ["internal"]), **changes):
    participant = {"id": "p1", "ani": "+15555551234", "aniName": "Jo Doe", "dnis": "+18005556789"}
    parameters = {"organizationId": ORGANIZATION, "conversationId": call_id}
    parameters |= {"participant": participant, "media": [genesys_offer(*o) for o in offers]}
    return genesys_message(1, "open", parameters | changes)


def genesys(call_id, samples, **parameters):
    """Offers just the channels that it has, so that it need not wait for `opened`."""
    offer = ["external", "internal"][: samples.shape[1]]
    messages, number = [genesys_open(call_id, [offer], customConfig=parameters)], 1
    for count, frame in enumerate(frames(samples, "ULAW", seconds=0.2)):
        messages.append(frame)
        if count % 25 == 4:
            messages.append(genesys_message(number := number + 1, "ping"))
    messages.append(genesys_message(number + 1, "close", {"reason": "end"}))
    return Call("/v1/telephony/genesys", messages, genesys_headers())


def asterisk(call_id, samples, codec="ulaw", rate=8000, as_json=False, **parameters):
    fields = {"connection_id": "timbrel", "channel": "WebSocket/timbrel/0x7f"}
    fields |= {"channel_id": call_id, "format": codec, "optimal_frame_size": 160, "ptime": 20}
    start = " ".join(["MEDIA_START", *(f"{name}:{value}" for name, value in fields.items())])
    if as_json:
        start = json.dumps({"event": "MEDIA_START", **fields, "channel_variables": {"PIN": "1"}})
    audio = frames(samples[:, :1], "PCM_16" if "slin" in codec else codec.upper(), rate)
    return Call(f"/v1/telephony/asterisk?{urlencode(parameters)}", [start, *audio], BASIC, "media")


def audiosocket_frame(kind, payload=b""):
    return struct.pack(">BH", kind, len(payload)) + payload


def audiosocket(call_id, samples, kind=0x10, rate=8000):
    audio = [audiosocket_frame(kind, frame) for frame in frames(samples[:, :1], "PCM_16", rate)]
    return Call(None, [audiosocket_frame(1, uuid.UUID(call_id).bytes), *audio, b"\0\0\0"])


def freeswitch(call_id, samples, rate=8000, **parameters):
    mix = "stereo" if samples.shape[1] == 2 else "mono"
    query = urlencode({"call_id": call_id, "mix": mix, "sample_rate": rate} | parameters)
    return Call(f"/v1/telephony/freeswitch?{query}", frames(samples, "PCM_16", rate), BEARER)


def jambonz(call_id, samples, rate=8000, **parameters):
    first = {"sampleRate": rate, "mixType": "stereo" if samples.shape[1] == 2 else "mono"}
    first |= {"callSid": call_id, "direction": "inbound", "from": "+15555551234", "to": "+1800"}
    messages = [json.dumps(first | parameters), *frames(samples, "PCM_16", rate)]
    return Call("/v1/telephony/jambonz", messages, BASIC, "audio.jambonz.org")


PLATFORMS = {s.__name__: s for s in (twilio, genesys, asterisk, audiosocket, freeswitch, jambonz)}


def dial(server, call, **options):
    """The open connection, with nothing sent yet."""
    if call.path is None:
        return socket.create_connection(("127.0.0.1", server.audiosocket_port), timeout=60)
    return connect(
        server.ws_url + call.path,
        additional_headers=call.headers,
        subprotocols=call.subprotocol and [call.subprotocol],
        **{"proxy": None, "max_queue": None, "open_timeout": 60, "ping_interval": None} | options,
    )


def send(connection, messages):
    with contextlib.suppress(ConnectionClosed, ConnectionError):
        for message in messages:
            getattr(connection, "sendall", connection.send)(message)


def answer(connection):
    """Wait for the server to close, or for Genesys's `closed`."""
    if isinstance(connection, socket.socket):
        return Answer(list(iter(lambda: connection.recv(4096), b"")))
    received = []
    try:
        while not received or received[-1]["type"] != "closed":
            received.append(json.loads(connection.recv(60)))
    except ConnectionClosed:
        return Answer(received, connection.close_code, connection.close_reason)
    return Answer(received)


def hang_up(connection, call):
    """End the call as its platform would."""
    if call.path and not any(name in call.path for name in ("twilio", "genesys")):
        connection.close()
    return answer(connection)


def play(server, call):
    with dial(server, call) as connection:
        send(connection, call.messages)
        return hang_up(connection, call)


def subscribe(server, call_id=None):
    query = urlencode({"call_id": call_id} if call_id else {})
    return dial(server, Call(f"/v1/events?{query}", [], BEARER))


@contextlib.contextmanager
def watch(server, call_id):
    """A list that holds all the call's events once the block ends."""
    with subscribe(server, call_id) as subscription:
        assert json.loads(subscription.recv(60))["type"] == "ready"
        events = []
        yield events
        while not events or events[-1]["type"] != "call_ended":
            events.append(json.loads(subscription.recv(60)))
