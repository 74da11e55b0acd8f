"""One channel's steps, turned into windows, turns and alerts."""

from collections.abc import Sequence
from dataclasses import dataclass

from .alerts import Rule, Watcher
from .arrays import Float32
from .audio.pcm import SAMPLE_RATE
from .events import Event, Span, Turn, Window
from .model import Heard, Listener, Model
from .speech.steps import HOP, WINDOW, Step, StepMaker
from .summary import ChannelTally

MIN_SPEECH_SECONDS = 0.25  # in a window; a cough or a click is shorter
FADE = 0.85  # what a step leaves of the turn's earlier speech: half is gone in 1.7 s


@dataclass
class _OpenTurn:
    start: int
    end: int
    hear: Listener
    whole: Heard
    recent: Heard


class Channel:
    """Positions are in samples at 8 kHz. Nothing is carried from one turn's scores to the next."""

    def __init__(self, model: Model, number: int, rules: Sequence[Rule]) -> None:
        self._model = model
        self._number = number
        self._steps = StepMaker()
        self._previous: Step | None = None
        self._turn: _OpenTurn | None = None
        self._watchers = [Watcher(rule) for rule in rules if rule.applies_to(model.space.labels)]
        self.tally = ChannelTally(model.space, number)

    def advance(self, hop: Float32, start: int) -> list[Event]:
        """Takes the `HOP` samples that begin at `start`."""
        return self._take(self._steps.step(hop), start + HOP)

    def finish(self, padded_hop: Float32, end: int) -> list[Event]:
        """Takes the last samples, fewer than a hop, which stop at `end`."""
        step = self._steps.step(padded_hop)
        if self._turn is None:
            return self._take(step, end, last=True) + self._end_turn()
        if step.speech_seconds:
            self._turn.whole += self._turn.hear(step)
            self._turn.end = end
        return self._end_turn()

    def _take(self, step: Step, end: int, last: bool = False) -> list[Event]:
        previous, self._previous = self._previous, step
        if previous is None and not last:
            return []
        halves = [step] if previous is None else [previous, step]
        if sum(half.speech_seconds for half in halves) < MIN_SPEECH_SECONDS:
            return self._end_turn()

        start = max(0, end - WINDOW)
        fresh = [half for half in ([step] if self._turn else halves) if half.speech_seconds]
        hear = self._turn.hear if self._turn else self._model.listener()
        for heard in map(hear, fresh):
            if self._turn is None:
                self._turn = _OpenTurn(start, end, hear, heard, heard)
            else:
                self._turn.whole += heard
                self._turn.recent = self._turn.recent * FADE + heard
        assert self._turn is not None
        self._turn.end = end

        reading = self._model.space.reading(self._model.probabilities(self._turn.recent))
        window: Window = {"type": "window", **self._span(start, end), **reading}
        speech_seconds = sum(half.speech_seconds for half in fresh)
        self.tally.add_window(window, speech_seconds)
        alerts = (watcher.observe(window, speech_seconds) for watcher in self._watchers)
        return [window, *filter(None, alerts)]

    def _end_turn(self) -> list[Event]:
        ended, self._turn = self._turn, None
        if ended is None:
            return []
        reading = self._model.space.reading(self._model.probabilities(ended.whole))
        turn: Turn = {"type": "turn", **self._span(ended.start, ended.end), **reading}
        self.tally.add_turn(turn, ended.whole.seconds)
        return [turn]

    def _span(self, start: int, end: int) -> Span:
        return {"channel": self._number, "start": start / SAMPLE_RATE, "end": end / SAMPLE_RATE}
