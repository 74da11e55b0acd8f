import io
import subprocess

import numpy as np
import pytest
import soundfile

from tests.resources import need_program
from timbrel.core.audio.files import read_audio
from timbrel.core.audio.pcm import SILENCE, Resampler, decode_bytes, to_float
from timbrel.core.errors import AudioError


def tone(hertz, rate, seconds=2.0):
    return (0.5 * np.sin(2 * np.pi * hertz * np.arange(int(rate * seconds)) / rate)).astype("f4")


def convert(tmp_path, name, options="", rate=16000):
    source, target = tmp_path / "source.wav", tmp_path / name
    soundfile.write(source, tone(440, rate), rate)
    command = [need_program("ffmpeg"), "-v", "error", "-i", source, *options.split(), target]
    subprocess.run(command, check=True)
    return target


@pytest.mark.parametrize(("encoding", "subtype"), [("mulaw", "ULAW"), ("alaw", "ALAW")])
def test_g711_matches_libsndfile(encoding, subtype):
    codes = bytes(range(256))
    layout = {"format": "RAW", "subtype": subtype, "samplerate": 8000, "channels": 1}
    expected, _ = soundfile.read(io.BytesIO(codes), dtype="float32", **layout)
    np.testing.assert_array_equal(decode_bytes(codes, encoding), expected)
    assert abs(decode_bytes(SILENCE[encoding], encoding)[0]) == abs(expected).min()


@pytest.mark.parametrize("rate", [11025, 16000, 44100, 48000])
def test_resampling_keeps_the_band_and_removes_what_would_alias(rate):
    converted = Resampler(rate).convert(tone(1000, rate) + tone(5000, rate), last=True)
    np.testing.assert_allclose(converted[400:-400], tone(1000, 8000)[400:-400], atol=2e-3)


@pytest.mark.parametrize(
    ("samples", "expected"),
    [
        (np.array([-32768, 16384], "i2"), [-1, 0.5]),
        (np.array([-(2**31), 2**30], "i4"), [-1, 0.5]),
        (np.array([0, 192], "u1"), [-1, 0.5]),
        (np.array([-1, 0.5]), [-1, 0.5]),
    ],
)
def test_arrays_are_scaled_by_their_type(samples, expected):
    assert to_float(samples).tolist() == expected


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.wav", "-c:a pcm_u8"),
        ("a.wav", "-c:a pcm_s24le -ac 2"),
        ("a.wav", "-c:a pcm_f32le -ar 44100"),
        ("a.wav", "-c:a pcm_mulaw -ar 8000"),
        ("a.wav", "-c:a pcm_alaw -ar 8000"),
        ("a.wav", "-c:a gsm_ms -ar 8000"),
        ("a.gsm", "-ar 8000"),
        ("a.wav", "-c:a adpcm_ima_wav"),
        ("a.wav", "-c:a adpcm_ms"),
        ("a.flac", ""),
        ("a.ogg", "-c:a libvorbis"),
        ("a.mp3", "-ac 2"),
        ("a.m4a", ""),
        ("a.webm", "-c:a libopus -live 1"),
    ],
)
def test_formats_decode_to_the_same_tone(tmp_path, name, options):
    samples = read_audio(convert(tmp_path, name, options))[:, 0]
    assert len(samples) == pytest.approx(16000, abs=1100)
    middle = samples[4000:12000]
    assert np.abs(np.fft.rfft(middle)).argmax() == 440
    assert 0.2 < middle.std() < 0.4


@pytest.mark.parametrize(
    ("name", "options"), [("a.wav", ""), ("a.flac", ""), ("a.m4a", "-movflags faststart")]
)
def test_a_truncated_file_is_refused(tmp_path, name, options):
    whole = convert(tmp_path, name, options).read_bytes()
    with pytest.raises(AudioError, match="truncated"):
        read_audio(io.BytesIO(whole[: len(whole) * 3 // 4]))


def test_a_wav_written_to_a_pipe_is_not_taken_for_truncated(tmp_path):
    command = ["ffmpeg", "-v", "error", "-i", convert(tmp_path, "a.wav"), "-f", "wav", "-"]
    piped = subprocess.run(command, check=True, capture_output=True).stdout
    assert len(read_audio(io.BytesIO(piped))) == 16000


@pytest.mark.parametrize(("content", "cause"), [(b"", "empty"), (b"Dear sir,\n" * 99, "not audio")])
def test_what_is_not_audio_is_named(content, cause):
    with pytest.raises(AudioError, match=cause):
        read_audio(io.BytesIO(content))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.ffconcat", "ffconcat version 1.0\nfile a.mp3\n"),
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\na.mp3\n#EXT-X-ENDLIST\n"),
    ],
)
def test_a_playlist_does_not_lead_to_another_file(tmp_path, name, text):
    convert(tmp_path, "a.mp3")
    (tmp_path / name).write_text(text)
    with pytest.raises(AudioError, match="not audio"):
        read_audio(tmp_path / name)
