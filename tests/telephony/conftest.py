import uuid

import pytest

from tests.telephony.calls import telephony_server
from tests.telephony.senders import CREDENTIALS


@pytest.fixture(scope="session")
def secured():
    """Two workers, every credential set, and the default roles."""
    with telephony_server(TIMBREL_WORKERS=2, **CREDENTIALS) as server:
        yield server
        assert "Traceback" not in server.log()


@pytest.fixture(scope="session")
def permissive():
    """No keys, everyone scored, and little patience."""
    settings = {"TIMBREL_SCORED_ROLES": "customer,agent,mixed", "TIMBREL_IDLE_SECONDS": 3}
    with telephony_server(**settings) as server:
        yield server
        assert "Traceback" not in server.log()


@pytest.fixture
def call_id():
    return str(uuid.uuid4())
