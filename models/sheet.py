"""Read a CSV table as spreadsheets save it."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from ..core.errors import TimbrelError

_DELIMITERS = ",;\t|"
_NUMBER = re.compile(r"[-+]?(\d{1,15}([.,]\d*)?|[.,]\d+)([eE][-+]?\d{1,2})?", re.ASCII)
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class Sheet:
    """A table's cells by column name, under the row numbers that a spreadsheet shows."""

    path: Path
    delimiter: str
    columns: list[str]
    rows: dict[int, dict[str, str]]

    def error(self, row: int, cause: str) -> TimbrelError:
        return _row_error(self.path, row, cause)

    def normalise_numbers(self, columns: Iterable[str]) -> None:
        """Respell these columns' numbers plainly, so that `+0,50` becomes `0.5`."""
        cells = [
            (row, column, values[column].replace("−", "-"))
            for column in columns
            for row, values in self.rows.items()
            if values[column]
        ]
        decimal_marks = self._decimal_marks([text for _, _, text in cells])
        for row, column, text in cells:
            if not _NUMBER.fullmatch(text):
                raise self.error(row, f"{column} is {text!r}; write a plain number, such as 12.5")
            plain = text.replace(",", ".")
            if _MAYBE_THOUSANDS.fullmatch(text) and text[-4] not in decimal_marks:
                readings = f"{plain}0 or {plain.replace('.', '')}"
                raise self.error(row, f"{column} is {text!r}, which is unclear; write {readings}")
            self.rows[row][column] = f"{Decimal(plain).normalize():f}"

    def _decimal_marks(self, numbers: list[str]) -> set[str]:
        """The marks that this file is seen to use for decimals, or else those that it may use."""
        clear = "".join(number for number in numbers if not _MAYBE_THOUSANDS.fullmatch(number))
        return set(clear) & set(".,") or set(".,") - {self.delimiter}


def read_sheet(path: Path, key: str) -> Sheet:
    """The table whose header is the first row that has a column named `key`."""
    data = path.read_bytes()
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        row = data.count(b"\n", 0, error.start) + 1
        raise _row_error(path, row, 'not UTF-8 text; save the file as "CSV UTF-8"') from None
    delimiter, header_row, header = _find_header(path, text, key)
    columns = [name for name in header if name]
    for name in columns:
        if columns.count(name) > 1:
            raise _row_error(path, header_row, f"two columns are named {name!r}")
    body = {
        row: cells
        for row, cells in _records(path, text, delimiter)
        if row > header_row and any(cells) and _names(cells) != header
    }
    # Empty cells past the header are padding only where every row has them.
    width = max(len(header), min(map(len, body.values()), default=0))
    rows = {}
    for row, cells in body.items():
        cells += [""] * (width - len(cells))
        if len(cells) > width or any(cells[len(header) :]):
            cause = f"{len(cells)} cells under {len(header)} headings"
            raise _row_error(path, row, f"{cause}; quote any value that holds {delimiter!r}")
        rows[row] = {name: cell for name, cell in zip(header, cells, strict=False) if name}
    return Sheet(path, delimiter, columns, rows)


def _find_header(path: Path, text: str, key: str) -> tuple[str, int, list[str]]:
    candidates = []
    for delimiter in _DELIMITERS:
        # Lenient, since quotes look misplaced under the wrong delimiter.
        for row, cells in _records(path, text[:100_000], delimiter, strict=False):
            if key in _names(cells):
                candidates.append((delimiter, row, _names(cells)))
                break
    if not candidates:
        raise TimbrelError(f"{path}: no header row with a column named {key!r}")
    return max(candidates, key=lambda candidate: len(candidate[2]))


def _records(
    path: Path, text: str, delimiter: str, *, strict: bool = True
) -> Iterator[tuple[int, list[str]]]:
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    row = 0
    try:
        for row, cells in enumerate(reader, 1):
            yield row, [cell.strip() for cell in cells]
    except csv.Error as error:
        raise _row_error(path, row + 1, f"{error}; check this row's quotation marks") from None


def _names(cells: list[str]) -> list[str]:
    return [re.sub(r"[\s-]+", "_", cell.lower()) for cell in cells]


def _row_error(path: Path, row: int, cause: str) -> TimbrelError:
    return TimbrelError(f"{path}, row {row}: {cause}")
