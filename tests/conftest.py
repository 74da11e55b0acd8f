import signal

import pytest

from tests.resources import corpus

# A shell's background job ignores Ctrl-C, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def recognizer():
    from timbrel.models import load

    return load()


@pytest.fixture(scope="session")
def call_path():
    """A calm stereo bank call: channel 0 is the caller."""
    return corpus("calls/audio/0002f70f7386445b.flac")


@pytest.fixture(scope="session")
def angry_path():
    """Two seconds of shouted anger, mono."""
    return corpus("emodb/audio/03a05Wa.flac")
