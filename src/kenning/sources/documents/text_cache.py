"""Keep the text of documents as they are today, so that a freshness check seldom converts one.

An entry names a source if the store has that text. Otherwise it holds the text, masked and less
what was erased, in the folder that each erasure empties.
"""

import os

from kenning.mirrors.files import settled_stamp
from kenning.model.entities import Source
from kenning.model.identity import sha256
from kenning.sources.documents.conversion import read_as_text
from kenning.sources.tracking.cache import TrackingCache
from kenning.store import sources
from kenning.store.erasures import as_admitted, erasure_filter_of
from kenning.store.view import View
from kenning.workspace.location import Location


def text_today(view: View, location: Location, path: str) -> bytes:
    """A document's text, as it would be stored if it were added now."""
    on_disk = location.on_disk(path)
    cache, stamp = TrackingCache(location), settled_stamp(os.stat(on_disk))
    content_hash, text = cache.get(("text", path), stamp) or (None, None)
    if text is not None:
        return str(text).encode()
    if content_hash and _is_stored(view, content_hash):
        return view.content(content_hash)

    from kenning.mirrors.walk import is_ignored
    from kenning.text.secrets.files import mask_file

    masked = mask_file(read_as_text(on_disk, path), path, lambda: is_ignored(on_disk))
    content = as_admitted(view.database, masked, path)
    if _is_stored(view, sha256(content)):
        note_stored(location, path, stamp, content)
    elif stamp and _may_keep(view, path, masked, content):
        cache.put(("text", path), stamp, (None, content.decode()))
    return content


def note_stored(location: Location, path: str, stamp: str, content: bytes) -> None:
    """Record that the document with this stamp has a source's text."""
    if stamp:
        TrackingCache(location).put(("text", path), stamp, (sha256(content), None))


def _may_keep(view: View, path: str, *contents: bytes) -> bool:
    """A search for moved text also reads documents that were never added, or were erased whole."""
    erasure_filter = erasure_filter_of(view.database)
    is_erased = erasure_filter is not None and erasure_filter.is_banned(*contents)
    return bool(sources.current_at(view, path)) and not is_erased


def _is_stored(view: View, content_hash: str) -> bool:
    source = view.first(Source, content_hash=content_hash)
    return source is not None and not view.is_collected(content_hash)
