"""What is known of live and recently ended calls, bounded in number and age."""

import time
from collections.abc import Iterable
from typing import Any, Literal, cast

from typing_extensions import TypedDict

from ...core.events import Alert, Event, Summary
from ...core.summary import heat

Role = Literal["customer", "agent", "mixed"]
CallEvent = dict[str, Any]

SERIES_LENGTH = 60
ALERTS_KEPT = 20
HEAT_SMOOTHING = 0.3
HEAT_HALF_LIFE_SECONDS = 20.0


class CallChannel(TypedDict):
    """One party of a call. `role` is null where the protocol does not say."""

    channel: int
    role: Role | None
    scored: bool


class Call(TypedDict):
    """One stream of a call. Times of day are Unix seconds; `duration` is seconds of audio.

    `heat` is in [0, 1], smoothed over the latest windows, and fades while nobody speaks.
    `heat_series` holds [seconds, heat] for the last 60 windows, and `alerts` the last 20.
    """

    call_id: str
    stream_id: str
    source: str
    model: str
    state: Literal["live", "ended"]
    started_at: float
    ended_at: float | None
    end_reason: str | None
    duration: float
    channels: list[CallChannel]
    metadata: dict[str, str]
    emotion: str | None
    heat: float
    heat_series: list[tuple[float, float]]
    alerts: list[Alert]
    alert_count: int


class CallDetail(Call):
    """A call with its summary, which is null until it ends."""

    summary: Summary | None


def current_heat(record: Call, seconds: float) -> float:
    if not record["heat_series"]:
        return 0.0
    then, level = record["heat_series"][-1]
    return float(round(level * 0.5 ** (max(0.0, seconds - then) / HEAT_HALF_LIFE_SECONDS), 3))


def note_event(record: CallDetail, event: Event, channel_heat: dict[int, float]) -> None:
    """Bring a record up to date. `channel_heat` is the call's smoothing state."""
    if event["type"] == "window":
        previous = channel_heat.get(event["channel"], 0.0)
        channel_heat[event["channel"]] = previous + HEAT_SMOOTHING * (heat(event) - previous)
        # A calm party must not hide a heated one, nor a party who fell silent stay hot for ever.
        series = record["heat_series"]
        silence = max(0.0, event["end"] - series[-1][0]) if series else 0.0
        for channel in channel_heat.keys() - {event["channel"]}:
            channel_heat[channel] *= 0.5 ** (silence / HEAT_HALF_LIFE_SECONDS)
        series.append((event["end"], round(max(channel_heat.values()), 3)))
        del series[:-SERIES_LENGTH]
        record["emotion"] = event["emotion"]
    elif event["type"] == "alert":
        record["alerts"].append(event)
        del record["alerts"][:-ALERTS_KEPT]
        record["alert_count"] += 1
    elif event["type"] == "summary":
        record["summary"] = event
        record["duration"] = event["duration"]


def mark_ended(record: Call, reason: str) -> None:
    record["state"], record["end_reason"] = "ended", reason
    record["ended_at"] = round(time.time(), 3)


class Directory:
    """The records of this worker's calls and of its peers', by stream id."""

    def __init__(self, keep_calls: int, keep_seconds: float) -> None:
        self._keep_calls = keep_calls
        self._keep_seconds = keep_seconds
        self.live: dict[str, CallDetail] = {}
        self.ended: dict[str, CallDetail] = {}

    def store(self, record: CallDetail) -> None:
        stream_id = record["stream_id"]
        if record["state"] == "live":
            self.ended.pop(stream_id, None)
            self.live[stream_id] = record
        else:
            self.live.pop(stream_id, None)
            self.ended[stream_id] = record

    def forget_old(self) -> None:
        oldest = time.time() - self._keep_seconds
        kept = _newest_first(self.ended.values())[: self._keep_calls]
        self.ended = {r["stream_id"]: r for r in kept if (r["ended_at"] or 0) > oldest}

    def find(self, wanted: str) -> CallDetail | None:
        """The stream with this id, or else the newest with this call id, live ones first."""
        for records in (self.live, self.ended):
            matches = [r for r in records.values() if wanted in (r["stream_id"], r["call_id"])]
            if matches:
                return _refreshed(max(matches, key=lambda record: record["started_at"]))
        return None

    def listing(self, state: Literal["live", "ended"] | None, limit: int) -> list[Call]:
        """Live calls, the most heated first, then ended ones, the newest first."""
        records: list[CallDetail] = []
        if state != "ended":
            records += sorted(map(_refreshed, self.live.values()), key=lambda r: -r["heat"])
        if state != "live":
            records += map(_refreshed, _newest_first(self.ended.values())[: self._keep_calls])
        return [
            cast(Call, {key: value for key, value in record.items() if key != "summary"})
            for record in records[:limit]
        ]


def _refreshed(record: CallDetail) -> CallDetail:
    record["heat"] = current_heat(record, record["duration"])
    return record


def _newest_first(records: Iterable[CallDetail]) -> list[CallDetail]:
    return sorted(records, key=lambda record: record["ended_at"] or 0, reverse=True)
