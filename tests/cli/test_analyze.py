import csv
import io
import os
import pty
import shutil
import subprocess
from contextlib import suppress

import numpy as np
import pytest
import soundfile
from matplotlib.image import imread

from tests.cli.commands import TIMBREL, analyses, running, timbrel
from timbrel.app.cli.text import clock
from timbrel.app.cli.timeline import draw_timeline
from timbrel.models import load

ALWAYS = '[[rule]]\nname = "any speech"\nmeasure = "arousal"\nabove = -1\nseconds = 0.5\n'


@pytest.fixture
def here(tmp_path, monkeypatch, angry_path):
    """A working folder with speech, silence and a rule that any speech fires."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(angry_path, "speech.flac")
    soundfile.write("silence.wav", np.zeros(8000), 8000)
    (tmp_path / "rules.toml").write_text(ALWAYS, "utf-8-sig")
    return tmp_path


def csv_rows(*args):
    return list(csv.DictReader(io.StringIO(timbrel("analyze", "--csv", *args).stdout)))


@pytest.mark.parametrize("model", ["fusion", "supervector"])
def test_json_is_the_librarys_analysis_in_the_order_given(here, model):
    names = ["speech.flac", "./silence.wav", "speech.flac"]
    result = timbrel("analyze", "--json", "--model", model, *names)
    assert (result.exit_code, result.stderr) == (0, "")
    assert analyses(result.stdout) == list(map(load(model).analyze, names))


def test_table_shows_turns_alerts_and_a_verdict(here, recognizer):
    analysis = recognizer.analyze("speech.flac")
    text = timbrel("analyze", "speech.flac", "silence.wav", "--rules", "rules.toml").stdout
    title, header, row, *_ = text.splitlines()
    turn = analysis["turns"][0]
    assert title.startswith("speech.flac")
    assert header.split() == [
        "start",
        "end",
        "channel",
        "emotion",
        "confidence",
        "arousal",
        "valence",
    ]
    assert row.split()[:4] == [clock(turn["start"]), clock(turn["end"]), "0", turn["emotion"]]
    assert "! any speech at 0:0" in row
    assert f"channel 0: {analysis['channels'][0]['emotion']} (" in text
    assert text.endswith("channel 0: no speech\n\n")


@pytest.mark.parametrize("kind", ["windows", "turns", "channels"])
def test_csv_holds_the_analysis_and_each_alert_once(here, recognizer, call_path, kind):
    stereo, rate = soundfile.read(call_path, 20 * 8000)
    soundfile.write("call.wav", stereo, rate)
    *rows, silent = csv_rows("call.wav", "silence.wav", "--rows", kind, "--rules", "rules.toml")
    expected = recognizer.analyze("call.wav")[kind]
    assert sorted(
        (int(r["channel"]), r["emotion"], float(r["score_fear"])) for r in rows
    ) == sorted((each["channel"], each["emotion"], each["scores"]["fear"]) for each in expected)
    fired = sorted((row["channel"], row["alerts"]) for row in rows if row["alerts"])
    assert fired == [("0", "any speech"), ("1", "any speech")]
    assert (silent["source"], silent["emotion"]) == ("silence.wav", "")


def test_folders_are_read_in_name_order_without_clutter(here):
    names = ["calls/a.WAV", "calls/z.wav", "calls/march/b.wav"]
    os.makedirs("calls/march")
    for name in [*names, "calls/._a.wav", "calls/notes.txt"]:
        shutil.copy("silence.wav", name)
    os.symlink(here / "calls", "calls/march/loop")
    result = timbrel("analyze", "--json", "calls")
    assert result.exit_code == 0
    assert result.stderr == "Skipped, with no audio extension: calls/notes.txt\n"
    assert [analysis["source"] for analysis in analyses(result.stdout)] == names


def test_bad_files_are_reported_and_the_rest_go_on(here):
    os.mkdir("nothing")
    os.mkdir("pipes")
    os.mkfifo("pipes/forgotten.wav")
    (here / "empty.wav").touch()
    soundfile.write("nan.wav", np.full(8000, np.nan), 8000, "FLOAT")
    bad = ["gone.wav", "nothing", "pipes", "empty.wav", "rules.toml", "nan.wav"]
    result = timbrel("analyze", "--json", *bad, "speech.flac")
    assert result.exit_code == 1
    assert [analysis["source"] for analysis in analyses(result.stdout)] == ["speech.flac"]
    for name, line in zip(bad, result.stderr.splitlines(), strict=True):
        assert line.startswith(f"Error: {name}")
        assert "unexpected" not in line


def test_hostile_names_stay_text(here):
    names = ["=1+1.wav", " @a;=b.wav", "\x1b[2J[red]\n.wav", os.fsdecode(b"\xff $\\x$.wav")]
    shown = ["'=1+1.wav", "' @a;=b.wav", r"\x1b[2J[red]\n.wav", r"\udcff $\x$.wav"]
    for name in names:
        shutil.copy("silence.wav", name)
    assert [row["source"] for row in csv_rows(*names)] == shown
    semicolon_cells = csv.reader(
        io.StringIO(timbrel("analyze", "--csv", *names).stdout), delimiter=";"
    )
    assert all(len(cells) == 1 for cells in semicolon_cells)
    assert [
        each["source"] for each in analyses(timbrel("analyze", "--json", *names).stdout)
    ] == names
    result = timbrel("analyze", *names[2:], "\x1b]0;gone\a", "--plot", "plots")
    assert shown[2] in result.stdout
    assert result.stderr == "Error: \\x1b]0;gone\\x07: No such file or directory\n"
    assert sorted(os.listdir("plots")) == [f"{name}.png" for name in names[2:]]


@pytest.mark.parametrize(
    ("args", "status", "cause"),
    [
        (["--model", "nope"], 1, "unknown model 'nope'"),
        (["--rules", "gone.toml"], 1, "gone.toml"),
        (["--rules", "silence.wav"], 1, "silence.wav"),
        (["--output", "gone/out.csv"], 1, "gone/out.csv: No such file"),
        (["--json", "--output", "silence.wav"], 1, "silence.wav exists"),
        (["silence.wav", "--plot", "one.png"], 1, "give --plot a folder"),
        (["--json", "--csv"], 2, "neither --csv nor --rows"),
        (["--output", "out.xlsx"], 2, ".jsonl or .csv"),
    ],
)
def test_bad_options_stop_before_any_work(here, args, status, cause):
    result = timbrel("analyze", "speech.flac", *args)
    assert (result.exit_code, result.stdout) == (status, "")
    assert cause in result.stderr.splitlines()[-1]


def test_a_rule_that_cannot_fire_is_pointed_out(here):
    (here / "rules.toml").write_text(ALWAYS.replace("arousal", "angr"))
    assert "no 'angr'" in timbrel("analyze", "silence.wav", "--rules", "rules.toml").stderr


def test_plots_go_to_a_file_or_mirror_the_folders(here):
    for folder in ("a", "b"):
        os.makedirs(f"calls/{folder}")
        shutil.copy("speech.flac", f"calls/{folder}/1.flac")
    assert timbrel("analyze", "speech.flac", "--plot", "one.svg").exit_code == 0
    assert "<svg" in (here / "one.svg").read_text()
    assert timbrel("analyze", "calls", "--plot", "plots", "--rules", "rules.toml").exit_code == 0
    assert imread("plots/a/1.flac.png").shape == imread("plots/b/1.flac.png").shape


def test_timeline_puts_anger_where_it_was_heard():
    scores = {"anger": 1.0, "neutral": 0.0}
    windows = [
        {"channel": 0, "start": start, "end": start + 0.8, "arousal": 1, "valence": -1}
        | {"scores": scores}
        for start in np.arange(2700, 3599, 0.4)
    ]
    analysis = {"source": "hour.wav", "model": "m", "duration": 3600, "alerts": []}
    analysis |= {"windows": windows, "channels": [{"channel": 0, "emotion": "anger"}]}
    pixels = imread(io.BytesIO(draw_timeline(analysis, list(scores), "png")))
    red = np.flatnonzero(((pixels[..., 0] > 0.7) & (pixels[..., 1] < 0.2)).any(axis=0))
    # The time axis spans the middle 80% of the picture.
    assert red[[0, -1]] / pixels.shape[1] == pytest.approx([0.7, 0.9], abs=0.005)


def test_a_terminal_gets_a_bar_while_a_pipe_gets_the_results(here, recognizer):
    screen, terminal = pty.openpty()
    command = [*TIMBREL, "analyze", "--json", "speech.flac"]
    with running(*command, stderr=terminal, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(terminal)
        shown = b""
        with suppress(OSError), open(screen, "rb", buffering=0) as file:
            while chunk := file.read(4096):
                shown += chunk
        assert analyses(process.stdout.read()) == [recognizer.analyze("speech.flac")]
    assert b"Analysing" in shown
    assert b"100%" in shown


def test_reads_a_pipe_and_ends_quietly_when_its_reader_leaves(here):
    command = [*TIMBREL, "analyze", "--json", "-", *["speech.flac"] * 200]
    with running(*command, stdin=subprocess.PIPE) as process:
        process.stdin.buffer.write((here / "silence.wav").read_bytes())
        process.stdin.close()
        assert analyses(process.stdout.readline())[0]["duration"] == 1
        process.stdout.close()
        assert process.stderr.read() == ""
