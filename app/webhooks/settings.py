"""The webhooks' settings, from TIMBREL_* variables. No call can name an address."""

import base64

import httpx
from pydantic import Field, SecretStr, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from ..server.settings import CommaList, Seconds

EVENT_TYPES = ("alert", "summary")
MIN_KEY_BYTES = 16


class WebhookSettings(BaseSettings):
    """Each is described in docs/webhooks.md."""

    model_config = SettingsConfigDict(
        env_prefix="TIMBREL_", env_ignore_empty=True, hide_input_in_errors=True, frozen=True
    )

    webhook_urls: CommaList = Field([], repr=False)
    webhook_secret: SecretStr | None = None
    webhook_events: CommaList = Field(list(EVENT_TYPES))
    webhook_timeout_seconds: Seconds = 10
    webhook_attempts: int = Field(6, ge=1, le=10)
    webhook_retry_seconds: Seconds = 1
    webhook_max_pending: int = Field(2000, ge=1)

    @field_validator("webhook_urls")
    @classmethod
    def _check_urls(cls, urls: list[str]) -> list[str]:
        for number, text in enumerate(urls, start=1):
            try:
                url = httpx.URL(text)
            except httpx.InvalidURL:
                url = httpx.URL()
            if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 65535:
                raise ValueError(f"address {number} is not an http:// or https:// URL")
        return list(dict.fromkeys(urls))

    @field_validator("webhook_secret")
    @classmethod
    def _check_secret(cls, secret: SecretStr | None, info: ValidationInfo) -> SecretStr | None:
        if (secret or info.data.get("webhook_urls")) and len(signing_key(secret)) < MIN_KEY_BYTES:
            raise ValueError(
                f"must be whsec_ and then the base64 of {MIN_KEY_BYTES} bytes or more; "
                "make one with: echo whsec_$(openssl rand -base64 32)"
            )
        return secret

    @field_validator("webhook_events")
    @classmethod
    def _check_events(cls, types: list[str]) -> list[str]:
        if not types or not set(types) <= set(EVENT_TYPES):
            raise ValueError("must list alert, summary or both")
        return types


def signing_key(secret: SecretStr | None) -> bytes:
    """Empty unless the secret is well formed."""
    text = secret.get_secret_value() if secret else ""
    try:
        return base64.b64decode(text.removeprefix("whsec_"), validate=True)
    except ValueError:
        return b""
