"""The adapters' settings, from TIMBREL_* variables."""

import base64
from ipaddress import ip_network
from typing import Annotated, get_args

from pydantic import (
    AnyUrl,
    BeforeValidator,
    Field,
    SecretStr,
    UrlConstraints,
    ValidationInfo,
    field_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from ..calls import Role
from ..server.settings import CommaList
from .roles import Roles, parse_sides

PublicUrl = Annotated[AnyUrl, UrlConstraints(allowed_schemes=["https", "wss", "http", "ws"])]
Sides = Annotated[
    tuple[Role, Role],
    NoDecode,
    BeforeValidator(lambda value: parse_sides(value) if isinstance(value, str) else value),
]


class TelephonySettings(BaseSettings):
    """Each is described in docs/telephony.md."""

    model_config = SettingsConfigDict(
        env_prefix="TIMBREL_", env_ignore_empty=True, hide_input_in_errors=True, frozen=True
    )

    public_url: PublicUrl | None = None
    twilio_auth_token: SecretStr | None = Field(None, min_length=1)
    genesys_api_key: SecretStr | None = Field(None, min_length=1)
    genesys_client_secret: SecretStr | None = Field(None, min_length=1)

    audiosocket_port: int | None = Field(None, ge=1, le=65535)
    audiosocket_host: str = "127.0.0.1"
    audiosocket_peers: CommaList = Field(["127.0.0.0/8", "::1"])

    scored_roles: CommaList = Field(["customer"])
    twilio_roles: Sides = Roles.sides
    genesys_roles: Sides = Roles.sides
    asterisk_roles: Sides = Roles.sides
    audiosocket_roles: Sides = Roles.sides
    freeswitch_roles: Sides = Roles.sides
    jambonz_roles: Sides = Roles.sides

    def roles(self, source: str) -> Roles:
        return Roles(getattr(self, f"{source}_roles"), self.scored_roles)

    @field_validator("twilio_auth_token")
    @classmethod
    def _check_token(cls, token: SecretStr | None, info: ValidationInfo) -> SecretStr | None:
        if token and not info.data.get("public_url"):
            raise ValueError("needs TIMBREL_PUBLIC_URL, the address that Twilio signs")
        return token

    @field_validator("genesys_client_secret")
    @classmethod
    def _check_secret(cls, secret: SecretStr | None) -> SecretStr | None:
        if secret:
            decode_secret(secret)
        return secret

    @field_validator("audiosocket_peers")
    @classmethod
    def _check_peers(cls, peers: list[str]) -> list[str]:
        return [str(ip_network(peer, strict=False)) for peer in peers]

    @field_validator("scored_roles")
    @classmethod
    def _check_roles(cls, names: list[str]) -> list[str]:
        names = [name.lower() for name in names]
        if not names or not set(names) <= set(get_args(Role)):
            raise ValueError("must list one or more of customer, agent and mixed")
        return names


def decode_secret(secret: SecretStr) -> bytes:
    """Genesys allows the padding to be left off."""
    text = secret.get_secret_value()
    try:
        return base64.b64decode(text + "=" * (-len(text) % 4), validate=True)
    except ValueError:
        raise ValueError("must be base64, as it is in Genesys") from None
