"""A bundle: a folder with `manifest.json`, arrays, and perhaps an ONNX network. Never pickle.

Data files are named after their SHA-256 and the manifest is replaced last, so damage is noticed
and a reader finds either the old model or the new one.
"""

import hashlib
import io
import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, fields, is_dataclass, replace
from itertools import compress, product
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import Field

from ..core.affect import AffectSpace, Position
from ..core.arrays import Float32
from ..core.errors import BundleError, TimbrelError
from ..core.model import Model
from ..core.scorers.calibration import Calibration
from ..core.scorers.classifiers import CLASSIFIERS, StoredClassifier
from ..core.scorers.extractors import extractor_maker
from ..core.scorers.scorer import Scorer
from ..core.validation import Strict, validate
from .recipe import ScorerRecipe

FORMAT = 2
# What a scorer of format 1 may lack, with the values under which it scores as it did.
_SINCE_FORMAT_1 = {"background.occupancy": 0, "background.standardised": 0, "svm.sharpness": 1e-6}
MANIFEST = "manifest.json"
_DATA_FILE = r"^[0-9a-f]{16}\.(npz|onnx)$"

Part = TypeVar("Part")


class TrainingData(Strict):
    corpus: str
    clips: int
    speakers: tuple[str, ...]
    credit: str = ""


class Contents(Strict):
    """What a model is, apart from its numbers. `positions` lists the labels, in order."""

    description: str
    positions: dict[str, Position] = Field(min_length=2)
    scorers: dict[str, ScorerRecipe] = Field(min_length=1)
    training_data: tuple[TrainingData, ...]


class Manifest(Contents):
    format: int
    arrays: str = Field(pattern=_DATA_FILE)
    network: str | None = Field(pattern=_DATA_FILE)


@dataclass(frozen=True)
class Bundle:
    contents: Contents
    classifiers: Mapping[str, StoredClassifier]
    calibration: Calibration
    network: bytes | None

    def model(self, name: str) -> Model:
        """A scorer that training gave no weight is not run: it could change no score."""
        weights = self.calibration.weights
        used = [bool(column.any() or not weights.any()) for column in weights.T]
        scorers = tuple(
            Scorer(extractor_maker(scorer.features, self.network), self.classifiers[key])
            for key, scorer in compress(self.contents.scorers.items(), used)
        )
        calibration = replace(self.calibration, weights=weights[:, used])
        return Model(name, AffectSpace(self.contents.positions), scorers, calibration)


def check_target(folder: Path) -> None:
    """Refuses a folder that holds anything but a bundle, before any work goes into filling it."""
    if not folder.exists():
        return
    if not folder.is_dir():
        raise TimbrelError(f"{folder} is a file; a bundle is a folder")
    names = [path.name.partition(".part")[0] for path in folder.iterdir()]
    has_data = any(re.match(_DATA_FILE, name) for name in names)
    if names and not has_data:
        raise TimbrelError(f"{folder} holds other files; name a new folder, or a bundle to replace")


def write_bundle(bundle: Bundle, folder: Path) -> None:
    check_target(folder)
    folder.mkdir(parents=True, exist_ok=True)
    arrays = _flatten(bundle.calibration, "calibration")
    for name, classifier in bundle.classifiers.items():
        arrays |= _flatten(classifier, f"scorers.{name}")
    packed = io.BytesIO()
    np.savez(packed, allow_pickle=False, **arrays)
    manifest = Manifest(
        **{name: getattr(bundle.contents, name) for name in Contents.model_fields},
        format=FORMAT,
        arrays=_write_data(folder, packed.getvalue(), ".npz"),
        network=_write_data(folder, bundle.network, ".onnx") if bundle.network else None,
    )
    write_whole(folder / MANIFEST, (manifest.model_dump_json(indent=1) + "\n").encode())
    for path in folder.iterdir():
        if re.match(_DATA_FILE, path.name) and path.name not in (manifest.arrays, manifest.network):
            path.unlink()


def read_manifest_file(folder: Path) -> Manifest:
    try:
        data = json.loads((folder / MANIFEST).read_bytes())
        if (
            isinstance(data, dict)
            and isinstance(data.get("format"), int)
            and data["format"] > FORMAT
        ):
            raise TimbrelError(f"it has format {data['format']}, which needs a newer Timbrel")
        return validate(Manifest, data, f"{MANIFEST} is damaged")
    except TimbrelError as error:
        raise BundleError(f"{folder}: {error}") from None
    except FileNotFoundError:
        raise BundleError(f"{folder}: not a model bundle: it has no {MANIFEST}") from None
    except ValueError as error:
        raise BundleError(f"{folder}: {MANIFEST} is damaged: {error}") from None


def read_bundle(folder: Path) -> Bundle:
    manifest = read_manifest_file(folder)
    with np.load(io.BytesIO(_read_data(folder / manifest.arrays)), allow_pickle=False) as stored:
        arrays = dict(stored)
    if manifest.format == 1:
        for name, (key, value) in product(manifest.scorers, _SINCE_FORMAT_1.items()):
            arrays.setdefault(f"scorers.{name}.{key}", np.array(value, np.float32))
    try:
        calibration = _rebuild(Calibration, arrays, "calibration")
        classifiers = {
            name: _rebuild(CLASSIFIERS[scorer.classifier.kind], arrays, f"scorers.{name}")
            for name, scorer in manifest.scorers.items()
        }
    except KeyError as error:
        raise BundleError(f"{folder}: damaged: it lacks the array {error}") from None
    network = _read_data(folder / manifest.network) if manifest.network else None
    wants_network = any(s.features.kind == "encoder" for s in manifest.scorers.values())
    expected = (len(manifest.positions), len(manifest.scorers), wants_network)
    if (len(calibration.bias), calibration.weights.shape[1], bool(network)) != expected:
        raise BundleError(f"{folder}: damaged: {MANIFEST} does not describe the data beside it")
    return Bundle(manifest, classifiers, calibration, network)


def _flatten(part: Any, prefix: str) -> dict[str, Float32]:
    if not is_dataclass(part):
        return {prefix: np.asarray(part, np.float32)}
    children = (_flatten(getattr(part, f.name), f"{prefix}.{f.name}") for f in fields(part))
    return {key: array for child in children for key, array in child.items()}


def _rebuild(kind: type[Part], arrays: Mapping[str, Any], prefix: str) -> Part:
    if not is_dataclass(kind):
        return arrays[prefix]  # type: ignore[no-any-return]
    return kind(*(_rebuild(f.type, arrays, f"{prefix}.{f.name}") for f in fields(kind)))  # type: ignore[arg-type]


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _write_data(folder: Path, data: bytes, suffix: str) -> str:
    name = _digest(data) + suffix
    write_whole(folder / name, data)
    return name


def write_whole(path: Path, data: bytes) -> None:
    """Readers see the old file or all of the new one, even after a crash."""
    partial = path.with_name(f"{path.name}.part{os.getpid()}")
    try:
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _read_data(path: Path) -> bytes:
    if not path.is_file():
        raise BundleError(f"{path.parent}: damaged: {path.name} is missing")
    data = path.read_bytes()
    if _digest(data) != path.stem:
        raise BundleError(f"{path.parent}: damaged: {path.name} does not match its checksum")
    return data
