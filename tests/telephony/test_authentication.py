"""No adapter is a way round authentication."""

import base64
import socket
import time

import pytest
from websockets.exceptions import InvalidStatus

from tests.telephony import senders
from tests.telephony.calls import telephony_server
from tests.telephony.senders import (
    BASIC,
    BEARER,
    GENESYS_COMPONENTS,
    KEY,
    TWILIO_URL,
    Call,
    dial,
    genesys_headers,
    twilio_signature,
)
from timbrel.app.telephony.signatures import Address, Unauthorized, check_genesys

ROUTES = ["twilio", "genesys", "asterisk", "freeswitch", "jambonz"]


def upgrade(server, route, headers):
    """The response's status and body."""
    try:
        with dial(server, Call(f"/v1/telephony/{route}", [], headers)):
            return 101, ""
    except InvalidStatus as refusal:
        return refusal.response.status_code, refusal.response.body.decode()


def unsigned(key):
    return {k: v for k, v in genesys_headers(key=key).items() if "signature" not in k}


@pytest.mark.parametrize("route", ROUTES)
def test_no_route_opens_without_the_right_credentials(route, secured):
    wrong_basic = "Basic " + base64.b64encode(f"{KEY}:wrong".encode()).decode()
    for value in ("", "Bearer wrong", wrong_basic):
        assert upgrade(secured, route, {"Authorization": value})[0] == 401
    assert upgrade(secured, f"{route}?api_key={KEY}", {})[0] == 401


@pytest.mark.parametrize("route", ROUTES)
def test_a_keyless_server_turns_away_other_sites_pages(route, permissive):
    assert upgrade(permissive, route, unsigned("any"))[0] == 101
    page = {"Origin": "https://other.example"}
    assert upgrade(permissive, route, unsigned("any") | page)[0] in (401, 403)


def test_a_pbx_is_given_its_subprotocol_whatever_origin_it_states(secured):
    call = Call("/v1/telephony/jambonz", [], BASIC, "audio.jambonz.org")
    with dial(secured, call, origin="http://127.0.0.1") as connection:
        assert connection.subprotocol == "audio.jambonz.org"


@pytest.mark.parametrize(
    "url", [TWILIO_URL, TWILIO_URL + "/", TWILIO_URL.replace("m/", "m:443/", 1)]
)
def test_twilios_signature_is_checked_against_the_public_url(url, secured):
    assert upgrade(secured, "twilio", twilio_signature(url))[0] == 101


def test_nothing_else_passes_for_twilios_signature(secured):
    forwarded = {"X-Forwarded-Host": "other.example", "X-Forwarded-Proto": "wss"}
    for headers in (
        BEARER,
        {"X-Twilio-Signature": "é"},
        twilio_signature(token="another-token"),
        twilio_signature(f"{secured.ws_url}/v1/telephony/twilio"),
        twilio_signature("wss://other.example/v1/telephony/twilio") | forwarded,
    ):
        assert upgrade(secured, "twilio", headers)[0] == 401
    assert "check TIMBREL_PUBLIC_URL" in secured.log()
    assert twilio_signature()["X-Twilio-Signature"] not in secured.log()


def test_genesys_published_example():
    key, secret = "SGVsbG8sIEkgYW0gdGhlIEFQSSBrZXkh", "TXlTdXBlclNlY3JldEtleVRlbGxOby0xITJAMyM0JDU="
    nonce, created = "VGhpc0lzQVVuaXF1ZU5vbmNl", 1641013200
    address = Address(True, "audiohook.example.com", "/api/v1/voicebiometrics/ws")
    headers = genesys_headers(
        address.authority,
        address.target,
        key,
        secret,
        nonce=nonce,
        created=created,
        expires=3282026430,
    )
    # The published value vouches for the tests' signer, and then for the server's verifier.
    assert headers["signature"] == "sig1=:NZBwyBHRRyRoeLqy1IzOa9VYBuI8TgMFt2GRDkDuJh4=:"
    assert check_genesys(headers, [address], base64.b64decode(secret), created + 1) == nonce
    for name in headers:
        altered = headers | {name: headers[name].replace("0", "1").replace("1", "2") + "x"}
        with pytest.raises(Unauthorized):
            check_genesys(altered, [address], base64.b64decode(secret), created + 1)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"key": "wrong"}, "X-API-KEY"),
        ({"secret": "d3Jvbmc="}, "does not match"),
        ({"authority": "other.example"}, "does not match"),
        ({"target": "/other"}, "does not match"),
        ({"components": GENESYS_COMPONENTS.replace("x-api-key", "")}, "must cover"),
        ({"components": GENESYS_COMPONENTS + " x-absent"}, "header that is missing"),
        ({"keyid": "other"}, "keyid"),
        ({"nonce": "short"}, "nonce"),
        ({"alg": "none"}, "alg"),
        ({"created": "soon"}, "times"),
        ({"created": int(time.time()) - 60}, "out of date"),
        ({"created": int(time.time()) + 86400}, "out of date"),
        ({"expires": 1}, "out of date"),
    ],
)
def test_a_bad_genesys_signature_is_refused_with_its_cause(changes, cause, secured):
    status, body = upgrade(secured, "genesys", genesys_headers(**changes))
    assert status == 401
    assert cause in body


def test_genesys_must_sign_once_a_secret_is_set(secured):
    assert upgrade(secured, "genesys", unsigned(KEY) | BEARER)[0] == 401
    direct = genesys_headers(f"127.0.0.1:{secured.port}", "/v1/telephony/genesys?site=1")
    assert upgrade(secured, "genesys?site=1", direct)[0] == 101


def test_a_replayed_genesys_signature_is_refused_by_every_worker(secured):
    headers = genesys_headers()
    # While this connection is held, new ones go to the other worker first.
    with dial(secured, Call("/v1/telephony/genesys", [], headers)):
        replays = [upgrade(secured, "genesys", headers) for _ in range(4)]
    replays += [upgrade(secured, "genesys", headers) for _ in range(4)]
    assert all(status == 401 and "used before" in body for status, body in replays)


def test_keys_alone_and_a_list_of_audiosocket_peers():
    settings = {
        "TIMBREL_API_KEYS": KEY,
        "TIMBREL_GENESYS_API_KEY": "genesys-key",
        "TIMBREL_AUDIOSOCKET_PEERS": "127.0.0.2",
    }
    with telephony_server(**settings) as server:
        status, body = upgrade(server, "twilio", twilio_signature())
        assert (status, "set TIMBREL_TWILIO_AUTH_TOKEN" in body) == (401, True)
        assert upgrade(server, "twilio", BEARER)[0] == 101

        keys = [KEY, "genesys-key", "wrong"]
        assert [upgrade(server, "genesys", unsigned(key))[0] for key in keys] == [101, 101, 401]
        assert upgrade(server, "genesys", {"X-API-KEY": KEY})[0] == 400
        assert server.get("/v1/calls", headers={"Authorization": "Bearer genesys-key"}).is_error

        address = "127.0.0.1", server.audiosocket_port
        with socket.create_connection(address, timeout=60) as unlisted:
            assert unlisted.recv(1) == b""
        assert "not in TIMBREL_AUDIOSOCKET_PEERS" in server.log()
        with socket.create_connection(address, 60, ("127.0.0.2", 0)) as listed:
            listed.sendall(b"\x42\0\0")
            assert senders.answer(listed).messages == [b"\0\0\0"]
