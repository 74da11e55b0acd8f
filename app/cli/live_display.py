"""What `listen` shows: a level meter and scores that move, below a lasting line for each turn."""

import math
from collections.abc import Iterable, Iterator
from contextlib import nullcontext

from rich.bar import Bar
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.table import Table
from rich.text import Text

from ...core.audio.pcm import SILENCE, decode_bytes
from ...core.errors import AudioError
from ...core.events import Alert, Event, Summary, Turn, Window
from .capture import RawFormat
from .text import clock, printable

FLOOR_DB = -60
BAR_WIDTH = 30
QUIET_AFTER_SECONDS = 1.5


class LiveDisplay:
    def __init__(self, source: str, raw: RawFormat) -> None:
        self._source = printable(source)
        self._raw = raw
        self._bytes_heard = 0
        self._last_samples = b""
        self._latest: dict[int, Window] = {}

    def meter(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """Pass the audio on, noting its length and its latest samples."""
        width = len(SILENCE[self._raw.encoding])
        for chunk in chunks:
            whole = chunk[-self._bytes_heard % width :]  # a chunk may start or end mid-sample
            self._last_samples = whole[: len(whole) - len(whole) % width]
            self._bytes_heard += len(chunk)
            yield chunk

    def show(self, events: Iterable[Event]) -> None:
        console = Console()
        live = Live(
            console=console, get_renderable=self._render, transient=True, refresh_per_second=10
        )
        with live if console.is_terminal else nullcontext():
            for event in events:
                if event["type"] == "window":
                    self._latest = {**self._latest, event["channel"]: event}
                else:
                    console.print(self._describe(event), soft_wrap=True)

    def _describe(self, event: Turn | Alert | Summary) -> Text:
        if event["type"] == "summary":
            lines = [f"{event['duration']:.1f} s of audio, model {printable(event['model'])}"]
            for pooled in event["channels"]:
                heard = "no speech"
                if emotion := pooled["emotion"]:
                    heard = f"{pooled['speech_seconds']:.1f} s of speech, {emotion} overall"
                lines.append(self._channel(pooled["channel"]) + printable(heard))
            return Text("\n".join(lines), "bold")
        when = f"{clock(event['start'])}–{clock(event['end'])}  {self._channel(event['channel'])}"
        if event["type"] == "alert":
            return Text(when + printable(f"ALERT {event['rule']}"), "bold red")
        return Text(
            f"{when}{printable(event['emotion']):10} {event['confidence']:4.0%}  "
            f"arousal {event['arousal']:+.2f}  valence {event['valence']:+.2f}"
        )

    def _channel(self, number: int) -> str:
        return f"channel {number}  " if self._raw.channels > 1 else ""

    def _render(self) -> RenderableType:
        seconds = self._bytes_heard / self._raw.bytes_in(1)
        table = Table.grid(padding=(0, 2))
        decibels = self._level()
        table.add_row("level", _bar(1 - decibels / FLOOR_DB, "green"), f"{decibels:3.0f} dB")
        for channel, window in sorted(self._latest.items()):
            table.add_row(self._channel(channel))
            fresh = seconds - window["end"] < QUIET_AFTER_SECONDS
            for label, score in window["scores"].items():
                leading = label == window["emotion"]
                name = Text(printable(label), "bold" if leading and fresh else "dim")
                table.add_row(name, _bar(score, "cyan"), f"{score:4.0%}" + " ◀" * leading)
        return Group(Text(f"\nListening to {self._source}. Ctrl-C stops.", "bold"), table)

    def _level(self) -> float:
        try:
            peak = abs(decode_bytes(self._last_samples, self._raw.encoding)).max(initial=1e-9)
        except AudioError:  # the stream reports it
            return FLOOR_DB
        return min(0, max(FLOOR_DB, 20 * math.log10(peak)))


def _bar(share: float, colour: str) -> Bar:
    return Bar(1, 0, share, width=BAR_WIDTH, color=colour)
