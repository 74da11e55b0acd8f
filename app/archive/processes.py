"""Run jobs on this machine's cores.

Each worker has a pipe of its own. Unlike in the standard pools, a crash is then pinned on one file
and costs no other, and workers end with their parent even if it is killed.
"""

import multiprocessing
import signal
from collections import deque
from collections.abc import Generator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait

from ...core.errors import TimbrelError
from .jobs import Advance, Failed, Job, Outcome, run_job

# Outcomes wait in memory for their turn, so workers may get only so far past a slow file.
_AHEAD_PER_WORKER = 256


def run_in_processes(
    jobs: Sequence[Job], workers: int, advance: Advance
) -> Generator[Outcome, None, None]:
    """Each job's outcome, in order."""
    pool = _Pool(jobs, workers, advance)
    try:
        for index in range(len(jobs)):
            pool.hand_out(index)
            while index not in pool.outcomes:
                pool.collect()
                pool.hand_out(index)
            yield pool.outcomes.pop(index)
    finally:
        pool.close()


class _Worker:
    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, far_end = context.Pipe()
        self._process = context.Process(target=_work, args=(far_end,), daemon=True)
        # The worker inherits this, which leaves Ctrl-C to the parent from the very start.
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            self._process.start()
        finally:
            signal.signal(signal.SIGINT, handler)
        far_end.close()

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self.pipe.close()


class _Pool:
    def __init__(self, jobs: Sequence[Job], size: int, advance: Advance) -> None:
        self.outcomes: dict[int, Outcome] = {}
        self._jobs, self._size, self._advance = jobs, size, advance
        self._waiting = deque(range(len(jobs)))
        self._idle: list[_Worker] = []
        self._busy: dict[_Worker, int] = {}
        self._crashed: set[int] = set()

    def hand_out(self, oldest: int) -> None:
        limit = oldest + _AHEAD_PER_WORKER * self._size
        while self._waiting and self._waiting[0] < limit and len(self._busy) < self._size:
            worker = self._idle.pop() if self._idle else _Worker()
            self._busy[worker] = index = self._waiting.popleft()
            with suppress(OSError):  # `collect` finds that it died
                worker.pipe.send(self._jobs[index])

    def collect(self) -> None:
        ready = wait([worker.pipe for worker in self._busy])
        for worker in [worker for worker in self._busy if worker.pipe in ready]:
            try:
                message = worker.pipe.recv()
            except (EOFError, OSError):
                worker.close()
                self._retry(self._busy.pop(worker))
                continue
            if isinstance(message, Exception):
                raise message
            if isinstance(message, float):
                self._advance(message)
            else:
                self.outcomes[self._busy.pop(worker)] = message
                self._idle.append(worker)

    def _retry(self, index: int) -> None:
        if index in self._crashed:
            self.outcomes[index] = Failed("two worker processes died on this file")
        else:
            self._crashed.add(index)
            self._waiting.appendleft(index)

    def close(self) -> None:
        for worker in [*self._idle, *self._busy]:
            worker.close()


def _work(pipe: Connection) -> None:
    with suppress(EOFError, ConnectionError):  # the parent is gone
        while True:
            job = pipe.recv()
            try:
                pipe.send(run_job(job, pipe.send))
            except TimbrelError as error:
                pipe.send(error)
