"""A typed conversation as a page of tokens, through the model's chat template."""

from __future__ import annotations

from typing import Any

from bytefold.chat.encoding import ChatEncoder
from bytefold.chat.reading import read
from bytefold.chat.template import template_of
from bytefold.errors import InputError
from bytefold.playground import typed
from bytefold.playground.tokenizers import Tokenizers
from bytefold.render import tokens as token_pages
from bytefold.tokenizer import engine_of

LONGEST_CONVERSATION = 20_000
#: Some templates are rendered once for each message.
MOST_MESSAGES = 100


def encode(
    shelf: Tokenizers, name: str | None, written: str, prompts: bool, offset: int, limit: int
) -> dict[str, Any]:
    """`prompts` says whether to end with the generation prompt."""
    if refusal := shelf.why_no_chat(name):
        raise InputError(refusal)
    if len(written) > LONGEST_CONVERSATION:
        raise _too_long(f"{LONGEST_CONVERSATION:,} characters")
    conversation = typed.conversation(written)
    if (messages := len(read(conversation).messages)) > MOST_MESSAGES:
        raise _too_long(f"{MOST_MESSAGES} messages")

    tokenizer = shelf.get(name)
    with shelf.discreetly("the chat template could not be run; tell the host"):
        # This is `Tokenizer.encode_chat`, without a warning in the terminal for each note.
        [chat] = ChatEncoder(tokenizer, add_generation_prompt=prompts).encode_each([conversation])
    if isinstance(chat, InputError):
        raise chat

    engine, markers = engine_of(tokenizer), template_of(tokenizer).markers.texts
    marker_ids = {token.id for token in engine.added_tokens if token.text in markers}
    page = token_pages.of_ids(engine, chat.ids, offset, limit)
    for at, token in enumerate(page["tokens"], page["offset"]):
        token |= {"marker": token["id"] in marker_ids, "assistant": bool(chat.assistant_mask[at])}
    total = {
        "messages": messages,
        "tokens": len(chat.ids),
        "markers": sum(id in marker_ids for id in chat.ids),
        "assistant": sum(chat.assistant_mask),
    }
    notes = [*chat.notes, *typed.stray_speakers(written)]
    return {"tokenizer": tokenizer.name, **page, "total": total, "notes": notes}


def _too_long(limit: str) -> InputError:
    return InputError(
        f"the playground takes a conversation of up to {limit}; `bytefold count --chat` takes more"
    )
