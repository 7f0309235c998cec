"""Read a Jupyter notebook by cell, with the text of its outputs and without its images."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from kenning.sources.documents.conversion import PartStart, UnreadableError
from kenning.text.encoding import decode, split_lines, unix_lines
from kenning.text.parts import parts_of
from kenning.text.terminal import without_escapes

_MOST_OUTPUT_LINES = 200
_EMBEDDED_FILE = re.compile(r"data:[\w.+/-]+(?:;[\w=-]+)*;base64,(?:[\w+/=%]|\n(?=[\w+/=]{40}))+")
_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')
_CELL_KEY = re.compile(r'(?<!\\)"cell_type"')


def read(content: bytes) -> Iterator[PartStart | str]:
    try:
        notebook = json.loads(decode(content).text)
    except json.JSONDecodeError as error:
        raise UnreadableError(f"is damaged: it is not JSON at line {error.lineno}") from None
    # Format 3 has its cells in worksheets, and calls their code `input`.
    cells = [cell for sheet in notebook.get("worksheets", [notebook]) for cell in sheet["cells"]]
    for number, cell in enumerate(cells, start=1):
        yield PartStart(f"cell {number}")
        yield _text(cell.get("source") or cell.get("input"))
        outputs = filter(str.strip, map(_output, cell.get("outputs") or ()))
        if lines := [line for output in outputs for line in output.rstrip().split("\n")]:
            if len(lines) > _MOST_OUTPUT_LINES:
                half = _MOST_OUTPUT_LINES // 2
                lines[half:-half] = [f"[{len(lines) - _MOST_OUTPUT_LINES:,} lines left out]"]
            yield PartStart(f"cell {number} output")
            yield "\n".join(lines)


def lines_in_text(raw: bytes, text: bytes, lines: tuple[int, int]) -> tuple[int, int]:
    """Translate lines of a notebook's JSON to lines of its text: the same words, or their cells."""
    rows, shown = split_lines(decode(raw).text), split_lines(text.decode())
    first, last = lines
    if first == 1 and last >= len(rows):
        return 1, len(shown)
    # Jupyter sorts a cell's keys, so its type comes before its source and its outputs.
    low, high = (max(len(_CELL_KEY.findall("".join(rows[:end]))), 1) for end in lines)
    parts = [part for part in parts_of(text.decode()) if low <= int(part.name.split()[1]) <= high]
    numbers = [number for part in parts for number in range(part.first, part.last + 1)]
    cited: set[str] = set()
    for literal in _JSON_STRING.findall("\n".join(rows[first - 1 : last])):
        with suppress(ValueError):
            cited.update(line.rstrip() for line in split_lines(_text(json.loads(literal))))
    same = [number for number in numbers if shown[number - 1] and shown[number - 1] in cited]
    found = same or numbers or [1, len(shown)]
    return found[0], found[-1]


def _output(output: dict[str, Any]) -> str:
    if "ename" in output:
        return _text(f"{output['ename']}: {output.get('evalue', '')}")
    forms = output.get("data") or {}
    if any(form.startswith("image/") for form in forms):
        return ""  # its text is only a stand-in, such as `<Figure size 640x480>`
    text = _text(output.get("text") or forms.get("text/markdown") or forms.get("text/plain"))
    # A progress bar draws each state over the last.
    return unix_lines("\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n")))


def _text(source: str | list[str] | None) -> str:
    return _EMBEDDED_FILE.sub("data:", without_escapes("".join(source or "")))
