"""The work on one recording, the same in this process, in another, or on a cluster."""

import hashlib
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from ...core.alerts import Rule
from ...core.errors import BundleError, TimbrelError
from ...core.events import Analysis
from ...core.recognizer import Recognizer
from ...models import load
from ...models.bundle import MANIFEST
from ...models.catalog import locate

Advance = Callable[[float], object]
"""Takes progress in files: the calls for one file add up to 1."""

_PROGRESS_SECONDS = 0.2


@dataclass(frozen=True)
class Method:
    """All that decides a recording's analysis. `model` is a shipped name or an absolute path."""

    model: str
    checksum: str
    rules: tuple[Rule, ...]


@dataclass(frozen=True)
class Job:
    """`path` is absolute, for other machines; `source` is the path as the user gave it."""

    path: str
    source: str
    method: Method
    draw: Callable[[Analysis], bytes] | None = None


@dataclass(frozen=True)
class Done:
    analysis: Analysis
    picture: bytes | None


@dataclass(frozen=True)
class Failed:
    cause: str


Outcome = Done | Failed


def model_checksum(model: str) -> str:
    """A manifest names its data files by their hashes, so it stands for the whole bundle."""
    return hashlib.sha256((locate(model) / MANIFEST).read_bytes()).hexdigest()


def run_job(job: Job, advance: Advance = lambda _: None) -> Outcome:
    """Raises only for a fault in the model, which would fail every other job as well."""
    recognizer = _recognizer(job.method.model, job.method.checksum)
    reported, due = 0.0, 0.0

    def progress(seconds: float, total: float | None) -> None:
        nonlocal reported, due
        if time.monotonic() >= due:
            share = min(seconds / total, 1.0) if total else 0.0
            advance(share - reported)
            reported, due = share, time.monotonic() + _PROGRESS_SECONDS

    try:
        analysis = recognizer.analyze(job.path, rules=job.method.rules, progress=progress)
        analysis["source"] = job.source
        return Done(analysis, job.draw(analysis) if job.draw else None)
    except TimbrelError as error:
        return Failed(str(error))
    except OSError as error:
        return Failed(error.strerror or str(error))
    except Exception as error:  # whatever one odd file sets off, the rest must go on
        return Failed(f"unexpected {error!r}")
    finally:
        advance(1 - reported)


@lru_cache(maxsize=2)
def _recognizer(model: str, checksum: str) -> Recognizer:
    """Keyed by checksum too, since a cluster's workers outlive a bundle that is retrained."""
    if model_checksum(model) != checksum:
        raise BundleError(f"a worker has another version of the model {model}")
    return load(model)
