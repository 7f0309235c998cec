"""Read an Excel workbook by sheet. Each row is a line, so a line's place gives the row's number."""

import re
import warnings
from collections.abc import Iterator
from datetime import datetime, time
from functools import cache
from io import BytesIO
from itertools import islice
from typing import Any

from openpyxl import load_workbook

from kenning.sources.documents.conversion import PartStart, UnreadableError

#: Counting empty rows, and the empty cells before a row's last.
_MOST_CELLS = 10_000_000

# It warns of each feature that it would lose on saving, such as a rule for a cell's colour.
warnings.filterwarnings("ignore", module="openpyxl")


def read(content: bytes) -> Iterator[PartStart | str]:
    @cache
    def workbook(*, has_formulas: bool) -> Any:
        return load_workbook(BytesIO(content), read_only=True, data_only=not has_formulas)

    if not (sheets := workbook(has_formulas=True).worksheets):
        raise UnreadableError("has no sheet that can be read, as when it is Strict Open XML")
    count = 0
    for sheet in sheets:
        yield PartStart(f"sheet {sheet.title}")
        results = None
        for index, row in enumerate(_rows(sheet)):
            if (count := count + max(len(row), 1)) > _MOST_CELLS:
                raise UnreadableError(f"is too large: it has over {_MOST_CELLS:,} cells")
            # The library gives formulas or their results, so from the first formula on it takes two
            # readings. One that was never calculated has no result, and is shown as it is written.
            if results is None and any(cell.data_type == "f" for cell in row):
                results = islice(_rows(workbook(has_formulas=False)[sheet.title]), index, None)
            pairs = zip(row, next(results) if results else row, strict=True)
            cells = [_shown(cell if _is_uncalculated(result) else result) for cell, result in pairs]
            while cells and not cells[-1]:
                cells.pop()
            yield " | ".join(cells)


def _rows(sheet: Any) -> Iterator[tuple[Any, ...]]:
    sheet.reset_dimensions()  # programs often declare a wrong size
    yield from sheet.iter_rows()


def _is_uncalculated(result: Any) -> bool:
    return result.value is None and result.data_type != "str"


def _shown(cell: Any) -> str:
    match value := cell.value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case int() | float() if re.search(r"[0#] ?%", cell.number_format):
            return f"{value * 100:.13g}%"
        case float():
            return f"{value:.15g}"  # as many digits as Excel keeps
        case datetime():
            return value.date().isoformat() if value.time() == time() else value.isoformat(" ")
    return " ".join(str(getattr(value, "text", value)).split())  # an array formula has `text`
