import shutil

import pytest

from tests.helpers.dashboard import build_dashboard_shop
from tests.helpers.storefront import serve_shop

# A real catalog's pictures are on other hosts, which no test may contact.
LOOPBACK_ONLY_ARGUMENTS = [
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.*, EXCLUDE localhost",
]


@pytest.fixture(scope="session")
def client(sample_shop):
    """An HTTP client for a loopback server of the sample shop, which sends the token."""
    with serve_shop(sample_shop) as client:
        yield client


@pytest.fixture(scope="session")
def dashboard_shop(tmp_path_factory):
    return build_dashboard_shop(tmp_path_factory.mktemp("dashboard"))


@pytest.fixture(scope="session")
def dashboard_client(dashboard_shop):
    with serve_shop(dashboard_shop) as client:
        yield client


@pytest.fixture(scope="module")
def browser():
    """The system's Chromium, or else the one that `playwright install chromium` downloads."""
    sync_api = pytest.importorskip("playwright.sync_api", reason="the playwright package is not installed")
    with sync_api.sync_playwright() as playwright:
        candidates = ("chromium", "chromium-browser", playwright.chromium.executable_path)
        executable_path = next(filter(None, map(shutil.which, candidates)), None)
        if executable_path is None:
            pytest.skip("no `chromium` or `chromium-browser` on PATH, and `playwright install chromium` was not run")
        yield playwright.chromium.launch(executable_path=executable_path, args=LOOPBACK_ONLY_ARGUMENTS)


@pytest.fixture
def page(browser):
    """A page with a regular browser's user agent, since the server ignores a headless one's events."""
    user_agent = f"Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 Chrome/{browser.version} Safari/537.36"
    with browser.new_context(locale="en-GB", user_agent=user_agent) as context:
        context.set_default_timeout(120_000)
        yield context.new_page()
