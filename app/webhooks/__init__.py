"""Alerts and summaries, posted to configured addresses as Standard Webhooks."""

from .sender import Webhooks
from .settings import WebhookSettings

__all__ = ["WebhookSettings", "Webhooks"]
