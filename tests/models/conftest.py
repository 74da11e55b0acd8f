"""Real speech for training, cut small so that a model takes seconds."""

import csv
import shutil

import pytest

from tests.resources import corpus

SPEAKERS = ("emodb-03", "emodb-08", "emodb-11", "emodb-13", "emodb-14", "emodb-15")
CLIPS_EACH = 3
SMALL_RECIPE = """
[scorers.supervector]
features = { kind = "mfcc" }
classifier = { kind = "supervector_svm", components = 8 }
"""


@pytest.fixture(scope="session")
def rows():
    """Three angry, neutral and sad clips by each of six speakers."""
    with corpus("emodb/manifest.csv").open() as file:
        every = list(csv.DictReader(file))
    return [
        {"path": row["path"], "emotion": emotion, "speaker": speaker}
        for speaker in SPEAKERS
        for emotion in ("anger", "neutral", "sadness")
        for row in [r for r in every if (r["speaker"], r["emotion"]) == (speaker, emotion)][
            :CLIPS_EACH
        ]
    ]


@pytest.fixture(scope="session")
def data(tmp_path_factory, rows):
    """A folder with those clips, and the recipe `small.toml`."""
    folder = tmp_path_factory.mktemp("data")
    (folder / "audio").mkdir()
    for row in rows:
        shutil.copy(corpus(f"emodb/{row['path']}"), folder / row["path"])
    (folder / "small.toml").write_text(SMALL_RECIPE)
    return folder


@pytest.fixture
def manifest(data, request):
    """Writes rows as a manifest beside the clips."""

    def write(rows):
        path = data / f"{request.node.originalname}.csv"
        with path.open("w", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
        return path

    return write
