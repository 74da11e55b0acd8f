"""One webhook, signed to the Standard Webhooks convention."""

import base64
import hmac
import time
from dataclasses import dataclass
from datetime import UTC, datetime

import orjson

from ..calls.records import CallEvent


@dataclass(frozen=True)
class Message:
    """The id and body stay the same on every attempt and at every address."""

    id: str
    call_id: str
    body: bytes

    @classmethod
    def of(cls, event: CallEvent) -> "Message":
        body = orjson.dumps({**event, "timestamp": datetime.now(UTC)}, option=orjson.OPT_UTC_Z)
        return cls(f"msg_{event['stream_id']}_{event['seq']}", event["call_id"], body)

    def headers(self, key: bytes) -> dict[str, str]:
        """Signed afresh for each attempt, since receivers refuse an old timestamp."""
        timestamp = str(int(time.time()))
        digest = hmac.digest(key, f"{self.id}.{timestamp}.".encode() + self.body, "sha256")
        return {
            "content-type": "application/json",
            "webhook-id": self.id,
            "webhook-timestamp": timestamp,
            "webhook-signature": f"v1,{base64.b64encode(digest).decode()}",
        }
