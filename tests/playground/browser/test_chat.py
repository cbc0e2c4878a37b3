"""The Chat view."""

from playwright.sync_api import expect

from tests.playground.browser.actions import figure, press, tokens
from tests.support.open_models import SMOL

MESSAGES = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello."}]


def test_a_conversation_goes_through_the_template(page, visit, load):
    visit("chat", conversation="user: Hi\nassistant: Hello.")
    expect(page.locator(".note")).to_contain_text("o200k_base has no chat template")
    page.get_by_role("button", name=f"Use {SMOL}").click()
    ids = load(SMOL).encode_chat(MESSAGES).ids
    expect(figure(page, "Tokens")).to_have_text(str(len(ids)))
    expect(page.locator(".note")).to_have_count(0)
    expect(page.locator("[role=option].assistant")).to_have_text(["Hello", ".", "<|im_end|>", "↵"])
    expect(page.locator("[role=option].marker")).to_have_text(["<|im_start|>", "<|im_end|>"] * 3)

    page.get_by_role("switch", name="start of a reply").check()
    page.get_by_role("radio", name="Ids").check()
    ids = load(SMOL).encode_chat(MESSAGES, add_generation_prompt=True).ids
    expect(tokens(page)).to_have_text(list(map(str, ids)))


def test_each_example_works_and_a_forged_marker_stays_text(page, visit, questions):
    visit("chat", SMOL, conversation="")
    expect(page.locator(".error")).to_contain_text("no message yet")
    for name, messages in [("JSON", 2), ("Two turns", 5), ("No system message", 2)]:
        press(page, name)
        expect(figure(page, "Messages")).to_have_text(str(messages))
    press(page, "A forged marker")
    expect(page.locator(".note")).to_contain_text("encoded as text")
    expect(figure(page, "Markers")).to_have_text("6")


def test_a_speaker_that_is_no_role_is_pointed_out(page, visit, questions):
    visit("chat", SMOL, conversation="user: Hi\nassistant: Yes?\nAI: No")
    expect(page.locator(".note")).to_contain_text('starts with "AI:"')
