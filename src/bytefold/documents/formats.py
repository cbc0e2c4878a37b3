"""Tells what kind of file it is, by its first bytes and then by its name, and picks its reader."""

from __future__ import annotations

import importlib
import re
from collections.abc import Iterator

from bytefold._util.files import encoding_of
from bytefold.documents import chats
from bytefold.documents.decoding import HEAD, NotText
from bytefold.documents.options import DEFAULT_FIELD, WHOLE, Job
from bytefold.documents.source import Parts, Source, Text
from bytefold.errors import InputError

_SIGNATURES = {
    "pdf": rb"\s{0,64}%PDF-\d",
    "zip": rb"PK\x03\x04",
    "parquet": rb"PAR1[\0-\x1f]|PARE[\0-\x1f]",
    "ole": rb"\xd0\xcf\x11\xe0",
    "pst": rb"!BDN(?s:....)SM",
    "rtf": rb"(?:\xef\xbb\xbf)?\s{0,64}\{\\rtf\d",
    "gzip": rb"\x1f\x8b",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
    "lzma": rb"\xfd7zXZ\0",
    "bz2": rb"BZh\d(?:1AY&SY|\x17rE8P)",
}
SIGNATURE = re.compile(b"|".join(b"(?P<%b>%b)" % (k.encode(), s) for k, s in _SIGNATURES.items()))
_COMPRESSED = {"gz": "gzip", "zst": "zstd", "zstd": "zstd", "xz": "lzma", "bz2": "bz2"}
#: The suffixes of each format that has a signature.
_NAMED = {
    "pdf": "pdf",
    "parquet": "parquet",
    "docx": "docx docm dotx",
    "xlsx": "xlsx xlsm xltx",
    "pptx": "pptx pptm ppsx potx",
    "odt": "odt ott",
    "ods": "ods ots",
    "odp": "odp otp",
    "epub": "epub",
}
_BINARY = {suffix: format for format, names in _NAMED.items() for suffix in names.split()}
#: Other programs give these names to text, and to pages that Office is to open.
_OLD_OFFICE = ("doc", "dot", "xls", "xlt", "ppt", "pps", "msg", "oft")
#: Text whose source is not what people read in it.
_MARKED_UP = dict.fromkeys(("html", "htm", "xhtml"), "html") | {"ipynb": "ipynb"}
_MARKED_UP |= dict.fromkeys(("eml", "emlx", "mht", "mhtml"), "eml") | {
    "mbox": "mbox",
    "mbx": "mbox",
}
#: The formats that have rows and columns.
TABLES = ("csv", "xlsx", "xls", "ods")
_RECORDS = {"csv": "csv", "tsv": "csv", "tab": "csv", "psv": "csv"}
_JSON = ("jsonl", "ndjson", "json")
_RECORDS |= dict.fromkeys(_JSON, "jsonl")
#: They hold text that no reader here gets at, and can be saved as these.
_UNREAD = {"pages": "DOCX", "xlsb": "XLSX", "numbers": "XLSX", "key": "PPTX"}
_TEXT = ("txt", "md", "rst", "log", "xml", *_MARKED_UP, *_RECORDS)
_MODULES = {"csv": "tables", "jsonl": "json_records", "ipynb": "notebook"}
_MODULES |= dict.fromkeys(("eml", "mbox", "msg"), "mail")
_MODULES |= dict.fromkeys(("pptx", "ppt", "doc"), "office")
_MODULES |= dict.fromkeys(("odt", "ods", "odp"), "odf")
_HEADERS = rb"(?:[!-9;-~]+:.*\n(?:[ \t].*\n)*)*?"
#: How a file without a telling name starts. It may come by pipe, or be called part-0001.gz.
_STARTS = {
    "ipynb": rb'\s*\{\s*"(?:cells"\s*:\s*\[\s*\{\s*"(?:cell_type|attachments)"|nbformat")',
    "jsonl": rb'[\xef\xbb\xbf \r\n]*(?:\[\s*)?\{"',
    "mbox": rb"From .*\n" + _HEADERS + rb"(?i:message-id|received|mime-version):",
    "eml": _HEADERS + rb"(?i:message-id|mime-version):",
    "html": rb"(?i:[\xef\xbb\xbf\s]*<(?:!doctype html|html|head|meta|table|style|div|body))",
}
_START = re.compile(b"|".join(b"(?P<%b>%b)" % (k.encode(), s) for k, s in _STARTS.items()))
_OWN_REPORT = re.compile(
    rb'\{\s*"format": "bytefold |<!doctype html>[^&]{0,80}<meta name="generator" content="bytefold"'
)
#: A file with any other suffix and no signature is plain text, or none.
SUFFIXES = frozenset([*_COMPRESSED, *_BINARY, *_MARKED_UP, *_OLD_OFFICE])


def suffix_of(path: str) -> str:
    """Of a file in an archive, it is that of the file's own name."""
    _, dot, suffix = (path.partition("::")[0] if "://" in path else path).rpartition(".")
    return suffix.lower() if dot else ""


def may_be_more_than_text(suffix: str, head: bytes, job: Job) -> bool:
    has_records = suffix in _JSON or (job.tables and suffix in _RECORDS)
    if job.refuses_chats and chats.starts_with_one(head):
        return True
    return has_records or bool(_by_start(suffix, head) or _OWN_REPORT.match(head))


def _by_start(suffix: str, head: bytes) -> str | None:
    """The suffix that a file should have had. A page that comes by pipe keeps its markup."""
    if suffix.isalpha() and suffix not in _OLD_OFFICE:
        return None
    found = _START.match(head, 0, HEAD)
    kind = found.lastgroup if found else None
    return None if kind == "html" and suffix not in _OLD_OFFICE else kind


def recognise(source: Source, path: str, named: bool, job: Job) -> Source:
    """The content inside any compression, with its format and the field to read."""
    if _OWN_REPORT.match(source.head) and not (named or source.reading.raw):
        raise NotText("bytefold's own report or lock; name it to count it")
    suffix, kind = suffix_of(path), _signed(source)
    if suffix in _COMPRESSED:
        if not source.head:
            raise InputError("empty, which no compressed file is; get a new copy")
        suffix = suffix_of(path.rpartition(f".{suffix}")[0] or path[: -len(suffix) - 1])
    if kind in _COMPRESSED.values():
        from bytefold.documents.compressed import unpacked

        source, depth = Source(unpacked(source, kind), source.reading, source.note), source.depth
        source.depth = depth
        if _signed(source) in _COMPRESSED.values():
            raise InputError("compressed twice; unpack it first")
    suffix = _by_start(suffix, source.head) or suffix
    is_unasked = source.selected is None and not source.reading.raw
    source.refuses_chats = is_unasked and job.refuses_chats
    if job.records == "chats":
        if _signed(source) == "parquet":
            source.selected = WHOLE
        elif suffix in _JSON:
            source.selected = WHOLE if chats.has_one_a_line(source.head) else None
    elif source.selected is None and _has_default_field(source, suffix, job):
        source.selected = DEFAULT_FIELD
    source.suffix, source.format = suffix, _format(source, suffix, named)
    if source.refuses_chats and source.format == "text" and chats.starts_with_one(source.head):
        raise InputError(f"{chats.UNASKED}, or `raw=True` to pack its JSON as text")
    return source


def read(source: Source) -> Parts:
    if source.format == "text":
        return iter([Text(_checked(source))])
    return _read_as(_MODULES.get(source.format, source.format), source)


def _has_default_field(source: Source, suffix: str, job: Job) -> bool:
    if _signed(source) == "parquet":
        return True
    is_table = job.tables and suffix in (*_RECORDS, *TABLES)
    if source.reading.raw or job.records == "never" or not (is_table or suffix in _JSON):
        return False
    if job.records == "always":
        return True
    encoding = encoding_of(source.head, source.reading.encoding)
    start = source.head.decode(encoding, "replace")
    if suffix not in _JSON:
        titles = re.split("[,;|\t]", start.partition("\n")[0].lower())
        return any(title.strip(' "\r') == DEFAULT_FIELD for title in titles)

    from bytefold.documents.json_records import has_field

    if (found := has_field(start, DEFAULT_FIELD)) is None:
        found = has_field(source.longer_head().decode(encoding, "replace"), DEFAULT_FIELD)
    return bool(found)


def _note_if_whole(source: Source) -> None:
    """Once it is read, since until then it may turn out to be no text."""
    if source.selected is not None and source.format not in (*TABLES, "jsonl", "parquet"):
        source.note("it has no columns or fields, so all of it was read")


def _read_as(module: str, source: Source) -> Parts:
    try:
        yield from importlib.import_module(f"bytefold.documents.{module}").read(source)
    except NotText as error:
        raise InputError(str(error)) from None
    _note_if_whole(source)


def _checked(source: Source) -> Iterator[str]:
    try:
        yield from source.text()
    except NotText as error:
        raise (InputError(str(error)) if source.suffix in _TEXT else error) from None
    _note_if_whole(source)


def _signed(source: Source) -> str:
    found = SIGNATURE.match(source.head)
    return found.lastgroup or "" if found else ""


def _format(source: Source, suffix: str, named: bool) -> str:
    kind, is_raw = _signed(source), source.reading.raw
    if kind in ("pdf", "parquet") or (kind == "rtf" and not is_raw):
        return kind
    if kind == "pst":
        raise InputError("Outlook's PST files are not read; export the mail as MSG or mbox")
    if kind in ("zip", "ole"):
        return _contained(source, suffix, kind)
    if source.head[257:262] == b"ustar" and b"\0" in source.head:
        raise NotText("a tar archive; unpack it first, or name it as tar://*::ARCHIVE")
    if suffix in _BINARY:
        if suffix == "pdf" and b"%PDF-" in source.head[:1024]:
            return "pdf"
        raise InputError(f"named .{suffix}, but it is not such a file; get a new copy or rename it")
    if b"urn:schemas-microsoft-com:office" in source.head and suffix in _OLD_OFFICE and not is_raw:
        raise InputError("Office 2003's XML is not read; save it as DOCX or XLSX")
    # A notebook is JSON too, so one that is named can be read by a field.
    is_by_field = suffix == "ipynb" and named and source.reading.field is not None
    if suffix in _MARKED_UP and not is_raw and not is_by_field:
        return _MARKED_UP[suffix]
    if source.selected is not None and (suffix in _RECORDS or named):
        return _RECORDS.get(suffix) or ("jsonl" if source.reading.column is None else "csv")
    return "text"


def _contained(source: Source, suffix: str, kind: str) -> str:
    """Installers and thumbnails are OLE files too, and need no look inside."""
    from bytefold.documents import containers

    if suffix in _UNREAD:
        raise InputError(f"{suffix.upper()} files are not read; save it as {_UNREAD[suffix]}")
    if kind == "zip":
        if found := containers.in_zip(source) or _BINARY.get(suffix):
            return found
        raise NotText("a zip archive; unpack it first, or name it as zip://*::ARCHIVE")
    is_office = suffix in (*_OLD_OFFICE, *_BINARY)
    if (is_office or not suffix.isalpha()) and (found := containers.in_ole(source)):
        return found
    if is_office:
        raise InputError(f"named .{suffix}, but it is not such a file; get a new copy or rename it")
    raise NotText("binary")
