"""`timbrel analyze`"""

import codecs
import os
import sys
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import get_args

import click

from ...core.alerts import DEFAULT_RULES, Rule, read_rules
from ...models import DEFAULT_MODEL, available, describe
from ..archive.cluster import run_on_cluster
from ..archive.jobs import Advance, Failed, Job, Method, Outcome, model_checksum, run_job
from ..archive.processes import run_in_processes
from ..archive.recordings import Recording, find_recordings
from ..archive.results import Results, open_results
from .formats import Csv, Format, JsonLines, Rows, Table
from .progress import progress_bar
from .text import printable

# Less audio than this is done before worker processes would have started.
_BYTES_WORTH_WORKERS = 1_000_000


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="FILE_OR_FOLDER...")
@click.option("-m", "--model", default=DEFAULT_MODEL, help="A model's name, or a bundle's folder.")
@click.option("--json", "as_json", is_flag=True, help="Print one analysis on each line.")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV that is safe in a spreadsheet.")
@click.option(
    "--rows",
    type=click.Choice(get_args(Rows)),
    help="What each row is.  [default: turns in the table, windows in CSV]",
)
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    help="Write to this .jsonl or .csv file. The same command again resumes it.",
)
@click.option(
    "--plot",
    type=click.Path(path_type=Path),
    help="Draw the timeline to this .png, .svg or .pdf file, or many into this folder.",
)
@click.option("--rules", type=click.Path(path_type=Path), help="A TOML file of alert rules.")
@click.option("--workers", type=click.IntRange(1), help="Local processes.  [default: every core]")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
def command(
    paths: tuple[str, ...],
    model: str,
    as_json: bool,
    as_csv: bool,
    rows: Rows | None,
    output: Path | None,
    plot: Path | None,
    rules: Path | None,
    workers: int | None,
    scheduler: str | None,
) -> None:
    """Find the emotion in recordings, or in folders of them.

    Results come in the order given. A file that cannot be read is reported, the rest go on, and the
    exit status is 1.
    """
    labels = tuple(describe(model)["labels"])
    form = _choose_format(as_json, as_csv, rows, output, labels)
    model = model if model in available() else os.path.abspath(model)
    method = Method(model, model_checksum(model), _choose_rules(rules, labels))
    pictures = None
    if plot:
        from .pictures import Pictures  # matplotlib is slow to import

        pictures = Pictures(plot, paths, labels)
    failures = []

    def fail(source: str, cause: str) -> None:
        failures.append(source)
        _tell(f"Error: {source}: {cause}")

    with ExitStack() as stack:
        bar = stack.enter_context(progress_bar())
        task = bar.add_task("Analysing", total=None)
        recordings = list(find_recordings(paths, fail, _tell))
        results = None
        if output:
            # Without the byte-order mark, Excel misreads file names that are not ASCII.
            header = codecs.BOM_UTF8 + form.header.encode() if form.header else b""
            settings = repr((form, method.checksum, [rule.model_dump() for rule in method.rules]))
            results = stack.enter_context(open_results(output, settings, header))
            recordings = _still_to_do(recordings, results, fail)
        else:
            _print(form.header)
        bar.update(task, total=len(recordings))
        draw = pictures.draw if pictures else None
        jobs = [Job(each.path, each.source, method, draw) for each in recordings]
        sizes = [each.size for each in recordings]
        outcomes = _run(jobs, sizes, workers, scheduler, lambda files: bar.advance(task, files))
        stack.enter_context(closing(outcomes))
        for recording, outcome in zip(recordings, outcomes, strict=True):
            if isinstance(outcome, Failed):
                fail(recording.source, outcome.cause)
                continue
            if pictures and outcome.picture:
                try:
                    pictures.write(recording.source, outcome.picture)
                except OSError as error:
                    fail(recording.source, f"cannot write {error.filename}: {error.strerror}")
                    if results:  # left for the next run, which would otherwise never draw it
                        continue
            text = form.render(outcome.analysis)
            if results:
                results.add(recording.path, recording.stamp, text.encode())
            else:
                _print(text)
    if failures:
        sys.exit(1)


def _choose_format(
    as_json: bool, as_csv: bool, rows: Rows | None, output: Path | None, labels: tuple[str, ...]
) -> Format:
    if output and not (as_json or as_csv):
        as_csv = output.suffix.lower() == ".csv"
        as_json = output.suffix.lower() in (".jsonl", ".ndjson", ".json")
        if not (as_json or as_csv):
            raise click.UsageError("name the --output .jsonl or .csv, or add --json or --csv")
    if as_json and (as_csv or rows):
        raise click.UsageError("JSON holds the whole analysis, and takes neither --csv nor --rows")
    if as_json:
        return JsonLines()
    return Csv(rows or "windows", labels) if as_csv else Table(rows or "turns")


def _choose_rules(path: Path | None, labels: Sequence[str]) -> tuple[Rule, ...]:
    if path is None:
        return DEFAULT_RULES
    rules = read_rules(path)
    for rule in rules:
        if not rule.applies_to(labels):
            _tell(f"Warning: rule {rule.name!r} is not applied: the model has no {rule.measure!r}")
    return rules


def _still_to_do(
    recordings: list[Recording], results: Results, fail: Callable[[str, str], None]
) -> list[Recording]:
    distinct = {recording.path: recording for recording in recordings}.values()
    to_do = []
    for recording in distinct:
        stamp = results.stamp(recording.path)
        if stamp is None:
            to_do.append(recording)
        elif stamp != recording.stamp:
            fail(recording.source, "changed since its result was written; use another --output")
    if len(to_do) < len(distinct):
        _tell(f"Resuming: {len(distinct) - len(to_do)} of {len(distinct)} files are already done.")
    return to_do


def _run(
    jobs: list[Job],
    sizes: list[int | None],
    workers: int | None,
    scheduler: str | None,
    advance: Advance,
) -> Generator[Outcome, None, None]:
    if jobs and None not in sizes:  # no other process can read this one's pipes
        if scheduler:
            return run_on_cluster(jobs, scheduler, advance, _tell)
        if workers is None and len(jobs) > 1 and sum(filter(None, sizes)) > _BYTES_WORTH_WORKERS:
            import joblib  # slow to import, but it knows a container's quota

            workers = joblib.cpu_count()
        if workers and min(workers, len(jobs)) > 1:
            return run_in_processes(jobs, workers, advance)
    return (run_job(job, advance) for job in jobs)


# The streams are looked up at each call, as the progress bar stands in for them while it shows.
def _print(text: str) -> None:
    click.echo(text, sys.stdout, nl=False)


def _tell(message: str) -> None:
    click.echo(printable(message), sys.stderr)
