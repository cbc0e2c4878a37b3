"""What is promised to users is listed in surface.txt. A line there may grow, but never shrink.

After a deliberate change: python -m tests.test_surface > tests/surface.txt
"""

import dataclasses
import importlib
import inspect
import json
import pkgutil
import re
import sys
import typing
from pathlib import Path

import click
import pytest

import bytefold
from bytefold import tiktoken, transformers
from bytefold.playground.api import Api
from tests.support import replies
from tests.support.command_list import COMMANDS
from tests.support.paths import ROOT

DOCS = ROOT / "docs"
PUBLIC = {name: getattr(bytefold, name) for name in bytefold.__all__}
PROTOCOLS = {"__call__", "__getitem__", "__iter__", "__len__"}
#: Objects whose keys are data.
MAPPINGS = {"added_tokens", "cause_names", "prices", "special_tokens"}


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return str(inspect.Signature(bare))


def members(kind):
    bases = filter(is_ours, reversed(kind.__mro__))
    own = {name: each for base in bases for name, each in vars(base).items()}
    return {name: own[name] for name in sorted(own) if name[0] != "_" or name in PROTOCOLS}


def is_ours(kind):
    return isinstance(kind, type) and kind.__module__.startswith("bytefold.")


def is_record(kind):
    return is_ours(kind) and (dataclasses.is_dataclass(kind) or issubclass(kind, tuple | dict))


def fields_of(kind):
    return dict(
        each for base in kind.__mro__[::-1] for each in inspect.get_annotations(base).items()
    )


def records_in(annotation, module):
    """Annotations are text here, and some name what is imported only for type checkers."""
    annotation = getattr(annotation, "__forward_arg__", annotation)
    if is_record(annotation):
        yield annotation
    elif is_ours(annotation) and issubclass(annotation, list):
        yield from records_in(annotation.__orig_bases__[0], module)
    elif isinstance(annotation, str):
        for name in re.findall(r"\b[A-Z]\w+", annotation):
            found = getattr(module, name, None)
            source = rf"from (bytefold\S*) import .*\b{name}\b"
            if found is None and (home := re.search(source, inspect.getsource(module))):
                found = getattr(importlib.import_module(home[1]), name)
            yield from records_in(found, module)
    elif typing.get_origin(annotation) is not typing.Literal:
        for inner in typing.get_args(annotation):
            yield from records_in(inner, module)


def results(path, annotation, module, seen):
    """A record's class is private, so it goes by the first path that leads to it."""
    for kind in records_in(annotation, module):
        if kind in seen:
            yield f"  {path}: as {seen[kind]}"
            continue
        seen[kind] = path
        fields = fields_of(kind)
        extras = [name for name, each in members(kind).items() if isinstance(each, property)]
        yield f"  {path}: {', '.join([*fields, *extras])}"
        for name, inner in fields.items():
            yield from results(f"{path}.{name}", inner, sys.modules[kind.__module__], seen)


def python():
    seen = {kind: name for name, kind in PUBLIC.items() if is_record(kind)}
    for name, thing in PUBLIC.items():
        if inspect.isfunction(thing):
            yield name + signature(thing)
            returned = thing.__annotations__["return"]
            yield from results(f"{name}()", returned, inspect.getmodule(thing), seen)
        elif issubclass(thing, Exception):
            yield f"{name}: {', '.join(base.__name__ for base in thing.__bases__)}"
        elif is_record(thing) and not issubclass(thing, dict):
            yield name + signature(thing)
            yield from (f"  .{extra}" for extra in members(thing) if extra not in fields_of(thing))
        else:
            is_made_by_users = name not in ("Batch", "Decoder", "ModelInputs", "Tokenizer")
            yield name + (signature(thing) if is_made_by_users else "")
            for member, each in members(thing).items():
                yield f"  .{member}{signature(each) if callable(each) else ''}"


def commands():
    for name, command in COMMANDS.items():
        yield f"bytefold {name}"
        for each in command.params:
            called = " ".join(each.opts) if isinstance(each, click.Option) else each.name.upper()
            choices = "|".join(map(str, getattr(each.type, "choices", ())))
            yield f"  {called} {choices}".rstrip()


def shape(value):
    """The keys of an object, or of all the objects in a list, each with its own shape."""
    merged = {}
    for each in value if isinstance(value, list) else [value]:
        if isinstance(each, dict):
            merged |= {key: inner for key, inner in each.items() if not merged.get(key)}
    return {key: {} if key in MAPPINGS else shape(merged[key]) for key in sorted(merged)}


def keys(path, value, seen):
    """An object with the shape of an earlier one goes by that one's path."""
    if not (found := shape(value)):
        return
    if (first := seen.setdefault(repr(found), path)) != path:
        yield f"  {path}: as {first}"
        return
    yield f"  {path}: {', '.join(found)}"
    for key, inner in found.items():
        yield from keys(f"{path}.{key}", inner, seen)


def data():
    seen = {}
    with replies.among_inputs():
        for name in replies.COMMANDS:
            yield f"bytefold {name} --json"
            reply = json.loads(replies.printed(name, "--json"))
            yield from keys(name.replace(" ", ""), reply, seen)
            if "--csv" in options(name.split()[0]):
                yield f"  --csv: {replies.printed(name, '--csv').splitlines()[0]}"
        yield "Shards.manifest"
        yield from keys("manifest", bytefold.Shards("shards").manifest, seen)
        for name, reply in replies.of_routes().items():
            takes = "?name=&encoding=" if name == "read" else signature(members(Api)[name])
            yield f"/api/{name}{takes}"
            yield from keys(f"/{name}", reply, seen)


def options(name):
    return {flag for each in COMMANDS[name].params for flag in each.opts}


def settings():
    source = "".join(path.read_text("utf-8") for path in ROOT.glob("src/**/*.py"))
    yield from sorted(set(re.findall(r"\bBYTEFOLD_[A-Z_]+", source)))
    project = (ROOT / "pyproject.toml").read_text("utf-8")
    extras = project.split("[project.optional-dependencies]")[1].split("\n[")[0]
    yield from (f"bytefold[{name}]" for name in re.findall(r"^(\w+) =", extras, re.MULTILINE))
    yield f"bytefold.tiktoken: {', '.join(tiktoken.__all__)}"
    for name in transformers.__all__:
        yield f"bytefold.transformers.{name}{signature(getattr(transformers, name))}"
    yield f"  status(): {', '.join(fields_of(transformers.Status))}"


def surface():
    parts = python(), commands(), data(), settings()
    return "\n\n".join("\n".join(part) for part in parts) + "\n"


def test_the_surface_is_as_listed():
    listed = Path(__file__).with_name("surface.txt").read_text("utf-8")
    assert surface().splitlines() == listed.splitlines()


def test_no_reply_is_left_out_of_the_surface():
    assert {name for name in COMMANDS if "--json" in options(name)} <= set(replies.COMMANDS)
    assert set(members(Api)) == set(replies.ROUTES)


def test_nothing_else_looks_public(load):
    assert [name for name in dir(bytefold) if name[0] != "_"] == sorted(PUBLIC)
    gpt2, shards = load("gpt2"), bytefold.Shards(ROOT / "tests/data/shards/npy")
    for thing in (gpt2, gpt2.decoder(), shards, bytefold.ArrowEncoder(gpt2)):
        assert {name for name in dir(thing) if name[0] != "_"} <= set(members(type(thing)))


def test_no_module_hides_a_public_name():
    assert not {module.name for module in pkgutil.iter_modules(bytefold.__path__)} & set(PUBLIC)


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_an_example_and_is_in_the_manual(name):
    assert re.search(rf"Examples?:\n\s+bytefold {name}\b", COMMANDS[name].help)
    assert f"| `bytefold {name}" in (DOCS / "command-line.md").read_text("utf-8")
    assert all(each.help for each in COMMANDS[name].params if isinstance(each, click.Option))


def test_each_public_name_is_in_the_manual():
    listed = re.findall(r"^\| \[`(\w+)", (DOCS / "api.md").read_text("utf-8"), re.MULTILINE)
    assert sorted(listed) == sorted([*PUBLIC, "__version__", "tiktoken", "transformers"])
    page = (DOCS / "python.md").read_text("utf-8")
    first_cells = " ".join(re.findall(r"^\| (`.*?) \|", page, re.MULTILINE))
    assert set(members(bytefold.Tokenizer)) - set(re.findall(r"`(\w+)", first_cells)) == set()


if __name__ == "__main__":
    print(surface(), end="")
