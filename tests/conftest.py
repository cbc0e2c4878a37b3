import functools
import os
import signal
import tempfile
from pathlib import Path

import pytest
import tiktoken
from hypothesis import HealthCheck, settings

import bytefold
from bytefold.chat import vendors as apis
from tests.support import open_models, vocabularies
from tests.support.mirror import Mirror
from tests.support.paths import SHARED
from tests.support.vendor_server import KEYS, OTHER_SECRETS, VendorServer

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=200,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("full", settings.get_profile("seeded"), max_examples=5000)


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="whole corpora, and many more examples")


def pytest_configure(config):
    # A shell starts a background job with Ctrl-C ignored, and its children inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if hasattr(signal, "SIGHUP"):  # So does nohup with this one.
        signal.signal(signal.SIGHUP, signal.SIG_DFL)
    settings.load_profile("full" if config.getoption("--full") else "seeded")
    config.addinivalue_line("markers", "full: runs only with --full")
    config.addinivalue_line("markers", "shared: runs only with shared/ beside the clone")
    config.addinivalue_line("markers", "site: runs only if BYTEFOLD_SITE names a built site")


def pytest_collection_modifyitems(config, items):
    """Tests that do not apply are left out, so that a skip always deserves a look."""
    applies = {"full": config.getoption("--full"), "shared": SHARED.exists()}
    applies["site"] = bool(os.environ.get("BYTEFOLD_SITE"))
    items[:] = [
        item for item in items if all(applies.get(mark.name, True) for mark in item.iter_markers())
    ]


@pytest.fixture(scope="session")
def published():
    """The publisher's files, by name."""
    return vocabularies.gather()


@pytest.fixture(scope="session")
def hub_files():
    """Puts the open models in the Hub's cache, and gives their paths by `HUB_ID:FILE`."""
    return open_models.download()


@pytest.fixture(scope="session", autouse=True)
def isolated(published, tmp_path_factory):
    """Every test has all the vocabularies, a cache of its own, and no network."""
    theirs = tmp_path_factory.mktemp("tiktoken")
    vocabularies.write_tiktoken_cache(theirs, published)
    with pytest.MonkeyPatch.context() as patch:
        for name in ("BYTEFOLD_MIRROR", "DATA_GYM_CACHE_DIR", "NO_COLOR", "FORCE_COLOR"):
            patch.delenv(name, raising=False)
        patch.setenv("TIKTOKEN_CACHE_DIR", str(theirs))
        patch.setenv("BYTEFOLD_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("BYTEFOLD_OFFLINE", "1")
        yield


@pytest.fixture(scope="session", autouse=True)
def vendor_server():
    """No test can reach a vendor. Real keys are taken away, and every address is this server's:
    the variables, which child processes inherit, and the defaults behind them."""
    with VendorServer() as server, pytest.MonkeyPatch.context() as patch:
        for name in [*KEYS, *OTHER_SECRETS]:
            patch.delenv(name, raising=False)
        for vendor, contract in apis._CONTRACTS.items():
            url = server.base_urls[contract.url_variable]
            patch.setenv(contract.url_variable, url)
            patch.setitem(apis._CONTRACTS, vendor, contract._replace(default_url=url))
        direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
        patch.setenv("no_proxy", f"127.0.0.1,{direct}" if direct else "127.0.0.1")
        yield server


@pytest.fixture
def vendors(vendor_server, monkeypatch):
    """Lets a test ask that server, with the keys that it takes."""
    vendor_server.reset()
    for name, key in KEYS.items():
        monkeypatch.setenv(name, key)
    monkeypatch.delenv("BYTEFOLD_OFFLINE")
    monkeypatch.setattr("bytefold._util.retry.FIRST_PAUSE", 0)
    return vendor_server


@pytest.fixture
def empty_cache(monkeypatch, tmp_path):
    """A machine that has no vocabulary yet."""
    (tmp_path / "tmp").mkdir()
    monkeypatch.delenv("TIKTOKEN_CACHE_DIR")
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    monkeypatch.setenv("BYTEFOLD_CACHE_DIR", str(tmp_path / "cache"))
    return Path(os.environ["BYTEFOLD_CACHE_DIR"])


@pytest.fixture
def mirror(published, empty_cache, monkeypatch):
    """A local server in the publisher's place."""
    with Mirror({f"/{file.path}": published[file.name] for file in vocabularies.FILES}) as server:
        monkeypatch.setenv("BYTEFOLD_MIRROR", server.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("BYTEFOLD_OFFLINE")
        monkeypatch.setattr("bytefold._util.retry.FIRST_PAUSE", 0)
        yield server


@pytest.fixture(scope="session")
def load(isolated):
    return functools.cache(bytefold.load)


@pytest.fixture(scope="session", params=list(vocabularies.ENCODINGS))
def pair(request, load):
    """Ours and tiktoken's, for each encoding."""
    return load(request.param), tiktoken.get_encoding(request.param)


@pytest.fixture(scope="session", params=["r50k_base", "cl100k_base", "o200k_base"])
def grammar_pair(request, load):
    """Ours and tiktoken's, for each split pattern."""
    return load(request.param), tiktoken.get_encoding(request.param)
