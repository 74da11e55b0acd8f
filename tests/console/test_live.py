import json
import re

from playwright.sync_api import expect

from tests.console.browser import INSECURE_HOST, fits_the_screen, picture, press, sign_in, visit
from tests.examples.hosting import KEY, LABELS, MODEL, hosted
from tests.serving import serve, shared_server, wait_for

PERCENT = re.compile(r"\d+%")


def record_streams(page):
    """For each WebSocket, the events that it received."""
    streams = []

    def follow(socket):
        streams.append(events := [])
        socket.on("framereceived", lambda text: events.append(json.loads(text)))

    page.on("websocket", follow)
    return streams


def test_speech_moves_every_display_and_the_summary_is_the_servers(browser):
    url = shared_server().url
    with visit(browser, url) as page:
        streams = record_streams(page)
        expect(page.locator("#listen")).to_be_enabled()
        blank = [picture(page, canvas) for canvas in ("#plane", "#live-timeline")]
        press(page, "Start microphone")
        expect(page.get_by_role("meter")).not_to_have_attribute("aria-valuenow", "-60")
        expect(page.locator("#confidence")).to_have_text(PERCENT)
        press(page, "Stop")
        expect(page.locator("#live-status")).to_contain_text("Stopped")

        [[ready, *_, summary]] = streams
        pooled = summary["channels"][0]
        assert ready["sample_rate"] == page.evaluate("new AudioContext().sampleRate")
        assert page.locator("#emotion").inner_text().lower() == pooled["emotion"]
        rows = [text.split() for text in page.locator("#scores li").all_inner_texts()]
        assert [name.lower() for name, _ in rows] == list(pooled["scores"])
        for name, shown in rows:
            assert abs(int(shown[:-1]) - 100 * pooled["scores"][name.lower()]) <= 0.51
        assert picture(page, "#plane") != blank[0]
        assert picture(page, "#live-timeline") != blank[1]
        assert all(re.match(rf"(http|ws){url[4:]}/", asked) for asked in page.urls)


def test_a_phone_in_the_dark_with_only_a_keyboard(browser):
    options = {"viewport": {"width": 340, "height": 700}, "color_scheme": "dark"}
    with visit(browser, shared_server().url, **options) as page:
        expect(page.locator("#listen")).to_be_enabled()
        for key in ["Tab"] * 5 + ["Enter"]:  # three views, the model, the button
            page.keyboard.press(key)
        expect(page.locator("#confidence")).to_have_text(PERCENT)
        page.keyboard.press("Space")
        expect(page.locator("#live-status")).to_contain_text("Stopped")
        assert fits_the_screen(page)
        dark = picture(page, "#plane")
        page.emulate_media(color_scheme="light")
        wait_for(lambda: picture(page, "#plane") != dark)


def test_under_a_prefix_with_a_key_and_a_users_own_model(browser):
    with visit(browser, hosted().url, tolerate=["401"]) as page:
        streams = record_streams(page)
        expect(page.get_by_role("dialog")).to_be_visible()
        page.keyboard.press("Escape")
        sign_in(page, "wrong")
        expect(page.get_by_role("dialog")).to_contain_text("refused that key")
        sign_in(page, KEY)
        press(page, "Start microphone")
        expect(page.locator("#live-alerts")).to_contain_text("<i>any</i> speech at 0:0")

        page.get_by_label("Model").select_option(MODEL)  # starts a new stream
        expect(page.locator("#scores li > :first-child")).to_have_text(LABELS)
        expect(page.locator("#confidence")).to_have_text(PERCENT)
        assert page.locator("#emotion").inner_text() in LABELS
        assert [events[0]["model"] for events in streams][1:] == [MODEL]
        assert streams[0][-1]["type"] == "summary"

        page.reload()  # the tab remembers the key
        expect(page.locator("#listen")).to_be_enabled()
        assert all("/emotion" in url and KEY not in url for url in page.urls)
        assert KEY not in hosted().log()
        assert page.evaluate("[localStorage.length, document.cookie]") == [0, ""]


def test_a_denied_microphone_is_explained(browser):
    with visit(browser, shared_server().url, permissions=[]) as page:
        press(page, "Start microphone")
        expect(page.get_by_role("alert")).to_contain_text("microphone is blocked")
        expect(page.locator("#listen")).to_have_text("Start microphone")


def test_an_insecure_origin_is_explained_and_files_still_work(browser):
    url = hosted().url.replace("127.0.0.1", INSECURE_HOST)
    with visit(browser, url, tolerate=["401"]) as page:
        sign_in(page, KEY)
        expect(page.get_by_label("Model")).to_be_enabled()
        expect(page.get_by_role("alert")).to_contain_text("HTTPS or localhost")
        expect(page.locator("#listen")).to_be_disabled()
        page.get_by_role("link", name="File").click()
        press(page, "Try the sample")
        expect(page.locator("#channels")).to_contain_text("overall")


def test_a_lost_server_is_explained_in_every_view_and_found_again(browser):
    with serve("--model", "supervector") as server, visit(browser, server.url, ["net::"]) as page:
        press(page, "Start microphone")
        expect(page.locator("#confidence")).to_have_text(PERCENT)
        server.process.kill()
        expect(page.get_by_role("alert")).to_contain_text("connection to the server was lost")
        expect(page.locator("#listen")).to_have_text("Start microphone")
        page.get_by_role("link", name="File").click()
        page.set_input_files("#picker", {"name": "a.wav", "mimeType": "audio/wav", "buffer": b"x"})
        expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
        page.get_by_role("link", name="Calls").click()
        expect(page.get_by_role("alert")).to_contain_text("out of date")
        with serve("--model", "supervector", TIMBREL_PORT=server.port):
            expect(page.get_by_role("alert")).to_have_count(0)
            expect(page.locator("#no-calls")).to_be_visible()
