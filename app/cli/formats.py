"""An analysis as a table to read, a line of JSON, or rows of CSV."""

import csv
import io
import json
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import click

from ...core.events import Alert, Analysis
from .text import clock, printable

Rows = Literal["windows", "turns", "channels"]

_SPAN_COLUMNS = ("start", "end", "emotion", "confidence", "arousal", "valence")
_LEVEL_COLUMNS = ("arousal_level", "valence_level")
_CHANNEL_COLUMNS = ("duration", "speech_seconds", "emotion", "arousal", "valence")
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


@dataclass(frozen=True)
class JsonLines:
    header = ""

    def render(self, analysis: Analysis) -> str:
        return json.dumps(analysis, separators=(",", ":")) + "\n"


@dataclass(frozen=True)
class Csv:
    rows: Rows
    labels: tuple[str, ...]

    @property
    def _columns(self) -> tuple[str, ...]:
        own = _CHANNEL_COLUMNS if self.rows == "channels" else _SPAN_COLUMNS + _LEVEL_COLUMNS
        return ("source", "channel", *own, "alerts")

    @property
    def header(self) -> str:
        return _csv_text([[*self._columns, *(f"score_{label}" for label in self.labels)]])

    def render(self, analysis: Analysis) -> str:
        shared = {"source": analysis["source"], "duration": analysis["duration"]}
        columns, table = self._columns, []
        # A recording without speech still gets a row, so that none seems to be missing.
        for row, alerts in list(_with_alerts(analysis, self.rows)) or [({}, [])]:
            cells = {**shared, **row, "alerts": ", ".join(alert["rule"] for alert in alerts)}
            scores = row.get("scores") or {}
            table.append([*map(cells.get, columns), *map(scores.get, self.labels)])
        return _csv_text(table)


@dataclass(frozen=True)
class Table:
    rows: Rows
    header = ""

    def render(self, analysis: Analysis) -> str:
        source = click.style(printable(analysis["source"] or ""), bold=True)
        lines = [f"{source}  ({clock(analysis['duration'])}, {printable(analysis['model'])})"]
        if self.rows != "channels" and analysis[self.rows]:
            lines += self._spans(analysis)
        for summary, alerts in _with_alerts(analysis, "channels"):
            lines.append(f"  channel {summary['channel']}: {_verdict(summary, alerts)}")
        return "\n".join(lines) + "\n\n"

    def _spans(self, analysis: Analysis) -> Iterator[str]:
        spans = list(_with_alerts(analysis, self.rows))
        time = max(5, len(clock(analysis["duration"])))
        name = max(7, *(len(printable(span["emotion"])) for span, _ in spans))
        layout = f"  {{:>{time}}}  {{:>{time}}}  {{:>7}}  {{:<{name}}}  {{:>10}}  {{:>7}}  {{:>7}}"
        yield click.style(layout.format("start", "end", "channel", *_SPAN_COLUMNS[2:]), dim=True)
        for span, alerts in spans:
            line = layout.format(
                clock(span["start"]),
                clock(span["end"]),
                span["channel"],
                printable(span["emotion"]),
                f"{span['confidence']:.0%}",
                f"{span['arousal']:+z.2f}",
                f"{span['valence']:+z.2f}",
            )
            notes = [f"  ! {printable(alert['rule'])} at {clock(alert['end'])}" for alert in alerts]
            yield line + (click.style("".join(notes), fg="red", bold=True) if notes else "")


Format = JsonLines | Csv | Table


def _verdict(summary: Mapping[str, Any], alerts: list[Alert]) -> str:
    if summary["emotion"] is None:
        return "no speech"
    emotion = click.style(printable(summary["emotion"]), bold=True)
    verdict = (
        f"{emotion} ({summary['scores'][summary['emotion']]:.0%}), "
        f"arousal {summary['arousal']:+z.2f}, valence {summary['valence']:+z.2f}, "
        f"in {summary['speech_seconds']:.1f} s of speech"
    )
    if alerts:
        count = f"{len(alerts)} alert{'s' if len(alerts) > 1 else ''}"
        verdict += f", {click.style(count, fg='red', bold=True)}"
    return verdict


def _with_alerts(analysis: Analysis, kind: Rows) -> Iterator[tuple[Mapping[str, Any], list[Alert]]]:
    """Rows by time, each with the alerts that fired in it. Every alert is in exactly one row."""
    rows: Sequence[Mapping[str, Any]] = analysis[kind]
    rows = sorted(rows, key=lambda row: (row.get("start", 0), row["channel"]))
    indices, fired = defaultdict(list), defaultdict(list)
    for index, row in enumerate(rows):
        indices[row["channel"]].append(index)
    for alert in analysis["alerts"]:
        own = indices[alert["channel"]]
        # The channel's first row that ends no earlier than the alert, or else its last.
        place = bisect_left(own, alert["end"], hi=len(own) - 1, key=lambda i: rows[i]["end"])
        fired[own[place]].append(alert)
    return ((row, fired.get(index, [])) for index, row in enumerate(rows))


def _csv_text(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    # Quoted, so that a spreadsheet that splits at semicolons cannot start a cell inside a name.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerows(map(_inert, row) for row in rows)
    return text.getvalue()


def _inert(cell: object) -> object:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if not isinstance(cell, str):
        return cell
    text = printable(cell)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
