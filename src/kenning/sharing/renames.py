"""Recognise a page that one side has renamed while the other edited it.

The branch has a rename only as a removal and a new page. This store's own renames keep the page's
id, and a teammate's are known by the text, or by the last part of the key and most of the text.
"""

from collections import defaultdict
from collections.abc import Sequence

from kenning.markdown.frontmatter import read_front_matter
from kenning.mirrors.branch.branch_files import BranchRecord, SharedPage, split_name
from kenning.model.entities import Page, Share
from kenning.model.identity import sha256
from kenning.sharing.shared_contents import why_not_shared
from kenning.store.shares import last_common_page
from kenning.store.view import View
from kenning.text.encoding import decode


def renamed_here(view: View, share: Share, record: BranchRecord) -> tuple[Page, Page] | None:
    """Find the page that a revision edits under its former key, and the version that both had."""
    page = view.referred(share.target) if share.target else None
    if not isinstance(page, Page) or not view.holds(page) or why_not_shared(view, page.key):
        return None
    base = last_common_page(view, share, record.revisions)
    # Otherwise the teammate knew that it had gone, and has made another page at that key.
    return (page, base) if base and base.key == split_name(record.name)[1] else None


def edited_here(view: View, news: Sequence[BranchRecord]) -> dict[str, Page]:
    """Map each new file that renames a page edited here to the version that both sides had.

    Where two removed pages or two new ones would fit, none is taken for a rename.
    """
    removed: dict[tuple[str, str], list[tuple[Share, Page]]] = defaultdict(list)
    added: dict[tuple[str, str], list[tuple[str, bytes]]] = defaultdict(list)
    for record in news:
        kind, key = split_name(record.name)
        if kind != "page":
            continue
        is_here = view.first(Page, key=key) is not None
        if isinstance(record.content, SharedPage):
            for clue in () if is_here else _clues(key, sha256(record.content.body)):
                added[clue].append((record.name, record.content.body))
        elif is_here and (share := view.get(Share, record.name)):
            base = last_common_page(view, share, record.revisions)
            if base and base.key == key:
                for clue in _clues(key, base.content_hash):
                    removed[clue].append((share, base))
    renames: dict[str, Page] = {}
    paired: set[str] = set()
    for clue in sorted(removed.keys() & added.keys()):
        if len(removed[clue]) == len(added[clue]) == 1:
            [(share, base)], [(name, body)] = removed[clue], added[clue]
            if paired.isdisjoint((share.id, name)) and _is_alike(
                view.content(base.content_hash), body
            ):
                paired |= {share.id, name}
                if view.first(Page, key=base.key, content_hash=base.content_hash) is None:
                    renames[name] = base
    return renames


def _is_alike(old: bytes, new: bytes) -> bool:
    """Whether two pages have most of their text in common. Unrelated ones share fields too."""
    texts = (decode(content).text for content in (old, new))
    one, other = (set(text[read_front_matter(text).body_start :].splitlines()) for text in texts)
    common, *whole = (sum(map(len, lines)) for lines in (one & other, one, other))
    return 2 * common >= max(whole)


def _clues(key: str, content_hash: str) -> list[tuple[str, str]]:
    """What a rename may leave as it was. The surer sorts first."""
    return [("hash", content_hash), ("name", key.rpartition("/")[2])]
