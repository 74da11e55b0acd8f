"""The `timbrel` command. Each subcommand is the `command` of the module of its name."""

import importlib
import os
from typing import Any

import click

# Listed here so that `--help` imports none of them.
COMMANDS = {
    "serve": "Serve the REST and WebSocket APIs and the console.",
    "analyze": "Find the emotion in recordings, or in folders of them.",
    "listen": "Show the emotion in the microphone's speech, live.",
    "models": "List the models that ship with Timbrel.",
    "train": "Train or adapt a model on labelled clips.",
    "evaluate": "Measure a model on labelled clips.",
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        # Our matrices are too small to gain from BLAS threads, and each worker has a core of its
        # own. BLAS reads these when NumPy is first imported.
        os.environ.setdefault("OMP_NUM_THREADS", "1")
        os.environ.setdefault("VECLIB_MAXIMUM_THREADS", "1")
        command: click.Command = importlib.import_module(f".{cmd_name}", __name__).command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly, as `timbrel ... | head` should
        except (ValueError, OSError) as error:
            from ...core.errors import TimbrelError  # late: importing core may import NumPy
            from .text import explain

            if not isinstance(error, TimbrelError | OSError):
                raise
            raise click.ClickException(explain(error)) from None


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="timbrel", prog_name="timbrel")
def main() -> None:
    """Speech emotion recognition for telephone calls."""
