"""Make notebooks, PDFs and office files."""

import json
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

_WORD = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
_RELATION = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def notebook(*cells, **metadata):
    """Each cell is its source, or a pair of source and outputs."""
    pairs = [(cell, []) if isinstance(cell, str) else cell for cell in cells]
    cells = [
        {"cell_type": "code", "outputs": outputs, "source": source.splitlines(keepends=True)}
        for source, outputs in pairs
    ]
    return json.dumps({"cells": cells, "metadata": metadata, "nbformat": 4}, indent=1)


def pdf(*pages, trailer=""):
    """Each page is a line of text, or None for a picture."""
    font = "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    kids = " ".join(f"{3 + 2 * number} 0 R" for number in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    for text in pages:
        picture = "BI /W 1 /H 1 /BPC 8 /CS /G ID x EI"
        drawing = picture if text is None else f"BT /F 9 Tf 20 700 Td ({text}) Tj ET"
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources{font}"
            f"/Contents {len(objects) + 2} 0 R>>",
            f"<</Length {len(drawing)}>>stream\n{drawing}\nendstream",
        ]
    body = "".join(f"{number} 0 obj\n{text}\nendobj\n" for number, text in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R{trailer}>>\n%%EOF\n".encode()


def archive(members):
    content = BytesIO()
    with ZipFile(content, "w", ZIP_DEFLATED, compresslevel=1) as file:
        for name, text in members.items():
            file.writestr(name, text)
    return content.getvalue()


def run(text):
    return f'<w:r><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(text):
    return f"<w:p>{text if text.startswith('<') else run(text)}</w:p>"


def heading(text):
    return f'<w:p><w:pPr><w:outlineLvl w:val="0"/></w:pPr>{run(text)}</w:p>'


def word(*blocks, footnote="None."):
    def relation(kind, target):
        return (
            '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">'
            f'<Relationship Id="r1" Type="{_RELATION}/{kind}" Target="{target}"/></Relationships>'
        )

    note = f'<w:footnote w:id="2">{paragraph(footnote)}</w:footnote>'
    body = f"<w:body>{''.join(blocks)}</w:body>"
    return archive(
        {
            "_rels/.rels": relation("officeDocument", "word/document.xml"),
            "word/_rels/document.xml.rels": relation("footnotes", "footnotes.xml"),
            "word/document.xml": f"<w:document {_WORD}>{body}</w:document>",
            "word/footnotes.xml": f"<w:footnotes {_WORD}>{note}</w:footnotes>",
        }
    )


def slides(*texts, notes=None):
    from pptx import Presentation

    deck = Presentation()
    for text in texts:
        slide = deck.slides.add_slide(deck.slide_layouts[5])
        slide.shapes.title.text = text
    if notes:
        slide.notes_slide.notes_text_frame.text = notes
    deck.save(content := BytesIO())
    return content.getvalue()
