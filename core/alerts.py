"""Alert rules, and watching one channel for one of them."""

import os
from collections import deque
from collections.abc import Collection
from importlib.resources import files
from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from .affect import DIGITS
from .events import Alert, Window
from .validation import Strict, parse_toml, validate

DIMENSIONS = ("arousal", "valence")
FORGET_AFTER_SECONDS = 30.0  # speech before a pause this long says nothing of the speech after it


class Rule(Strict):
    """Fires when the mean of `measure` over the last `seconds` of speech passes a threshold.

    It can fire again once the mean has come back by `hysteresis` and `cooldown` has gone by.
    """

    name: str = Field(min_length=1)
    measure: str = Field(min_length=1)
    above: float | None = Field(None, ge=-1, lt=1)
    below: float | None = Field(None, gt=-1, le=1)
    seconds: float = Field(gt=0, le=600)
    hysteresis: float = Field(0.1, ge=0, lt=1)
    cooldown: float = Field(30, ge=0)

    @model_validator(mode="after")
    def _has_one_threshold(self) -> Self:
        if (self.above is None) == (self.below is None):
            raise ValueError("give either `above` or `below`")
        return self

    def applies_to(self, labels: Collection[str]) -> bool:
        return self.measure in DIMENSIONS or self.measure in labels

    def read(self, window: Window) -> float:
        if self.measure in DIMENSIONS:
            return window["arousal" if self.measure == "arousal" else "valence"]
        return window["scores"][self.measure]

    def excess(self, value: float) -> float:
        """How far past the threshold a value is; negative if it falls short."""
        if self.above is not None:
            return value - self.above
        assert self.below is not None
        return self.below - value


class _RulesFile(Strict):
    rule: tuple[Rule, ...] = ()

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        names = [rule.name for rule in self.rule]
        if repeated := next((name for name in names if names.count(name) > 1), None):
            raise ValueError(f"two rules are named {repeated!r}")
        return self


def parse_rules(toml_text: str, source: str = "alert rules") -> tuple[Rule, ...]:
    return validate(_RulesFile, parse_toml(toml_text, source), source).rule


def read_rules(path: str | os.PathLike[str]) -> tuple[Rule, ...]:
    return parse_rules(Path(path).read_text("utf-8-sig", errors="replace"), os.fspath(path))


DEFAULT_RULES = parse_rules(files(__package__).joinpath("alerts.toml").read_text("utf-8"))


class Watcher:
    """One rule's state on one channel."""

    def __init__(self, rule: Rule) -> None:
        self._rule = rule
        self._span: deque[tuple[float, float, float]] = deque()  # start, speech seconds, value
        self._armed = True
        self._quiet_until = 0.0

    def observe(self, window: Window, speech_seconds: float) -> Alert | None:
        """`speech_seconds` is the speech that no earlier window covered."""
        if not speech_seconds:
            return None
        rule, span = self._rule, self._span
        if span and window["start"] - span[-1][0] > FORGET_AFTER_SECONDS:
            span.clear()
        span.append((window["start"], speech_seconds, rule.read(window)))
        covered = sum(seconds for _, seconds, _ in span)
        if covered < rule.seconds:
            return None
        while covered - span[0][1] >= rule.seconds:
            covered -= span.popleft()[1]

        mean = sum(seconds * value for _, seconds, value in span) / covered
        excess = rule.excess(mean)
        self._armed = self._armed or excess <= -rule.hysteresis
        if excess <= 0 or not self._armed or window["end"] < self._quiet_until:
            return None
        self._armed, self._quiet_until = False, window["end"] + rule.cooldown
        return {
            "type": "alert",
            "channel": window["channel"],
            "start": span[0][0],
            "end": window["end"],
            "rule": rule.name,
            "measure": rule.measure,
            "value": round(mean, DIGITS),
        }
