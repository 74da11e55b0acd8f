"""`timbrel models`"""

import json
import textwrap

import click

from ...models import DEFAULT_MODEL, available, describe
from .text import printable


@click.command()
@click.argument("names", nargs=-1, metavar="[NAME_OR_BUNDLE]...")
@click.option("--json", "as_json", is_flag=True, help="Print one model on each line.")
def command(names: tuple[str, ...], as_json: bool) -> None:
    """List the models that ship with Timbrel, or describe the ones named."""
    for name in names or available():
        info = describe(name)
        if as_json:
            click.echo(json.dumps(info))
            continue
        title = click.style(printable(info["name"]), bold=True)
        click.echo(f"{title} (default)" if name == DEFAULT_MODEL else title)
        for line in (
            info["description"],
            f"Labels: {', '.join(info['labels'])}",
            f"Trained on: {', '.join(info['training_data'])}",
        ):
            click.echo(textwrap.indent(textwrap.fill(printable(line), 78), "  "))
        click.echo()
