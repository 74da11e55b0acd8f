"""Text for a terminal: times, errors, and names from outside made safe to print."""

import unicodedata

# Controls, line breaks, and the surrogates that stand for undecodable bytes in a file name.
_UNSAFE_CATEGORIES = {"Cc", "Cs", "Zl", "Zp"}
_REORDERING = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def printable(text: str) -> str:
    """`text`, with whatever a terminal would act on spelled as an escape, such as `\\x1b`."""
    if text.isprintable():
        return text
    return "".join(ascii(char)[1:-1] if _is_unsafe(char) else char for char in text)


def explain(error: Exception) -> str:
    """One line that names the cause."""
    if isinstance(error, OSError) and error.strerror:
        where = f"{error.filename}: " if error.filename else ""
        return printable(where + error.strerror)
    return printable(str(error))


def clock(seconds: float) -> str:
    """A time as a player shows it: `1:02.5`, or `1:01:02.5`."""
    minutes, tenths = divmod(round(seconds * 10), 600)
    hours, minutes = divmod(minutes, 60)
    larger = f"{hours}:{minutes:02}" if hours else minutes
    return f"{larger}:{tenths / 10:04.1f}"


def _is_unsafe(char: str) -> bool:
    return (
        unicodedata.category(char) in _UNSAFE_CATEGORIES
        or unicodedata.bidirectional(char) in _REORDERING
    )
