"""What a user finds and does on the page."""

CATS = "De kat zat op de mat."


def tokens(page, name="Tokens"):
    return page.get_by_role("listbox", name=name, exact=True).get_by_role("option")


def figure(page, name):
    return page.locator(f"dt:text-is('{name}') + dd b")


def box(page, name="Input"):
    return page.get_by_role("textbox", name=name, exact=True)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def paste(page, into, text):
    page.evaluate("text => navigator.clipboard.writeText(text)", text)
    into.press("ControlOrMeta+a")
    into.press("ControlOrMeta+v")


def picker(page, name="Tokenizer"):
    return page.get_by_role("combobox", name=name, exact=True)


def settle(page):
    page.wait_for_selector("[aria-busy=false]", state="attached")
    page.wait_for_selector("[aria-busy=true]", state="detached")


def switch_to(page, view):
    page.get_by_role("navigation").get_by_role("link", name=view).click()
    page.wait_for_selector(f"nav [aria-current]:text-is('{view}')")


def choose_by_name(page, name):
    picker(page).select_option(label="Another name, a Hub id or a file…")
    page.get_by_role("dialog").get_by_role("textbox").first.fill(name)
    page.keyboard.press("Enter")


def open_file(page, name, content):
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
    page.locator("[type=file]").first.set_input_files(file)
