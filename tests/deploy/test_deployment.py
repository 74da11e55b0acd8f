"""The Compose file's services, run as plain processes on loopback."""

import contextlib
import json
import re
import subprocess
import sys
import uuid

import pytest
from websockets.exceptions import InvalidStatus

from tests.resources import ROOT, need_program
from tests.serving import Server, environment, free_port, serve, wait_for
from tests.telephony import senders
from tests.telephony.calls import (
    analysis_of,
    assert_same_windows,
    conversation,
    of_type,
    summary_of,
)
from tests.telephony.senders import BEARER, CREDENTIALS, dial, play, send, watch

DOCKERFILE = (ROOT / "Dockerfile").read_text().replace("\\\n", " ")


def compose_services(*options):
    command = [need_program("docker-compose"), *options, "config", "--format", "json"]
    output = subprocess.check_output(command, cwd=ROOT, env=environment())
    return json.loads(output)["services"]


def image_command(instruction):
    """A Dockerfile instruction in JSON form, with this Python for the image's."""
    program, *arguments = json.loads(
        re.search(rf"^{instruction} [^[\n]*(\[.*)", DOCKERFILE, re.M)[1]
    )
    return [sys.executable if program == "python" else program, *arguments]


def health_check(port):
    settings = environment(TIMBREL_PORT=port)
    return subprocess.run(
        image_command("HEALTHCHECK"), env=settings, capture_output=True
    ).returncode


@contextlib.contextmanager
def running(command, log_path, **options):
    with log_path.open("ab") as log:
        program = need_program(command[0])
        process = subprocess.Popen([program, *command[1:]], stdout=log, stderr=log, **options)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def test_compose_starts_one_server_by_default_and_publishes_only_on_loopback():
    assert list(compose_services()) == ["timbrel"]
    services = compose_services("--profile", "replicated")
    published = {
        (name, port["host_ip"]) for name, s in services.items() for port in s.get("ports", ())
    }
    assert published == {("timbrel", "127.0.0.1"), ("balancer", "127.0.0.1")}
    assert services["balancer"]["depends_on"].keys() == {"replica1", "replica2"}


def test_the_image_is_built_from_files_that_exist_and_serves_as_a_user():
    allowed = re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.M)
    copied = " ".join(re.findall(r"^COPY (?!--from)(.*) \S+$", DOCKERFILE, re.M)).split()
    assert sorted(copied) == sorted(allowed)
    assert [name for name in copied if not (ROOT / name).exists()] == []
    assert int(re.findall(r"^USER (.*)", DOCKERFILE, re.M)[-1]) > 0
    assert image_command("ENTRYPOINT") + image_command("CMD") == ["timbrel", "serve"]


@pytest.fixture
def cluster(tmp_path):
    """The balancer, its two replicas, and Redis."""
    services = compose_services("--profile", "replicated")
    redis_port, port = str(free_port()), free_port()
    with contextlib.ExitStack() as stack:
        redis = [*services["redis"]["command"], "--bind", "127.0.0.1", "--port", redis_port]
        stack.enter_context(running(redis, tmp_path / "redis.log", cwd=tmp_path))

        replicas = []
        for name in ("replica1", "replica2"):
            url = services[name]["environment"]["TIMBREL_REDIS_URL"]
            url = url.replace("//redis:6379", f"//127.0.0.1:{redis_port}")
            replica = serve("--model", "fusion", wait=False, TIMBREL_REDIS_URL=url, **CREDENTIALS)
            replicas.append(stack.enter_context(replica))
        for replica in replicas:
            wait_for(replica.is_ready, 300)
            wait_for(lambda r=replica: r.metric("timbrel_redis_connected", headers=BEARER))

        (volume,) = services["balancer"]["volumes"]
        command = [
            a.replace(volume["target"], volume["source"]) for a in services["balancer"]["command"]
        ]
        addresses = {f"REPLICA_{n}": f"127.0.0.1:{r.port}" for n, r in enumerate(replicas, 1)}
        addresses["BALANCER_BIND"] = f"127.0.0.1:{port}"
        assert addresses.keys() == services["balancer"]["environment"].keys()
        log_path = tmp_path / "balancer.log"
        process = stack.enter_context(running(command, log_path, env=addresses))
        balancer = Server(port, process, log_path)
        wait_for(balancer.is_ready)
        yield balancer, replicas


def test_a_killed_replica_costs_only_its_own_calls(cluster, recognizer):
    balancer, (doomed, survivor) = cluster
    expected = analysis_of(recognizer, conversation())
    assert health_check(doomed.port) == 0

    def record(server, call_id):
        return server.get(f"/v1/calls/{call_id}", headers=BEARER).json()

    # Signatures hold behind the balancer, and each replica hears of the other's calls.
    for origin, observer in ((doomed, survivor), (survivor, doomed), (balancer, balancer)):
        call = senders.genesys(call_id := str(uuid.uuid4()), conversation())
        with watch(observer, call_id) as events:
            play(origin, call)
        assert_same_windows(events, expected)
        with pytest.raises(InvalidStatus) as replay:
            play(observer, call)
        assert b"used before" in replay.value.response.body

    calls = {name: senders.twilio(name, conversation()) for name in ("CA1", "CA2")}
    with contextlib.ExitStack() as stack:
        events = {name: stack.enter_context(watch(survivor, name)) for name in calls}
        sockets = {name: stack.enter_context(dial(balancer, calls[name])) for name in calls}
        for name, call in calls.items():
            send(sockets[name], call.messages[:300])
            wait_for(lambda name=name: record(survivor, name).get("emotion"))
        (lost,) = (name for name in calls if f'"{name}"' in doomed.log())
        (kept,) = calls.keys() - {lost}

        doomed.process.kill()
        doomed.process.wait()
        # At once, before the balancer's health check can have noticed.
        for _ in range(3):
            with watch(balancer, call_id := str(uuid.uuid4())) as new_events:
                play(balancer, senders.twilio(call_id, conversation()))
            assert_same_windows(new_events, expected)
        send(sockets[kept], calls[kept].messages[300:])
        assert senders.answer(sockets[kept]).code == 1000
        assert senders.answer(sockets[lost]).code == 1006

    assert_same_windows(events[kept], expected)
    assert summary_of(events[kept])["end_reason"] == "completed"
    assert of_type(events[lost], "call_ended")[0]["end_reason"] == "lost"
    assert record(balancer, lost)["state"] == "ended"
    assert health_check(doomed.port) == 1
    wait_for(lambda: "replica1 is DOWN" in balancer.log())


def test_a_draining_replicas_new_calls_go_to_the_other(cluster):
    balancer, (leaving, staying) = cluster
    held = senders.twilio("held", conversation())
    with dial(leaving, held) as connection:
        send(connection, held.messages[:-1])
        wait_for(lambda: '"held"' in leaving.log())
        leaving.process.terminate()
        wait_for(lambda: "draining" in leaving.log())
        for number in range(4):
            answer = play(balancer, senders.genesys(f"new{number}", conversation()[:800]))
            assert [message["type"] for message in answer.messages] == ["opened", "closed"]
            assert f"new{number}" in staying.log()
    assert leaving.process.wait(30) == 0
