"""Tells what kind of file it is, by its first bytes and then by its name, and picks its reader."""

from __future__ import annotations

import importlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from bytefold.documents.choices import DEFAULT_FIELD, Reading
from bytefold.documents.decoding import NotText
from bytefold.documents.source import Parts, Source, Text
from bytefold.errors import InputError

_SIGNATURES = {
    "pdf": rb"\s{0,64}%PDF-\d",
    "zip": rb"PK\x03\x04",
    "parquet": rb"PAR1[\0-\x1f]|PARE[\0-\x1f]",
    "ole": rb"\xd0\xcf\x11\xe0",
    "rtf": rb"\{\\rtf\d",
    "gzip": rb"\x1f\x8b",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
    "lzma": rb"\xfd7zXZ\0",
    "bz2": rb"BZh\d(?:1AY&SY|\x17rE8P)",
}
SIGNATURE = re.compile(b"|".join(b"(?P<%b>%b)" % (k.encode(), s) for k, s in _SIGNATURES.items()))
_COMPRESSED = {"gz": "gzip", "zst": "zstd", "zstd": "zstd", "xz": "lzma", "bz2": "bz2"}
_BINARY = {"pdf": "pdf", "docx": "docx", "docm": "docx", "xlsx": "xlsx", "xlsm": "xlsx"}
_BINARY |= {"parquet": "parquet"}
HTML = ("html", "htm", "xhtml")
_RECORDS = {"csv": "csv", "tsv": "csv", "tab": "csv", "psv": "csv"}
_RECORDS |= {"jsonl": "jsonl", "ndjson": "jsonl", "json": "jsonl"}
#: They hold text that no reader here gets at, and can be saved as these.
_UNREAD = dict.fromkeys(("doc", "odt", "rtf", "pages"), "DOCX")
_UNREAD |= dict.fromkeys(("xls", "xlsb", "ods", "numbers"), "XLSX")
_UNREAD |= dict.fromkeys(("ppt", "pptx", "odp", "epub", "msg"), "PDF")
_TEXT = ("txt", "md", "rst", "log", "xml", *HTML, *_RECORDS)
_MODULES = {"csv": "delimited", "jsonl": "json_lines"}
_JSON_LINES = re.compile(rf"\.(jsonl|ndjson)(\.({'|'.join(_COMPRESSED)}))?$", re.IGNORECASE)
#: A file with any other suffix and no signature is plain text, or none.
SUFFIXES = frozenset([*_COMPRESSED, *_BINARY, *HTML, *_UNREAD])


def suffix_of(path: str) -> str:
    _, dot, suffix = path.rpartition(".")
    return suffix.lower() if dot else ""


def may_be_records(suffix: str) -> bool:
    """Corpora also come with names such as part-0001.gz."""
    return suffix in _RECORDS or not suffix.isalpha()


def unpack(source: Source, path: str) -> tuple[Source, str]:
    """The content inside any compression, and the suffix that tells of it."""
    suffix, kind = suffix_of(path), _signed(source)
    if suffix in _COMPRESSED:
        if not source.head:
            raise InputError("empty, which no compressed file is; get a new copy")
        suffix = suffix_of(path.rpartition(".")[0])
    if kind in _COMPRESSED.values():
        from bytefold.documents.compressed import unpacked

        source = Source(unpacked(source, kind), source.reading, source.note)
        if _signed(source) in _COMPRESSED.values():
            raise InputError("compressed twice; unpack it first")
    return source, suffix


def read(source: Source, suffix: str, named: bool) -> Parts:
    if (
        source.reading._is_corpus
        and not source.reading._selects
        and (kind := _with_text(source, suffix))
    ):
        source.reading, suffix = replace(source.reading, field=DEFAULT_FIELD), kind
    source.format = _format(source, suffix, named)
    if source.format == "text":
        return iter([Text(_checked(source, suffix))])
    return _read_as(_MODULES.get(source.format, source.format), source)


def about_raw_records(paths: Iterable[str], reading: Reading) -> list[str]:
    """One note for all the JSON Lines among files that were read."""
    raw = [] if reading._selects else list(dict.fromkeys(filter(_JSON_LINES.search, paths)))
    others = f" and {len(raw) - 1:,} more" * (len(raw) > 1)
    cure = "For the records' text alone, name its field with --field (in Python, Reading(field=))"
    return [f"{first}{others}: read as it is, JSON syntax and all. {cure}" for first in raw[:1]]


def _with_text(source: Source, suffix: str) -> str | None:
    """The suffix to read it by, if it starts with a record that has the default field."""
    from bytefold.documents.json_lines import starts_with_field

    if _RECORDS.get(suffix) == "csv":
        titles = source.head.decode("utf-8-sig", "replace").partition("\n")[0].lower()
        has_it = any(cell.strip(' "\r') == DEFAULT_FIELD for cell in re.split("[,;|\t]", titles))
        return suffix if has_it else None
    is_json = may_be_records(suffix)
    return "jsonl" if is_json and starts_with_field(source.head, DEFAULT_FIELD) else None


def _note_if_whole(source: Source) -> None:
    """Once it is read, since until then it may turn out to be no text."""
    if source.reading._selects and source.format in ("text", "html", "pdf", "docx"):
        source.note("it has no columns or fields, so all of it was read")


def _read_as(module: str, source: Source) -> Parts:
    try:
        yield from importlib.import_module(f"bytefold.documents.{module}").read(source)
    except NotText as error:
        raise InputError(str(error)) from None
    _note_if_whole(source)


def _checked(source: Source, suffix: str) -> Iterator[str]:
    try:
        yield from source.text()
    except NotText as error:
        raise (InputError(str(error)) if suffix in _TEXT else error) from None
    _note_if_whole(source)


def _signed(source: Source) -> str:
    found = SIGNATURE.match(source.head)
    return found.lastgroup or "" if found else ""


def _format(source: Source, suffix: str, named: bool) -> str:
    kind = _signed(source)
    if kind in ("pdf", "parquet"):
        return kind
    if kind == "rtf" or (kind and suffix in _UNREAD):
        suffix = "rtf" if kind == "rtf" else suffix
        raise InputError(f"{suffix.upper()} files are not read; save it as {_UNREAD[suffix]}")
    if kind == "ole" and suffix in _BINARY:
        raise InputError("locked with a password, or in an old Office format; save a plain copy")
    if kind == "zip":
        return _BINARY.get(suffix) or _zipped(source)
    if source.head[257:262] == b"ustar" and b"\0" in source.head:
        raise NotText("a tar archive; unpack it first")
    if suffix in _BINARY:
        if suffix == "pdf" and b"%PDF-" in source.head[:1024]:
            return "pdf"
        raise InputError(f"named .{suffix}, but it is not such a file; get a new copy or rename it")
    if suffix in HTML:
        return "html"
    if source.reading._selects and (suffix in _RECORDS or named):
        return _RECORDS.get(suffix) or ("jsonl" if source.reading.column is None else "csv")
    return "text"


def _zipped(source: Source) -> str:
    from zipfile import ZipFile

    try:
        names = ZipFile(source.seekable()).namelist()
    except Exception:  # It is an archive all the same.
        names = []
    if "word/document.xml" in names:
        return "docx"
    if "xl/workbook.xml" in names:
        return "xlsx"
    raise NotText("a zip archive; unpack it first")
