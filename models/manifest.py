"""Read labelled clips from a CSV manifest, or from a folder with one subfolder for each label."""

import os
import unicodedata
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ..core.errors import TimbrelError
from .folders import find_files, is_audio
from .sheet import Sheet, read_sheet

_SPAN_COLUMNS = ("start", "end", "channel")
_POSITION_COLUMNS = ("arousal", "valence")
_OWN_COLUMNS = ("path", "emotion", "speaker", *_SPAN_COLUMNS)


@dataclass(frozen=True)
class Clip:
    """A recording, or a span of one in seconds, with its label and speaker in lower case.

    `corpus` is the name of the manifest's folder and `row` the row that a spreadsheet shows.
    `extra` holds the row's other filled cells.
    """

    path: Path
    emotion: str | None
    speaker: str
    start: float | None = None
    end: float | None = None
    channel: int | None = None
    corpus: str = ""
    row: int = 0
    extra: Mapping[str, str] = field(default_factory=dict, hash=False)


def read_manifest(path: str | os.PathLike[str], *, labelled: bool = True) -> list[Clip]:
    """The clips that a manifest or folder lists. Every file exists; no audio is read.

    With `labelled=False`, emotions and speakers are optional, and a recording with no stated
    speaker is named for itself. Raises TimbrelError with the row and the cause.
    """
    path = Path(path)
    if (path / "manifest.csv").is_file():
        path /= "manifest.csv"
    if not path.exists():
        raise TimbrelError(f"{path}: no such manifest or folder")
    clips = _read_folder(path, labelled) if path.is_dir() else _read_table(path, labelled)
    if not clips:
        raise TimbrelError(f"{path}: no clips found")
    return clips


def _name(text: str) -> str:
    """One spelling for a label or speaker, so that `Anna` is not tested against `anna`."""
    return " ".join(unicodedata.normalize("NFKC", text).lower().split())


def _read_table(path: Path, labelled: bool) -> list[Clip]:
    sheet = read_sheet(path, "path")
    required = ("path", "emotion", "speaker") if labelled else ("path",)
    for column in required:
        if column not in sheet.columns:
            raise TimbrelError(f"{path}: no {column!r} column among {', '.join(sheet.columns)}")
        for row, cells in sheet.rows.items():
            if not cells[column]:
                raise sheet.error(row, f"{column} is empty")
    sheet.normalise_numbers(
        column
        for column in sheet.columns
        if column in _SPAN_COLUMNS + _POSITION_COLUMNS or column.startswith("votes_")
    )
    folder = Path(os.path.abspath(path)).parent
    clips = [_clip(sheet, row, folder) for row in sheet.rows]
    _check_files(sheet, clips)
    return clips


def _clip(sheet: Sheet, row: int, folder: Path) -> Clip:
    cells = {column: cell for column, cell in sheet.rows[row].items() if cell}
    start, end, channel = (float(cells[name]) if name in cells else None for name in _SPAN_COLUMNS)
    for column, cell in cells.items():
        if column in ("emotion", "speaker") and "Cc" in map(unicodedata.category, _name(cell)):
            raise sheet.error(row, f"{column} is {cell!r}, which holds a control character")
        if (column in _SPAN_COLUMNS or column.startswith("votes_")) and float(cell) < 0:
            raise sheet.error(row, f"{column} is {cell}; it cannot be negative")
        if column in _POSITION_COLUMNS and abs(float(cell)) > 1:
            raise sheet.error(row, f"{column} is {cell}; it must lie between -1 and 1")
    if end is not None and end <= (start or 0):
        raise sheet.error(row, f"end ({end:g} s) is not after start ({start or 0:g} s)")
    if channel is not None and not channel.is_integer():
        raise sheet.error(row, f"channel is {channel:g}; write a whole number, 0 for the first")
    relative = cells["path"].replace("\\", "/")
    return Clip(
        path=folder / relative,
        emotion=_name(cells["emotion"]) if "emotion" in cells else None,
        speaker=_name(cells.get("speaker", relative)),
        start=start,
        end=end,
        channel=None if channel is None else int(channel),
        corpus=folder.name,
        row=row,
        extra={column: cell for column, cell in cells.items() if column not in _OWN_COLUMNS},
    )


def _check_files(sheet: Sheet, clips: list[Clip]) -> None:
    missing = [clip for clip in clips if not os.path.isfile(clip.path)]
    if missing:
        first, *others = missing
        rows = ", ".join(str(clip.row) for clip in others[:10]) + (", …" if others[10:] else "")
        more = f" ({len(others)} more missing: rows {rows})" if others else ""
        raise sheet.error(first.row, f"no such file: {str(first.path)!r}{more}")
    first_rows: dict[object, int] = {}
    for clip in clips:
        audio = (clip.path, clip.start or 0, clip.end, clip.channel)
        if (first_row := first_rows.setdefault(audio, clip.row)) != clip.row:
            raise sheet.error(clip.row, f"the same audio as row {first_row}; keep one of them")


def _read_folder(folder: Path, labelled: bool) -> list[Clip]:
    root = Path(os.path.abspath(folder))
    files = [file.relative_to(root) for file in find_files(root) if is_audio(file)]
    if not labelled:
        return [
            Clip(root / file, None, _name(file.as_posix()), corpus=root.name, row=row)
            for row, file in enumerate(files, 1)
        ]
    for file in files:
        if len(file.parts) == 1:
            raise TimbrelError(f"{folder / file}: has no label; move it into a label's subfolder")
    return [
        Clip(root / file, _name(file.parts[0]), speaker, corpus=root.name, row=row)
        for row, (file, speaker) in enumerate(zip(files, _speakers(folder, files), strict=True), 1)
    ]


def _speakers(folder: Path, files: list[Path]) -> list[str]:
    """Who speaks in each file, from `LABEL/SPEAKER/clip.wav` or `LABEL/SPEAKER_clip.wav`."""
    remedy = "use LABEL/SPEAKER/clip.wav, LABEL/SPEAKER_clip.wav or a CSV manifest"
    speakers = []
    for file in files:
        prefix, underscore, _ = file.name.partition("_")
        if len(file.parts) == 2 and not (prefix and underscore):
            raise TimbrelError(f"{folder / file}: cannot tell who speaks; {remedy}")
        speakers.append(_name(prefix if len(file.parts) == 2 else file.parts[1]))
    if any(len(file.parts) == 2 for file in files):
        # A prefix may be no person at all, but a label or a serial number. Splits by speaker
        # would then test on voices that training has heard. People recur under several labels.
        pairs = {(speaker, file.parts[0]) for speaker, file in zip(speakers, files, strict=True)}
        labels_of = Counter(speaker for speaker, _ in pairs)
        recurring = sum(labels_of[speaker] > 1 for speaker in speakers)
        if len(labels_of) < 2 or 2 * recurring < len(files):
            examples = ", ".join(map(repr, sorted(labels_of)[:3]))
            cause = f"the file names' prefixes ({examples}) do not look like speakers"
            raise TimbrelError(f"{folder}: {cause}; {remedy}")
    return speakers
