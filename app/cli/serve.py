"""`timbrel serve`."""

import contextlib
import logging
import os
import sys

import click

log = logging.getLogger(__name__)


@click.command()
@click.option("--host", help="Address to listen on; any but loopback needs API keys. [127.0.0.1]")
@click.option("--port", type=int, help="Port to listen on. [8000]")
@click.option("--workers", type=int, help="Worker processes. [one for each core]")
@click.option(
    "--model",
    "models",
    multiple=True,
    metavar="NAME|PATH",
    help="Serve this model or bundle. Repeat for more; the first is the default. [all that ship]",
)
@click.option("--rules", type=click.Path(), help="A TOML file of alert rules.")
def command(models: tuple[str, ...], **flags: object) -> None:
    """Serve the REST and WebSocket APIs and the console.

    Each option is also a TIMBREL_* variable; docs/configuration.md lists these and the rest.
    """
    from ..server.listening import listen, url
    from ..server.logs import configure_logging
    from ..server.settings import Settings

    if any("," in model for model in models):
        raise click.BadParameter(
            "give one at a time, with no comma in its path", param_hint="--model"
        )
    # Workers inherit the environment, so flags travel there too.
    for name, value in (flags | {"models": ",".join(models) or None}).items():
        if value is not None:
            os.environ[f"TIMBREL_{name.upper()}"] = str(value)
    settings = Settings()
    configure_logging(settings)
    _raise_descriptor_limit()
    workers = 1 if sys.platform == "win32" else settings.workers or _cores()
    with listen(settings) as listener:
        if workers == 1:
            from ..server.worker import Worker

            worker = Worker(settings)
            log.info("listening on %s", url(listener), extra={"workers": workers})
            sys.exit(worker.work([listener]))
        from ..server.supervisor import Supervisor

        log.info("listening on %s", url(listener), extra={"workers": workers})
        sys.exit(Supervisor(settings, listener, workers).run())


def _cores() -> int:
    import joblib  # counts only what affinity and a container's quota allow

    return int(joblib.cpu_count())


def _raise_descriptor_limit() -> None:
    """Every stream holds one, and the usual soft limit is 256 or 1,024."""
    with contextlib.suppress(ImportError, ValueError, OSError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 10_240 if hard == resource.RLIM_INFINITY else hard
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
