"""The event vocabulary: plain dicts, ready for JSON. Times are seconds on the audio's clock."""

from typing import Literal

from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12


class Reading(TypedDict):
    """How a stretch of speech sounds. Scores sum to 1; arousal and valence lie in [-1, 1]."""

    emotion: str
    confidence: float
    scores: dict[str, float]
    arousal: float
    valence: float
    arousal_level: Literal["low", "high"]
    valence_level: Literal["negative", "neutral", "positive"]


class Span(TypedDict):
    """A stretch of one channel, in seconds."""

    channel: int
    start: float
    end: float


class Window(Reading, Span):
    """800 ms of speech, judged with the earlier speech of its turn."""

    type: Literal["window"]


class Turn(Reading, Span):
    """One stretch of speech, pooled."""

    type: Literal["turn"]


class Alert(Span):
    """A rule fired at `end`, on speech since `start` whose mean `measure` was `value`."""

    type: Literal["alert"]
    rule: str
    measure: str
    value: float


class Pooled(TypedDict):
    """Speech pooled over time. The last four fields are null where nobody spoke."""

    speech_seconds: float
    emotion: str | None
    scores: dict[str, float] | None
    arousal: float | None
    valence: float | None


class Quarter(Pooled):
    """One quarter of a call."""

    start: float
    end: float


class Moment(TypedDict):
    """A heated moment. `heat` is in [0, 1]."""

    start: float
    end: float
    emotion: str
    heat: float


class ChannelSummary(Pooled):
    """One channel of a whole call. `speech_seconds` is its talk time."""

    channel: int
    emotion_seconds: dict[str, float]
    trend: list[Quarter]
    heated_moments: list[Moment]


class Totals(TypedDict):
    """What a summary and an analysis share."""

    duration: float
    model: str
    channels: list[ChannelSummary]


class Summary(Totals):
    """The last event of a stream."""

    type: Literal["summary"]


class Analysis(Totals):
    """Everything found in one recording."""

    source: str | None
    windows: list[Window]
    turns: list[Turn]
    alerts: list[Alert]


Event = Window | Turn | Alert | Summary
