"""Run `timbrel`, in this process or in one of its own."""

import json
import subprocess
import sys
from contextlib import contextmanager

from click.testing import CliRunner

from timbrel.app.cli import main

TIMBREL = [sys.executable, "-m", "timbrel.app"]


def timbrel(*args):
    return CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False)


def analyses(text):
    return [json.loads(line) for line in text.splitlines()]


@contextmanager
def running(*command, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            yield process
        finally:
            process.kill()
