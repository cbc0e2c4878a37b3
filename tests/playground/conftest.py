"""The playground in Chromium."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from tests.support import site_server
from tests.support.playground_server import checkpoint, serving


@pytest.fixture(scope="package")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    with sync_playwright() as playwright:
        if path is None and not (path := shutil.which(playwright.chromium.executable_path)):
            end = pytest.fail if os.environ.get("BYTEFOLD_REQUIRE_BROWSER") == "1" else pytest.skip
            end("no Chromium was found; install it, or run `playwright install chromium`")
        with playwright.chromium.launch(executable_path=path) as browser:
            yield browser


@pytest.fixture(scope="package")
def site_folder():
    return Path(os.environ["BYTEFOLD_SITE"]).resolve()


@pytest.fixture(scope="package")
def site(site_folder, hub_files):
    with site_server.serving(site_folder, hub_files) as server:
        yield server


@pytest.fixture(scope="package")
def server_address(hub_files, tmp_path_factory):
    model = checkpoint(tmp_path_factory.mktemp("model"))
    with serving("-t", "gpt2", "--checkpoint", model) as address:
        yield address


@pytest.fixture(params=["server", pytest.param("site", marks=pytest.mark.site)])
def is_site(request):
    return request.param == "site"


@pytest.fixture
def address(browser, is_site, request):
    value = request.getfixturevalue
    return value("site").address if is_site else value("server_address")


@pytest.fixture
def default(is_site):
    """The tokenizer that the page opens with."""
    return "o200k_base" if is_site else "gpt2"


@pytest.fixture(scope="package")
def tab(browser):
    return browser.new_page(permissions=["clipboard-read", "clipboard-write"])


@pytest.fixture
def page(tab, address):
    """No test may raise an error in the page, or make it ask anything of another server."""
    faults = []
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "request": lambda request: (
            request.url.startswith((address, "blob:")) or faults.append(request.url)
        ),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    tab.set_viewport_size({"width": 1280, "height": 800})
    yield tab
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert faults == []
