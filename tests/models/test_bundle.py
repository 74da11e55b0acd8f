import json
import shutil
from dataclasses import replace
from pathlib import Path
from unittest.mock import ANY

import numpy as np
import pytest

from tests.resources import ROOT
from timbrel.core import Recognizer
from timbrel.core.errors import BundleError, TimbrelError
from timbrel.models import load
from timbrel.models.bundle import FORMAT, read_bundle, write_bundle

# Every later release must open these bundles, and give the scores beside them. Never rewrite any.
FORMAT_1 = Path(__file__).parent / "format-1"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FORMAT_1, tmp_path / "bundle")


# The second is from before the background model had an occupancy.
@pytest.mark.parametrize("name", ["format-1", "format-1-early", "format-2"])
def test_a_bundle_of_each_format_opens_and_scores_as_it_did(name):
    bundle = FORMAT_1.with_name(name)
    found = load(bundle).analyze(ROOT / "app/console/static/sample.ogg")["channels"][0]["scores"]
    expected = json.loads(FORMAT_1.with_suffix(".json").read_text())
    assert found == pytest.approx(expected, abs=0.02)


def test_writing_what_was_read_gives_the_same_files(tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    write_bundle(read_bundle(FORMAT_1), first)
    write_bundle(read_bundle(first), second)
    names = [{path.name for path in folder.iterdir()} for folder in (first, second)]
    assert names[0] == names[1]  # which are checksums
    assert read_bundle(second).contents == read_bundle(first).contents


def test_a_bundle_of_format_1_written_anew_loses_nothing(tmp_path):
    write_bundle(read_bundle(FORMAT_1), tmp_path)
    old, new = (np.load(next(folder.glob("*.npz"))) for folder in (FORMAT_1, tmp_path))
    assert all(np.array_equal(old[name], new[name]) for name in old)
    old, new = read_bundle(FORMAT_1), read_bundle(tmp_path)
    assert new.network == old.network
    assert new.contents.model_dump() == old.contents.model_dump() | {
        "format": FORMAT,
        "arrays": ANY,
    }


def test_leaving_out_a_weightless_scorer_changes_no_score():
    bundle, speech = read_bundle(FORMAT_1), ROOT / "app/console/static/sample.ogg"
    found = {}
    for share in (0, 1e-12):
        weights = bundle.calibration.weights * np.array([1, share, 1], "f4")
        model = replace(bundle, calibration=replace(bundle.calibration, weights=weights)).model("")
        found[len(model.scorers)] = Recognizer(model).analyze(speech)["windows"]
    assert found[2] == found[3] != []


def edit_manifest(folder, **changes):
    path = folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def flip_a_bit(folder):
    path = next(folder.glob("*.npz"))
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: edit_manifest(folder, format=FORMAT + 1), "needs a newer Timbrel"),
        (lambda folder: edit_manifest(folder, arrays="../other.npz"), "damaged"),
        (lambda folder: edit_manifest(folder, network=None), "does not describe the data"),
        (lambda folder: (folder / "manifest.json").write_text('{"format'), "damaged"),
        (lambda folder: (folder / "manifest.json").unlink(), "not a model bundle"),
        (lambda folder: next(folder.glob("*.onnx")).unlink(), "is missing"),
        (flip_a_bit, "does not match its checksum"),
    ],
)
def test_a_damaged_or_newer_bundle_says_so(folder, damage, message):
    damage(folder)
    with pytest.raises(BundleError, match=message):
        load(folder)


def test_a_write_that_fails_leaves_the_old_model_and_the_next_succeeds(folder, monkeypatch):
    old = read_bundle(folder)
    new = replace(old, calibration=replace(old.calibration, bias=old.calibration.bias + 1))
    rename = Path.replace

    def fail_on_the_manifest(path, target):
        if target.name == "manifest.json":
            raise OSError("no space left")
        rename(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", fail_on_the_manifest)
        with pytest.raises(OSError, match="no space"):
            write_bundle(new, folder)
    np.testing.assert_array_equal(read_bundle(folder).calibration.bias, old.calibration.bias)
    write_bundle(new, folder)
    np.testing.assert_array_equal(read_bundle(folder).calibration.bias, new.calibration.bias)
    assert len(list(folder.iterdir())) == 3


def test_a_folder_of_other_files_is_not_overwritten(tmp_path):
    (tmp_path / "manifest.json").write_text("someone else's")
    with pytest.raises(TimbrelError, match="holds other files"):
        write_bundle(read_bundle(FORMAT_1), tmp_path)
    assert (tmp_path / "manifest.json").read_text() == "someone else's"
