import pytest

from tests.server.talking import pcm
from tests.serving import serve, shared_server

# Fires on any speech, whatever the model makes of it.
RULES = """
[[rule]]
name = "any-speech"
measure = "arousal"
above = -0.99
seconds = 0.5
"""


@pytest.fixture(scope="session")
def server():
    return shared_server()


@pytest.fixture(scope="session")
def speech(angry_path):
    """A couple of seconds of s16le at 8 kHz."""
    return pcm(angry_path)


@pytest.fixture(scope="session")
def rules_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("rules") / "rules.toml"
    path.write_text(RULES)
    return path


@pytest.fixture(scope="session")
def strict(rules_path):
    """Keys, one allowed origin, one model, its own rules and tight limits."""
    with serve(
        *("--model", "supervector", "--rules", rules_path),
        TIMBREL_API_KEYS="first-secret, second/secret+=",
        TIMBREL_ALLOWED_ORIGINS="https://desk.example.com/",
        TIMBREL_IDLE_SECONDS=2,
        TIMBREL_MAX_STREAMS=3,
        TIMBREL_MAX_SUBSCRIBERS=2,
        TIMBREL_MAX_UPLOAD_BYTES=3_000_000,
        TIMBREL_MAX_UPLOAD_SECONDS=300,
        TIMBREL_MAX_CALL_SECONDS=300,
        TIMBREL_KEEP_CALLS=3,
    ) as server:
        server.key = {"Authorization": "Bearer first-secret"}
        yield server
