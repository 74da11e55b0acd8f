"""`timbrel evaluate`."""

import json
from collections.abc import Sequence
from pathlib import Path

import click
from rich import box
from rich.console import Console
from rich.table import Table

from ...core.errors import TimbrelError
from ...core.recognizer import Recognizer
from ...models.bundle import Bundle
from ...models.evaluation.predictions import cross_validate, predict, unheard
from ...models.evaluation.report import Report, make_report, write_report
from ...models.manifest import Clip
from ...models.training import dataset
from . import training_options as options
from .text import printable

TITLES = {
    "emotion": "Emotion, whole clips",
    "window": "Emotion, 800 ms windows",
    "arousal": "Arousal",
    "valence": "Valence",
}


@click.command()
@options.data_argument
@click.option("--model", help="A shipped model or a bundle.  [default: the default model]")
@click.option(
    "--folds",
    type=click.IntRange(min=2),
    help="Split the speakers this many ways, and score each part with the model adapted to "
    "the rest, or with --recipe trained on the rest.",
)
@options.recipe_option
@click.option(
    "--report",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write the figures, and plots of confusion and calibration, to this folder.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
@options.cache_option
def command(
    data: tuple[Path, ...],
    model: str | None,
    folds: int | None,
    recipe: str | None,
    folder: Path | None,
    as_json: bool,
    cache: Path | None,
) -> None:
    """Measure unweighted average recall (UAR) on speakers that the model has not heard.

    DATA is a CSV manifest (path, emotion, speaker) or a folder with a subfolder for each label.
    """
    if not data:
        raise click.UsageError("give DATA: a manifest or a folder")
    if recipe and not folds:
        raise click.UsageError("--recipe needs --folds")
    plan, base = options.choose_recipe(recipe, model)
    clips = options.read_data(data)
    with options.workbench(cache) as bench:
        if folds:
            positions = dataset.label_positions(dataset.select(clips, plan), plan.positions)
            prior = dataset.full_prior(plan.prior, list(positions))
            predictions = cross_validate(plan, clips, folds, bench, base)
        else:
            assert base is not None
            positions, prior = base.contents.positions, base.calibration.prior
            predictions = predict(Recognizer(base.model("")), _fair_clips(clips, base), bench.track)
    report = make_report(predictions, positions, dict(zip(positions, prior.tolist(), strict=True)))
    if as_json:
        click.echo(json.dumps(report))
    else:
        _show(report)
    if folder:
        write_report(report, folder)


def _fair_clips(clips: Sequence[Clip], bundle: Bundle) -> list[Clip]:
    labels = bundle.contents.positions
    known = [clip for clip in clips if clip.emotion in labels]
    fair = unheard(known, bundle)
    strange = ", ".join(sorted({str(clip.emotion) for clip in clips} - {*labels}))
    reasons = {
        f"with labels that the model lacks ({strange})": len(clips) - len(known),
        "by speakers that the model was trained on": len(known) - len(fair),
    }
    left_out = " and ".join(f"{count} {reason}" for reason, count in reasons.items() if count)
    if not fair:
        raise TimbrelError(f"no clip can test this model: there are {left_out}")
    if left_out:
        click.echo(printable(f"Clips left out: {left_out}."), err=True)
    return fair


def _show(report: Report) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    console.print(
        f"{report['clips']} clips by {report['speakers']} unheard speakers; "
        f"{report['without_speech']} with no speech found count as wrong."
    )
    for name, result in report["accuracy"].items():
        low, high = result["interval"]
        console.print(f"\n{TITLES[name]}: UAR {result['uar']}% (95% interval {low} to {high})")
        labels = [printable(label) for label in result["labels"]]
        table = Table("true \\ found", box=box.SIMPLE_HEAD, show_edge=False)
        for label in labels:
            table.add_column(label, justify="right")
        for label, row in zip(labels, result["confusion"], strict=True):
            table.add_row(label, *map(str, row))
        console.print(table)
    errors = (f"{curve['error']} on {name}" for name, curve in report["calibration"].items())
    console.print(f"\nExpected calibration error: {', '.join(errors)}")
