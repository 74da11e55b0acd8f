"""`timbrel train`."""

from pathlib import Path

import click

from ...models.bundle import check_target, write_bundle
from ...models.training.dataset import recipe_clips
from ...models.training.train import train
from . import training_options as options
from .text import printable


@click.command()
@options.data_argument
@click.option(
    "-o", "--output", required=True, type=click.Path(path_type=Path), help="The bundle's folder."
)
@click.option("--model", help="The model to adapt.  [default: the default model]")
@options.recipe_option
@click.option(
    "--corpora",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Train on the recipe's own corpora too. This is the folder that holds them.",
)
@options.cache_option
def command(
    data: tuple[Path, ...],
    output: Path,
    model: str | None,
    recipe: str | None,
    corpora: Path | None,
    cache: Path | None,
) -> None:
    """Adapt a model to labelled clips, or train one afresh with --recipe.

    DATA is a CSV manifest (path, emotion, speaker) or a folder with a subfolder for each label.
    `timbrel evaluate DATA --folds 5` tells how well the result does on other speakers.
    """
    if not data and not (corpora and recipe):
        raise click.UsageError("give DATA, or --recipe with --corpora")
    check_target(output)
    plan, base = options.choose_recipe(recipe, model)
    clips = options.read_data(data) + (recipe_clips(plan, corpora) if corpora else [])
    with options.workbench(cache) as bench:
        bundle = train(plan, clips, bench, base)
    write_bundle(bundle, output)

    inherited = len(base.contents.training_data) if base else 0
    used = sum(part.clips for part in bundle.contents.training_data[inherited:])
    labels = ", ".join(bundle.contents.positions)
    click.echo(printable(f"Wrote {output}: {labels}, from {used} of {len(clips)} clips."))
    if used < len(clips):
        click.echo("The others hold no speech, or have labels that the recipe leaves out.")
