import csv
import json

import pytest
import soundfile
from playwright.sync_api import expect

from tests.console.browser import fits_the_screen, picture, press, sign_in, visit, waveform_ink
from tests.examples.hosting import KEY, LABELS, MODEL, hosted
from tests.serving import shared_server, wait_for

GUTTER = 78  # pixels left of the plot
HOSTILE_NAME = '=1+1,"<img src=x onerror=alert(1)>é.flac'
DROP = """([name, bytes]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
  document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
}"""


def choose(page, path):
    with page.expect_file_chooser() as chooser:
        press(page, "Choose a recording")
    chooser.value.set_files(path)


def download(page, kind):
    with page.expect_download() as saved:
        press(page, f"Download {kind}")
    return saved.value.path().read_text("utf-8-sig")


def player(page, field):
    return page.locator("#player").evaluate(f"player => player.{field}")


def test_a_call_is_drawn_played_and_downloaded(browser, call_path):
    server = shared_server()
    expected = server.post("/v1/analyze", content=call_path.read_bytes()).json()
    with visit(browser, server.url + "/#file") as page:
        choose(page, call_path)
        expect(page.locator("#channels h2")).to_have_text(["Channel 0", "Channel 1"])
        wait_for(lambda: waveform_ink(page) > 0.01)
        assert json.loads(download(page, "JSON")) == expected | {"source": call_path.name}
        rows = list(csv.DictReader(download(page, "CSV").splitlines()))
        assert [(int(r["channel"]), float(r["end"]), float(r["score_anger"])) for r in rows] == [
            (w["channel"], w["end"], w["scores"]["anger"]) for w in expected["windows"]
        ]

        page.locator("#player").evaluate("player => player.playbackRate = 0")  # hold the position
        plot = page.locator("#recording")
        middle = {"x": (plot.bounding_box()["width"] + GUTTER) / 2, "y": 40}
        plot.click(position=middle)
        assert not player(page, "paused")
        assert player(page, "currentTime") == pytest.approx(expected["duration"] / 2, abs=0.2)

        page.keyboard.press("Space")
        assert player(page, "paused")
        whole = picture(page, "#recording canvas")
        for key in ("Home", "+", "ArrowRight"):
            page.keyboard.press(key)
        assert player(page, "currentTime") == pytest.approx(expected["duration"] / 40, abs=0.01)
        assert picture(page, "#recording canvas") != whole
        page.keyboard.press("End")  # scrolls to the second half
        plot.click(position=middle)
        assert player(page, "currentTime") == pytest.approx(expected["duration"] * 0.75, abs=0.2)


def test_the_sample_plays_on_a_phone(browser):
    phone = {"viewport": {"width": 340, "height": 700}}
    with visit(browser, shared_server().url + "/#file", **phone) as page:
        press(page, "Try the sample")
        press(page, "Play")
        expect(page.locator("#clock")).not_to_contain_text("0:00 /")
        press(page, "Pause")
        press(page, "Zoom in")
        expect(page.locator("#channels")).to_contain_text("overall")
        assert fits_the_screen(page)


def test_names_labels_and_rules_stay_text_in_the_page_and_the_spreadsheet(browser, angry_path):
    with visit(browser, hosted().url + "/", tolerate=["401"]) as page:
        sign_in(page, KEY)
        page.get_by_label("Model").select_option(MODEL)
        page.evaluate(DROP, [HOSTILE_NAME, list(angry_path.read_bytes())])
        expect(page.get_by_role("heading", level=1)).to_have_text(HOSTILE_NAME)
        expect(page.locator("#channels li > span:first-child")).to_have_text(LABELS)
        assert page.locator("#file-view img, #channels b, #channels button i").count() == 0

        rows = list(csv.DictReader(download(page, "CSV").splitlines()))
        assert {row["source"] for row in rows} == {"'" + HOSTILE_NAME}
        assert {row["emotion"] for row in rows} <= {"'" + label for label in LABELS}

        page.locator("#player").evaluate("player => player.playbackRate = 0")
        [alert] = json.loads(download(page, "JSON"))["alerts"]
        page.get_by_role("button", name="<i>any</i> speech").click()
        assert not player(page, "paused")
        assert player(page, "currentTime") == pytest.approx(alert["start"], abs=0.01)


def test_a_bad_file_names_its_cause_and_the_next_one_works(browser, angry_path, tmp_path):
    server = shared_server()
    (notes := tmp_path / "notes.wav").write_text("not audio")
    cause = server.post("/v1/analyze", content=notes.read_bytes()).json()["message"]
    soundfile.write(gsm := tmp_path / "gsm.wav", soundfile.read(angry_path)[0], 8000, "GSM610")
    with visit(browser, server.url + "/#file", tolerate=["400"]) as page:
        choose(page, notes)
        expect(page.get_by_role("alert")).to_contain_text(cause, ignore_case=True)
        choose(page, gsm)  # the server reads it; no browser does
        expect(page.get_by_role("alert")).to_contain_text("cannot decode")
        expect(page.locator("#channels")).to_contain_text("overall")
        expect(page.locator("#play")).to_be_disabled()
        choose(page, angry_path)
        wait_for(lambda: waveform_ink(page) > 0.01)
        expect(page.get_by_role("alert")).to_have_count(0)
        expect(page.locator("#play")).to_be_enabled()
