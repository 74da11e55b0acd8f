import io
import itertools
import logging
import subprocess
import sys
import threading

import numpy as np
import pytest
import soundfile

from tests.examples.hosting import KEY, MODEL, hosted
from tests.serving import free_port, serve, wait_for
from timbrel.app.client import Client, ServerError
from timbrel.core.errors import FormatError, TimbrelError


@pytest.fixture
def client():
    with Client(hosted().url, KEY) as client:
        yield client


@pytest.fixture(scope="module")
def speech(angry_path):
    return soundfile.read(angry_path, dtype="int16")[0].tobytes()


def of_type(kind, events):
    return [event for event in events if event["type"] == kind]


def test_importing_it_loads_neither_the_models_nor_the_server():
    code = "import sys, timbrel.app.client; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "httpx" in loaded
    assert not {"numpy", "numba", "onnxruntime", "fastapi", "pydantic"} & set(loaded)


def test_a_path_a_file_and_bytes_give_the_librarys_windows(client, recognizer, angry_path):
    expected = recognizer.analyze(angry_path)
    data = angry_path.read_bytes()
    for recording in (angry_path, str(angry_path), data, io.BytesIO(data)):
        assert client.analyze(recording)["windows"] == expected["windows"]
    assert client.analyze(angry_path)["source"] == str(angry_path)
    assert client.analyze(data, model=MODEL)["model"] == MODEL
    assert MODEL in [model["name"] for model in client.models()]


@pytest.mark.parametrize("size", [77, 10**8])
def test_chunks_of_any_size_give_the_librarys_windows(client, recognizer, call_path, size):
    samples, rate = soundfile.read(call_path, dtype="float32")
    samples = samples[: 10 * rate if size < 100 else None]
    data = samples.tobytes()
    assert size < 100 or len(data) > 1 << 20  # past the server's limit for one message
    chunks = (data[start : start + size] for start in range(0, len(data), size))
    events = list(client.stream(chunks, sample_rate=rate, encoding="f32le", channels=2))
    expected = recognizer.analyze(samples, rate)["windows"]
    assert expected
    assert of_type("window", events) == expected
    assert events[-1]["type"] == "summary"


def test_events_arrive_while_the_audio_is_still_open(client, speech):
    heard = threading.Event()

    def microphone():
        yield speech
        assert heard.wait(60)

    with client.events("a/b ?é", types=["window", "call_ended"]) as subscription:
        windows = []
        for event in client.stream(microphone(), call_id="a/b ?é"):
            if not heard.is_set():
                assert "a/b ?é" in [call["call_id"] for call in client.calls("live")]
                heard.set()
            windows += of_type("window", [event])
        published = itertools.takewhile(lambda event: event["type"] == "window", subscription)
        assert [event["scores"] for event in published] == [event["scores"] for event in windows]
    assert client.call("a/b ?é")["summary"]["duration"] == event["duration"]


def test_leaving_an_endless_stream_ends_the_call(client, speech):
    for _ in client.stream(itertools.repeat(speech), call_id="endless"):
        break
    wait_for(lambda: client.call("endless")["state"] == "ended", 60)


def test_a_failing_source_loses_no_result_and_its_error_is_raised(client, speech):
    def failing():
        yield speech
        raise OSError("the disk is gone")

    events = []
    with pytest.raises(OSError, match="the disk is gone"):
        events.extend(client.stream(failing()))
    assert events == list(client.stream(speech))
    with pytest.raises(FormatError, match="must be bytes"):
        list(client.stream([np.zeros(160)]))


def test_a_server_error_comes_after_the_results_so_far(client, angry_path):
    samples = soundfile.read(angry_path, dtype="float32")[0]
    chunks = [samples.tobytes(), np.full(8000, np.nan, "<f4").tobytes()]
    events = []
    with pytest.raises(ServerError) as raised:
        events.extend(client.stream(chunks, encoding="f32le"))
    assert raised.value.code == "invalid_audio"
    assert of_type("window", events)
    assert events[-1]["type"] == "summary"


@pytest.mark.parametrize(
    ("key", "act", "code", "status"),
    [
        ("wrong", lambda client: client.models(), "unauthorized", 401),
        (None, lambda client: client.analyze(bytes(20_000_000)), "unauthorized", 401),
        (None, lambda client: list(client.stream(b"")), "unauthorized", 401),
        (KEY, lambda client: client.analyze(b"text"), "invalid_audio", 400),
        (KEY, lambda client: client.call("nobody"), "unknown_call", 404),
        (KEY, lambda client: list(client.stream(b"", model="nothing")), "unknown_model", None),
    ],
)
def test_refusals_carry_the_servers_code(key, act, code, status):
    with Client(hosted().url, key) as client, pytest.raises(ServerError) as raised:
        act(client)
    assert (raised.value.code, raised.value.status) == (code, status)


def test_a_wrong_address_is_named():
    with pytest.raises(ServerError, match="not a Timbrel server's"):
        Client(hosted().url.removesuffix("/emotion")).models()
    nobody = Client(f"http://127.0.0.1:{free_port()}")
    for act in (nobody.models, lambda: list(nobody.stream(b""))):
        with pytest.raises(ConnectionError, match=r"cannot reach .*127\.0\.0\.1"):
            act()


@pytest.mark.parametrize(
    "url", ["localhost:8000", "", "http://", "http://localhost:x", "http://me:secret@localhost"]
)
def test_a_malformed_url_is_refused_without_repeating_it(url):
    with pytest.raises(TimbrelError, match="must look like") as raised:
        Client(url)
    assert "secret" not in str(raised.value)


def test_a_killed_server_is_an_error_not_a_short_result(speech):
    def chunks():
        yield speech
        server.process.kill()
        server.process.wait()

    with serve("--model", "supervector") as server, pytest.raises(ConnectionError, match="lost"):
        list(Client(server.url).stream(chunks()))


def test_the_key_stays_out_of_debug_logs(client, speech, caplog):
    with caplog.at_level(logging.DEBUG):
        client.models()
        list(client.stream(speech))
    assert "/v1/models" in caplog.text
    assert KEY not in caplog.text
