"""Headless Chromium with a recording for a microphone, and pages that must log no error."""

from contextlib import contextmanager

import soundfile
from playwright.sync_api import expect, sync_playwright

from tests.resources import need_program

PATIENCE_MS = 60_000  # a busy machine; no test waits this long unless it fails
INSECURE_HOST = "intranet.test"  # resolves to the loopback address, but is not `localhost`

expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def chromium(speech_path, folder):
    executable = need_program("chromium", "chromium-browser", "google-chrome")
    microphone = folder / "microphone.wav"
    soundfile.write(microphone, *soundfile.read(speech_path))
    flags = [
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={microphone}",
        f"--host-resolver-rules=MAP {INSECURE_HOST} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        "--no-proxy-server",
        "--disable-gpu",
        "--disable-quic",
    ]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=flags)
        yield browser
        browser.close()


@contextmanager
def visit(browser, url, tolerate=(), **options):
    """A fresh tab. `page.urls` lists what it asked for; errors but the tolerated ones fail."""
    with browser.new_context(**{"permissions": ["microphone"]} | options) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        problems, page.urls = [], []
        page.on("console", lambda log: log.type == "verbose" or problems.append(log.text))
        page.on("pageerror", lambda error: problems.append(repr(error)))
        page.on("request", lambda request: page.urls.append(request.url))
        page.on("websocket", lambda socket: page.urls.append(socket.url))
        page.goto(url)
        yield page
        unexpected = [text for text in problems if not any(part in text for part in tolerate)]
        assert not unexpected, unexpected


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def sign_in(page, key):
    page.get_by_label("API key", exact=True).fill(key)
    page.keyboard.press("Enter")


def picture(page, selector):
    """What a canvas shows, once any repaint that is due has happened."""
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return page.locator(selector).evaluate("canvas => canvas.toDataURL()")


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def waveform_ink(page):
    """The share of the first channel's waveform strip that is drawn on."""
    return page.locator("#recording canvas").evaluate(
        """canvas => {
          const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
          copy.drawImage(canvas, 0, 0);
          const {data} = copy.getImageData(80, 20, canvas.width - 80, 18);
          return data.filter((value, index) => index % 4 === 3 && value).length / (data.length / 4);
        }"""
    )
