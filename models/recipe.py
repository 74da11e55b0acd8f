"""Recipes: what a model is made of, and from which speech."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ..core.affect import Position
from ..core.errors import TimbrelError
from ..core.scorers.extractors import Features
from ..core.validation import Strict, parse_toml, validate

RECIPES = Path(__file__).parent / "recipes"


class AlphaGmmSettings(Strict):
    kind: Literal["alpha_gmm"]
    components: int = Field(32, ge=1)
    alpha: float = Field(-4, lt=1)


class SupervectorSettings(Strict):
    kind: Literal["supervector_svm"]
    components: int = Field(128, ge=1)
    relevance: float = Field(16, gt=0)
    occupancy: float = Field(0, ge=0)
    standardised: bool = False
    kernel: Literal["linear", "rbf"] = "linear"
    cost: float = Field(1, gt=0)
    gamma: float = Field(0.5, gt=0)


class SoftLabels(Strict):
    """Clips of a doubtful corpus count `doubt_weight` times, and take `doubt_targets` if given."""

    vote_share: float = Field(0, ge=0, le=1)
    doubt_weight: float = Field(1, ge=0)
    doubt_targets: dict[str, Annotated[float, Field(gt=0)]] = Field(default_factory=dict)


class SoftmaxSettings(SoftLabels):
    penalty: float = Field(100, gt=0)


class LinearSettings(SoftmaxSettings):
    """The encoder's network is tuned on the same soft labels as its classifier."""

    kind: Literal["linear"]


class PerceptronSettings(SoftmaxSettings):
    kind: Literal["perceptron"]
    units: int = Field(256, ge=1)


class ScorerRecipe(Strict):
    """`copies` is how many augmented copies of each clip it learns from, beside the clean one."""

    features: Features
    classifier: Annotated[
        AlphaGmmSettings | SupervectorSettings | LinearSettings | PerceptronSettings,
        Field(discriminator="kind"),
    ]
    copies: int = Field(0, ge=0)


class NetworkRecipe(Strict):
    """How the encoder's network is made. With no epochs it keeps its starting weights.

    `teachers` gives the hub name of each Whisper to imitate, and how many of its layers to run.
    """

    start: str = "openai/whisper-tiny"
    layers: int = Field(2, ge=1)
    epochs: int = Field(0, ge=0)
    learning_rate: float = Field(4e-4, gt=0)
    frozen_share: float = Field(0, ge=0, le=1)
    teachers: dict[str, Annotated[int, Field(ge=1)]] = Field(default_factory=dict)


class Corpus(Strict):
    """A manifest or folder. Its `hold_out` speakers are never heard.

    `emotion` labels all its clips, with that `certainty`; the rest is spread over all labels.
    """

    path: str
    emotion: str | None = None
    certainty: float = Field(1, gt=0, le=1)
    hold_out: tuple[str, ...] = ()
    credit: str = ""


class Recipe(Strict):
    """`merge` renames labels before `labels` picks among them; no `labels` means all of them."""

    description: str = ""
    corpora: tuple[Corpus, ...] = ()
    labels: tuple[str, ...] = ()
    merge: dict[str, str] = Field(default_factory=dict)
    positions: dict[str, Position] = Field(default_factory=dict)
    prior: dict[str, Annotated[float, Field(gt=0, lt=1)]] = Field(default_factory=dict)
    scorers: dict[str, ScorerRecipe] = Field(min_length=1)
    network: NetworkRecipe = NetworkRecipe()

    @model_validator(mode="after")
    def _is_in_range(self) -> Self:
        if sum(self.prior.values()) > 1 + 1e-6:
            raise ValueError("the prior's shares add up to more than 1")
        for label, position in self.positions.items():
            if not max(abs(position["arousal"]), abs(position["valence"])) <= 1:
                raise ValueError(f"the position of {label!r} must lie between -1 and 1")
        return self

    @property
    def encoder(self) -> ScorerRecipe | None:
        """The first scorer that needs the network."""
        return next((s for s in self.scorers.values() if s.features.kind == "encoder"), None)


def read_recipe(name_or_path: str | Path) -> Recipe:
    """A shipped recipe by name, or a TOML file."""
    return validate(Recipe, _read_tables(_find(str(name_or_path), Path()), ()), str(name_or_path))


def _find(name: str, folder: Path) -> Path:
    for path in (RECIPES / f"{name}.toml", folder / name):
        if path.is_file():
            return path.resolve()
    shipped = ", ".join(sorted(path.stem for path in RECIPES.glob("*.toml")))
    raise TimbrelError(f"no recipe {name!r}: give a TOML file, or one of {shipped}")


def _read_tables(path: Path, including: tuple[Path, ...]) -> dict[str, object]:
    """The file's keys over those of the recipes that it includes. Scorers and corpora add up."""
    if path in including:
        raise TimbrelError(f"{path}: includes itself")
    own = parse_toml(path.read_text("utf-8", errors="replace"), str(path))
    names = own.pop("include", [])
    if not isinstance(names, list):
        raise TimbrelError(f"{path}: include must be a list of recipes")
    merged: dict[str, object] = {}
    layers = [_read_tables(_find(str(name), path.parent), (*including, path)) for name in names]
    for layer in [*layers, own]:
        for key, value in layer.items():
            earlier = merged.get(key)
            if isinstance(earlier, dict) and isinstance(value, dict):
                value = earlier | value
            elif key == "corpora" and isinstance(earlier, list) and isinstance(value, list):
                value = earlier + [corpus for corpus in value if corpus not in earlier]
            merged[key] = value
    return merged
