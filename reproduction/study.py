"""What every experiment shares: the speech, the settings and where results go."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import click

from timbrel.core.arrays import Float32
from timbrel.core.errors import TimbrelError

from .cache import Cache
from .protocols import Classifier, Result, evaluate, limited, unseen_speakers
from .speech import Speech, even_sample, voiced_spans


@dataclass(frozen=True)
class Study:
    clips: Speech
    emotions: Sequence[str]
    seconds: float
    training_seconds: float
    dnn_width: int
    cache: Cache
    output: Path

    @cached_property
    def spans(self) -> Speech:
        """All the voiced speech in Vieira's emotions."""
        for emotion in self.emotions:
            if len(set(self.clips.only([emotion]).speakers)) < 2:
                raise TimbrelError(f"fewer than two speakers have {emotion!r}: see --emotions")
        return voiced_spans(self.clips.only(self.emotions))

    @cached_property
    def sample(self) -> Speech:
        """As much of it as the paper uses."""
        return self.spans.take(even_sample(self.spans, self.seconds))

    def as_published(
        self, classify: Classifier, features: Float32, spans: Speech, seed: int = 0
    ) -> Result:
        """Vieira's protocol: leave one speaker out, and train on a little of each emotion."""
        folds = limited(unseen_speakers(spans), spans, self.training_seconds, seed)
        return evaluate(classify, features, spans, folds)

    def table(self, name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        """Print a Markdown table as its rows arrive, and save it."""
        click.echo(f"\n## {name}\n")
        lines = []
        for part in ([header, ["---"] * len(header)], rows):
            for row in part:
                lines.append(f"| {' | '.join(map(str, row))} |")
                click.echo(lines[-1])
        (self.output / f"{name}.md").write_text("\n".join([*lines, ""]), encoding="utf-8")
