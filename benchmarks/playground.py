"""How long the playground takes to show a keystroke and a 1 MB paste, in headless Chromium.

    python benchmarks/playground.py [TEXT_FILE] [--site FOLDER]

A time runs from the browser's event to the end of the first frame that has the new tokens. The text
is the project's own manual, repeated, unless a file is given. It needs Playwright, and Chromium.
With --site, it times the static site in that folder, and also a first and a second visit.
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

import bytefold

TYPED = " The quick brown fox jumps over the lazy dog, and then it sleeps."
# The count is announced last, so when it changes the tokens are in the page.
STOPWATCH = """() => {
    let began;
    for (const type of ["keydown", "paste"]) {
        addEventListener(type, (event) => (began = event.timeStamp), true);
    }
    window.arm = () => {
        window.shown = new Promise((resolve) => (window.stop_ = resolve));
    };
    new MutationObserver(() => requestAnimationFrame(() => {
        const { port1, port2 } = new MessageChannel();
        port1.onmessage = () => window.stop_(performance.now() - began);
        port2.postMessage("after the frame");
    })).observe(document.querySelector(".totals [role=status]"), { childList: true });
}"""

PLAIN_FILES = """
import functools, http.server as web, sys
web.SimpleHTTPRequestHandler.log_message = lambda *_: None
handler = functools.partial(web.SimpleHTTPRequestHandler, directory=sys.argv[1])
server = web.ThreadingHTTPServer(("127.0.0.1", 0), handler)
print(f"http://127.0.0.1:{server.server_port}/")
server.serve_forever()
"""


def visits(browser, address, rounds=5):
    """From the start of navigation to the first tokens. Each round is a new browser profile."""
    times = {"first": [], "second": []}
    for _ in range(rounds):
        with browser.new_context() as context:
            for own in times.values():
                page = context.new_page()
                page.goto(address, wait_until="commit")
                shown = "() => document.querySelector('[role=option]') && performance.now()"
                own.append(page.wait_for_function(shown).json_value())
                page.evaluate("navigator.serviceWorker.ready")
                page.close()
    for name, own in times.items():
        print(f"{name} visit: median {statistics.median(own):.0f}, slowest {max(own):.0f}")


def timed(page, key):
    page.evaluate("arm()")
    page.keyboard.press(key)
    return page.evaluate("shown")


def measure(page, address, text, keys, where):
    page.goto("about:blank")
    page.goto(f"{address}#text=&tokenizer=o200k_base")
    page.wait_for_selector("[aria-busy=false]", state="attached")
    page.evaluate(STOPWATCH)
    page.evaluate("text => navigator.clipboard.writeText(text)", text)
    page.locator("textarea").focus()
    pasted = timed(page, "ControlOrMeta+v")
    page.keyboard.press("ControlOrMeta+End" if where == "end" else "ControlOrMeta+Home")
    times = []
    for key in keys:
        time.sleep(0.1)
        times.append(timed(page, key))
    expected = bytefold.load("o200k_base").count(text + keys if where == "end" else keys + text)
    assert page.locator(".tiles b").first.text_content() == f"{expected:,}"
    median, slow = statistics.median(times), statistics.quantiles(times, n=20)[-1]
    sizes = f"{len(text):>10,}  {expected:>7,}"
    print(f"{sizes}  {pasted:>5.0f}  {where:>8}  {median:>12.0f}  {slow:>9.0f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", nargs="?", type=Path, help="text in UTF-8")
    parser.add_argument("--site", help="the folder that scripts/build-site wrote")
    given = parser.parse_args()
    file = given.file
    paths = [file] if file else sorted(Path(__file__).parents[1].glob("docs/*.md"))
    text = "".join(path.read_text("utf-8") for path in paths)
    text *= 1_000_000 // len(text) + 1

    command = [sys.executable, "-m", "bytefold", "serve", "--port", "0", "--no-browser"]
    if given.site:
        command = [sys.executable, "-u", "-c", PLAIN_FILES, given.site]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server, sync_playwright() as driver:
        try:
            address = server.stdout.readline().decode().strip()
            browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(permissions=["clipboard-read", "clipboard-write"])
            print(f"Chromium {browser.version}; times in ms")
            if given.site:
                visits(browser, address)
            print("characters   tokens  paste  typed at  key (median)  key (95%)")
            for size, where in ((300, "end"), (3000, "end"), (3000, "start"), (30_000, "end")):
                measure(page, address, text[:size], TYPED, where)
            measure(page, address, text[:1_000_000], TYPED[:20], "end")
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
