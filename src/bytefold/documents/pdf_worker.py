"""Asks PDFium for a PDF's pages, in a worker."""

from __future__ import annotations

import contextlib
import importlib
import re
from typing import Any

# A scan often has a page number or a stamp on it as text.
_STAMP = 100
# What a font without a map to Unicode comes out as.
_GARBLED = re.compile("[\0-\x08\x0e-\x1f\ufffd\ue000-\uf8ff]")


def work(_job: object, content: bytes) -> dict[str, Any]:
    """Each page's text and state, and whether there is other text; or else an error."""
    pdfium = importlib.import_module("pypdfium2")
    try:
        document = pdfium.PdfDocument(content)
    except pdfium.PdfiumError as error:
        return {"error": str(error)}
    with contextlib.closing(document):
        pages, has_more = [], bool(document.count_attachments())
        for number in range(len(document)):
            try:
                with contextlib.closing(document[number]) as page:
                    pages.append(_page(pdfium, page))
                    has_more = has_more or _has_remarks(pdfium.raw, page)
            except pdfium.PdfiumError:
                pages.append(("", "damaged"))
        return {"pages": pages, "has_more": has_more}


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
