import queue
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import soundfile
from playwright.sync_api import expect

from tests.console.browser import fits_the_screen, picture, sign_in, visit
from tests.examples.hosting import KEY, hosted
from tests.serving import wait_for
from timbrel.app.client import Client

HOSTILE_ID = "<img src=x onerror=alert(1)>" + "W" * 80


def test_calls_are_ranked_by_heat_as_they_come_change_and_end(browser, angry_path):
    samples, rate = soundfile.read(angry_path, dtype="int16")
    anger, silence = samples.tobytes() * 3, bytes(4 * rate)
    client = Client(hosted().url, KEY)
    lines = {call_id: queue.Queue() for call_id in ("silent", HOSTILE_ID)}

    with ExitStack() as stack:
        pool = stack.enter_context(ThreadPoolExecutor())
        page = stack.enter_context(visit(browser, hosted().url + "/#calls", tolerate=["401"]))
        sign_in(page, KEY)
        expect(page.locator("#no-calls")).to_be_visible()
        ids = page.locator("#live-calls .who strong")
        for count, (call_id, line) in enumerate(lines.items(), 1):
            pool.submit(list, client.stream(iter(line.get, b""), sample_rate=rate, call_id=call_id))
            stack.callback(line.put, b"")
            line.put(silence)
            expect(ids).to_have_count(count)
        flat = picture(page, "#live-calls li:last-child canvas")

        lines[HOSTILE_ID].put(anger)
        expect(ids).to_have_text([HOSTILE_ID, "silent"])
        top = page.locator("#live-calls > li").first
        expect(top).to_contain_text("<i>any</i> speech at 0:0")
        expect(page.locator(".counts dd").first).to_have_text("2")
        expect(page.locator("#alerted-count")).to_have_text("1")

        def shows_the_servers_heat():
            heat = 100 * client.call(HOSTILE_ID)["heat"]
            return heat and abs(int(top.locator(".heat strong").inner_text()) - heat) <= 0.51

        wait_for(shows_the_servers_heat)
        assert picture(page, "#live-calls > li:first-child canvas") != flat
        assert page.locator("#calls-view img, #calls-view i").count() == 0
        page.set_viewport_size({"width": 340, "height": 700})
        assert fits_the_screen(page)

        lines[HOSTILE_ID].put(b"")
        expect(ids).to_have_text(["silent"])
        expect(page.locator("#ended-calls .who strong").first).to_have_text(HOSTILE_ID)
