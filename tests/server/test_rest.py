import shutil
import socket

import numpy as np
import psutil
import pytest

from tests.server.talking import begin_upload, play, wav
from tests.serving import serve, wait_for
from timbrel.models import available
from timbrel.models.catalog import locate


def test_a_form_and_a_body_give_the_librarys_analysis(server, recognizer, angry_path):
    expected, data = recognizer.analyze(angry_path), angry_path.read_bytes()
    form = server.post("/v1/analyze", files={"file": ("é <b>.flac", data)}).json()
    assert form == expected | {"source": "é <b>.flac"}
    # What `curl --data-binary` sends.
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    body = server.post("/v1/analyze", content=data, headers=headers).json()
    assert body == expected | {"source": None}


def test_every_shipped_model_is_listed_and_answers(server, angry_path):
    listing = server.get("/v1/models").json()
    assert listing["default"] == "fusion"
    assert sorted(model["name"] for model in listing["models"]) == sorted(available())
    for name in available():
        answer = server.post(f"/v1/analyze?model={name}", content=angry_path.read_bytes())
        assert answer.json()["model"] == name


@pytest.mark.parametrize(
    ("options", "status", "code"),
    [
        ({"content": b""}, 400, "invalid_audio"),
        ({"content": b"not audio" * 100}, 400, "invalid_audio"),
        ({"content": wav(np.zeros(100))[:30]}, 400, "invalid_audio"),
        ({"content": wav(np.full(8000, np.nan), "FLOAT")}, 400, "invalid_audio"),
        ({"files": {"other": b"x"}}, 400, "invalid_request"),
        ({"files": [("file", b"x"), ("file", b"y")]}, 400, "invalid_request"),
        ({"files": {"file": b"x"}, "data": {"model": "hhhc"}}, 400, "invalid_request"),
        ({"headers": {"Content-Type": "multipart/form-data"}}, 400, "invalid_request"),
        ({"content": b"x", "params": {"model": "nope"}}, 404, "unknown_model"),
    ],
)
def test_bad_input_gets_a_code_and_one_line(server, options, status, code):
    answer = server.post("/v1/analyze", **options)
    assert (answer.status_code, answer.json()["code"]) == (status, code)
    assert "\n" not in answer.json()["message"]
    assert "Traceback" not in server.log()


def test_a_playlist_opens_nothing(server, angry_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/a.wav"
        for text in (
            f"#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:9,\n{address}\n#EXT-X-ENDLIST\n",
            f"ffconcat version 1.0\nfile '{angry_path}'\n",
        ):
            answer = server.post("/v1/analyze", files={"file": ("list.m3u8", text.encode())})
            assert answer.json()["code"] == "invalid_audio"
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_a_users_bundle_is_served_by_name_and_never_by_path(tmp_path, angry_path):
    bundle = shutil.copytree(locate("supervector"), tmp_path / "mine")
    with serve("--model", bundle) as server:
        post = lambda **query: server.post(  # noqa: E731
            "/v1/analyze", content=angry_path.read_bytes(), params=query
        ).json()
        assert post()["model"] == post(model="mine")["model"] == "mine"
        assert post(model=str(bundle))["code"] == "unknown_model"
        assert str(tmp_path) not in server.get("/v1/models").text


def test_the_rules_file_applies_to_files_and_streams_alike(strict, angry_path, speech):
    posted = strict.post("/v1/analyze", content=angry_path.read_bytes(), headers=strict.key).json()
    streamed = play(strict, speech, headers=strict.key)
    assert [alert["rule"] for alert in posted["alerts"]] == ["any-speech"]
    assert [event for event in streamed if event["type"] == "alert"] == posted["alerts"]


def test_an_oversized_upload_is_refused_before_it_is_sent(strict):
    with begin_upload(strict, 10**12) as connection:
        assert connection.recv(1000).startswith(b"HTTP/1.1 413")
    unannounced = (bytes(100_000) for _ in range(31))
    assert strict.post("/v1/analyze", content=unannounced, headers=strict.key).status_code == 413


def test_a_tiny_file_of_long_audio_is_refused(strict):
    data = wav(np.zeros(8000 * 600, np.int16), format="FLAC")
    assert len(data) < 50_000
    answer = strict.post("/v1/analyze", content=data, headers=strict.key)
    assert (answer.status_code, answer.json()["code"]) == (413, "limit_exceeded")


def test_an_upload_stays_off_the_disk_and_times_out_if_it_stalls(strict):
    process = psutil.Process(strict.process.pid)
    written = process.io_counters().write_bytes
    kind = "Content-Type: multipart/form-data; boundary=b\r\n"
    with begin_upload(strict, 2_900_000, kind) as connection:
        part = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'
        connection.sendall(part + bytes(2_500_000))
        assert connection.recv(1000).startswith(b"HTTP/1.1 408")
    assert process.io_counters().write_bytes - written < 500_000


def test_an_offer_of_http2_loses_no_upload(server, angry_path):
    """Java's client makes one by default."""
    headers = {"Connection": "Upgrade", "Upgrade": "h2c"}
    assert server.post("/v1/analyze", content=angry_path.read_bytes(), headers=headers).is_success


def test_endless_headers_are_cut_off(server):
    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as connection:
        connection.sendall(b"GET / HTTP/1.1\r\nX: " + b"a" * 70_000)
        assert connection.recv(1000).startswith(b"HTTP/1.1 400")


def test_an_abandoned_upload_is_no_error(server):
    with begin_upload(server, 1000) as connection:
        connection.sendall(b"RIFF")
    assert wait_for(server.is_ready)
    assert "Traceback" not in server.log()


def test_unknown_routes_answer_in_the_same_form(server):
    assert server.get("/v1/nope").json()["code"] == "not_found"
    assert server.get("/v1/analyze").json()["code"] == "method_not_allowed"
    assert server.get("/v1/calls?limit=0").json()["code"] == "invalid_request"


def test_the_console_is_served_under_a_content_security_policy(server):
    page = server.get("/")
    assert page.headers["content-type"].startswith("text/html")
    assert "default-src 'self'" in page.headers["content-security-policy"]
