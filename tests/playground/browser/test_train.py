"""The Train view."""

import pytest
from playwright.sync_api import expect

from tests.playground.browser.actions import box, paste, press


@pytest.mark.parametrize(
    ("preset", "left", "vocabulary", "word"),
    [
        ("Turkish houses", [63, 54, 46, 39, 33, 28], 11, ["ev", "ler", "de"]),
        ("Turkish roads", [42, 34, 29, 25, 22], 13, ["yol", "l", "a", "r", "da"]),
        ("Dutch cats", [62, 54, 48, 43, 24], 267, ["·kat"]),
    ],
)
def test_train(page, visit, preset, left, vocabulary, word):
    visit("train")
    press(page, preset)
    caption = page.locator(".caption")
    for count in left[:-1]:
        expect(caption).to_contain_text(f"{count} tokens")
        press(page, "Next")
    page.get_by_role("slider").press("End")
    expect(caption).to_contain_text(f"{left[-1]} tokens")
    expect(page.locator(".figure").first).to_have_text(f"{vocabulary} tokens")
    expect(page.locator("tbody tr").first.locator(".bf-token")).to_have_text(word)
    page.get_by_role("slider").press("Home")
    expect(page.locator(".ranking li b").first).to_have_text(str(left[0] - left[1]))


def test_the_corpus_tells_its_own_kind_unless_one_is_chosen(page, visit):
    visit("train")
    kind, corpus = page.get_by_label("Read as"), page.locator(".corpus")
    paste(page, box(page, "Corpus"), "In 1984, the cat sat on the mat.")
    expect(kind).to_have_value("text")
    expect(corpus).to_contain_text("cat")
    box(page, "Corpus").fill("low 5, lower 2")
    expect(corpus.get_by_role("listitem")).to_have_text(["5 ×low", "2 ×lower"])
    box(page, "Corpus").fill("low 5, lower 2, lowest")
    expect(page.locator(".error")).to_contain_text("'lowest' is not a word and its count")
    kind.select_option("text")
    box(page, "Corpus").press_sequentially(" 7")
    expect(corpus).to_contain_text("7")
    expect(kind).to_have_value("text")
    expect(page.locator(".note")).to_contain_text("looks like words and counts")


def test_an_early_stop_names_no_control_that_the_page_lacks(page, visit):
    visit("train", corpus="ab ab", kind="text", merges=50, step=50)
    expect(page.get_by_role("main")).to_contain_text("Training stops: no pair")
    expect(page.get_by_role("main")).not_to_contain_text("minimum count")


def test_on_a_phone_next_and_the_tried_word_are_in_sight_together(page, visit):
    page.set_viewport_size({"width": 320, "height": 568})
    visit("train")
    page.locator(".merges").evaluate("card => card.scrollIntoView()")
    expect(page.get_by_role("button", name="Next")).to_be_in_viewport(ratio=1)
    expect(page.locator("tbody tr").first).to_be_in_viewport(ratio=1)
