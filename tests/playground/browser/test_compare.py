"""The Compare view."""

from playwright.sync_api import expect

from bytefold.registry import models
from tests.playground.browser.actions import CATS, picker, press, tokens


def test_compare(page, visit):
    visit("compare", text=CATS, others="nothing", translations=f"hello\n{CATS}")
    expect(page.locator(".error")).to_contain_text("'nothing' is not a known")
    page.get_by_label("Add a tokenizer").select_option("cl100k_base")
    expect(tokens(page, "Tokens of o200k_base")).to_have_count(7)
    expect(tokens(page, "Tokens of cl100k_base")).to_have_count(8)
    press(page, "Remove cl100k_base")
    expect(page.get_by_role("listbox")).to_have_count(1)

    page.get_by_role("radio", name="Translations").check()
    expect(page.locator(".badge")).to_have_text("7.00 × the first")
    page.get_by_role("radio", name="204 languages").check()
    expect(page.locator(".chart > span")).to_have_count(204)
    expect(page.get_by_role("main")).to_contain_text("CC BY-SA")
    page.get_by_label("Find").fill("eng_")
    expect(page.locator(".languages li")).to_have_text(["English1.00 ×"])


def test_one_tokenizer_too_many_can_be_removed_by_keyboard(page, visit):
    names = [name for name in models.known_names() if models.encoding_for(name) == "o200k_base"]
    visit("compare", others="\n".join(names[:11]))
    picker(page, "Add a tokenizer").select_option("cl100k_base")
    expect(page.locator(".error")).to_contain_text("1 to 12")
    page.reload()
    page.get_by_role("button", name=f"Remove {names[10]}", exact=True).press("Enter")
    expect(tokens(page, "Tokens of cl100k_base").first).to_be_visible()
    expect(page.get_by_role("button", name="Remove cl100k_base")).to_be_focused()
    page.keyboard.press("Enter")
    expect(picker(page, "Add a tokenizer")).to_be_focused()


def test_arrow_keys_add_no_tokenizer(page, visit):
    visit("compare", others="")
    for key in ("ArrowDown", "ArrowDown", "ArrowDown", "Enter"):
        picker(page, "Add a tokenizer").press(key)
    expect(page.get_by_role("button", name="Remove")).to_have_count(1)
    expect(picker(page, "Add a tokenizer")).to_have_value("")


def test_a_language_is_found_by_its_own_name_or_its_code(page, visit):
    visit("compare", across="languages", table="nothing")
    page.get_by_label("Figures for").select_option("")
    for words, name in {"Türkçe": "Turkish", "Nederlands": "Dutch", "tr": "Turkish"}.items():
        page.get_by_label("Find").fill(words)
        expect(page.locator(".languages li > :first-child")).to_have_text([name])
