"""Files that the user opens in the page: a text, or a tokenizer."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bytefold.documents.listing import File, describe
from bytefold.documents.options import Job, Reading
from bytefold.documents.reader import Reader, Unreadable
from bytefold.engine.compiler import compile_spec
from bytefold.errors import BytefoldError, InputError, LoadError
from bytefold.registry.loading import read_path
from bytefold.tokenizer import Tokenizer

#: So that the text of any file that is read fits in a body, at four bytes a character.
LONGEST_FILE_TEXT = 2_000_000
#: It stays inside its folder, on any system.
_NAME = re.compile(r"(?:\w[\w.-]*/)*[^./\\:\0-\x1f][^/\\:\0-\x1f]*")


def text_of(content: bytes, name: str | None, encoding: str | None) -> dict[str, Any]:
    """`name` only tells the format."""
    try:
        reader = Reader(Reading(encoding=encoding), Job(records="never"))
        file = File(name or "", len(content), content=content)
        text = reader.read_text(file, LONGEST_FILE_TEXT)
    except InputError as error:
        why = error.skipped.reason if isinstance(error, Unreadable) else error
        raise InputError(f"{name or 'the file'}: {why}") from None
    notes = [note.removeprefix(f"{describe(name or '')}: ") for note in reader.notes]
    return {"text": text, "notes": notes}


def tokenizer_of(
    files: Mapping[str, bytes], name: str, main: str | None, pattern: str | None = None
) -> Tokenizer:
    """It is read from the `main` file, or else from all of them as a model's folder."""
    with tempfile.TemporaryDirectory(prefix="bytefold-") as folder:
        for file, content in files.items():
            if not _NAME.fullmatch(file):
                raise InputError(f"{file!r:.80} has a name that cannot be used; rename it")
            try:
                (path := Path(folder, file)).parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
            except OSError as error:
                raise InputError(f"{file:.80} cannot be opened: {error.strerror}") from None
        try:
            spec = read_path(Path(folder, main or ""), name, pattern)
        except BytefoldError as error:
            raise LoadError(str(error).replace(f"{folder}/", "").replace(folder, name)) from None
    return Tokenizer(compile_spec(spec, name))
