"""Plain clients of the service, and audio for them to send."""

import contextlib
import io
import json
from socket import create_connection
from urllib.parse import urlencode

import numpy as np
import soundfile
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

STOP = '{"type":"stop"}'


def pcm(path, seconds=None):
    samples, rate = soundfile.read(path, dtype="int16", always_2d=True)
    return np.ascontiguousarray(samples[: seconds and seconds * rate]).tobytes()


def wav(samples, subtype="PCM_16", format="WAV"):
    file = io.BytesIO()
    soundfile.write(file, samples, 8000, subtype, format=format)
    return file.getvalue()


def begin_upload(server, length, extra=""):
    connection = create_connection(("127.0.0.1", server.port), timeout=30)
    head = (
        "POST /v1/analyze HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer first-secret\r\n"
        f"Content-Length: {length}\r\n{extra}\r\n"
    )
    connection.sendall(head.encode())
    return connection


def open_socket(server, path, headers=None, subprotocols=None, **query):
    url = f"{server.ws_url}{path}?{urlencode(query)}"
    return connect(
        url,
        additional_headers=headers,
        subprotocols=subprotocols,
        proxy=None,
        max_queue=None,
        open_timeout=60,
    )


def receive(socket):
    return json.loads(socket.recv(60))


@contextlib.contextmanager
def ready(server, path="/v1/stream", **options):
    with open_socket(server, path, **options) as socket:
        socket.ready = receive(socket)
        assert socket.ready["type"] == "ready", socket.ready
        yield socket


def until_closed(socket):
    events = []
    with contextlib.suppress(ConnectionClosed):
        while True:
            events.append(receive(socket))
    return events


def until(socket, kind):
    events = [receive(socket)]
    while events[-1]["type"] != kind:
        events.append(receive(socket))
    return events


def play(server, audio, chunk=3200, **options):
    """The events after `ready` of a whole call."""
    with ready(server, **options) as socket:
        for start in range(0, len(audio), chunk):
            socket.send(audio[start : start + chunk])
        socket.send(STOP)
        events = until_closed(socket)
        assert socket.close_code == 1000, events[-2:]
        return events


def library_events(recognizer, audio, **format):
    stream = recognizer.stream(**format)
    return stream.feed(audio) + stream.close()


def kinds(events):
    return [event["type"] for event in events]
