import pytest

from tests.console.browser import chromium


# Not for the whole session: Playwright holds this thread's event loop while it runs.
@pytest.fixture(scope="module")
def browser(angry_path, tmp_path_factory):
    with chromium(angry_path, tmp_path_factory.mktemp("browser")) as browser:
        yield browser
