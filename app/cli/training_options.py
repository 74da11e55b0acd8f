"""What `train` and `evaluate` share: their inputs, and a workbench that shows progress."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import click

from ...models.bundle import Bundle, read_bundle
from ...models.catalog import DEFAULT_MODEL, locate
from ...models.manifest import Clip, read_manifest
from ...models.recipe import Recipe, read_recipe
from ...models.training.train import adaptation_recipe
from ...models.training.workbench import Workbench
from .progress import progress_bar

Item = TypeVar("Item")

data_argument = click.argument("data", nargs=-1, type=click.Path(path_type=Path))
recipe_option = click.option("--recipe", help="Train afresh by this recipe: a name or a TOML file.")
cache_option = click.option(
    "--cache",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keep audio and features in this folder, to speed up later runs.",
)


def read_data(paths: Sequence[Path]) -> list[Clip]:
    return [clip for path in paths for clip in read_manifest(path)]


def choose_recipe(recipe: str | None, model: str | None) -> tuple[Recipe, Bundle | None]:
    """A recipe to train afresh, or else the one that adapts the model, and that model."""
    if recipe and model:
        raise click.UsageError("give --recipe or --model, not both")
    if recipe:
        return read_recipe(recipe), None
    folder = locate(model or DEFAULT_MODEL)
    base = read_bundle(folder)
    return adaptation_recipe(base, folder.name), base


@contextmanager
def workbench(cache: Path | None) -> Iterator[Workbench]:
    with progress_bar() as progress:

        def track(items: Sequence[Item], /, *, description: str) -> Iterator[Item]:
            task = progress.add_task(description, total=len(items))
            for item in items:
                yield item
                progress.advance(task)
            progress.remove_task(task)

        yield Workbench(cache, track)
