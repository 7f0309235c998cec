"""Compare the index with its own checksums, and with the store."""

import json
import os
import zlib
from collections.abc import Iterator

from tantivy import Index, Query

from kenning.mirrors.index.entries import entries
from kenning.mirrors.index.index_schema import schema
from kenning.model.log import LIVE
from kenning.store.view import View

#: A file ends with a JSON footer, four bytes for its length, and four that are fixed.
_TRAILER_BYTES = 8


def damaged_files(folder: str) -> Iterator[str]:
    """Verify the checksum in each index file, which tantivy writes but doesn't check."""
    try:
        with open(os.path.join(folder, "meta.json"), "rb") as file:
            segments = {
                segment["segment_id"].replace("-", "") for segment in json.load(file)["segments"]
            }
    except (FileNotFoundError, ValueError, LookupError, TypeError):
        yield "its list of files is missing or damaged"
        return
    for name in sorted(os.listdir(folder)):
        if name.partition(".")[0] in segments and not _is_whole(os.path.join(folder, name)):
            yield f"its file {name} is damaged"


def _is_whole(path: str) -> bool:
    with open(path, "rb") as file:
        content = memoryview(file.read())
    length = int.from_bytes(content[-_TRAILER_BYTES:][:4], "little")
    start = len(content) - _TRAILER_BYTES - length
    try:
        footer = json.loads(bytes(content[start:-_TRAILER_BYTES]))
        return bool(footer["crc"] == zlib.crc32(content[:start]))
    except (ValueError, LookupError, TypeError):
        return False


def differences(index: Index, live: View) -> Iterator[str]:
    """Check that the index has exactly the current version of each live document with text."""
    searcher = index.searcher()
    in_live = Query.term_query(schema(), "layer", LIVE)
    hits = searcher.search(in_live, max(1, searcher.num_docs), count=False).hits
    held = set(searcher.fast_field_values("version", [address for _, address in hits]))
    wanted = live.recallable_versions()
    for version, (kind, id) in live.recallable(sorted(set(wanted) - held)).items():
        if any(True for _ in entries(live, live.document(kind, id), version, "")):
            yield f"it lacks {kind} {id}"
    if stale := held.difference(wanted):
        yield f"it holds {len(stale):,} version(s) that may no longer be shown"
