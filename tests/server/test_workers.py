import contextlib
import signal

import psutil
import pytest

from tests.server.talking import STOP, kinds, open_socket, play, ready, until, until_closed
from tests.serving import START_SECONDS, serve, wait_for


@pytest.fixture(scope="module")
def pair(rules_path):
    with serve("--model", "supervector", "--rules", rules_path, TIMBREL_WORKERS=2) as server:
        yield server


def workers(server):
    return psutil.Process(server.process.pid).children()


def worker_of(server, socket):
    [worker] = [
        worker
        for worker in workers(server)
        if any(connection.raddr == socket.local_address for connection in worker.net_connections())
    ]
    return worker


@contextlib.contextmanager
def one_on_each_worker(server, path="/v1/stream", **options):
    with contextlib.ExitStack() as stack:
        found = {}
        for _ in range(20):
            socket = stack.enter_context(ready(server, path, **options))
            found.setdefault(worker_of(server, socket), socket)
            if len(found) == 2:
                break
        assert len(found) == 2
        yield found


def test_every_worker_sees_every_call_and_metrics_add_up(pair, speech):
    with one_on_each_worker(pair, "/v1/events") as subscribers:
        direct = play(pair, speech, call_id="seen")
        for subscriber in subscribers.values():
            assert kinds(until(subscriber, "call_ended"))[1:-1] == kinds(direct)
        assert pair.metric("timbrel_subscribers") >= 2
    for _ in range(4):
        assert pair.get("/v1/calls/seen").json()["summary"] == direct[-1]
        assert pair.metric("timbrel_windows_total") == kinds(direct).count("window")
        assert pair.metric('timbrel_alerts_total{rule="any-speech"}') == 1
        assert pair.metric("timbrel_workers") == 2
    assert pair.metric("timbrel_latency_seconds_count") >= 1


def test_a_killed_worker_costs_only_its_calls_and_is_replaced(pair, speech):
    earlier = play(pair, speech, call_id="earlier")
    with one_on_each_worker(pair) as calls:
        (victim, doomed), (_, survivor) = calls.items()
        lost = f"/v1/calls/{doomed.ready['stream_id']}"
        wait_for(lambda: all(pair.get(lost).is_success for _ in range(4)))
        victim.kill()
        assert until_closed(doomed) == []
        survivor.send(speech)
        survivor.send(STOP)
        assert until_closed(survivor) == earlier
    wait_for(lambda: pair.get(lost).json().get("end_reason") == "lost")
    wait_for(lambda: pair.metric("timbrel_workers") == 2, START_SECONDS)
    wait_for(lambda: pair.metric("timbrel_streams") == 0)
    assert victim not in workers(pair)
    wait_for(lambda: all(pair.get("/v1/calls/earlier").is_success for _ in range(6)))


def test_workers_leave_with_a_killed_supervisor(pair):
    children = workers(pair)
    pair.process.kill()
    wait_for(lambda: not any(map(is_running, children)))


def is_running(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.parametrize("count", [1, 2])
def test_sigterm_drains(speech, count):
    with (
        serve("--model", "supervector", TIMBREL_WORKERS=count, TIMBREL_DRAIN_SECONDS=3) as server,
        ready(server, "/v1/events", types="summary") as subscriber,
        ready(server) as lingering,
        ready(server) as finishing,
    ):
        lingering.send(speech[:-320])
        lingering.send(speech[-320:])
        until(lingering, "window")
        server.process.send_signal(signal.SIGTERM)
        wait_for(lambda: server.get("/readyz").status_code == 503)
        answer = server.post("/v1/analyze", content=b"x")
        assert (answer.json()["code"], answer.headers["retry-after"]) == ("draining", "5")
        with open_socket(server, "/v1/stream") as late:
            assert kinds(until_closed(late)) == ["error"]
            assert late.close_code == 1013

        finishing.send(speech)
        finishing.send(STOP)
        assert "error" not in kinds(until_closed(finishing))
        assert until_closed(lingering)[-1]["duration"] == len(speech) / 16000
        assert lingering.close_code == 1012
        reasons = [summary["end_reason"] for summary in until_closed(subscriber)]
        assert reasons == ["completed", "draining"]
        assert server.process.wait(30) == 0
        assert "Traceback" not in server.log()
