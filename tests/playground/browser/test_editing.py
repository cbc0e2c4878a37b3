"""Typed text is never lost, and each change to it can be undone."""

import re

import pytest
from playwright.sync_api import expect

from tests.playground.browser.actions import (
    CATS,
    box,
    figure,
    open_file,
    paste,
    press,
    switch_to,
)

UNDO, REDO = "ControlOrMeta+z", "ControlOrMeta+Shift+z"


def test_a_dropped_file_keeps_its_line_ends_through_an_edit(page, visit):
    visit(text="")
    dropped = page.evaluate_handle(
        """(bytes) => {
            const data = new DataTransfer();
            data.items.add(new File([new Uint8Array(bytes)], "notes.txt"));
            return data;
        }""",
        list("één\r\ntwee\r\n".encode("utf-16")),
    )
    box(page).dispatch_event("drop", {"dataTransfer": dropped})
    expect(figure(page, "Characters")).to_have_text("11")
    for key in ("ControlOrMeta+Home", "End", "!", "Enter"):
        box(page).press(key)
    page.wait_for_url(re.compile("n%21%0A%0D%0Atwee%0D%0A&"))
    press(page, "Remove them")
    expect(figure(page, "Characters")).to_have_text("11")
    page.locator("[type=file]").set_input_files(
        {"name": "a.pdf", "mimeType": "application/pdf", "buffer": b"%PDF-1.4 cut"}
    )
    expect(page.locator(".error")).to_contain_text("a.pdf")
    expect(box(page)).to_have_value("één!\n\ntwee\n")


def test_undo_goes_a_word_at_a_time_and_outlasts_the_box(page, visit):
    visit(text="")
    box(page).press_sequentially("one two")
    page.get_by_role("radio", name="Ids to decode").check()
    expect(page.locator(".decoded")).to_have_text("one two")
    page.get_by_role("radiogroup", name="Input is").get_by_label("Text").check()
    switch_to(page, "Diff")
    switch_to(page, "Tokenize")
    for key, text in [(UNDO, "one"), (UNDO, ""), (REDO, "one"), (REDO, "one two")]:
        box(page).press(key)
        expect(box(page)).to_have_value(text)
        expect(figure(page, "Characters")).to_have_text(str(len(text)))


def test_a_file_can_be_undone_and_redone_with_its_line_ends(page, visit):
    visit(text="")
    box(page).press_sequentially("mine")
    open_file(page, "notes.txt", b"a\r\nb\r\n")
    expect(figure(page, "Characters")).to_have_text("6")
    box(page).press(UNDO)
    expect(box(page)).to_have_value("mine")
    expect(figure(page, "Characters")).to_have_text("4")
    box(page).press(REDO)
    expect(figure(page, "Characters")).to_have_text("6")


@pytest.mark.parametrize(
    ("view", "name"),
    [
        ("tokenize", "Input"),
        ("steps", "Sentence"),
        ("train", "Corpus"),
        ("compare", "Text"),
        ("diff", "Prompt B"),
        ("chat", "Conversation"),
    ],
)
def test_an_example_can_be_undone_without_a_keyboard(page, visit, view, name):
    visit(view)
    box(page, name).fill("my own words")
    page.get_by_role("group", name="Examples").get_by_role("button").last.click()
    expect(box(page, name)).not_to_have_value("my own words")
    press(page, "Undo")
    expect(box(page, name)).to_have_value("my own words")
    page.wait_for_url(re.compile(r"=my\+own\+words"))


def test_undo_in_another_box_leaves_the_text_alone(page, visit):
    visit(text="", model="own")
    box(page).press_sequentially("mine")
    box(page, "Context window").press(UNDO)
    expect(box(page)).to_have_value("mine")


def test_a_text_too_long_for_a_link_outlasts_reload_back_and_forward(page, visit):
    text = (f"{CATS} " * 50) * 100
    visit(text="earlier")
    paste(page, box(page), text)
    page.wait_for_url(re.compile("omitted=text"))
    page.reload()
    expect(figure(page, "Characters")).to_have_text("110,000")
    switch_to(page, "Diff")
    page.reload()
    switch_to(page, "Tokenize")
    expect(figure(page, "Characters")).to_have_text("110,000")
    box(page).fill("later")
    for move, shown in [(page.go_back, "110,000"), (page.go_forward, "5")]:
        move()
        expect(box(page, "Prompt A")).to_be_visible()
        move()
        expect(figure(page, "Characters")).to_have_text(shown)


@pytest.mark.parametrize(
    "leave",
    ["document.querySelector('nav a:last-child').click()", "history.back()", "location.reload()"],
)
def test_what_was_typed_just_before_leaving_is_kept(page, visit, leave):
    visit("chat")
    switch_to(page, "Tokenize")
    box(page).select_text()
    # In one script, so that no timer can store the text first.
    with page.expect_navigation():
        page.evaluate(f"document.execCommand('insertText', false, 'last words'); {leave}")
    if "reload" not in leave:
        expect(box(page, "Conversation")).to_be_visible()
        page.go_forward() if "back" in leave else page.go_back()
    expect(box(page)).to_have_value("last words")


def test_a_files_notes_name_no_argument_of_python(page, visit):
    visit()
    for name, content in {"a.html": b"<p>Hi</p>", "b.txt": "Hi there".encode("utf-16-le")}.items():
        open_file(page, name, content)
        expect(page.locator(".editor .notices")).to_contain_text(f"{name}: ", ignore_case=True)
        expect(page.locator(".editor .notices")).not_to_contain_text("`")
