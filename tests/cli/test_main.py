import json
import os
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.cli.commands import timbrel
from timbrel.app.cli import COMMANDS
from timbrel.app.cli.text import clock, printable
from timbrel.models import available, describe


def after(arguments, expression, **env):
    """What `expression` is worth in a new process that has run these arguments."""
    code = (
        "import json, os, sys; from timbrel.app.cli import main;"
        f"main({arguments!r}, standalone_mode=False); print(json.dumps({expression}))"
    )
    env = {name: value for name, value in os.environ.items() if "THREADS" not in name} | env
    output = subprocess.check_output([sys.executable, "-c", code], env=env, text=True)
    return json.loads(output.splitlines()[-1])


@pytest.mark.parametrize("name", COMMANDS)
def test_every_listed_command_has_help(name):
    assert name in timbrel("--help").stdout
    assert f" {name} [OPTIONS]" in timbrel(name, "--help").stdout


def test_commands_import_only_what_they_use(angry_path):
    assert "numpy" not in after(["--help"], "list(sys.modules)")
    loaded = after(["analyze", str(angry_path)], "list(sys.modules)")
    assert not {"fastapi", "matplotlib", "sklearn", "sounddevice", "distributed"} & set(loaded)


def test_blas_gets_one_thread_unless_the_user_chose():
    assert after(["models"], "os.environ['OMP_NUM_THREADS']") == "1"
    assert after(["models"], "os.environ['OMP_NUM_THREADS']", OMP_NUM_THREADS="3") == "3"


def test_models_lists_the_shipped_ones():
    text = timbrel("models").stdout
    assert text.startswith("fusion (default)\n")
    assert set(available()[1:]) <= set(text.splitlines())
    assert json.loads(timbrel("models", "hhhc", "--json").stdout) == describe("hhhc")


def test_an_error_is_one_line():
    result = timbrel("models", "no\nsuch")
    assert result.exit_code == 1
    assert result.stderr.startswith("Error: unknown model")
    assert result.stderr.count("\n") == 1


@settings(derandomize=True, database=None)
@given(st.binary().map(os.fsdecode) | st.text())
def test_printable_text_is_one_line_without_controls(text):
    shown = printable(f"a{text}\x1b\x9b\u202e")
    assert shown.encode().decode().splitlines() == [shown]
    assert not set(shown) & {*map(chr, range(32)), *map(chr, range(127, 160)), "\u202e"}


def test_printable_leaves_any_language_alone():
    assert printable("appel\u00a0n°1 র\u200d্যাব 通话") == "appel\u00a0n°1 র\u200d্যাব 通话"


def test_clock_carries_when_it_rounds():
    times = [clock(seconds) for seconds in (0, 62.44, 59.96, 3725.5)]
    assert times == ["0:00.0", "1:02.4", "1:00.0", "1:02:05.5"]
