import subprocess
import sys
from contextlib import ExitStack

import pytest
from distributed import Client

from tests.cli.commands import TIMBREL, analyses, running, timbrel
from tests.serving import free_port, wait_for


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A real scheduler and two workers. The tests kill them in turn, so their order matters."""
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    options = {"cwd": tmp_path_factory.mktemp("dask"), "stderr": subprocess.DEVNULL}
    dask = [sys.executable, "-m", "dask"]
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = [*dask, "worker", address, "--no-nanny", "--nthreads", 1, *local]
    with ExitStack() as stack:
        scheduler, *workers = (
            stack.enter_context(running(*command, **options))
            for command in ([*dask, "scheduler", "--port", port, *local], worker, worker)
        )
        with Client(address, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, scheduler, workers


def test_a_killed_worker_costs_no_file(cluster, archive, expected, monkeypatch):
    address, _, workers = cluster
    monkeypatch.chdir(archive.parent)  # the workers' folder is another
    command = [*TIMBREL, "analyze", "--json", archive.name, "gone.wav", "--scheduler", address]
    with running(*command) as process, Client(address, set_as_default=False) as client:
        first = process.stdout.readline()
        assert all(client.processing().values()) or all(client.has_what().values())
        workers[0].kill()
        found = analyses(first + process.stdout.read())
        assert process.stderr.read() == "Error: gone.wav: No such file or directory\n"
        assert len(client.nthreads()) == 1
    assert [each | {"source": str(archive.parent / each["source"])} for each in found] == expected


def test_a_run_that_loses_its_scheduler_says_so_and_resumes(cluster, archive, expected, tmp_path):
    address, scheduler, _ = cluster
    output = tmp_path / "out.jsonl"
    with running(*TIMBREL, "analyze", archive, "-o", output, "--scheduler", address) as process:
        wait_for(lambda: output.exists() and output.stat().st_size, 120)
        scheduler.kill()
        assert (
            process.communicate(timeout=120)[1] == f"Error: lost the Dask scheduler at {address}\n"
        )
        assert process.returncode == 1
    assert timbrel("analyze", archive, "-o", output, "--workers", 1).exit_code == 0
    assert analyses(output.read_text()) == expected


def test_without_dask_the_message_names_the_extra(archive, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "`dask` extra" in timbrel("analyze", archive, "--scheduler", "tcp://127.0.0.1:1").stderr
