"""Read a PDF by page, with PDFium."""

from collections.abc import Iterator
from threading import Lock

import pypdfium2
from pypdfium2.raw import FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY, FPDF_PAGEOBJ_IMAGE

from kenning.sources.documents.conversion import PartStart, UnreadableError
from kenning.text.parts import SCANNED

#: PDFium must not be entered by two threads at once, even for different documents.
_PDFIUM = Lock()
#: What it gives for a hyphen that splits a word between two lines.
_SOFT_HYPHENS = dict.fromkeys([0x02, 0xFFFE])


def read(content: bytes) -> Iterator[PartStart | str]:
    has_text = has_images = False
    with _PDFIUM, _opened(content) as document:
        for number, page in enumerate(document, start=1):
            text = page.get_textpage().get_text_range().translate(_SOFT_HYPHENS)
            is_blank = not text.strip()
            is_scanned = is_blank and any(True for _ in page.get_objects([FPDF_PAGEOBJ_IMAGE]))
            has_text, has_images = has_text or not is_blank, has_images or is_scanned
            page.close()
            yield PartStart(f"page {number}{SCANNED if is_scanned else ''}")
            yield text
    if has_images and not has_text:
        raise UnreadableError("is scanned: its pages are images, with no text")


def _opened(content: bytes) -> pypdfium2.PdfDocument:
    try:
        return pypdfium2.PdfDocument(content)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY):
            raise UnreadableError("is encrypted") from None
        raise
