"""A request in the form that a vendor's counting API takes. One in that form goes as it is."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from bytefold.chat.records import ChatCount
from bytefold.chat.request import Json, Message, Request, as_object, as_text, in_snake_case
from bytefold.vendors.apis import Api

# The counting APIs refuse settings such as max_tokens, which add nothing to the input.
_ANTHROPIC_KEYS = ("system", "messages", "tools", "tool_choice", "thinking", "output_config")
_ONLY_ANTHROPICS = {"system", "thinking", "output_config"}
_GEMINI_KEYS = {
    "contents": "contents",
    "system_instruction": "systemInstruction",
    "tools": "tools",
    "tool_config": "toolConfig",
    "cached_content": "cachedContent",
    "generation_config": "generationConfig",
}
_OPENAI_KEYS = (
    *("input", "instructions", "tools", "tool_choice", "parallel_tool_calls", "text"),
    *("reasoning", "truncation", "personality", "conversation", "previous_response_id"),
)
_OPENAI_PARTS = ("image_url", "input_audio", "file", "refusal")
_SYSTEM, _RESULT = ("system", "developer"), ("tool", "function")


class Vendor:
    def __init__(self, vendor: str, model: str) -> None:
        self._api = Api(vendor, model)

    def count(self, request: Request) -> ChatCount:
        api = self._api
        is_native, native, translate = _FORMS[api.vendor]
        uncounted: list[str] = []
        if is_native(request):
            body = native(request.given)
            left_out = (key for key in request.foreign if key in request.given)
            uncounted += [key for key in left_out if not native({key: request.given[key]})]
        else:
            body = translate(request, uncounted)
            uncounted += [*request.other_tools(), *request.foreign, *_settings(request, body)]
            uncounted += [
                f"{place}.{key}"
                for place, fields in request.messages
                for key in ("name", "audio")
                if key in fields and fields["role"] not in _RESULT
            ]
        notes = [] if api.exact else [f"this is an estimate: {api.vendor} calls its count one"]
        exact = api.exact and not uncounted
        return ChatCount(api.count(body), api.model, "vendor", exact, uncounted, notes)


def _settings(request: Request, body: Json) -> list[str]:
    """Those that add to the input, and were not carried over."""
    schema, choice = request.response_schema, request.tool_choice
    missing = [choice] if choice and "tool_choice" not in body else []
    return missing + ([schema[0]] if schema and "text" not in body else [])


def _parts(message: Message, uncounted: list[str], convert: Callable[[Json], Any]) -> list[Json]:
    converted = []
    for part in message.parts:
        if part["type"] == "text" and not part["text"]:
            continue
        if new := convert(part):
            converted.append(new)
        else:
            uncounted.append(f"{message.place}: {part['type']}")
    return converted


def _image_url(part: Json) -> str:
    image = part.get("image_url")
    url = image.get("url") if isinstance(image, dict) else image
    return url if isinstance(url, str) else ""


def _inline_image(part: Json) -> re.Match[str] | None:
    return re.fullmatch(r"data:([\w/+.-]+);base64,(.*)", _image_url(part), re.DOTALL)


def _object(arguments: object) -> Json:
    parsed = as_object(arguments)
    return parsed if isinstance(parsed, dict) else {"arguments": arguments}


class _Calls:
    """Pairs results with calls. Some forms give a result its call's id, and others its name."""

    def __init__(self) -> None:
        self._open: list[tuple[str, str]] = []
        self._made = 0

    def of(self, message: Message) -> list[tuple[str, str, Any]]:
        ids = [call.get("id") for call in message.fields.get("tool_calls", [])]
        calls = []
        for id, call in zip([*ids, None], message.calls, strict=False):
            self._made += 1
            self._open.append((str(id or f"call_{self._made}"), call["name"]))
            calls.append((*self._open[-1], call.get("arguments", {})))
        return calls

    def answered_by(self, message: Message) -> tuple[str, str]:
        id, name = message.fields.get("tool_call_id"), message.fields.get("name")
        for at, call in enumerate(self._open):
            if call[0] == id or (not id and name in (None, call[1])):
                return self._open.pop(at)
        return str(id or "call_0"), name or "tool"


def _is_anthropic(request: Request) -> bool:
    given = request.given
    if "messages" not in given or given.keys() & {"functions", "response_format"}:
        return False
    parts = [part for message in request.messages for part in message.parts]
    tools = given.get("tools", [])
    # Anthropic takes system messages too. With no other sign of its form, they are OpenAI's.
    roles = ("user", "assistant", *["system"] * bool(given.keys() & _ONLY_ANTHROPICS))
    return (
        all(m.keys() == {"role", "content"} for m in given["messages"])
        and all(m["role"] in roles for m in given["messages"])
        and not any(part["type"] in _OPENAI_PARTS for part in parts)
        and all("input_schema" in t or t.get("type", "function") != "function" for t in tools)
        and not isinstance(given.get("tool_choice"), str)
    )


def _anthropic_part(part: Json) -> Json | None:
    if part["type"] == "text":
        return {"type": "text", "text": part["text"]}
    if image := _inline_image(part):
        source = {"type": "base64", "media_type": image[1], "data": image[2]}
        return {"type": "image", "source": source}
    if url := _image_url(part):
        return {"type": "image", "source": {"type": "url", "url": url}}
    return part if "source" in part or "thinking" in part["type"] else None


def _to_anthropic(request: Request, uncounted: list[str]) -> Json:
    system, messages, calls = [], [], _Calls()
    for message in request.messages:
        role, blocks = message.fields["role"], _parts(message, uncounted, _anthropic_part)
        if role in _SYSTEM:
            system += blocks
            continue
        if role in _RESULT:
            id, _ = calls.answered_by(message)
            role, blocks = "user", [{"type": "tool_result", "tool_use_id": id, "content": blocks}]
        for id, name, arguments in calls.of(message):
            blocks.append({"type": "tool_use", "id": id, "name": name, "input": _object(arguments)})
        if blocks:
            messages.append({"role": role, "content": _simplest(blocks)})
    tools = [
        _named(function) | {"input_schema": function.get("parameters") or {"type": "object"}}
        for function in request.functions
    ]
    optional = _filled(
        system=_simplest(system), tools=tools, thinking=request.given.get("thinking")
    )
    return {"messages": messages} | optional


def _gemini_part(part: Json) -> Json | None:
    if image := _inline_image(part):
        return {"inlineData": {"mimeType": image[1], "data": image[2]}}
    return {"text": part["text"]} if part["type"] == "text" else None


def _to_gemini(request: Request, uncounted: list[str]) -> Json:
    system, calls, last_role = [], _Calls(), ""
    contents: list[Json] = []
    for message in request.messages:
        role, parts = message.fields["role"], _parts(message, uncounted, _gemini_part)
        if role in _SYSTEM:
            system += parts
            continue
        if role in _RESULT:
            text = "\n".join(message.texts)
            result = as_object(text) if text else text
            response = result if isinstance(result, dict) else {"output": text}
            answer = {"name": calls.answered_by(message)[1], "response": response}
            parts = [{"functionResponse": answer}, *(part for part in parts if "text" not in part)]
        parts += [
            {"functionCall": {"name": n, "args": _object(a)}} for _, n, a in calls.of(message)
        ]
        # The results of calls that were made together must come in one turn.
        if role in _RESULT and last_role in _RESULT:
            contents[-1]["parts"] += parts
        elif parts:
            contents.append({"role": "model" if role == "assistant" else "user", "parts": parts})
        last_role = role
    # "parameters" takes only a part of JSON Schema.
    functions = [
        _named(function) | _filled(parametersJsonSchema=function.get("parameters"))
        for function in request.functions
    ]
    return {"contents": contents} | _filled(
        systemInstruction=system and {"parts": system},
        tools=functions and [{"functionDeclarations": functions}],
    )


def _openai_part(part: Json) -> Json | None:
    if part["type"] == "text":
        return {"type": "input_text", "text": part["text"]}
    if url := _image_url(part):
        image = part["image_url"]
        detail = image.get("detail") if isinstance(image, dict) else None
        return {"type": "input_image", "image_url": url, "detail": detail or "auto"}
    return {"type": "input_file", **part["file"]} if isinstance(part.get("file"), dict) else None


def _to_openai(request: Request, uncounted: list[str]) -> Json:
    items, calls = [], _Calls()
    for message in request.messages:
        role, parts = message.fields["role"], _parts(message, uncounted, _openai_part)
        content = "\n".join(message.texts) if role == "assistant" else _simplest(parts) or ""
        if role in _RESULT:
            id, _ = calls.answered_by(message)
            items.append({"type": "function_call_output", "call_id": id, "output": content})
        elif content or not message.calls:
            items.append({"role": role, "content": content})
        for id, name, arguments in calls.of(message):
            call = {"call_id": id, "name": name, "arguments": as_text(arguments)}
            items.append({"type": "function_call"} | call)
    # Unless it is told, Responses makes a function strict, which Chat Completions does not.
    tools = [
        {"type": "function", "strict": False, "parameters": None} | f for f in request.functions
    ]
    form, choice = request.given.get("response_format"), request.given.get("tool_choice")
    schema = form.get("json_schema") if isinstance(form, dict) else None
    return {"input": items} | _filled(
        tools=tools,
        tool_choice=isinstance(choice, str) and choice,
        text=isinstance(schema, dict) and {"format": {"type": "json_schema"} | schema},
    )


def _named(function: Json) -> Json:
    return {"name": function["name"]} | _filled(description=function.get("description"))


def _simplest(parts: list[Json]) -> Any:
    return parts[0]["text"] if len(parts) == 1 and "text" in parts[0] else parts


def _filled(**fields: Any) -> Json:
    return {key: value for key, value in fields.items() if value}


def _keep(keys: tuple[str, ...]) -> Callable[[Json], Json]:
    return lambda given: {key: given[key] for key in keys if key in given}


def _keep_gemini(given: Json) -> Json:
    return {_GEMINI_KEYS[k]: v for k, v in in_snake_case(given).items() if k in _GEMINI_KEYS}


def _has(key: str) -> Callable[[Request], bool]:
    return lambda request: key in request.given and "messages" not in request.given


_FORMS = {
    "Anthropic": (_is_anthropic, _keep(_ANTHROPIC_KEYS), _to_anthropic),
    "Google": (_has("contents"), _keep_gemini, _to_gemini),
    "OpenAI": (_has("input"), _keep(_OPENAI_KEYS), _to_openai),
}
