import contextlib
import threading

import pytest
import uvicorn
from fastapi import FastAPI

from tests.server.talking import library_events, play, ready, until
from tests.serving import Server, free_port, wait_for
from timbrel.app.server import Settings, create_app
from timbrel.models import load


@contextlib.contextmanager
def hosting(host):
    port = free_port()
    server = uvicorn.Server(uvicorn.Config(host, port=port, log_config=None))
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        wait_for(lambda: server.started)
        yield Server(port, None, None)
    finally:
        server.should_exit = True
        thread.join(30)
        assert not thread.is_alive()


@pytest.mark.parametrize("with_lifespan", [False, True])
def test_the_app_works_under_a_prefix(speech, angry_path, with_lifespan):
    timbrel = create_app(Settings(models=["supervector"], api_keys=["k"]))
    lifespan = (lambda _: timbrel.router.lifespan_context(timbrel)) if with_lifespan else None
    host = FastAPI(lifespan=lifespan)
    host.mount("/emotion", timbrel)
    key = {"Authorization": "Bearer k"}
    with hosting(host) as server:
        answer = server.post("/emotion/v1/analyze", content=angry_path.read_bytes(), headers=key)
        assert answer.json()["windows"]
        assert server.get("/emotion/v1/models").status_code == 401
        with ready(server, "/emotion/v1/events", headers=key) as subscriber:
            events = play(server, speech, path="/emotion/v1/stream", headers=key)
            assert until(subscriber, "summary")[-1]["duration"] == events[-1]["duration"]
        assert events == library_events(load("supervector"), speech)
        page = server.get("/emotion", follow_redirects=True)
        assert (page.url.path, page.status_code) == ("/emotion/", 200)
        assert server.get("/emotion/sample.ogg").is_success
        assert "/emotion/openapi.json" in server.get("/emotion/docs").text
