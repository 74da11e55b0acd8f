"""Finding models: the shipped ones by name, and anyone's by path."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from typing_extensions import TypedDict

from ..core.affect import Position
from ..core.errors import UnknownModelError

if TYPE_CHECKING:
    from ..core.recognizer import Recognizer

DEFAULT_MODEL = "fusion"
PRETRAINED = Path(__file__).parent / "pretrained"


class ModelInfo(TypedDict):
    """A model's labels, their places on the valence–arousal plane, its parts and its corpora."""

    name: str
    description: str
    labels: list[str]
    positions: dict[str, Position]
    scorers: list[str]
    training_data: list[str]


def available() -> list[str]:
    """The names of the shipped models, the default first."""
    names = (path.parent.name for path in PRETRAINED.glob("*/manifest.json"))
    return sorted(names, key=lambda name: (name != DEFAULT_MODEL, "-" in name, name))


def locate(name_or_path: str | os.PathLike[str]) -> Path:
    """A shipped name wins over a folder of the same name; `./name` means the folder."""
    if name_or_path in available():
        return PRETRAINED / name_or_path
    if not name_or_path or not os.path.isdir(name_or_path):
        raise UnknownModelError(
            f"unknown model {os.fspath(name_or_path)!r}; "
            f"use a bundle's folder or one of {', '.join(available())}"
        )
    return Path(os.path.abspath(name_or_path))


def load(name_or_path: str | os.PathLike[str] = DEFAULT_MODEL) -> "Recognizer":
    """A shipped model by name, or a bundle by its folder, which then names it."""
    from ..core.recognizer import Recognizer  # late, as is `bundle`: they bring in Numba
    from .bundle import read_bundle

    folder = locate(name_or_path)
    return Recognizer(read_bundle(folder).model(folder.name))


def describe(name_or_path: str | os.PathLike[str] = DEFAULT_MODEL) -> ModelInfo:
    from .bundle import read_manifest_file

    folder = locate(name_or_path)
    manifest = read_manifest_file(folder)
    return {
        "name": folder.name,
        "description": manifest.description,
        "labels": list(manifest.positions),
        "positions": manifest.positions,
        "scorers": list(manifest.scorers),
        "training_data": [data.corpus for data in manifest.training_data],
    }
