"""Every file in examples/, run as its first lines say."""

import json
import re
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
import soundfile
from playwright.sync_api import expect

from tests.console.browser import chromium, press, visit
from tests.examples.hosting import EXAMPLES, KEY, PAGE_PORT, hosted
from tests.resources import need_program
from tests.serving import environment


def run(*command, **variables):
    variables = environment(**variables)
    return subprocess.run(command, env=variables, capture_output=True, text=True, timeout=300)


def expected_lines(analysis, turns):
    overall = [f"channel {c['channel']} overall: {c['emotion']}" for c in analysis["channels"]]
    assert turns
    return overall + [f"{turn['start']:.1f} s: {turn['emotion']}" for turn in turns]


@pytest.fixture
def server():
    return {"TIMBREL_URL": hosted().url, "TIMBREL_API_KEY": KEY}


def test_curl(server, recognizer, angry_path):
    need_program("curl")
    result = run("sh", EXAMPLES / "curl.sh", angry_path, **server)
    assert json.loads(result.stdout)["windows"] == recognizer.analyze(angry_path)["windows"]
    refused = run("sh", EXAMPLES / "curl.sh", angry_path, **server | {"TIMBREL_API_KEY": "no"})
    assert refused.returncode != 0
    assert json.loads(refused.stdout)["code"] == "unauthorized"


def test_in_process(recognizer, angry_path):
    result = run(sys.executable, EXAMPLES / "in_process.py", angry_path)
    analysis = recognizer.analyze(angry_path)
    assert result.stdout.splitlines() == expected_lines(analysis, analysis["turns"]), result.stderr


def test_with_client(server, recognizer, angry_path, tmp_path):
    raw = tmp_path / "audio.ulaw"
    soundfile.write(raw, *soundfile.read(angry_path), "ULAW", format="RAW")
    result = run(sys.executable, EXAMPLES / "with_client.py", angry_path, raw, **server)
    stream = recognizer.stream(encoding="mulaw")
    turns = [e for e in stream.feed(raw.read_bytes()) + stream.close() if e["type"] == "turn"]
    expected = [*expected_lines(recognizer.analyze(angry_path), turns), "example ended: completed"]
    assert result.stdout.splitlines() == expected, result.stderr


def test_mounted_leaves_the_hosts_routes_alone():
    with httpx.Client(base_url=hosted().url.removesuffix("/emotion"), trust_env=False) as host:
        assert "<title>Timbrel" in host.get(host.get("/").json()["console"]).text
        assert host.get("/emotion/v1/models").status_code == 401
        assert host.get("/v1/models").status_code == 404


def test_browser(recognizer, angry_path, tmp_path):
    handler = partial(SimpleHTTPRequestHandler, directory=EXAMPLES)
    with ThreadingHTTPServer(("127.0.0.1", PAGE_PORT), handler) as pages:
        threading.Thread(target=pages.serve_forever, daemon=True).start()
        with (
            chromium(angry_path, tmp_path) as browser,
            visit(browser, f"http://127.0.0.1:{PAGE_PORT}/browser.html") as page,
        ):
            page.get_by_label("Server").fill(hosted().url.replace("http", "ws"))
            page.get_by_label("API key").fill(KEY)
            emotion = "|".join(recognizer.labels)
            press(page, "Start")
            expect(page.locator("output")).to_have_text(re.compile(f"now: ({emotion})"))
            press(page, "Stop")
            expect(page.locator("output")).to_have_text(re.compile(f"overall: ({emotion})"))
        pages.shutdown()
