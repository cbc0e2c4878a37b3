"""The process that renders chat templates: a line of JSON in, a line of JSON out.

Jinja's sandbox keeps a template away from Python. Only a process can bound its time and memory.
This is run as a script, and imports nothing of bytefold.
"""

from __future__ import annotations

import contextlib
import faulthandler
import functools
import json
import os
import sys
import threading
import time
from datetime import datetime
from typing import TYPE_CHECKING, Any, NoReturn

if TYPE_CHECKING:
    from jinja2 import Template

OUT_OF_MEMORY = 3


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


class _MemoryLimit:
    def __init__(self) -> None:
        self._most = 0

    def set(self, most: int, by_the_system: bool) -> None:
        if by_the_system and sys.platform == "linux":
            import resource

            with contextlib.suppress(ValueError):  # There is a lower limit already.
                hard = resource.getrlimit(resource.RLIMIT_AS)[1]
                resource.setrlimit(resource.RLIMIT_AS, (most, hard))
            return
        is_watched, self._most = self._most, most
        if not is_watched:
            import tracemalloc

            tracemalloc.start()
            threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self) -> None:
        import tracemalloc

        while tracemalloc.get_traced_memory()[1] < self._most:
            time.sleep(0.01)
        os._exit(OUT_OF_MEMORY)


def _render(job: dict[str, Any]) -> dict[str, str]:
    try:
        parts, room = [], job["characters"]
        for part in _compiled(job["template"]).generate(job["variables"]):
            parts.append(part)
            if (room := room - len(part)) < 0:
                return {"limit": "wrote far more than the request holds"}
        return {"text": "".join(parts)}
    except MemoryError:
        os._exit(OUT_OF_MEMORY)
    except Exception as error:
        return {"error": str(error)[:300] or type(error).__name__}


def _serve() -> None:
    memory = _MemoryLimit()
    for line in sys.stdin.buffer:
        job = json.loads(line)
        memory.set(job["bytes"], job["by_the_system"])
        # Its timer needs no interpreter lock, so it also ends one long call, such as 9 ** 9 ** 9.
        faulthandler.dump_traceback_later(job["seconds"], exit=True)
        reply = json.dumps(_render(job))
        faulthandler.cancel_dump_traceback_later()
        print(reply, flush=True)


if __name__ == "__main__":
    sys.path += sys.argv[1:]
    _serve()
