"""Things that tests need from outside the checkout: skipped for users, required in CI."""

import importlib
import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


def missing(reason):
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason, allow_module_level=True)


def need_path(path, remedy):
    if not Path(path).exists():
        missing(f"{path} is missing: {remedy}")
    return Path(path)


def need_program(*names):
    """The path of the first of these programs that is installed."""
    found = next(filter(None, map(shutil.which, names)), None)
    return found or missing(f"{' or '.join(names)} is not installed")


def need_module(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        missing(f"{name} is not installed")


def corpus(relative):
    return need_path(ROOT.parent / "shared" / "corpora" / relative, "the corpora are not here")
