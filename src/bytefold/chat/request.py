"""A request in the one form that counting works on: that of Chat Completions."""

from __future__ import annotations

import json
from typing import Any, NamedTuple

from bytefold.errors import InputError

Json = dict[str, Any]

_KINDS = {dict: "an object", list: "a list", str: "a string", bool: "true or false"}


class Message(NamedTuple):
    #: In the request as it was given, as in "messages[2]".
    place: str
    fields: Json

    @property
    def parts(self) -> list[Json]:
        content = self.fields.get("content", [])
        return [text_part(content)] if isinstance(content, str) else list(content)

    @property
    def texts(self) -> list[str]:
        return [part["text"] for part in self.parts if part["type"] == "text"]

    @property
    def calls(self) -> list[Json]:
        """Each has a "name", and perhaps "arguments"."""
        calls = [call.get("function", call) for call in self.fields.get("tool_calls", [])]
        return calls + ([self.fields["function_call"]] if "function_call" in self.fields else [])

    def media(self) -> list[str]:
        kinds = [part["type"] for part in self.parts if part["type"] != "text"]
        return [f"{self.place}: {kind}" for kind in kinds + ["audio"] * ("audio" in self.fields)]


class Request(NamedTuple):
    given: Json
    messages: list[Message]
    #: Functions as Chat Completions declares them, and any other tool as it was given.
    tools: list[Json]
    #: What cannot be said in this form.
    foreign: list[str]

    @property
    def functions(self) -> list[Json]:
        return [function for tool in self.tools if (function := function_of(tool))]

    @property
    def response_schema(self) -> tuple[str, Any] | None:
        """With the key that holds it, in any form."""
        given = in_snake_case(self.given)
        for key in ("response_format", "text", "output_config", "generation_config"):
            if isinstance(setting := given.get(key), dict):
                for inner, schema in in_snake_case(setting).items():
                    is_format = isinstance(schema, dict) and schema.get("type") == "json_schema"
                    if is_format or (schema and inner.endswith("_schema")):
                        return key, schema
        return None

    @property
    def tool_choice(self) -> str | None:
        """The key that takes the choice of a tool from the model, if one does."""
        given, free = in_snake_case(self.given), ("auto", {"type": "auto"})
        keys = ("tool_choice", "function_call", "tool_config")
        return next((key for key in keys if given.get(key, "auto") not in free), None)

    def other_tools(self) -> list[str]:
        kinds = (
            tool.get("type") or ", ".join(tool) for tool in self.tools if not function_of(tool)
        )
        return [f"tools: {kind}" for kind in kinds]


def text_part(text: str) -> Json:
    return {"type": "text", "text": text}


def function_of(tool: Json) -> Json | None:
    is_bare = "name" in tool and tool.get("type", "function") == "function"
    return tool.get("function", tool if is_bare else None)


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def as_object(arguments: object) -> Any:
    """A call's arguments, parsed if they are the JSON of an object."""
    try:
        parsed = json.loads(arguments or "{}") if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError):
        return arguments
    return parsed if isinstance(parsed, dict) else arguments


def expect(value: Any, kind: type, place: str) -> Any:
    if not isinstance(value, kind):
        raise InputError(f"{place} {'is missing; it ' * (value is None)}must be {_KINDS[kind]}")
    return value


def in_snake_case(fields: Json) -> Json:
    """Google takes a key in either spelling."""
    return {"".join(f"_{c.lower()}" if c.isupper() else c for c in k): v for k, v in fields.items()}
