"""What a frame of the console's File view costs on a one-hour stereo call.

    python -m benchmarks.console

Times are processor time on the page's main thread, in headless Chromium with no GPU.
"""

import itertools
import tempfile
from pathlib import Path

import soundfile
from playwright.sync_api import expect

from tests.console.browser import chromium, visit, waveform_ink
from tests.resources import corpus
from tests.serving import serve, wait_for

SECONDS = 3600
FRAMES = 120
SPAN_KEYS = {"zooming, whole hour": "", "scrolling, 30 min": "+", "scrolling, 28 s": "++++++"}
ANIMATE = """async ([frames, scroll]) => {
  const plot = document.getElementById("recording");
  for (let frame = 0; frame < frames; frame++) {
    if (scroll) plot.scrollLeft += 5;
    else plot.dispatchEvent(new KeyboardEvent("keydown", {key: "+-"[frame % 2]}));
    await new Promise(requestAnimationFrame);
  }
}"""


def write_long_call(path):
    with soundfile.SoundFile(path, "w", 8000, 2) as long_call:
        for call in itertools.cycle(sorted(corpus("calls/audio").iterdir())):
            long_call.write(soundfile.read(call, SECONDS * 8000 - long_call.frames)[0])
            if long_call.frames == SECONDS * 8000:
                return


def measure(page, path):
    devtools = page.context.new_cdp_session(page)
    devtools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def busy_ms():
        metrics = devtools.send("Performance.getMetrics")["metrics"]
        return 1000 * next(m["value"] for m in metrics if m["name"] == "TaskDuration")

    expect(page.locator("#choose")).to_be_enabled()
    page.set_input_files("#picker", path)
    page.locator("#recording").wait_for(timeout=900_000)
    wait_for(lambda: waveform_ink(page) > 0.01, 300)
    for name, keys in SPAN_KEYS.items():
        for key in keys:
            page.locator("#recording").press(key)
        before = busy_ms()
        page.evaluate(ANIMATE, [FRAMES, bool(keys)])
        print(f"{name}: {(busy_ms() - before) / FRAMES:.1f} ms a frame")


def main():
    with tempfile.TemporaryDirectory() as folder, serve("--model", "supervector") as server:
        write_long_call(path := Path(folder, "hour.wav"))
        with (
            chromium(corpus("emodb/audio/03a05Wa.flac"), Path(folder)) as browser,
            visit(browser, server.url + "/#file") as page,
        ):
            measure(page, path)


if __name__ == "__main__":
    main()
