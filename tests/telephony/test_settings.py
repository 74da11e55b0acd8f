import asyncio

import pytest
from pydantic import ValidationError
from starlette.requests import HTTPConnection

from tests.telephony.senders import TWILIO_TOKEN, twilio_signature
from timbrel.app.telephony import Telephony, TelephonySettings
from timbrel.app.telephony.authentication import Authentication
from timbrel.app.telephony.signatures import Unauthorized


def test_audiosocket_is_off_until_configured(monkeypatch):
    async def run():
        async with Telephony(None, None).running():
            pass

    monkeypatch.setattr(asyncio, "start_server", lambda *_, **__: pytest.fail("it listens"))
    asyncio.run(run())


def test_roles_are_mapped_for_each_platform(monkeypatch):
    monkeypatch.setenv("TIMBREL_TWILIO_ROLES", "Agent, customer")
    monkeypatch.setenv("TIMBREL_AUDIOSOCKET_ROLES", "mixed")
    settings = TelephonySettings()
    scored = {
        source: [settings.roles(source).side(side).scored for side in (0, 1)]
        for source in ("twilio", "audiosocket", "genesys")
    }
    assert scored == {
        "twilio": [False, True],
        "audiosocket": [False, False],
        "genesys": [True, False],
    }


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("TWILIO_AUTH_TOKEN", "s3cret", "needs TIMBREL_PUBLIC_URL"),
        ("GENESYS_CLIENT_SECRET", "s3cret!", "base64"),
        ("PUBLIC_URL", "ser.example.com", "URL"),
        ("SCORED_ROLES", "everyone", "customer, agent and mixed"),
        ("JAMBONZ_ROLES", "customer,agent,agent", "one or two"),
        ("AUDIOSOCKET_PEERS", "pbx", "IPv4 or IPv6"),
    ],
)
def test_a_bad_setting_is_named_and_no_secret_is_shown(name, value, cause, monkeypatch):
    monkeypatch.setenv(f"TIMBREL_{name}", value)
    with pytest.raises(ValidationError, match=cause) as error:
        TelephonySettings()
    assert name.lower() in str(error.value)
    assert "s3cret" not in str(error.value)


@pytest.mark.parametrize(
    ("public_url", "signed"),
    [
        ("https://ser.example.com", "wss://ser.example.com"),
        ("wss://SER.example.com:443/", "wss://ser.example.com"),
        ("wss://ser.example.com/v1/telephony/twilio", "wss://ser.example.com"),
        ("https://ser.example.com:8443/a/b", "wss://ser.example.com:8443/a/b"),
        ("https://ser.example.com:8443", "wss://ser.example.com"),
        ("http://localhost:8000", "ws://localhost:8000"),
    ],
)
def test_the_public_url_may_be_written_in_any_usual_way(public_url, signed):
    settings = TelephonySettings(public_url=public_url, twilio_auth_token=TWILIO_TOKEN)

    def check(url):
        (signature,) = twilio_signature(url).values()
        scope = {"type": "websocket", "path": "/mount/v1/telephony/twilio", "query_string": b""}
        scope["headers"] = [(b"x-twilio-signature", signature.encode())]
        Authentication(None, None, settings).twilio(HTTPConnection(scope))

    check(f"{signed}/v1/telephony/twilio")
    with pytest.raises(Unauthorized):
        check(f"{signed}/another/v1/telephony/twilio")
