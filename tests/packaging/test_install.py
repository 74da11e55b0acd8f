"""Timbrel as a user installs it: far from the checkout, beside only what it declares."""

import json
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from importlib.metadata import distribution
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from tests.resources import ROOT, need_path, need_program

FOLDERS = ("app", "core", "models")
SAMPLE = "app/console/static/sample.ogg"
PIP = (sys.executable, "-m", "pip", "--disable-pip-version-check")


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def offline(mount):
    return [need_program("bwrap"), mount, "/", "/", "--dev", "/dev", "--unshare-net"]


def dependencies(name):
    """The installed distributions that `name` needs, at any depth, without its extras."""
    for requirement in map(Requirement, distribution(name).requires or []):
        if requirement.marker is None or requirement.marker.evaluate({"extra": ""}):
            yield distribution(requirement.name)
            yield from dependencies(requirement.name)


def install(wheel, folder):
    """A new environment, with the dependencies linked from ours to save downloading them."""
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    for needed in {each.name: each for each in dependencies("timbrel")}.values():
        for top in {file.parts[0] for file in needed.files} - {"..", "__pycache__"}:
            if not (packages / top).exists():
                (packages / top).symlink_to(needed.locate_file(top))
    run(*PIP, "--python", folder / "bin/python", "install", "--no-index", wheel)
    return packages


def build(source, folder):
    run(*PIP, "wheel", "--no-deps", "--no-index", "--no-build-isolation", "-w", folder, source)
    return next(folder.glob("timbrel-*.whl"))


@pytest.fixture(scope="module")
def wheel(tmp_path_factory, recognizer):
    """Built from a copy of the working tree, with the caches that using it leaves."""
    recognizer.warm_up()
    source = tmp_path_factory.mktemp("source")
    for name in FOLDERS:
        shutil.copytree(ROOT / name, source / name)
    for file in (ROOT / "pyproject.toml", ROOT / "LICENSE", *ROOT.glob("*.md")):
        shutil.copy(file, source)
    return build(source, tmp_path_factory.mktemp("wheel"))


@pytest.fixture
def wheel_from_git(tmp_path):
    need_program("git")
    need_path(ROOT / ".git", "this is not a git checkout")
    return build(f"git+{ROOT.as_uri()}", tmp_path)


def test_wheel_holds_every_source_file_and_nothing_else(wheel):
    names = set(zipfile.ZipFile(wheel).namelist())
    metadata = {name for name in names if ".dist-info/" in name}
    assert {"LICENSE", "NOTICE.md"} <= {Path(name).name for name in metadata}
    assert names - metadata == {
        f"timbrel/{path.relative_to(ROOT).as_posix()}"
        for folder in FOLDERS
        for path in (ROOT / folder).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }


@pytest.mark.parametrize("origin", ["wheel", "wheel_from_git"])
def test_analyses_read_only_with_no_network_or_home(origin, request, tmp_path, recognizer):
    sandbox = offline("--ro-bind")
    for folder in FOLDERS:
        sandbox += ["--tmpfs", ROOT / folder, "--remount-ro", ROOT / folder]
    packages = install(request.getfixturevalue(origin), tmp_path / "env")
    command = [tmp_path / "env/bin/timbrel", "analyze", "--json", packages / "timbrel" / SAMPLE]
    done = run(*sandbox, *command, cwd=tmp_path, env={"HOME": "/nonexistent"})
    assert done.stderr == ""
    assert json.loads(done.stdout)["windows"] == recognizer.analyze(ROOT / SAMPLE)["windows"] != []


def test_the_library_starts_no_telemetry(tmp_path):
    """Unless told not to, ONNX Runtime keeps a device id in the home folder and reports usage."""
    code = "import sys; from timbrel.models import load; load().analyze(sys.argv[1])"
    run(*offline("--bind"), sys.executable, "-c", code, ROOT / SAMPLE, env={"HOME": tmp_path})
    assert list(tmp_path.iterdir()) == []
