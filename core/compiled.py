"""The project's one Numba decorator."""

import os
import stat
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered and fused so that they vectorise; NaN and infinity keep their meaning.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc", "nsz"}}


def compiled(function: Function) -> Function:
    """Compile on first call, release the GIL, and keep the machine code for the next process.

    The cache goes to `NUMBA_CACHE_DIR`, beside the source, or to the user's cache folder. It is
    executable, so where none of them is writable and safe each process compiles afresh.
    """
    function.__qualname__ += f"_{_imports_checksum(function):08x}"
    with suppress(RuntimeError):  # nowhere to write
        kernel = numba.njit(cache=True, **_OPTIONS)(function)
        folder = Path(kernel.stats.cache_path)
        if numba.config.CACHE_DIR or folder.name == "__pycache__" or _is_private(folder):
            return cast(Function, kernel)
    return cast(Function, numba.njit(**_OPTIONS)(function))


def _is_private(folder: Path) -> bool:
    """Accounts with no home often get a shared folder instead, where others could plant code."""
    if sys.platform == "win32":
        return True
    real = folder.resolve()
    for path in (real, *real.parents):
        status = path.stat()
        protects_children = path != real and status.st_mode & stat.S_ISVTX
        open_to_all = status.st_mode & stat.S_IWOTH and not protects_children
        if open_to_all or status.st_uid not in (0, os.geteuid()):
            return False
    return True


def _imports_checksum(function: Callable[..., Any]) -> int:
    """Numba notices edits to a kernel's own file only, but compiles imported code into it too."""
    imported = {getattr(value, "__module__", None) for value in function.__globals__.values()}
    ours = {name for name in imported if name and name.startswith(f"{__package__}.")}
    files = (Path(str(sys.modules[name].__file__)) for name in sorted(ours | {__name__}))
    return zlib.crc32(b"".join(file.read_bytes() for file in files))
