import asyncio
import contextlib
import subprocess

import pytest

from tests.resources import need_program
from tests.server.talking import STOP, kinds, play, ready, receive, until, until_closed
from tests.serving import START_SECONDS, free_port, serve, wait_for
from timbrel.app.calls.claims import Claims
from timbrel.app.calls.links import RedisLink


class RedisServer:
    def __init__(self):
        self._program = need_program("redis-server", "valkey-server")
        self._port = free_port()
        self.url = f"redis://:redis-secret@127.0.0.1:{self._port}/0"

    def start(self):
        options = f"--bind 127.0.0.1 --port {self._port} --requirepass redis-secret --save".split()
        self._process = subprocess.Popen([self._program, *options, ""], stdout=subprocess.DEVNULL)

    def kill(self):
        self._process.kill()
        self._process.wait()


@pytest.fixture
def redis():
    server = RedisServer()
    server.start()
    yield server
    server.kill()


def wait_for_link(servers, state):
    for server in servers:
        wait_for(lambda server=server: server.metric("timbrel_redis_connected") == state)


def test_replicas_share_calls_and_recover_from_a_killed_redis(redis, speech):
    with contextlib.ExitStack() as stack:
        replicas = one, other = [
            stack.enter_context(
                serve("--model", "supervector", wait=False, TIMBREL_REDIS_URL=redis.url)
            )
            for _ in range(2)
        ]
        wait_for(lambda: one.is_ready() and other.is_ready(), START_SECONDS)
        wait_for_link(replicas, 1)
        subscriber = stack.enter_context(ready(other, "/v1/events"))
        direct = play(one, speech, call_id="before")
        assert kinds(until(subscriber, "call_ended"))[1:-1] == kinds(direct)
        assert other.get("/v1/calls/before").json()["summary"] == direct[-1]

        spanning = stack.enter_context(ready(one, call_id="spanning"))
        until(subscriber, "call_started")
        redis.kill()
        assert receive(subscriber) == {"type": "missed", "count": None}
        wait_for_link(replicas, 0)
        assert play(one, speech, call_id="during") == direct
        assert one.is_ready()

        redis.start()
        wait_for_link(replicas, 1)
        wait_for(lambda: other.get("/v1/calls/during").json().get("summary") == direct[-1])
        spanning.send(speech)
        spanning.send(STOP)
        assert until_closed(spanning) == direct
        events = [event for event in until(subscriber, "call_ended") if event["type"] != "missed"]
        assert kinds(events)[:-1] == kinds(direct)
        for server in replicas:
            assert "Redis is unreachable" in server.log()
            assert "redis-secret" not in server.log()
            assert "Traceback" not in server.log()


def test_a_claim_holds_across_replicas(redis):
    async def claim_from_two():
        replicas, tasks = [Claims(), Claims()], []
        for claims in replicas:
            claims.redis = RedisLink(redis.url, "test")
            tasks.append(asyncio.create_task(claims.redis.run(lambda *_: None, lambda: None)))
        async with asyncio.timeout(30):
            while any(claims.redis.up_since == float("inf") for claims in replicas):
                await asyncio.sleep(0.02)
        return [await claims.claim("nonce", 60) for claims in replicas]

    assert asyncio.run(claim_from_two()) == [True, False]
