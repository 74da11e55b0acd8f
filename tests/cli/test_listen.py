"""`timbrel listen`, through real PortAudio on ALSA devices that read from a file."""

import ctypes.util
import json
import os
import pty
import re
import signal
import subprocess
import sys

import numpy as np
import pytest
import soundfile
import soxr

from tests.examples.hosting import KEY, hosted
from tests.resources import missing
from tests.serving import environment, free_port

LISTEN = [sys.executable, "-m", "timbrel.app", "listen"]
DEVICE = (
    'pcm.{name} {{ type file; slave.pcm {{ type null }}; file "/dev/null"; infile "{path}" }}\n'
)
UNPLUGGED = "pcm.unplugged { type hw; card 31 }\n"
WITHOUT_PORTAUDIO = """
import ctypes.util
find = ctypes.util.find_library
ctypes.util.find_library = lambda name: None if "portaudio" in name else find(name)
from timbrel.app.cli import main
main()
"""


def listen(*arguments, audio=b"", command=LISTEN, **variables):
    options = {"input": audio, "capture_output": True, "timeout": 300}
    result = subprocess.run([*command, *arguments], env=environment(**variables), **options)
    return result.returncode, result.stdout.decode(), result.stderr.decode()


def events_in(output):
    return [json.loads(line) for line in output.splitlines()]


def library_events(recognizer, audio, **raw_format):
    stream = recognizer.stream(**raw_format)
    events = stream.feed(audio) + stream.close()
    assert events[0]["type"] == "window"
    return events


def assert_one_line(result, text):
    status, _, errors = result
    assert status == 1
    assert re.fullmatch(f"Error: .*{text}.*\n", errors), errors


@pytest.fixture(scope="module")
def speech(angry_path):
    return soundfile.read(angry_path, dtype="int16")[0].tobytes()


@pytest.fixture
def alsa(tmp_path):
    """Makes devices that play these files, and no others, the machine's whole sound system."""
    if sys.platform != "linux" or not ctypes.util.find_library("portaudio"):
        missing("PortAudio with ALSA is not installed")

    def configure(**paths):
        config = tmp_path / "asound.conf"
        devices = [DEVICE.format(name=name, path=path) for name, path in paths.items()]
        config.write_text("".join([UNPLUGGED, *devices]))
        return {"ALSA_CONFIG_PATH": config}

    return configure


def test_the_microphone_at_its_own_rate_gives_the_librarys_events(
    alsa, recognizer, speech, tmp_path
):
    path = tmp_path / "speech.raw"
    path.touch()
    variables = alsa(default="/dev/zero", headset=path)
    devices = {d["name"]: d for d in events_in(listen("--list-devices", "--json", **variables)[1])}
    assert {name: d["is_default"] for name, d in devices.items()} == {
        "default": True,
        "headset": False,
    }
    rate = devices["headset"]["sample_rate"]
    assert rate != 8000
    path.write_bytes(soxr.resample(np.frombuffer(speech * 3, "<i2"), 8000, rate).tobytes())

    status, output, errors = listen("--device", "HEAD", "--seconds", "5", "--json", **variables)
    assert (status, errors) == (0, "")
    heard = path.read_bytes()[: 5 * 2 * rate]
    assert events_in(output) == library_events(recognizer, heard, sample_rate=rate)

    remote = ["--url", hosted().url, "--seconds", "2"]
    variables["TIMBREL_API_KEY"] = KEY
    assert "no speech" in listen(*remote, **variables)[1]
    assert (
        "overall" in listen(*remote, "--device", str(devices["headset"]["index"]), **variables)[1]
    )


def test_missing_devices_get_a_one_line_remedy(alsa):
    assert_one_line(listen(**alsa()), "no microphone was found; plug")
    two = alsa(mic_a="/dev/zero", mic_b="/dev/zero")
    assert_one_line(listen("--device", "usb", **two), "no input device matches 'usb'.*--list-d")
    assert_one_line(listen("--device", "mic", **two), "several input devices")


def test_without_portaudio_only_the_microphone_is_lost(speech):
    command = [sys.executable, "-c", WITHOUT_PORTAUDIO, "listen"]
    assert_one_line(listen(command=command), "PortAudio is not installed.*libportaudio2")
    remote = ["-", "--url", hosted().url, "--api-key", KEY]
    status, output, _ = listen(*remote, audio=speech, command=command)
    assert status == 0
    assert "ALERT <i>any</i> speech" in output
    assert "\x1b" not in output


def test_standard_input_gives_the_librarys_events(recognizer, call_path, tmp_path):
    raw = tmp_path / "call.alaw"
    soundfile.write(raw, *soundfile.read(call_path, 15 * 8000), "ALAW", format="RAW")
    arguments = ["-", "--encoding", "alaw", "--channels", "2", "--json"]
    _, output, _ = listen(*arguments, audio=raw.read_bytes())
    expected = library_events(recognizer, raw.read_bytes(), encoding="alaw", channels=2)
    assert events_in(output) == expected


def test_a_terminal_shows_live_scores_and_ctrl_c_brings_the_summary(speech):
    screen, terminal = pty.openpty()
    options = {"stdin": subprocess.PIPE, "stdout": terminal, "stderr": terminal}
    variables = environment(TERM="xterm", COLUMNS=100)
    with subprocess.Popen([*LISTEN, "-"], env=variables, **options) as process:
        os.close(terminal)
        process.stdin.write(speech + b"\0")  # ends mid-sample, and the pipe stays open
        process.stdin.flush()
        shown = b""
        while "◀".encode() not in shown:
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        while b"overall" not in shown:
            shown += os.read(screen, 4096)
        assert process.wait(60) == 0
    os.close(screen)
    assert re.search(r"level .* dB(.|\n)*anger.*%(.|\n)*sadness.*%", shown.decode(errors="replace"))


def test_mistakes_get_one_line(speech, angry_path):
    remote = ["-", "--url", hosted().url]
    assert_one_line(listen(*remote, audio=speech), "API key")
    assert_one_line(listen("-", "--url", f"http://127.0.0.1:{free_port()}"), "cannot reach")
    assert_one_line(listen("-", "--sample-rate", "5"), "sample rate is 5 Hz")
    file_not_raw = listen(*remote, "--api-key", KEY, audio=angry_path.read_bytes())
    assert_one_line(file_not_raw, "a file, not raw audio")
    status, _, errors = listen("--sample-rate", "16000")
    assert status == 2
    assert "--sample-rate describes standard input" in errors
