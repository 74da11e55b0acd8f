import os
import shutil

import pytest

from tests.cli.commands import analyses, timbrel
from timbrel.app.archive.results import open_results
from timbrel.core.errors import TimbrelError

PIECES = {"/a": b"one\ntwo\n", "/b": b"three\n", os.fsdecode(b"/\xff"): b"four\n"}
WHOLE = b"header\n" + b"".join(PIECES.values())


def write(path, settings="same", count=None):
    """Adds the pieces that are missing, and returns their names."""
    with open_results(path, settings, b"header\n") as results:
        missing = [name for name in PIECES if results.stamp(name) is None]
        for name in missing[:count]:
            results.add(name, "stamp", PIECES[name])
    return missing


@pytest.mark.parametrize(("count", "piece"), list(enumerate([b"header\n", *PIECES.values()])))
def test_a_crash_at_any_byte_resumes_to_the_same_bytes(tmp_path, count, piece):
    for unwritten in range(len(piece) + 1):
        path = tmp_path / str(unwritten)
        write(path, count=count)
        os.truncate(path, path.stat().st_size - unwritten)
        kept = path.read_bytes()
        assert write(path) == [name for name in PIECES if PIECES[name] not in kept]
        assert path.read_bytes() == WHOLE


@pytest.mark.parametrize(
    ("content", "settings", "cause"),
    [
        (WHOLE.replace(b"two", b"2"), "same", "was changed"),
        (WHOLE + b"my note\n", "same", "no earlier run wrote"),
        (b"mine\n", "same", "was changed"),
        (WHOLE[:-3] + b"\n", "same", "was changed"),
        (WHOLE, "other", "another model"),
    ],
)
def test_edits_and_other_settings_are_refused_untouched(tmp_path, content, settings, cause):
    path = tmp_path / "out"
    write(path)
    path.write_bytes(content)
    with pytest.raises(TimbrelError, match=cause):
        write(path, settings)
    assert path.read_bytes() == content


def test_deleting_the_output_starts_afresh(tmp_path):
    write(tmp_path / "out")
    (tmp_path / "out").unlink()
    assert write(tmp_path / "out", "other") == list(PIECES)
    assert (tmp_path / "out").read_bytes() == WHOLE


def test_one_run_at_a_time(tmp_path):
    write(tmp_path / "out")
    with (
        open_results(tmp_path / "out", "same", b""),
        pytest.raises(TimbrelError, match="another run"),
    ):
        write(tmp_path / "out")


def test_a_second_run_adds_new_and_mended_files_only(tmp_path, monkeypatch, angry_path):
    calls, output = tmp_path / "calls", tmp_path / "out.jsonl"
    calls.mkdir()
    shutil.copyfile(angry_path, calls / "b.flac")
    (calls / "c.flac").touch()
    assert timbrel("analyze", calls, "-o", output).exit_code == 1

    for name in ("a.flac", "c.flac"):
        shutil.copyfile(angry_path, calls / name)
    monkeypatch.chdir(calls)
    result = timbrel("analyze", ".", "a.flac", "-o", output)
    assert (result.exit_code, result.stderr) == (0, "Resuming: 1 of 3 files are already done.\n")
    sources = [analysis["source"] for analysis in analyses(output.read_text())]
    assert sources == [str(calls / "b.flac"), "a.flac", "c.flac"]

    os.truncate("a.flac", 100)
    assert "a.flac: changed since" in timbrel("analyze", ".", "-o", output).stderr
    assert "another model" in timbrel("analyze", ".", "-o", output, "--model", "hhhc").stderr
