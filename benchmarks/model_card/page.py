"""The model card's page, whose tables lie between markers."""

import re
from pathlib import Path

from timbrel.models.evaluation.metrics import accuracy

DOCS = Path(__file__).parents[2] / "docs"
PAGE = DOCS / "model-card.md"


def uar(trials):
    result = accuracy(trials)
    return "{:.1f} ({:.0f}–{:.0f})".format(result["uar"], *result["interval"])


def write_table(name, rows):
    """Replaces the table of that name. The first row is the header."""
    header, *body = rows
    lines = (f"| {' | '.join(map(str, row))} |\n" for row in (header, ["---"] * len(header), *body))
    table = f"<!-- {name} -->\n{''.join(lines)}<!-- /{name} -->"
    old = re.compile(f"<!-- {name} -->.*<!-- /{name} -->", re.DOTALL)
    text, count = old.subn(lambda _: table, PAGE.read_text("utf-8"))
    assert count == 1, f"{PAGE} has no place for the table {name!r}"
    PAGE.write_text(text, "utf-8")
    return table
