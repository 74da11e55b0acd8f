import os
import shutil
import signal

import joblib
import psutil

from tests.cli.commands import TIMBREL, analyses, running, timbrel
from tests.serving import wait_for
from timbrel.app.archive.jobs import Done, Failed, Job, Method, model_checksum
from timbrel.app.archive.processes import run_in_processes
from timbrel.models.catalog import locate


def lines_in(path):
    return path.read_bytes().count(b"\n") if path.exists() else 0


def workers_of(process):
    children = psutil.Process(process.pid).children()
    return [child for child in children if "spawn_main" in " ".join(child.cmdline())]


def have_ended(workers):
    def ended(worker):
        try:
            return worker.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(ended, workers))


def test_a_killed_run_resumes_to_the_bytes_of_a_whole_one(archive, tmp_path):
    whole, output = tmp_path / "whole.csv", tmp_path / "out.csv"
    timbrel("analyze", archive, "-o", whole, "--workers", 1)
    with running(*TIMBREL, "analyze", archive, "-o", output, "--workers", 2) as process:
        wait_for(lambda: lines_in(output) > 2, 120)
        process.send_signal(signal.SIGSTOP)
        workers = workers_of(process)
    assert len(workers) == 2
    assert lines_in(output) < lines_in(whole)
    wait_for(lambda: have_ended(workers), 60)

    result = timbrel("analyze", archive, "-o", output, "--workers", 1)
    assert result.stderr.startswith("Resuming: ")
    assert output.read_bytes() == whole.read_bytes()
    assert output.read_bytes().startswith(b'\xef\xbb\xbf"source"')


def test_a_killed_worker_costs_no_file(archive, expected):
    with running(*TIMBREL, "analyze", "--json", archive, "--workers", 2) as process:
        first = process.stdout.readline()
        workers_of(process)[0].kill()
        assert analyses(first + process.stdout.read()) == expected
        assert (process.wait(), process.stderr.read()) == (0, "")


def test_ctrl_c_ends_all_the_workers_without_a_traceback(archive):
    command = [*TIMBREL, "analyze", "--json", *[archive] * 20, "--workers", 2]
    with running(*command, start_new_session=True) as process:
        process.stdout.readline()
        workers = workers_of(process)
        os.killpg(process.pid, signal.SIGINT)
        assert process.communicate()[1].strip() == "Aborted!"
    assert have_ended(workers)


def test_a_large_folder_gets_a_worker_for_each_core(archive, monkeypatch):
    def stop(jobs, workers, advance):
        raise SystemExit(workers)

    monkeypatch.setattr(joblib, "cpu_count", lambda: 48)
    monkeypatch.setattr("timbrel.app.cli.analyze.run_in_processes", stop)
    assert timbrel("analyze", *[archive] * 5).exit_code == 48


def crash(analysis):
    os._exit(1)


def test_a_file_that_crashes_workers_fails_alone(angry_path):
    method = Method("supervector", model_checksum("supervector"), ())
    jobs = [Job(str(angry_path), "a", method, draw) for draw in (crash, None)]
    outcomes = run_in_processes(jobs, 2, lambda files: None)
    assert list(map(type, outcomes)) == [Failed, Done]


def test_a_damaged_model_stops_the_run_with_one_line(archive, tmp_path):
    bundle = shutil.copytree(locate("supervector"), tmp_path / "bundle")
    os.truncate(max(bundle.iterdir(), key=os.path.getsize), 100)
    result = timbrel("analyze", archive, "--model", bundle, "--workers", 2)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert "bundle" in result.stderr
