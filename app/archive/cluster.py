"""Run jobs on a Dask cluster, whose workers see the recordings at the same paths."""

import logging
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError
from itertools import islice
from typing import Any

from ...core.errors import TimbrelError
from .jobs import Advance, Failed, Job, Outcome, run_job

_AHEAD = 2000  # jobs that the scheduler holds at once, however large the archive


def run_on_cluster(
    jobs: Sequence[Job], address: str, advance: Advance, tell: Callable[[str], object]
) -> Generator[Outcome, None, None]:
    """Each job's outcome, in order. Dask gives a lost worker's jobs to the others."""
    try:
        import distributed
    except ImportError:
        raise TimbrelError("--scheduler needs Dask: install Timbrel's `dask` extra") from None
    for name in ("distributed", "distributed.client"):  # they log what they also raise
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        client = distributed.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise TimbrelError(f"cannot reach the Dask scheduler: {error}") from None
    with client:
        if not client.nthreads():
            tell("waiting for a Dask worker to join")
        submitted = (
            client.submit(run_job, job, pure=False, priority=-index)
            for index, job in enumerate(jobs)
        )
        futures: deque[Any] = deque()
        for _ in jobs:
            try:
                futures.extend(islice(submitted, _AHEAD - len(futures)))
                outcome = futures.popleft().result()
            except distributed.KilledWorker:
                outcome = Failed("several Dask workers died on this file")
            except TimbrelError:
                raise
            except (CancelledError, OSError):
                raise TimbrelError(f"lost the Dask scheduler at {address}") from None
            except Exception as error:
                remedy = "its scheduler and workers need this version of Timbrel"
                raise TimbrelError(f"the cluster failed ({error!r}); {remedy}") from None
            advance(1)
            yield outcome
