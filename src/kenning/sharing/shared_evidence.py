"""Give a teammate's quotes and sources a place in this store.

No role that arrives is `user`: only what was typed here may verify a fact.
"""

from kenning.commit.change import Change, change
from kenning.mirrors.branch.branch_files import Quote, SharedSource, turns_in
from kenning.model.citation import UNPLACED
from kenning.model.conversation import Turn, write_turns
from kenning.model.entities import Citation, Format, Source
from kenning.model.identity import now, sha256
from kenning.store.view import View
from kenning.text.encoding import decode, split_lines
from kenning.text.fences import without_own_words

TEAMMATE = "teammate"

#: Beyond this line a quote isn't followed in its file, since its excerpt would be mostly blank.
_LAST_LINE = 100_000


class SharedEvidence:
    """Stores a teammate's evidence, collecting in `changes` the sources that one commit needs."""

    def __init__(self, view: View, author: str) -> None:
        self._view = view
        self._author = author
        self._new: dict[str, Source] = {}
        self.changes: list[Change] = []

    def cite(self, quote: Quote) -> Citation:
        """Cite a quote in the whole source if this store has it, or else in a new excerpt.

        An excerpt is the quote at its own lines. It is never recalled, but can be checked on disk.
        """
        first, last = quote.lines
        citation = Citation(0, quote.path, (first, last), quote.text)
        if quote.turn_id is None and (whole := self._whole(quote)):
            return citation._replace(source_id=whole.id)
        is_complete = quote.text.count("\n") == last - first
        if quote.turn_id is None and is_complete and 1 <= first <= _LAST_LINE:
            content = ("\n" * (first - 1) + quote.text + "\n").encode()
            return citation._replace(source_id=self._kept(quote.path, "prose", content).id)
        turn = Turn(quote.turn_id or UNPLACED, _role(quote.role or "note"), quote.text, first)
        excerpt = self._kept(quote.path, "conversation", write_turns([turn]))
        return citation._replace(source_id=excerpt.id, turn_id=turn.id, role=turn.role)

    def take(self, shared: SharedSource) -> Source:
        content = shared.body
        if shared.format == "conversation":
            content = write_turns(
                Turn(*turn._replace(role=_role(turn.role), text=without_own_words(turn.text)))
                for turn in turns_in(content)
            )
        return self._kept(shared.path, shared.format, content, shared.title)

    def _whole(self, quote: Quote) -> Source | None:
        """This store's own copy of the source, if the quote is true to it."""
        source = self._view.first(Source, content_hash=(quote.source or "").removeprefix("sha256:"))
        if source is None or source.format == "conversation":
            return None
        lines = split_lines(decode(self._view.content(source.content_hash)).text)
        cited = "\n".join(lines[quote.lines[0] - 1 : quote.lines[1]])
        return source if quote.text.strip() and cited.startswith(quote.text) else None

    def _kept(self, path: str, format: Format, content: bytes, title: str | None = None) -> Source:
        """Find or add a source. One without a title is an excerpt."""
        hash = sha256(content)
        if known := self._new.get(hash) or self._view.first(Source, content_hash=hash):
            if title is not None and known.is_teammates_quote:
                self.changes.append(change(known, known._replace(is_retired=False)))
            return known
        id = self._view.next_number(Source) + len(self._new)
        source = Source(id, hash, title or path, path, format, len(content), now())
        self._new[hash] = source._replace(is_retired=title is None, shared_by=self._author)
        self.changes.append(change(None, self._new[hash], content))
        return source


def _role(role: str) -> str:
    return TEAMMATE if role == "user" else role
