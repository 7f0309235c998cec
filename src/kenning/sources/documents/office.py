"""Read a Word file by section, and likewise OpenDocument and Office's older binary formats.

The library can write Markdown, but its escapes would hide secrets and erased words from their
patterns. So its blocks are written out here as plain text.
"""

from collections.abc import Iterable, Iterator

import anydoc

from kenning.sources.documents.conversion import PartStart, UnreadableError

#: The numbers of a document's footnotes and endnotes, by id.
Notes = dict[str, int]


def read(content: bytes) -> Iterator[PartStart | str]:
    try:
        # What a password hides has no format, and Word's reader is the one that says so.
        document = anydoc.to_document(content, anydoc.format_from_bytes(content) or "docx")
    except anydoc.EncryptedError:
        raise UnreadableError("is encrypted") from None
    except anydoc.ResourceLimitError:
        raise UnreadableError("is too large, or nested too deeply, to unpack") from None
    notes = {note.id: number for number, note in enumerate(document.notes, start=1)}
    has_text = False
    for block in document.blocks:
        text = "\n".join(_lines([block], notes))
        if text.strip():
            has_text = True
            yield from [PartStart(f"section {text}")] if block.kind == "heading" else [text, ""]
    if document.assets and not has_text:
        raise UnreadableError("is scanned: it has only images, and no text")
    if notes:
        yield PartStart("section Footnotes")
    for note in document.notes:
        yield f"[{notes[note.id]}] {_one_line(note.blocks, notes)}"


def _lines(blocks: Iterable[anydoc.Block], notes: Notes) -> Iterator[str]:
    for block in blocks:
        if block.list:
            for number, item in enumerate(block.list.items, start=block.list.start):
                label = item.marker_label or _label(block.list.marker, number)
                first, *others = [*_lines(item.blocks, notes)] or [""]
                yield f"{label} {first}"
                yield from (f"  {line}" for line in others)
        elif block.table:
            for row in block.table.grid:
                cells = (_one_line(slot.cell.blocks, notes) if slot.cell else "" for slot in row)
                yield " | ".join(cells)
        elif block.blocks:
            yield from _lines(block.blocks, notes)
        else:
            yield block.text or _inline(block.content or [], notes)


def _label(marker: str, number: int) -> str:
    if marker == "decimal":
        return f"{number}."
    if marker.endswith("alpha") and 1 <= number <= 26:
        return f"{chr(ord('a' if marker == 'lower_alpha' else 'A') + number - 1)}."
    return "-"


def _one_line(blocks: Iterable[anydoc.Block], notes: Notes) -> str:
    return " ".join(" ".join(_lines(blocks, notes)).split())


def _inline(content: Iterable[anydoc.Inline], notes: Notes) -> str:
    text = ""
    for inline in content:
        if inline.kind == "link":
            words, target = _inline(inline.content or [], notes), inline.target
            is_hidden = (
                target
                and target.kind == "external"
                and not target.value.rstrip("/").endswith(words.rstrip("/"))
            )
            text += f"{words} ({target.value})" if target and is_hidden else words
        elif inline.note_id in notes:
            text += f"[{notes[inline.note_id]}]"
        elif inline.kind == "line_break":
            text += "\n"
        elif inline.kind == "checkbox":
            text += "[x] " if inline.checked else "[ ] "
        elif inline.style and inline.style.strike:
            text += f"~~{inline.text}~~"
        else:
            text += inline.text or ""
    return text.replace("~~~~", "")
