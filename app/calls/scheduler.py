"""One thread that does a worker's scoring, the most urgent job first."""

import asyncio
import contextlib
import itertools
import math
import queue
import threading
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

T = TypeVar("T")

# Work that nobody waits for in real time queues this many seconds behind live audio.
BACKGROUND_DELAY = 2.0
# The longest that one job keeps the thread, give or take a step.
SLICE_SECONDS = 0.02


class Scheduler:
    """Runs jobs in order of their due time, so that uploads and fast senders delay no call."""

    def __init__(self) -> None:
        self._jobs: queue.PriorityQueue[tuple[float, int, Callable[[], None] | None]]
        self._jobs = queue.PriorityQueue()
        self._order = itertools.count()
        self.cpu_seconds = 0.0

    @property
    def has_waiting(self) -> bool:
        return bool(self._jobs.queue)

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        threading.Thread(target=self._work, name="timbrel-scoring", daemon=True).start()
        try:
            yield
        finally:
            self._put(math.inf, None)

    def submit(self, due: float, job: Callable[[], T]) -> asyncio.Future[T]:
        """Queue a job. It runs even if its future is cancelled; equal times keep their order."""
        loop = asyncio.get_running_loop()
        future: asyncio.Future[T] = loop.create_future()

        def settle(setter: Callable[[object], None], value: object) -> None:
            if not future.cancelled():
                setter(value)

        def run() -> None:
            outcome: tuple[Callable[..., None], object]
            try:
                outcome = future.set_result, job()
            except Exception as error:
                outcome = future.set_exception, error
            with contextlib.suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(settle, *outcome)

        self._put(due, run)
        return future

    @contextlib.contextmanager
    def taking_turns(self) -> Iterator[Callable[[], None]]:
        """Let another thread compute in this one's place.

        It calls the yielded function between blocks of work, and is held there while more urgent
        jobs run. If it stalls inside a block, they go on without it after one slice.
        """
        returned = threading.Event()
        turn_ends = 0.0

        def give_way() -> None:
            nonlocal returned, turn_ends
            if time.monotonic() < turn_ends and not self.has_waiting:
                return
            granted, previous, returned = threading.Event(), returned, threading.Event()
            this_turn = returned

            def lend() -> None:
                granted.set()
                this_turn.wait(2 * SLICE_SECONDS)

            self._put(time.monotonic() + BACKGROUND_DELAY, lend)
            previous.set()
            granted.wait()
            turn_ends = time.monotonic() + SLICE_SECONDS

        try:
            give_way()
            yield give_way
        finally:
            returned.set()

    def _put(self, due: float, job: Callable[[], None] | None) -> None:
        self._jobs.put((due, next(self._order), job))

    def _work(self) -> None:
        while job := self._jobs.get()[2]:
            job()
            self.cpu_seconds = time.thread_time()
