"""Prometheus metrics. With several workers they add up through the client's shared files."""

import os

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

# Not the global registry, which belongs to the application that embeds us.
_REGISTRY = CollectorRegistry()


def _counter(name: str, text: str, *labels: str) -> Counter:
    return Counter(f"timbrel_{name}", text, labels, registry=_REGISTRY)


def _total(name: str, text: str) -> Gauge:
    return Gauge(f"timbrel_{name}", text, registry=_REGISTRY, multiprocess_mode="livesum")


def _worst(name: str, text: str) -> Gauge:
    return Gauge(f"timbrel_{name}", text, registry=_REGISTRY, multiprocess_mode="livemax")


WORKERS = _total("workers", "Workers that are ready")
STREAMS = _total("streams", "Live streams")
SUBSCRIBERS = _total("subscribers", "Open /v1/events sockets")
REDIS_CONNECTED = _total("redis_connected", "Workers that are connected to Redis")
LOAD = _worst("load", "Share of its core that the busiest worker spends on live streams")
LAG = _worst("lag_seconds", "Recent delay of the slowest worker, from audio to result")
LATENCY = Histogram(
    "timbrel_latency_seconds",
    "From taking the last sample of a 400 ms step to having its events",
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5),
    registry=_REGISTRY,
)
CALLS_STARTED = _counter("calls_started", "Streams admitted", "source")
CALLS_ENDED = _counter("calls_ended", "Streams ended", "reason")
ANALYSES = _counter("analyses", "Uploads analysed")
WINDOWS = _counter("windows", "Windows scored on live streams")
ALERTS = _counter("alerts", "Alerts raised on live streams", "rule")
REFUSALS = _counter("refusals", "Requests and streams refused", "reason")
EVENTS_MISSED = _counter("events_missed", "Events that slow subscribers missed")
WEBHOOK_DELIVERIES = _counter("webhook_deliveries", "Webhooks delivered")
WEBHOOK_FAILURES = _counter("webhook_failures", "Failures to deliver a webhook", "reason")

# A series that begins at 1 shows no increase, so the ones that people alert on begin at 0.
REFUSALS.labels("overloaded")
WEBHOOK_FAILURES.labels("gave_up")


def exposition() -> bytes:
    """The metrics of every worker of this server, in Prometheus's text format."""
    if "PROMETHEUS_MULTIPROC_DIR" not in os.environ:
        return generate_latest(_REGISTRY)
    registry = CollectorRegistry()
    MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    return generate_latest(registry)
