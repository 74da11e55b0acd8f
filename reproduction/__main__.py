"""The command. docs/reproduction.md discusses its results."""

from pathlib import Path

import click
from threadpoolctl import threadpool_limits

from timbrel.core.errors import TimbrelError

from . import dimensions, gap, trabelsi, vieira
from .cache import Cache
from .published import VIEIRA_EMOTIONS
from .speech import read_speech
from .study import Study

_EXPERIMENTS = {
    "table-1": vieira.table_1,
    "figure-3": vieira.figure_3,
    "figure-5": vieira.figure_5,
    "figure-6": vieira.figure_6,
    "figure-7": vieira.figure_7,
    "table-4": dimensions.table_4,
    "readings": gap.readings,
    "protocols": gap.protocols,
    "trabelsi": trabelsi.tables,
}
_HOME = Path("~/.cache/timbrel/reproduction")
_FOLDER = click.Path(file_okay=False, path_type=Path)
_SECONDS = click.FloatRange(min=4)


@click.command(context_settings={"show_default": True})
@click.argument("manifest", type=click.Path(path_type=Path))
@click.option("--only", type=click.Choice(list(_EXPERIMENTS)), multiple=True, help="Repeatable.")
@click.option("--emotions", default=",".join(VIEIRA_EMOTIONS), help="For Vieira's experiments.")
@click.option("--seconds", type=_SECONDS, default=40, help="Voiced speech for each emotion.")
@click.option("--training-seconds", type=_SECONDS, default=32, help="How much a model learns from.")
@click.option("--dnn-width", type=click.IntRange(min=1), default=256, help="The paper has 1024.")
@click.option("--cache", type=_FOLDER, default=_HOME / "features", help="Where features are kept.")
@click.option("--output", type=_FOLDER, default=_HOME / "results", help="For tables and figures.")
def main(
    manifest: Path,
    only: tuple[str, ...],
    emotions: str,
    seconds: float,
    training_seconds: float,
    dnn_width: int,
    cache: Path,
    output: Path,
) -> None:
    """Run the experiments of Vieira and of Trabelsi on the clips that MANIFEST lists."""
    names, output = [name.strip().lower() for name in emotions.split(",")], output.expanduser()
    try:
        clips, features = read_speech(manifest), Cache(cache.expanduser())
        study = Study(clips, names, seconds, training_seconds, dnn_width, features, output)
        output.mkdir(parents=True, exist_ok=True)
        with threadpool_limits(1):  # the matrices are small, and results should repeat
            for name in only or _EXPERIMENTS:
                click.echo(f"Running {name}", err=True)
                _EXPERIMENTS[name](study)
    except (TimbrelError, OSError) as error:
        raise click.ClickException(str(error)) from None
    click.echo(f"\nTables and figures are in {output}")


if __name__ == "__main__":
    main()
