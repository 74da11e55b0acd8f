"""Real `timbrel serve` processes for tests and benchmarks."""

import atexit
import contextlib
import functools
import os
import socket
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import httpx

START_SECONDS = 300  # a cold Numba cache on a busy machine


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(predicate, seconds=30):
    """The first true value of `predicate`."""
    deadline = time.monotonic() + seconds
    while not (value := predicate()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.05)
    return value


@dataclass
class Server:
    port: int
    process: subprocess.Popen
    log_path: Path

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def ws_url(self):
        return f"ws://127.0.0.1:{self.port}"

    def log(self):
        return self.log_path.read_text()

    def get(self, path, **options):
        return httpx.get(self.url + path, **_REQUEST | options)

    def post(self, path, **options):
        return httpx.post(self.url + path, **_REQUEST | options)

    def metric(self, name, **options):
        """The value on the line of /metrics that starts with `name`, labels included, or 0."""
        lines = self.get("/metrics", **options).raise_for_status().text.splitlines()
        return next((float(line.split()[-1]) for line in lines if line.startswith(f"{name} ")), 0)

    def is_ready(self):
        assert self.process.poll() is None, f"the server exited:\n{self.log()}"
        try:
            return self.get("/readyz").status_code == 200
        except httpx.TransportError:
            return False


_REQUEST = {"timeout": 120, "trust_env": False, "verify": False}  # plain HTTP: skip loading CAs


def serve_command(*arguments):
    return [sys.executable, "-m", "timbrel.app", "serve", *map(str, arguments)]


def environment(**settings):
    inherited = {name: value for name, value in os.environ.items() if "TIMBREL_" not in name}
    return inherited | {name: str(value) for name, value in settings.items()}


@contextlib.contextmanager
def serve(*arguments, wait=True, **settings):
    """A ready server with one worker on a free port, unless `settings` say otherwise."""
    settings = {"TIMBREL_PORT": free_port(), "TIMBREL_WORKERS": 1} | settings
    with tempfile.TemporaryDirectory() as folder:
        log_path = Path(folder, "log")
        with log_path.open("wb") as log:
            process = subprocess.Popen(
                serve_command(*arguments), env=environment(**settings), stdout=log, stderr=log
            )
        try:
            server = Server(int(settings["TIMBREL_PORT"]), process, log_path)
            if wait:
                wait_for(server.is_ready, START_SECONDS)
            yield server
        finally:
            process.terminate()
            try:
                process.wait(30)
            finally:
                process.kill()


@functools.cache
def shared_server():
    """One keyless server with default settings for the whole run."""
    stack = contextlib.ExitStack()
    atexit.register(stack.close)
    return stack.enter_context(serve())
