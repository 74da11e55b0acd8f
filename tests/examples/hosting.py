"""examples/mounted.py on uvicorn, set up as a user might: a key, own rules and own labels."""

import atexit
import functools
import json
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from tests.resources import ROOT
from tests.serving import START_SECONDS, Server, environment, free_port, wait_for
from timbrel.models.catalog import DEFAULT_MODEL, locate

EXAMPLES = ROOT / "examples"
KEY = "s3cret?~key>>"  # its base64 needs the URL-safe alphabet, and padding
PAGE_PORT = free_port()  # pages served from here are allowed in
MODEL = "renamed"
LABELS = [f"=<b>mood {number}</b>" for number in range(6)]
# Fires once on any speech, so no test depends on how a model scores it.
RULES = '[[rule]]\nname = "<i>any</i> speech"\nmeasure = "arousal"\nabove = -1.0\nseconds = 0.5\n'


class Mounted(Server):
    @property
    def url(self):
        return super().url + "/emotion"


def relabelled_bundle(folder):
    shutil.copytree(locate("supervector"), folder)
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["positions"] = dict(zip(LABELS, manifest["positions"].values(), strict=True))
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return folder


@functools.cache
def hosted():
    """One such server for the whole run."""
    stack = ExitStack()
    atexit.register(stack.close)
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    (folder / "rules.toml").write_text(RULES)
    settings = environment(
        TIMBREL_API_KEYS=KEY,
        TIMBREL_MODELS=f"{DEFAULT_MODEL},{relabelled_bundle(folder / MODEL)}",
        TIMBREL_RULES=folder / "rules.toml",
        TIMBREL_ALLOWED_ORIGINS=f"http://127.0.0.1:{PAGE_PORT}",
        TIMBREL_IDLE_SECONDS=300,
    )
    port = free_port()
    uvicorn = [sys.executable, "-m", "uvicorn", "--port", str(port), "--app-dir", EXAMPLES]
    with (folder / "log").open("wb") as log:
        process = subprocess.Popen([*uvicorn, "mounted:app"], env=settings, stdout=log, stderr=log)
    stack.callback(process.wait)
    stack.callback(process.kill)
    server = Mounted(port, process, folder / "log")
    wait_for(server.is_ready, START_SECONDS)
    return server
