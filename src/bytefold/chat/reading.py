"""Checks a request in any vendor's form, and reads it into a `Request`."""

from __future__ import annotations

import base64
from collections.abc import Mapping
from typing import Any

from bytefold.chat.request import (
    Json,
    Message,
    Request,
    as_text,
    expect,
    function_of,
    in_snake_case,
    text_part,
)
from bytefold.errors import InputError

_DEEPEST = 100
# Where the batch files of OpenAI, Anthropic and Google keep each request, and Google's count does.
_WRAPPERS = ("body", "params", "request", "generateContentRequest")
_FORMS = ("messages", "input", "contents")
# These have the vendor add to the input, or take from it.
_DONE_BY_THE_VENDOR = (
    *("previous_response_id", "conversation", "web_search_options", "cachedContent"),
    *("cached_content", "mcp_servers", "context_management", "compaction"),
)
# What Google's SDK takes in `config`, and its API beside "contents" or in "generationConfig".
_GEMINI_PARTS = ("system_instruction", "tools", "tool_config", "cached_content")
_GEMINI_SETTINGS = (
    *("response_schema", "response_json_schema", "response_mime_type"),
    *("media_resolution", "thinking_config"),
)


def read(request: object) -> Request:
    given = _plain(request, 0)
    if isinstance(given, list):
        given = {"messages": given}
    if isinstance(given, dict) and not given.keys() & _FORMS:
        given = next((given[key] for key in _WRAPPERS if key in given), given)
    if not isinstance(given, dict) or not _present(given).keys() & _FORMS:
        raise InputError(
            'a request is a list of messages, or an object with "messages", "input" or "contents"'
        )
    given = _present(given)
    if "messages" in given:
        read_form = _read_messages
    elif "input" in given:
        read_form = _read_responses
    else:
        given, read_form = _from_googles_sdk(given), _read_gemini
    found = Request(given, [], [], [key for key in _DONE_BY_THE_VENDOR if key in given])
    read_form(found)
    if not found.messages and not found.foreign:
        raise InputError("the request has no messages")
    for place, tool in _objects(given, "tools"):
        found.tools.extend(_tools(tool, place))
    for place, function in _objects(given, "functions"):
        found.tools.append(_declared(function, place))
    return found


def _plain(value: Any, depth: int) -> Any:
    """A copy, of JSON's types alone. The SDKs' own message objects are taken too."""
    if depth > _DEEPEST:
        raise InputError(f"the request is nested more than {_DEEPEST} deep")
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        return {as_text(_plain(k, depth + 1)): _plain(v, depth + 1) for k, v in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, depth + 1) for item in value]
    if hasattr(value, "model_dump") and not isinstance(value, type):
        return _plain(value.model_dump(mode="json", exclude_none=True), depth + 1)
    if isinstance(value, bytes):  # An image, as Google's SDK takes it.
        return base64.b64encode(value).decode()
    raise InputError(f"a request is made of JSON's types, and {type(value).__name__} is not one")


def _present(fields: Json) -> Json:
    return {key: value for key, value in fields.items() if value is not None}


def _objects(owner: Json, key: str, place: str = "") -> list[tuple[str, Json]]:
    place = f"{place}.{key}".lstrip(".")
    items = enumerate(expect(owner.get(key, []), list, place))
    return [(f"{place}[{at}]", _present(expect(it, dict, f"{place}[{at}]"))) for at, it in items]


def _content(owner: Json, key: str, place: str) -> str | list[Json]:
    content, place = owner.get(key, ""), f"{place}.{key}".lstrip(".")
    if not isinstance(content, str | list):
        raise InputError(f"{place} must be a string or a list of parts")
    if isinstance(content, str):
        return content
    return [_part(part, f"{place}[{at}]") for at, part in enumerate(content)]


def _part(part: object, place: str) -> Json:
    if isinstance(part, str):
        return text_part(part)
    fields: Json = _present(expect(part, dict, place))
    kind = expect(fields.get("type", "text" if "text" in fields else None), str, f"{place}.type")
    if kind in ("text", "input_text", "output_text", "refusal"):
        key = "refusal" if kind == "refusal" else "text"
        return fields | text_part(expect(fields.get(key), str, f"{place}.{key}"))
    return fields


def _call(id: object, name: object, arguments: object, place: str) -> Json:
    function = {"name": expect(name, str, f"{place}.name"), "arguments": arguments or {}}
    return _present({"id": id, "type": "function", "function": function})


def _as_function(call: Json, place: str) -> Json:
    """A call of one of OpenAI's custom tools has free text in place of arguments."""
    if "custom" not in call:
        return call
    custom = expect(call["custom"], dict, f"{place}.custom")
    return _call(call.get("id"), custom.get("name"), custom.get("input"), f"{place}.custom")


def _add(request: Request, place: str, role: str, **fields: Any) -> None:
    request.messages.append(Message(place, _present({"role": role} | fields)))


def _read_messages(request: Request) -> None:
    """OpenAI's Chat Completions and Anthropic's Messages, which are much alike."""
    if request.given.get("system"):
        _add(request, "system", "system", content=_content(request.given, "system", ""))
    for place, fields in _objects(request.given, "messages"):
        _read_message(request, place, fields)


def _read_message(request: Request, place: str, fields: Json) -> None:
    expect(fields.get("role"), str, f"{place}.role")
    for key in ("name", "tool_call_id", "refusal"):
        expect(fields.get(key, ""), str, f"{place}.{key}")
    listed = [(at, _as_function(call, at)) for at, call in _objects(fields, "tool_calls", place)]
    if any("custom" in call for call in fields.get("tool_calls", [])):
        fields["tool_calls"] = [call for _, call in listed]
    calls = [(f"{at}.function", call.get("function", call)) for at, call in listed]
    calls += [(f"{place}.{key}", fields[key]) for key in fields.keys() & {"function_call"}]
    for at, call in calls:
        expect(expect(call, dict, at).get("name"), str, f"{at}.name")
    if "content" in fields:
        fields["content"] = _content(fields, "content", place)
    elif "refusal" in fields:
        fields["content"] = fields["refusal"]
    elif not fields.keys() & {"tool_calls", "function_call", "audio"}:
        raise InputError(f'{place} has neither "content" nor "tool_calls"')
    if isinstance(parts := fields.get("content"), list):
        fields["content"] = []
        for part in parts:
            _read_block(request, place, fields, part)
        if parts and not fields["content"] and fields.keys() <= {"role", "content"}:
            return
    request.messages.append(Message(place, fields))


def _read_block(request: Request, place: str, fields: Json, part: Json) -> None:
    if part["type"] == "tool_use":
        call = _call(part.get("id"), part.get("name"), part.get("input"), f"{place}.content")
        fields.setdefault("tool_calls", []).append(call)
    elif part["type"] == "tool_result":
        result = _content(part, "content", place)
        _add(request, place, "tool", tool_call_id=part.get("tool_use_id"), content=result)
    else:
        fields["content"].append(part)


def _read_responses(request: Request) -> None:
    given = request.given
    if "prompt" in given:  # One that is stored with OpenAI.
        request.foreign.append("prompt")
    if given.get("instructions"):
        _add(request, "instructions", "system", content=_content(given, "instructions", ""))
    if isinstance(given["input"], str):
        _add(request, "input", "user", content=given["input"])
        return
    for place, item in _objects(given, "input"):
        kind = item.pop("type", "message")
        if kind == "message":
            _read_message(request, place, item)
        elif kind == "function_call":
            call = _call(item.get("call_id"), item.get("name"), item.get("arguments"), place)
            if not request.messages or request.messages[-1].fields["role"] != "assistant":
                _add(request, place, "assistant")
            request.messages[-1].fields.setdefault("tool_calls", []).append(call)
        elif kind == "function_call_output":
            result = _content(item, "output", place)
            _add(request, place, "tool", tool_call_id=item.get("call_id"), content=result)
        else:
            request.foreign.append(f"{place}: {kind}")


def _from_googles_sdk(given: Json) -> Json:
    """It takes a text or parts in place of a turn, and all other settings in `config`."""
    config = in_snake_case(_present(expect(given.get("config", {}), dict, "config")))
    given = given | {key: config[key] for key in _GEMINI_PARTS if key in config}
    if settings := {key: config[key] for key in _GEMINI_SETTINGS if key in config}:
        given["generation_config"] = settings
    for key in given.keys() & {"system_instruction", "systemInstruction"}:
        given[key] = _turn(given[key])
    turns = given["contents"] if isinstance(given["contents"], list) else [given["contents"]]
    are_parts = turns and not any(map(_is_turn, turns))
    return given | {"contents": list(map(_turn, [turns] if are_parts else turns))}


def _is_turn(value: object) -> bool:
    return isinstance(value, dict) and bool(value.keys() & {"role", "parts"})


def _turn(value: Any) -> Any:
    if _is_turn(value):
        return value
    parts = value if isinstance(value, list) else [value]
    return {"parts": [{"text": part} if isinstance(part, str) else part for part in parts]}


def _read_gemini(request: Request) -> None:
    given = in_snake_case(request.given)
    turns = _objects(given, "contents")
    if system := given.get("system_instruction"):
        place = "systemInstruction"
        turns.insert(0, (place, expect(system, dict, place) | {"role": "system"}))
    for place, turn in turns:
        parts, calls = [], []
        expect(turn.get("parts"), list, f"{place}.parts")
        for at, part in _objects(turn, "parts", place):
            part = in_snake_case(part)
            if "text" in part:
                parts.append(_part(text_part(part["text"]), at))
            elif call := expect(part.get("function_call", {}), dict, at):
                calls.append(_call(call.get("id"), call.get("name"), call.get("args"), at))
            elif reply := expect(part.get("function_response", {}), dict, at):
                name, content = expect(reply.get("name"), str, f"{at}.name"), reply.get("response")
                named = {"tool_call_id": reply.get("id"), "name": name}
                _add(request, place, "tool", **named, content=as_text(content))
            else:
                parts.append({"type": next(iter(part), "an empty part")})
        if parts or calls:
            role = expect(turn.get("role", "user"), str, f"{place}.role")
            role = "assistant" if role == "model" else role
            _add(request, place, role, content=parts, tool_calls=calls or None)


def _tools(tool: Json, place: str) -> list[Json]:
    if "function_declarations" in (spelled := in_snake_case(tool)):
        declared = _objects(spelled, "function_declarations", place)
        built_in = [{key: spelled[key]} for key in spelled if key != "function_declarations"]
        return [_declared(in_snake_case(function), at) for at, function in declared] + built_in
    if "input_schema" in tool or (tool.get("type") == "function" and "function" not in tool):
        return [_declared(tool, place)]
    if "function" in tool:
        _declared(expect(tool["function"], dict, f"{place}.function"), f"{place}.function")
    elif function_of(tool):
        _declared(tool, place)
    return [tool]


def _declared(function: Json, place: str) -> Json:
    function = _present(function)
    keys = ("parameters", "input_schema", "parameters_json_schema")
    schema = next((expect(function[k], dict, f"{place}.{k}") for k in keys if k in function), None)
    expect(function.get("description", ""), str, f"{place}.description")
    name = expect(function.get("name"), str, f"{place}.name")
    fields = {"name": name, "description": function.get("description"), "parameters": schema}
    return {"type": "function", "function": _present(fields)}
