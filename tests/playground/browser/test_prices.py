"""Prices, context windows and typed numbers."""

import re

import pytest
from playwright.sync_api import expect

from bytefold.registry import models, price_list, prices
from tests.playground.browser.actions import CATS, box, figure, tokens


def test_each_listed_model_shows_its_own_figures_or_that_it_has_none(page, visit):
    visit(text=CATS)
    page.get_by_label("Priced as").select_option("gpt-5")
    picker = page.get_by_role("combobox", name="Tokenizer")
    for model in models.known_names():
        picker.select_option(model)
        if price_list.find(model):
            expect(page.get_by_text(f"as input to {model}", exact=True)).to_be_visible()
            shown = page.locator(".totals").inner_text()
            assert prices.find_price(model).rates() in shown
            window = prices.context_window(model)
            assert (f"of {window:,}" if window else "not known") in shown
        else:
            expect(page.get_by_text(f"none listed for {model}", exact=True)).to_be_visible()
            assert "$" not in page.locator(".totals").inner_text()
            assert figure(page, "Context window").inner_text() == "–"


@pytest.mark.parametrize("touched", ["gpt-5", "own"])
@pytest.mark.parametrize("how", ["here", "in another view", "by a link"])
def test_picking_a_model_overrides_priced_as(page, visit, address, touched, how):
    visit(text=CATS)
    page.get_by_label("Priced as").select_option(touched)
    page.wait_for_url(re.compile(f"model={touched}"))
    if how == "in another view":
        page.get_by_role("link", name="Diff").click()
    if how == "by a link":
        page.goto(f"{address}#view=tokenize&tokenizer=o3")
    else:
        page.get_by_role("combobox", name="Tokenizer").select_option("o3")
        page.wait_for_url(re.compile("tokenizer=o3"))
        page.get_by_role("link", name="Tokenize").click()
    expect(page.get_by_label("Priced as")).to_have_value("o3")
    expect(page.locator(".totals")).to_contain_text(prices.find_price("o3").rates())


def test_typed_numbers_are_read_as_meant_or_refused(page, visit):
    visit(text=CATS, model="own", input_price="3", context_window="1e3")
    totals = page.locator(".totals")
    expect(totals).to_contain_text(re.compile(r"of 1,000.*\$3.00 input"))
    for name, typed, shown in [
        ("Context window", "1e6", "of 1,000,000"),
        ("Context window", "128k", "of 128,000"),
        ("Context window", "1,000", "of 1,000"),
        ("Context window", "1.000", "not known.*'1.000' is not a whole number"),
        ("Dollars per million tokens", "2,5", "give a price.*'2,5' is not a price"),
        ("Dollars per million tokens", "$2.5", r"\$2.50 input"),
        ("Dollars per million tokens", "1,000", "give a price.*'1,000' is not a price"),
    ]:
        box(page, name).clear()
        box(page, name).press_sequentially(typed)
        expect(totals).to_contain_text(re.compile(f"{shown}(?![,0])"))
    expect(tokens(page)).to_have_count(7)

    visit("train")
    box(page, "Merges at most").fill("1.000")
    expect(page.locator(".error")).to_contain_text("'1.000' is not a whole number")
    box(page, "Merges at most").fill("1k")
    page.wait_for_url(re.compile("merges=1000&"))
