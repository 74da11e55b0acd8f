"""python -m benchmarks.model_card ../shared/corpora --cache FOLDER

Needs the `encoder` and `benchmark` extras, and Debian's asterisk-moh-opsound-wav,
asterisk-prompt-es-co, asterisk-prompt-fr-armelle and asterisk-prompt-it-menardi-wav. It retrains
the default recipe without each corpus in turn.
"""

from pathlib import Path

import click

from timbrel.app.cli.training_options import cache_option, workbench

from . import accuracy, alerts, calm, detector, emodb
from .page import write_table
from .study import Study

TABLES = {
    "crema": accuracy.crema,
    "robustness": accuracy.robustness,
    "unseen": accuracy.unseen_corpora,
    "parts": accuracy.parts,
    "groups": accuracy.groups,
    "calm": calm.calm_speech,
    "non-speech": detector.non_speech,
    "missed-speech": detector.missed_speech,
    "alerts": alerts.escalation,
    "emodb": emodb.papers_tasks,
    "adaptation": accuracy.adaptation,
}


@click.command(help=__doc__)
@click.argument("corpora", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--only", type=click.Choice(list(TABLES)), multiple=True, help="Repeatable.")
@cache_option
def main(corpora, only, cache):
    with workbench(cache) as bench:
        study = Study(corpora, bench)
        for name in only or TABLES:
            click.echo(write_table(name, list(TABLES[name](study))))


if __name__ == "__main__":
    main()
