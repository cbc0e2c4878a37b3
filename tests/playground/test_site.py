"""What only the static site does. The tests in `browser/` run against it too."""

import gzip
import zipfile

import pytest
from playwright.sync_api import expect

from tests.playground.browser.actions import (
    CATS,
    box,
    figure,
    open_file,
    picker,
    settle,
    switch_to,
    tokens,
)
from tests.support import texts
from tests.support.open_models import BERT, SMOL, T5

pytestmark = pytest.mark.site
expect.set_options(timeout=60_000)
ALL_IDS = """async ([tokenizer, text]) => {
    const { ask } = await import("./api.js");
    const ids = [];
    for (let total = 1; ids.length < total; ) {
        const page = await ask("tokenize", { tokenizer, text, offset: ids.length, limit: 10000 });
        ids.push(...page.tokens.slice(ids.length - page.offset).map(({ id }) => id));
        total = page.total.tokens;
    }
    return ids;
}"""


@pytest.fixture
def newcomer(browser, site):
    """A page in a browser that has never been to the site."""
    with browser.new_context() as context:
        context.set_default_timeout(60_000)
        site.requests.clear()
        yield context.new_page()
    site.is_down = False


def test_a_first_visit_is_small_and_sends_no_text(newcomer, site, site_folder):
    newcomer.goto(f"{site.address}#tokenizer=o200k_base&text=Secret", wait_until="commit")
    expect(newcomer.get_by_role("progressbar")).to_be_visible()
    expect(figure(newcomer, "Tokens")).to_have_text("1")
    expect(newcomer.get_by_role("progressbar")).to_have_count(0)
    paths = [path.partition("?")[0] or "index.html" for path in site.requests]
    assert sum((site_folder / path).stat().st_size for path in paths) <= 10**7
    assert [path for path in paths if "vocabularies" in path] == [
        "vocabularies/o200k_base.tiktoken.gzipped"
    ]
    newcomer.evaluate("navigator.serviceWorker.ready")
    site.requests.clear()
    box(newcomer).fill(CATS)
    expect(tokens(newcomer)).to_have_count(7)
    assert site.requests == []


def test_a_second_visit_needs_no_network(newcomer, site):
    newcomer.goto(f"{site.address}#tokenizer=gpt-4&text={CATS}")
    settle(newcomer)
    newcomer.evaluate("navigator.serviceWorker.ready")
    assert not any("o200k" in path for path in site.requests)
    site.is_down = True
    newcomer.context.new_cdp_session(newcomer).send("Network.clearBrowserCache")
    newcomer.goto("about:blank")
    newcomer.goto(f"{site.address}#tokenizer=gpt-4&text={CATS}")
    expect(tokens(newcomer)).to_have_count(8)
    newcomer.get_by_role("combobox", name="Tokenizer").select_option("gpt2")
    expect(newcomer.locator("#notice")).to_contain_text("could not be downloaded")
    site.is_down = False
    newcomer.get_by_role("combobox", name="Tokenizer").select_option("gpt2")
    expect(tokens(newcomer)).to_have_count(9)


def test_compare_keeps_its_tokenizers_through_a_break_in_the_network(newcomer, site):
    newcomer.goto(site.address)
    settle(newcomer)
    site.is_down = True
    switch_to(newcomer, "Compare")
    expect(newcomer.locator(".error")).to_have_count(2)
    settle(newcomer)
    site.is_down = False
    newcomer.reload()
    expect(newcomer.get_by_role("listbox")).to_have_count(3)


def test_a_damaged_vocabulary_is_refused_and_not_kept(newcomer, site):
    newcomer.goto(site.address)
    settle(newcomer)
    site.replaced["vocabularies/cl100k_base.tiktoken.gzipped"] = gzip.compress(b"YQ== 0\n")
    picker(newcomer).select_option("cl100k_base")
    expect(newcomer.locator("#notice")).to_contain_text("is damaged")
    site.replaced.clear()
    box(newcomer).fill(CATS)
    picker(newcomer).select_option("cl100k_base")
    expect(tokens(newcomer)).to_have_count(8)


def test_ids_equal_the_native_ones(newcomer, site, load):
    newcomer.goto(site.address)
    settle(newcomer)
    corpora = [texts.corpus(name, False) for name in texts.CORPORA if "flores" not in name]
    samples = ["".join(text[:600] for text in own[:: len(own) // 40 + 1]) for own in corpora]
    samples += [texts.mixed(0, 3000), "a" * 9000]
    for name in ("o200k_base", "cl100k_base", "gpt2", SMOL, BERT, f"{T5}:spiece.model"):
        for text in samples:
            assert newcomer.evaluate(ALL_IDS, [name, text]) == load(name).encode(text), name


def test_a_file_that_needs_the_installed_product_says_so(newcomer, site):
    newcomer.goto(site.address)
    settle(newcomer)
    open_file(newcomer, "a.pdf", b"%PDF-1.4 cut")
    expect(newcomer.locator(".error")).to_contain_text("needs the installed bytefold")


def test_the_wheel_has_the_package_and_its_core(site_folder):
    [path] = site_folder.glob("bytefold-*-pyodide_*_wasm32.whl")
    with zipfile.ZipFile(path) as wheel:
        assert wheel.read("bytefold/_core.cpython-313-wasm32-emscripten.so")[:4] == b"\0asm"
        assert "bytefold/cli/group.py" in wheel.namelist()
