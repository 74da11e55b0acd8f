"""`timbrel listen`: the microphone or standard input, scored here or on a server."""

import json
import signal
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import click
from click.core import ParameterSource

from ...core.audio.pcm import ENCODINGS, SAMPLE_RATE, Encoding, check_format
from ...core.errors import TimbrelError
from ...core.events import Event
from .capture import (
    Inbox,
    RawFormat,
    find_device,
    from_microphone,
    from_standard_input,
    input_devices,
)
from .live_display import LiveDisplay
from .text import printable

Scorer = Callable[[Iterable[bytes]], Iterator[Event]]
LONGEST_SECONDS = 10**9


@click.command()
@click.argument("dash", required=False, type=click.Choice(["-"]), metavar="[-]")
@click.option("--device", help="Input device: its number, or part of its name.")
@click.option("--list-devices", is_flag=True, help="List the input devices and exit.")
@click.option("--model", help="A model's name, or the path of a bundle.")
@click.option("--rules", type=click.Path(path_type=Path), help="Alert rules, as a TOML file.")
@click.option("--url", help="Score on this server, such as http://127.0.0.1:8000.")
@click.option("--api-key", envvar="TIMBREL_API_KEY", show_envvar=True, help="The server's key.")
@click.option("--call-id", help="The name under which the server lists this stream.")
@click.option("--seconds", type=float, help="Stop after this much audio.")
@click.option("--json", "as_json", is_flag=True, help="Print each event as a line of JSON.")
@click.option("--sample-rate", default=SAMPLE_RATE, show_default=True, help="Of standard input.")
@click.option(
    "--encoding",
    type=click.Choice(ENCODINGS),
    default="s16le",
    show_default=True,
    help="Of standard input.",
)
@click.option("--channels", default=1, show_default=True, help="Of standard input, interleaved.")
def command(
    dash: str | None,
    device: str | None,
    list_devices: bool,
    model: str | None,
    rules: Path | None,
    url: str | None,
    api_key: str | None,
    call_id: str | None,
    seconds: float | None,
    as_json: bool,
    sample_rate: int,
    encoding: Encoding,
    channels: int,
) -> None:
    """Show the emotion in the microphone's speech, live, until Ctrl-C.

    With -, read raw audio from standard input instead.
    """
    if list_devices:
        _print_devices(as_json)
        return
    if seconds is not None and not 0 < seconds < LONGEST_SECONDS:
        raise click.BadParameter("it must be a positive number", param_hint="--seconds")

    inbox = Inbox()
    if dash:
        _refuse("picks a microphone, so it cannot go with -", "device")
        check_format(sample_rate, encoding, channels)
        source, raw = "standard input", RawFormat(sample_rate, encoding, channels)
        capture = from_standard_input(inbox)
    else:
        _refuse("describes standard input, so it needs -", "sample_rate", "encoding", "channels")
        microphone = find_device(device)
        source, raw = microphone.name, RawFormat(microphone.sample_rate, "s16le", 1)
        capture = from_microphone(microphone, inbox)

    if url is None:
        _refuse("names a stream on a server, so it needs --url", "call_id")
        score = _local_scorer(raw, model, rules)
    else:
        _refuse("cannot go with --url: the server applies its own", "rules")
        score = _remote_scorer(raw, model, url, api_key, call_id)

    chunks = inbox.chunks(None if seconds is None else raw.bytes_in(seconds))
    with capture, _stopping_on_signals(inbox):
        if as_json:
            for event in score(chunks):
                click.echo(json.dumps(event))
        else:
            display = LiveDisplay(f"{source} at {raw.sample_rate} Hz", raw)
            display.show(score(display.meter(chunks)))
    if inbox.overflowed:
        click.echo("Warning: some audio was lost, as this machine did not keep up.", err=True)


def _refuse(reason: str, *options: str) -> None:
    """An option that would have no effect is a mistake worth naming."""
    for option in options:
        if click.get_current_context().get_parameter_source(option) is ParameterSource.COMMANDLINE:
            raise click.UsageError(f"--{option.replace('_', '-')} {reason}")


def _print_devices(as_json: bool) -> None:
    for device in input_devices():
        default = ", default" * device.is_default
        line = f"{device.index:3}  {printable(device.name)} ({device.sample_rate} Hz{default})"
        click.echo(json.dumps(vars(device)) if as_json else line)


def _local_scorer(raw: RawFormat, model: str | None, rules: Path | None) -> Scorer:
    from ...core.alerts import DEFAULT_RULES, read_rules  # late: --url needs no model
    from ...models import DEFAULT_MODEL, load

    alert_rules = read_rules(rules) if rules else DEFAULT_RULES
    recognizer = load(model or DEFAULT_MODEL)
    for rule in alert_rules if rules else ():
        if not rule.applies_to(recognizer.labels):
            click.echo(
                f"Warning: this model has no {rule.measure!r} for rule {rule.name!r}.", err=True
            )
    recognizer.warm_up()  # before the microphone opens, so that results are live from the start
    stream = recognizer.stream(**vars(raw), rules=alert_rules)

    def score(chunks: Iterable[bytes]) -> Iterator[Event]:
        try:
            for chunk in chunks:
                yield from stream.feed(chunk)
        except TimbrelError:
            yield from stream.close()  # what was heard so far is not lost
            raise
        yield from stream.close()

    return score


def _remote_scorer(
    raw: RawFormat, model: str | None, url: str, api_key: str | None, call_id: str | None
) -> Scorer:
    from ..client import Client

    return partial(Client(url, api_key).stream, **vars(raw), model=model, call_id=call_id)


@contextmanager
def _stopping_on_signals(inbox: Inbox) -> Iterator[None]:
    """Ctrl-C ends the audio, so that the summary still comes. A second one ends the program."""

    def stop(_number: int, _frame: object) -> None:
        if inbox.stopped:
            raise KeyboardInterrupt
        inbox.stopped = True

    previous = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
