import base64
import subprocess

import pytest
from starlette.requests import HTTPConnection
from websockets.exceptions import InvalidStatus

from tests.server.talking import open_socket, ready
from tests.serving import environment, serve_command
from timbrel.app.server import Settings, create_app
from timbrel.app.server.access import Access
from timbrel.core import TimbrelError

GUARDED = ["/v1/models", "/v1/calls", "/v1/calls/x", "/metrics"]
SOCKETS = ["/v1/stream", "/v1/events"]


def upgrade_status(server, path, **options):
    with pytest.raises(InvalidStatus) as refusal, open_socket(server, path, **options):
        pass
    return refusal.value.response.status_code


@pytest.mark.parametrize("header", ["", "Bearer wrong", "Bearer first-secre", "Basic !!", "Bearer"])
def test_everything_but_probes_and_pages_needs_a_key(strict, header):
    headers = {"Authorization": header}
    for path in GUARDED:
        assert strict.get(path, headers=headers).json()["code"] == "unauthorized"
    assert strict.post("/v1/analyze", content=b"x", headers=headers).status_code == 401
    assert [upgrade_status(strict, path, headers=headers) for path in SOCKETS] == [401, 401]
    for path in ("/healthz", "/readyz", "/", "/openapi.json"):
        assert strict.get(path, headers=headers).status_code == 200


def test_a_key_works_as_bearer_basic_or_subprotocol_and_is_never_logged(strict):
    key = "second/secret+="
    assert strict.get("/v1/models", headers={"Authorization": f"bearer {key}"}).is_success
    assert strict.get("/v1/models", auth=("anyone", key)).is_success
    token = base64.urlsafe_b64encode(key.encode()).decode().rstrip("=")
    with ready(strict, subprotocols=["timbrel", f"timbrel.key.{token}"]) as socket:
        assert socket.subprotocol == "timbrel"
    assert upgrade_status(strict, "/v1/stream", subprotocols=["timbrel", "timbrel.key.eA"]) == 401
    assert "call started" in strict.log()
    assert "secret" not in strict.log()
    assert token not in strict.log()


@pytest.mark.parametrize("origin", ["https://other.example", "null", "http://127.0.0.1:1", ""])
def test_foreign_pages_are_refused(server, origin):
    headers = {"Origin": origin}
    answer = server.post("/v1/analyze", content=b"x", headers=headers)
    assert (answer.status_code, answer.json()["code"]) == (403, "forbidden_origin")
    assert [upgrade_status(server, path, headers=headers) for path in SOCKETS] == [403, 403]


def test_own_and_allowed_pages_are_served(server, strict):
    with ready(server, headers={"Origin": server.url}):
        pass
    origin = "https://desk.example.com"
    answer = strict.get("/v1/models", headers=strict.key | {"Origin": origin})
    assert answer.headers["access-control-allow-origin"] == origin
    refused = strict.get("/v1/models", headers={"Origin": origin})
    assert (refused.status_code, refused.headers["access-control-allow-origin"]) == (401, origin)


def test_a_rebound_name_cannot_use_a_keyless_server(server):
    host = f"rebound.example:{server.port}"
    for path in GUARDED:
        answer = server.get(path, headers={"Host": host, "Origin": f"http://{host}"})
        assert (answer.status_code, answer.json()["code"]) == (403, "forbidden_host")
    assert server.get("/v1/models", headers={"Host": f"localhost:{server.port}"}).is_success


@pytest.mark.parametrize(
    ("host", "peer", "allowed", "admitted"),
    [
        ("[::1]:80", "::1", [], True),
        ("localhost", "192.0.2.1", [], False),
        ("localhost.example", "127.0.0.1", [], False),
        ("Desk.example:443", "192.0.2.1", ["desk.example"], True),
    ],
)
def test_a_mounted_keyless_app_answers_only_its_own_machine(host, peer, allowed, admitted):
    scope = {"type": "http", "headers": [(b"host", host.encode())], "client": (peer, 1)}
    assert Access(Settings(allowed_hosts=allowed)).admits(HTTPConnection(scope)) is admitted


@pytest.mark.parametrize(
    ("arguments", "settings", "cause"),
    [
        (["--host", "0.0.0.0"], {}, "without API keys"),
        (["--host", "0.0.0.0"], {"TIMBREL_API_KEYS": " , "}, "without API keys"),
        ([], {"TIMBREL_API_KEYS": "clé-secret"}, "TIMBREL_API_KEYS"),
        (["--workers", "0"], {}, "TIMBREL_WORKERS"),
        (["--workers", "1", "--rules", "absent.toml"], {}, "absent.toml"),
        (["--workers", "1", "--model", "hhhc"], {"TIMBREL_WEBHOOK_URLS": "secret"}, "WEBHOOK_URLS"),
        (["--workers", "2", "--model", "nope"], {}, "nope"),
    ],
)
def test_serve_refuses_a_bad_setting_in_one_line(arguments, settings, cause):
    result = subprocess.run(
        serve_command("--port", 0, *arguments),
        env=environment(**settings),
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert result.returncode
    [line] = [line for line in result.stderr.splitlines() if "listening on" not in line]
    assert cause in line
    assert "secret" not in line


def test_a_rule_that_could_never_fire_is_refused(tmp_path):
    rules = tmp_path / "rules.toml"
    rules.write_text('[[rule]]\nname = "typo"\nmeasure = "angr"\nabove = 0.5\nseconds = 1')
    with pytest.raises(TimbrelError, match="no served model has the label 'angr'"):
        create_app(Settings(rules=rules))
