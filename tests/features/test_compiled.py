"""The kernel cache, in fresh processes, on a package of two small modules."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.resources import ROOT

HELPER = "from .compiled import compiled\n@compiled\ndef number():\n    return {}\n"
KERNEL = """
from .compiled import compiled
from .helper import number
@compiled
def twice():
    return 2 * number()
print(twice(), len(twice.stats.cache_hits))
"""


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "package"
    folder.mkdir()
    shutil.copy(ROOT / "core" / "compiled.py", folder)
    (folder / "helper.py").write_text(HELPER.format(1))
    (folder / "kernel.py").write_text(KERNEL)
    return folder


def run(package, home=os.devnull):
    """The kernel's result, and how often it came from the cache."""
    environment = {"HOME": str(home), "TMPDIR": str(package.parent)}
    command = [sys.executable, "-B", "-c", "import package.kernel"]
    return subprocess.check_output(command, cwd=package.parent, env=environment, text=True).split()


def test_the_cache_is_used_until_imported_code_changes(package):
    assert run(package) == ["2", "0"]
    assert run(package) == ["2", "1"]
    (package / "helper.py").write_text(HELPER.format(21))
    assert run(package) == ["42", "0"]


def test_with_nowhere_private_to_write_nothing_is_cached(package):
    (package / "__pycache__").touch()  # blocks the folder even for root
    assert run(package) == ["2", "0"]
    assert not list(package.parent.rglob("*.nb?"))


@pytest.mark.parametrize(("mode", "hits"), [(0o700, "1"), (0o777, "0")], ids=["private", "shared"])
def test_a_read_only_install_caches_at_home_unless_others_can_write_there(package, mode, hits):
    (package / "__pycache__").touch()
    home = package.parent / "home"
    home.mkdir()
    home.chmod(mode)
    run(package, home)
    assert run(package, home) == ["2", hits]
