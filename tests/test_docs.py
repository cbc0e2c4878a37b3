"""The examples in the manual and in docstrings work and give what they show, and links lead on."""
# ruff: noqa: F811 (an imported fixture)

import doctest
import importlib
import json
import os
import pkgutil
import re
import shlex
import shutil
import subprocess
import sys
from urllib.parse import urlsplit

import click
import openpyxl
import pyarrow as pa
import pytest
from markdown_it import MarkdownIt

import bytefold
from tests.support.budget_commands import run  # noqa: F401
from tests.support.command_list import COMMANDS
from tests.support.paths import ROOT

PAGES = {
    path.relative_to(ROOT).as_posix(): MarkdownIt().enable("table").parse(path.read_text("utf-8"))
    for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
}
#: A command that needs a server, a vendor, a model's weights or the network is only parsed.
CANNOT_RUN = re.compile(
    r"^bytefold (serve|fetch|transplant)\b|--(vendor|ray|checkpoint)\b|://|/path/to/"
)


def blocks(page, language):
    return [part.content for part in PAGES[page] if part.type == "fence" and part.info == language]


def inline(page, kind):
    return [each for part in PAGES[page] for each in part.children or () if each.type == kind]


def commands_in(text):
    return re.findall(r"(?m)(?:^\s*|&& |\| )(?:\.venv/bin/)?(bytefold [a-z].*?)(?= [|>] |$)", text)


def shell_commands(page):
    return commands_in("".join(blocks(page, "sh")).replace("\\\n", ""))


SESSIONS = [
    example
    for page in PAGES
    for block in blocks(page, "console")
    for example in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE)
]


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")])
def test_python_sessions(page, hub_files, monkeypatch):
    monkeypatch.chdir(ROOT)
    assert all(block.startswith(">>>") for block in blocks(page, "python")), "mark it as py"
    text = "\n".join(blocks(page, "python"))
    examples = doctest.DocTestParser().get_doctest(text, {}, page, page, 0)
    assert doctest.DocTestRunner().run(examples).failed == 0


@pytest.mark.parametrize(("command", "shown"), SESSIONS, ids=[command for command, _ in SESSIONS])
def test_console_sessions(command, shown, hub_files):
    arguments = [sys.executable, "-m", *shlex.split(command)]
    environment = os.environ | {"PYTHONIOENCODING": "utf-8"}
    printed = subprocess.check_output(arguments, env=environment, cwd=ROOT, encoding="utf-8")
    alike = doctest.OutputChecker().check_output(shown.strip(), printed.strip(), doctest.ELLIPSIS)
    assert alike, printed


def test_docstrings(load):
    names = [module.name for module in pkgutil.walk_packages(bytefold.__path__, "bytefold.")]
    modules = [bytefold, *(importlib.import_module(n) for n in names if "__main__" not in n)]
    results = [doctest.testmod(module, extraglobs={"gpt2": load("gpt2")}) for module in modules]
    assert sum(result.attempted for result in results) > 0
    assert sum(result.failed for result in results) == 0


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory):
    """The files that the examples speak of."""
    folder = tmp_path_factory.mktemp("examples")
    for name in ("reports", "turkish", "turkish-test"):
        shutil.copytree(ROOT / "docs/examples/reports", folder / name)
    for name in ("corpus", "english"):
        others = shutil.ignore_patterns("images", "chat.log")
        shutil.copytree(ROOT / "docs", folder / name, ignore=others)
    for name in ("README.md", "notes.txt"):
        shutil.copy(ROOT / "README.md", folder / name)
    shutil.copy(ROOT / "tests/data/forecast-v1.lock", folder / "budget.lock")
    shutil.copy(ROOT / "tests/data/tokenizers-v1/bpe.tiktoken", folder / "mine.tiktoken")
    book = openpyxl.Workbook()
    for cell in ("comment", "Good."):
        book.active.append([cell])
    book.save(folder / "reviews.xlsx")
    with pa.output_stream(folder / "chats.jsonl.zst") as file:
        file.write(json.dumps({"messages": [{"content": "Hi"}]}).encode())
    return folder


@pytest.mark.parametrize("page", [p for p in PAGES if shell_commands(p) or blocks(p, "py")])
def test_examples_without_output(page, stand_ins, hub_files, run):
    shutil.copytree(stand_ins, ".", dirs_exist_ok=True)
    for command in shell_commands(page):
        if not CANNOT_RUN.search(command):
            run(*shlex.split(command, comments=True)[1:])
    for code in blocks(page, "py"):
        subprocess.run([sys.executable, "-c", f"import bytefold\n{code}"], check=True)


def parse(line):
    """Only the names of the command and its options: their values would be opened."""
    _, name, *words = shlex.split(line, comments=True)
    command = COMMANDS["explain --train" if name == "explain" and "--train" in words else name]
    given, extra, _ = command.make_parser(click.Context(command)).parse_args(words)
    assert extra == [], line
    for each in command.params:
        if isinstance(each.type, click.Choice) and isinstance(given.get(each.name), str):
            assert given[each.name] in map(str, each.type.choices), line


@pytest.mark.parametrize("page", PAGES)
def test_what_a_page_says_to_run_exists(page):
    spans = [span.content for span in inline(page, "code_inline")]
    with_options = "\n".join(span for span in spans if " -" in span)
    for command in [*shell_commands(page), *commands_in(with_options)]:
        parse(command)
    code = "\n".join([*spans, *blocks(page, "sh")])
    paths = re.findall(r"(?<![\w/])(?:benchmarks|docs|fuzz|scripts|tests)/[\w./-]*", code)
    assert [path for path in paths if not (ROOT / path).exists()] == []


@pytest.mark.parametrize("name", COMMANDS)
def test_the_examples_in_the_help_parse(name):
    for command in commands_in(COMMANDS[name].help.replace("\\\n", "")):
        parse(command)


def anchors(page):
    """As GitHub makes them."""
    parts = PAGES[page]
    titles = [parts[at + 1].content for at, part in enumerate(parts) if part.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def targets(page):
    links = [link.attrs["href"] for link in inline(page, "link_open")]
    for link in map(urlsplit, [*links, *(image.attrs["src"] for image in inline(page, "image"))]):
        if not link.scheme:
            path = ((ROOT / page).parent / link.path).resolve() if link.path else ROOT / page
            yield path.relative_to(ROOT).as_posix(), link.fragment


@pytest.mark.parametrize("page", PAGES)
def test_links(page):
    for path, anchor in targets(page):
        assert (ROOT / path).exists(), path
        assert not anchor or anchor in anchors(path), f"{path}#{anchor}"


def test_the_readme_leads_to_every_page():
    assert set(PAGES) - {path for path, _ in targets("README.md")} == {"README.md"}
