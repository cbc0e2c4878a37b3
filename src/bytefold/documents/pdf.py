"""A PDF's text, page by page, and which pages hold text that cannot be had."""

from __future__ import annotations

import contextlib
import io
import os
import re
import threading
from typing import Any

from bytefold.documents.source import Gap, Parts, Source, Text, damaged, library, listed
from bytefold.errors import InputError

# PDFium may not be entered by two threads at once.
_LOCK = threading.Lock()
if hasattr(os, "register_at_fork"):  # Or a child would find it locked for good.
    os.register_at_fork(
        before=_LOCK.acquire, after_in_parent=_LOCK.release, after_in_child=_LOCK.release
    )
# A scan often has a page number or a stamp on it as text.
_STAMP = 100
# What a font without a map to Unicode comes out as.
_GARBLED = re.compile("[\0-\x08\x0e-\x1f\ufffd\ue000-\uf8ff]")
_OCR = "run OCR on it first, with ocrmypdf for one"


def read(source: Source) -> Parts:
    file = source.seekable()
    file.seek(max(file.seek(0, io.SEEK_END) - 4096, 0))
    is_whole = b"%%EOF" in file.read()
    pages = _pages(source)

    def numbers(state: str) -> list[int]:
        return [number for number, page in enumerate(pages, 1) if page[1] == state]

    def named(state: str) -> str:
        found = numbers(state)
        return f"page{'s' * (len(found) > 1)} {listed(found)} of {len(pages)}"

    if numbers("scanned") + numbers("stamped") and not numbers("text"):
        raise InputError(f"a scanned PDF, with pictures in place of text; {_OCR}")
    if texts := [text for text, state in pages if state in ("text", "stamped")]:
        yield Text(["\n".join(texts)])
    elif not numbers("garbled") + numbers("damaged"):
        raise InputError("this PDF has no text: its pages are blank or damaged")
    if numbers("scanned"):
        yield Gap(f"{named('scanned')}: scanned or drawn, with no text; {_OCR}")
    if numbers("garbled"):
        yield Gap(f"{named('garbled')}: the font does not tell which letters it draws; {_OCR}")
    if numbers("damaged"):
        yield Gap(f"{named('damaged')}: damaged; get a new copy")
    if numbers("stamped"):
        yield Gap(f"{named('stamped')}: mostly a picture, whose text is not read", failed=False)
    if not is_whole:
        yield Gap("this PDF is cut short, so text may be missing; get a new copy")


def _pages(source: Source) -> list[tuple[str, str]]:
    """Each page's text and state."""
    pdfium = library("pypdfium2")
    with _LOCK:
        try:
            document = pdfium.PdfDocument(source.seekable())
        except pdfium.PdfiumError as error:
            if re.search("password|security", str(error), re.IGNORECASE):
                raise InputError("this PDF is locked with a password; save a plain copy") from None
            raise damaged("PDF", error) from None
        with contextlib.closing(document):
            pages, has_remarks = [], False
            for number in range(len(document)):
                try:
                    with contextlib.closing(document[number]) as page:
                        pages.append(_page(pdfium, page))
                        has_remarks = has_remarks or _has_remarks(pdfium.raw, page)
                except pdfium.PdfiumError:
                    pages.append(("", "damaged"))
            if has_remarks or document.count_attachments():
                source.note("its form fields, comments or attachments are not read")
            return pages


def _page(pdfium: Any, page: Any) -> tuple[str, str]:
    # PDFium ends lines in CR LF, and marks a hyphen at a line's end with U+FFFE.
    text = page.get_textpage().get_text_range().replace("\r\n", "\n").replace("\ufffe", "-\n")
    if 4 * len(_GARBLED.findall(text)) > len(text):
        return "", "garbled"
    if not text.strip():
        drawn = [part.type != pdfium.raw.FPDF_PAGEOBJ_PATH for part in page.get_objects()]
        # A blank page may have a background and a rule; letters as outlines are many paths.
        return "", "scanned" if any(drawn) or len(drawn) > 4 else "blank"
    if len(text) < _STAMP:
        for picture in page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE]):
            left, bottom, right, top = picture.get_bounds()
            if 2 * (right - left) * (top - bottom) > page.get_width() * page.get_height():
                return text, "stamped"
    return text, "text"


def _has_remarks(raw: Any, page: Any) -> bool:
    kinds = set()
    for number in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, number)
        kinds.add(raw.FPDFAnnot_GetSubtype(annotation))
        raw.FPDFPage_CloseAnnot(annotation)
    return bool(kinds & {raw.FPDF_ANNOT_TEXT, raw.FPDF_ANNOT_FREETEXT, raw.FPDF_ANNOT_WIDGET})
