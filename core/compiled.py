"""The project's one Numba decorator."""

import sys
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered and fused so that they vectorise; NaN and infinity keep their meaning.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc", "nsz"}}


def compiled(function: Function) -> Function:
    """Compile on first call, release the GIL, and keep the machine code for the next process.

    The cache goes to `NUMBA_CACHE_DIR`, beside the source, or to the user's cache folder. Where
    none is writable each process compiles afresh: a cache is executable, so it never falls back
    to a shared temporary folder.
    """
    function.__qualname__ += f"_{_imports_checksum(function):08x}"
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:
        return cast(Function, numba.njit(**_OPTIONS)(function))


def _imports_checksum(function: Callable[..., Any]) -> int:
    """Numba notices edits to a kernel's own file only, but compiles imported code into it too."""
    imported = {getattr(value, "__module__", None) for value in function.__globals__.values()}
    ours = {name for name in imported if name and name.startswith(f"{__package__}.")}
    files = (Path(str(sys.modules[name].__file__)) for name in sorted(ours | {__name__}))
    return zlib.crc32(b"".join(file.read_bytes() for file in files))
