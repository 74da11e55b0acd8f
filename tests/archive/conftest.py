import pytest

from tests.resources import corpus


@pytest.fixture(scope="package")
def archive(tmp_path_factory):
    """A folder of 40 different clips."""
    folder = tmp_path_factory.mktemp("archive")
    for clip in sorted(corpus("emodb/audio").iterdir())[:40]:
        (folder / clip.name).symlink_to(clip)
    return folder


@pytest.fixture(scope="package")
def expected(archive, recognizer):
    return [recognizer.analyze(clip) for clip in sorted(archive.iterdir())]
