"""Read a PowerPoint file by slide, with its tables and speaker's notes."""

from collections.abc import Iterable, Iterator
from io import BytesIO

from pptx import Presentation
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.shapes.autoshape import Shape
from pptx.shapes.base import BaseShape
from pptx.shapes.graphfrm import GraphicFrame
from pptx.shapes.group import GroupShape

from kenning.sources.documents.conversion import PartStart

#: PowerPoint fills these in, so they change when a slide is moved or the file is saved.
_AUTOMATIC = (PP_PLACEHOLDER.SLIDE_NUMBER, PP_PLACEHOLDER.DATE)


def read(content: bytes) -> Iterator[PartStart | str]:
    for number, slide in enumerate(Presentation(BytesIO(content)).slides, start=1):
        yield PartStart(f"slide {number}")
        title = slide.shapes.title
        texts = list(_texts(sorted(slide.shapes, key=lambda shape: shape != title)))
        if slide.has_notes_slide and (notes := "\n".join(_texts(slide.notes_slide.shapes)).strip()):
            texts.append(f"Notes: {notes}")
        yield from (text.replace("\v", "\n") for text in texts if text.strip())


def _texts(shapes: Iterable[BaseShape]) -> Iterator[str]:
    for shape in shapes:
        if isinstance(shape, GroupShape):
            yield from _texts(shape.shapes)
        elif isinstance(shape, GraphicFrame) and shape.has_table:
            for row in shape.table.rows:
                yield " | ".join(" ".join(cell.text.split()) for cell in row.cells)
        elif isinstance(shape, GraphicFrame) and shape.has_chart and shape.chart.has_title:
            yield shape.chart.chart_title.text_frame.text
        elif isinstance(shape, Shape) and not _is_automatic(shape):
            yield shape.text_frame.text


def _is_automatic(shape: Shape) -> bool:
    return shape.is_placeholder and shape.placeholder_format.type in _AUTOMATIC
