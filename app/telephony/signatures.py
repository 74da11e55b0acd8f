"""The signatures that Twilio and Genesys put on a WebSocket upgrade."""

import base64
import hmac
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ...core.errors import TimbrelError

# How far Genesys's clock may be from ours, and so how long a signature is good for.
MAX_SKEW_SECONDS = 10
MIN_NONCE_LENGTH = 22
REQUIRED_COMPONENTS = (
    "@request-target",
    "@authority",
    "audiohook-organization-id",
    "audiohook-session-id",
    "audiohook-correlation-id",
    "x-api-key",
)
_PARAMETER = r';([a-z]+)=(?:"([^"\\]*)"|([0-9]{1,15}))'
_SIGNATURE_INPUT = re.compile(rf'([\w.*-]+)=(\(((?:"[@a-z0-9_-]+" ?)+)\)((?:{_PARAMETER})+))')


class Unauthorized(TimbrelError):
    """The message is for the operator: it names the cause, and holds no secret."""

    code = "unauthorized"


@dataclass(frozen=True)
class Address:
    """Where a platform sent its request, before any proxy."""

    secure: bool
    authority: str  # the host, and the port unless it is the scheme's default
    target: str  # the path and query


def same_secret(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(), expected.encode())


def check_twilio(headers: Mapping[str, str], address: Address, auth_token: str) -> None:
    given = headers.get("x-twilio-signature")
    if given is None:
        raise Unauthorized("the X-Twilio-Signature header is missing")
    scheme, port = ("wss", 443) if address.secure else ("ws", 80)
    host = re.sub(r":[0-9]+$", "", address.authority)
    # Twilio signs the URL with or without its port, and at times adds a slash.
    urls = [
        f"{scheme}://{authority}{address.target}{slash}"
        for authority in (address.authority, f"{host}:{port}", host)
        for slash in ("", "/")
    ]
    if not any(same_secret(given, _sign(auth_token.encode(), url, "sha1")) for url in urls):
        raise Unauthorized(
            "X-Twilio-Signature does not match: "
            "check TIMBREL_PUBLIC_URL and TIMBREL_TWILIO_AUTH_TOKEN"
        )


def check_genesys(
    headers: Mapping[str, str], addresses: Iterable[Address], secret: bytes, now: float
) -> str:
    """Verify an HTTP message signature (draft 11 of RFC 9421) and return its nonce."""
    parsed = _SIGNATURE_INPUT.fullmatch(headers.get("signature-input", ""))
    if parsed is None:
        raise Unauthorized("the Signature-Input header is missing or malformed")
    label, signed_parameters, listed, tail = parsed.groups()[:4]
    components = re.findall(r'"([^"]+)"', listed)
    parameters = {name: text or number for name, text, number in re.findall(_PARAMETER, tail)}
    if not set(components) >= set(REQUIRED_COMPONENTS):
        raise Unauthorized(f"the signature must cover {', '.join(REQUIRED_COMPONENTS)}")

    def matches(address: Address) -> bool:
        values = {**headers, "@request-target": address.target, "@authority": address.authority}
        if not values.keys() >= set(components):
            raise Unauthorized("the signature covers a header that is missing")
        lines = [f'"{name}": {values[name]}' for name in components]
        base = "\n".join([*lines, f'"@signature-params": {signed_parameters}'])
        expected = f"{label}=:{_sign(secret, base, 'sha256')}:"
        return same_secret(headers.get("signature", ""), expected)

    if not any(map(matches, addresses)):
        raise Unauthorized(
            "the signature does not match: "
            "check TIMBREL_GENESYS_CLIENT_SECRET and TIMBREL_PUBLIC_URL"
        )
    _check_parameters(parameters, headers["x-api-key"], now)
    return str(parameters["nonce"])


def _check_parameters(parameters: Mapping[str, str], api_key: str, now: float) -> None:
    if parameters.get("alg", "hmac-sha256") != "hmac-sha256":
        raise Unauthorized("the signature's alg is not hmac-sha256")
    if parameters.get("keyid") != api_key:
        raise Unauthorized("the signature's keyid is not the X-API-KEY header")
    if len(parameters.get("nonce", "")) < MIN_NONCE_LENGTH:
        raise Unauthorized(f"the signature needs a nonce of {MIN_NONCE_LENGTH} characters")
    try:
        created, expires = int(parameters["created"]), float(parameters.get("expires", "inf"))
    except (KeyError, ValueError):
        raise Unauthorized("the signature's times are missing or malformed") from None
    if not (now - MAX_SKEW_SECONDS <= created <= now + MAX_SKEW_SECONDS and now <= expires):
        raise Unauthorized("the signature is out of date: is this server's clock right?")


def _sign(key: bytes, text: str, digest: str) -> str:
    return base64.b64encode(hmac.digest(key, text.encode(), digest)).decode()
