import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.resources import corpus
from timbrel.core.errors import TimbrelError
from timbrel.models.manifest import Clip, read_manifest

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
HEADER = "path,emotion,speaker,start,end,channel,arousal\n"


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("clips")
    touch(root, "audio/a.wav", "audio/b, c;d.wav")
    return root


def read(folder, text, **options):
    (folder / "m.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_manifest(folder / "m.csv", **options)


def test_reads_spans_and_other_columns(folder):
    text = HEADER + "audio/a.wav,frustrated,ann,1.5,1234.125,1,0.40\naudio/a.wav,calm,bo,,,,\n"
    path = folder / "audio/a.wav"
    assert read(folder, text) == [
        Clip(path, "frustrated", "ann", 1.5, 1234.125, 1, folder.name, 2, {"arousal": "0.4"}),
        Clip(path, "calm", "bo", None, None, None, folder.name, 3, {}),
    ]


@seeded
@given(
    rows=st.lists(
        st.tuples(
            st.sampled_from(["audio/a.wav", "audio/b, c;d.wav"]),
            st.sampled_from(["anger", "très fâché"]),
            st.sampled_from(["007", 'lee, "ann"', "王"]),
            st.integers(0, 400_000).map(lambda centiseconds: centiseconds / 100),
            st.integers(-100, 100).map(lambda percent: percent / 100),
        ),
        min_size=1,
        max_size=4,
        unique_by=lambda row: row[3],
    ),
    order=st.permutations(range(5)),
    delimiter=st.sampled_from(",;\t|"),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig"]),
    case=st.sampled_from([str.lower, str.upper, str.title]),
    decimal=st.sampled_from(".,"),
    slash=st.sampled_from("/\\"),
    space=st.sampled_from(["", " "]),
    titles=st.lists(st.sampled_from([[], ["Calls, March; draft"], ["sep=;"], ["", ""]])),
    blank=st.sampled_from([[], [[]], [[""] * 5]]),
    padding=st.integers(0, 2),
)
def test_any_spreadsheet_dialect_gives_the_same_clips(
    folder, rows, order, delimiter, newline, quoting, encoding, case, decimal, slash, space,
    titles, blank, padding,
):  # fmt: skip
    def laid_out(cells):
        return [space + cells[index] + space for index in order] + [""] * padding

    table = [*titles, laid_out(list(map(case, ["path", "emotion", "speaker", "start", "valence"])))]
    expected = []
    for path, emotion, speaker, start, valence in rows:
        numbers = [str(number).replace(".", decimal) for number in (start, valence)]
        cells = [path.replace("/", slash), case(emotion), case(speaker), *numbers]
        table += [*blank, laid_out(cells)]
        extra = {"valence": f"{valence:g}"}
        row = len(table)
        expected.append(
            Clip(folder / path, emotion, speaker, start, None, None, folder.name, row, extra)
        )
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=newline, quoting=quoting).writerows(table)
    assert read(folder, text.getvalue().encode(encoding)) == expected


@seeded
@given(
    st.binary()
    | st.lists(
        st.sampled_from(["audio/a.wav,anger,ann,", "1", "9" * 400, *',;."-e\n\r\0\\ ']) | st.text()
    ).map(lambda parts: (HEADER + "".join(parts)).encode())
)
def test_any_bytes_give_sound_clips_or_a_one_line_message(folder, data):
    try:
        clips, message = read(folder, data), ""
    except TimbrelError as error:
        clips, message = [], str(error)
    assert clips or (message.startswith(str(folder / "m.csv")) and "\n" not in message)
    assert all(clip.path.is_file() and clip.emotion and clip.speaker for clip in clips)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("audio/gone.wav,anger,ann", "no such file.*gone.wav"),
        ("audio,anger,ann", "no such file"),
        ("audio/a.wav,,ann", "emotion is empty"),
        ("audio/a.wav,anger", "speaker is empty"),
        ("audio/a.wav,an\x1bger,ann", "control character"),
        ("audio/a.wav,anger,ann,1:30", "start is '1:30'"),
        ("audio/a.wav,anger,ann,nan", "start is 'nan'"),
        ("audio/a.wav,anger,ann,-1", "cannot be negative"),
        ("audio/a.wav,anger,ann,2,2", "not after start"),
        ("audio/a.wav,anger,ann,,,0.5", "whole number"),
        ("audio/a.wav,anger,ann,,,,5", "between -1 and 1"),
        ('audio/a.wav,anger,ann,"1,234"', "write 1.2340 or 1234"),
        ("audio/a.wav,anger,ann,1,5,3,,", "8 cells under 7 headings"),
        ('audio/a.wav,"anger,ann', "quotation marks"),
        ("audio\\a.wav,anger,bo,0,9", "same audio as row 2"),
    ],
)
def test_a_bad_row_is_named_with_its_cause(folder, row, cause):
    with pytest.raises(TimbrelError, match=f"m.csv, row 4: .*{cause}"):
        read(folder, f"{HEADER}audio/a.wav,calm,ann,,9,,\n\n{row}\n")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no header row"),
        (HEADER, "no clips"),
        ("path,emotion\naudio/a.wav,anger", "no 'speaker' column"),
        ("path,emotion,speaker,Emotion\n", "two columns are named 'emotion'"),
        ((HEADER + "audio/a.wav,anger,José").encode("cp1252"), "row 2: not UTF-8"),
        (HEADER.encode("utf-16"), "row 1: not UTF-8"),
        (HEADER + "x,a,b\ny,a,b\nz,a,b", r"row 2: no such file.*2 more missing: rows 3, 4"),
        ("path;emotion;speaker;start;end\naudio/a.wav;a;b;0,5;1.234", "1.2340 or 1234"),
    ],
)
def test_a_bad_manifest_names_the_cause(folder, text, cause):
    with pytest.raises(TimbrelError, match=cause):
        read(folder, text)


def test_three_decimals_follow_the_files_own_mark(folder):
    assert read(folder, "path;start\naudio/a.wav;1,234", labelled=False)[0].start == 1.234
    assert read(folder, "path,start\naudio/a.wav,1.234", labelled=False)[0].start == 1.234
    text = 'path,start,end\naudio/a.wav,"1,234","2,5"'
    assert read(folder, text, labelled=False)[0].start == 1.234


@pytest.mark.parametrize("joint", ["/", "_"])
def test_folders_give_labels_and_speakers(tmp_path, joint):
    names = [f"Anger/Ann{joint}1.WAV", f"Anger/bo{joint}2.mp3", f"calm/ann{joint}3_x.flac"]
    touch(tmp_path, *names, "Anger/._ann_1.wav", "Anger/notes.txt", ".trash/x.wav")
    assert [(clip.path, clip.emotion, clip.speaker) for clip in read_manifest(tmp_path)] == [
        (tmp_path / names[0], "anger", "ann"),
        (tmp_path / names[1], "anger", "bo"),
        (tmp_path / names[2], "calm", "ann"),
    ]


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["anger/1.wav"], "cannot tell who speaks"),
        (["anger/1_x.wav", "anger/2_x.wav", "calm/3_x.wav"], "do not look like speakers"),
        (["anger/anger_1.wav", "anger/anger_2.wav", "calm/calm_1.wav"], "do not look like"),
        (["anger/call_1.wav", "calm/call_2.wav"], "do not look like speakers"),
        (["anger/ann/1.wav", "2.wav"], "has no label"),
    ],
)
def test_folders_never_guess(tmp_path, names, cause):
    touch(tmp_path, *names)
    with pytest.raises(TimbrelError, match=cause):
        read_manifest(tmp_path)
    assert len(read_manifest(tmp_path, labelled=False)) == len(names)


def test_a_corpus_folder_is_read_from_its_manifest():
    clips = read_manifest(corpus("emodb"))
    assert (len(clips), len({clip.speaker for clip in clips})) == (535, 10)
    assert (clips[0].corpus, clips[0].extra["language"]) == ("emodb", "de")
