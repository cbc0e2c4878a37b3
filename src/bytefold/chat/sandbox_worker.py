"""Renders chat templates, in a worker. Jinja's sandbox keeps a template away from Python."""

from __future__ import annotations

import functools
import json
from datetime import datetime
from typing import TYPE_CHECKING, Any, NoReturn

if TYPE_CHECKING:
    from jinja2 import Template


@functools.lru_cache(8)
def _compiled(source: str) -> Template:
    """With the options, filters and functions that transformers gives templates."""
    from jinja2 import TemplateError, ext, nodes, parser, sandbox, utils

    class Generation(ext.Extension):
        """Marks the assistant's part for training, and changes no text."""

        tags = {"generation"}  # noqa: RUF012

        def parse(self, parser: parser.Parser) -> nodes.Node:
            next(parser.stream)
            return nodes.Scope(parser.parse_statements(("name:endgeneration",), drop_needle=True))

    class Namespace(utils.Namespace):
        """Python calls attributes such as `__html__` by itself, outside the sandbox."""

        def __init__(self, /, *arguments: Any, **named: Any) -> None:
            utils.Namespace.__init__(self)
            for name, value in dict(*arguments, **named).items():
                self[name] = value

        def __setitem__(self, name: str, value: Any) -> None:
            if str(name).startswith("_"):
                refuse(f"a namespace's attribute {name!r} is unsafe")
            utils.Namespace.__setitem__(self, name, value)

    class Dict:
        """The class itself would lend out its methods, as in `dict.clear(message)`."""

        def __call__(self, /, *arguments: Any, **named: Any) -> dict[Any, Any]:
            return dict(*arguments, **named)

        def fromkeys(self, *arguments: Any) -> dict[Any, Any]:
            return dict.fromkeys(*arguments)

    def refuse(message: object) -> NoReturn:
        raise TemplateError(str(message))

    def to_json(
        value: Any,
        ensure_ascii: bool = False,
        indent: Any = None,
        separators: Any = None,
        sort_keys: bool = False,
    ) -> str:
        layout = {"indent": indent, "separators": separators}
        return json.dumps(value, ensure_ascii=ensure_ascii, sort_keys=sort_keys, **layout)

    environment = sandbox.ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=[Generation, ext.loopcontrols]
    )
    environment.filters["tojson"] = to_json
    environment.globals.update(raise_exception=refuse, namespace=Namespace, dict=Dict())
    environment.globals["strftime_now"] = lambda format: datetime.now().strftime(format)
    return environment.from_string(source)


def work(job: dict[str, Any], _content: bytes) -> dict[str, str]:
    try:
        parts, room = [], job["characters"]
        for part in _compiled(job["template"]).generate(job["variables"]):
            parts.append(part)
            if (room := room - len(part)) < 0:
                return {"limit": "wrote far more than the request holds"}
        return {"text": "".join(parts)}
    except MemoryError:
        raise
    except Exception as error:
        return {"error": str(error)[:300] or type(error).__name__}
