"""Work out history as it would be had the erased things never been stored.

Every version is rewritten, so there is no older state left for an undo or a restore to bring back.
Text is found by walking each entity's fields, so a new kind of entity needs no code here.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import count
from typing import Any

from kenning.commit.erasing import HistoryRewrite
from kenning.erasure.store_history import Key, StoreHistory, key_of, text_hash
from kenning.markdown.frontmatter import read_front_matter, set_fields
from kenning.markdown.source_entries import HASH_PREFIX
from kenning.model.conversation import read_turns
from kenning.model.entities import (
    Citation,
    Entity,
    Fact,
    Page,
    Proposal,
    Relation,
    Replica,
    Revision,
    Source,
    Tag,
    reference,
)
from kenning.model.erasure import ERASED, Mark
from kenning.model.errors import InvalidError
from kenning.model.identity import sha256
from kenning.model.log import LogEntry
from kenning.model.progress import Progress
from kenning.model.windows import RegionEntry
from kenning.pages.wiki.spans import SpannedText
from kenning.store import contents, log
from kenning.store.contents import StoredVersion
from kenning.store.erasure_filter import ErasureFilter, cut_out, says_nothing
from kenning.store.redactions import has_excerpt
from kenning.text.encoding import decode, split_lines

_LINES_DIGEST = re.compile(f"({HASH_PREFIX}([0-9a-f]{{64}}) [^:\\n]*:[0-9-]+)@[0-9a-f]{{16}}")
_CITED_HASH = re.compile(f"(?<={HASH_PREFIX})[0-9a-f]{{64}}")
#: The fields by which an entity belongs to another, and goes when that one does.
_OWNERS = ("id", "target", "origin")


class Rewriter:
    """Computes the new versions, log entries and texts for one erasure."""

    def __init__(
        self,
        history: StoreHistory,
        removed: set[Key],
        erasure_filter: ErasureFilter,
        progress: Progress,
    ) -> None:
        self._history = history
        self._erasure_filter = erasure_filter
        self._progress = progress
        self._removed = removed | set(self._emptied_claims())
        #: How fields name what is removed: by an id that is no mere number, or by a reference.
        self._names = {f"{kind}:{id}" for kind, id in self._removed}
        self._names |= {id for kind, id in self._removed if kind in ("fact", "proposal", "page")}
        self._source_ids = {int(id) for kind, id in self._removed if kind == "source"}
        self._layers = {
            proposal.draft for proposal in history.states(Proposal) if proposal.id in self._names
        }
        #: Texts that are exchanged whole, wherever a field has them: names and span ids.
        self._renamed: dict[str, str] = {}
        #: By whether it is a source's, and its old hash.
        self._texts: dict[tuple[bool, str], bytes] = {}
        self._rewrite_texts()
        self._rename()
        self._remap_spans()

    def rewrite(self) -> HistoryRewrite:
        versions = self._history.versions
        state_of = lru_cache(maxsize=None)(self._state)
        states = {}
        for done, version in enumerate(versions):
            self._progress(done, len(versions), "rewriting history")
            is_kept = version.state is not None and version.layer not in self._layers
            states[version.id] = state_of(version.kind, version.state) if is_kept else None
        entities = self._entities(states)
        rewritten = [
            version._replace(
                entity=entities.get((version.kind, version.entity), version.entity),
                state=states[version.id],
            )
            for version in versions
        ]
        changed = [(old, new) for old, new in zip(versions, rewritten, strict=True) if old != new]
        lost = [old for old, new in changed if old.state and not new.state]
        in_use = {text_hash(version.state) for version in rewritten}
        return HistoryRewrite(
            versions=changed,
            operations=list(self._operations(lost)),
            receipts=list(self._receipts(changed)),
            new_texts=[content for content in self._texts.values() if sha256(content) in in_use],
            old_texts=set(contents.blob_sizes(self._history.live.database)) - in_use,
        )

    # Texts

    def _rewrite_texts(self) -> None:
        """Filter every stored text. Sources come first, because pages cite them by their hashes."""
        history, paths = self._history, defaultdict(list)
        for revision in history.states(Revision):
            paths[revision.source_id].append(revision.path)
        hashes: dict[str, str | None] = {}
        for done, source in enumerate(history.sources.values()):
            self._progress(done, len(history.sources), "reading sources")
            if source.id in self._source_ids:
                hashes.setdefault(source.content_hash, None)
                continue
            old = history.content(source)
            new = self._erasure_filter.content(
                old, source.format, [source.origin, *paths[source.id]]
            )
            hashes[source.content_hash] = source.content_hash if new == old else sha256(new)
            if new != old:
                self._texts[True, source.content_hash] = new
        others = {
            text_hash(version.state) for version in history.versions if version.kind != "source"
        }
        for content_hash in others - {""}:
            old = history.live.content(content_hash)
            new = self._erasure_filter.content(_recited(old, hashes), "markdown")
            if new != old:
                self._texts[False, content_hash] = new

    def _new_text(self, state: Entity | None) -> bytes | None:
        return self._texts.get((isinstance(state, Source), text_hash(state)))

    def _rename(self) -> None:
        """Choose new keys, paths and tags, keeping apart those that only erased text told apart."""
        history = self._history
        names = {
            *(page.key for page in history.states(Page)),
            *(revision.path for revision in history.states(Revision)),
            *(tag.id for tag in history.states(Tag)),
        }
        taken = {name.lower() for name in names}
        for name in sorted(names):
            if (new := self._erasure_filter.text(name)) != name:
                numbered = (new.replace(ERASED, f"{ERASED}{n or ''}", 1) for n in count())
                self._renamed[name] = next(
                    candidate for candidate in numbered if candidate.lower() not in taken
                )
                taken.add(self._renamed[name].lower())

    def _remap_spans(self) -> None:
        """Map old span ids to new ones, since an id holds offsets and its text's hash."""
        history = self._history
        ends = {
            end
            for relation in history.states(Relation)
            for end in (relation.origin, relation.target)
        }
        for document in history.documents:
            if reference(document) in ends and (content := self._new_text(document)):
                old = SpannedText(history.live, document, "", history.content(document))
                new = SpannedText(history.live, document, "", content)
                for was, becomes in zip(old.passages(), new.passages(), strict=False):
                    pairs = zip(old.sentences(was), new.sentences(becomes), strict=False)
                    for before, after in ((was, becomes), *pairs):
                        self._renamed[before.identifier] = after.identifier

    # States

    def _emptied_claims(self) -> Iterator[Key]:
        for claim in self._history.claims:
            statement = self._erasure_filter.text(claim.statement)
            if statement != claim.statement and says_nothing(statement):
                yield key_of(claim)

    def _state(self, kind: str, state: Entity) -> Entity | None:
        if (kind, str(state.id)) in self._removed or self._belongs_to_removed(state):
            return None
        content = self._new_text(state)
        if isinstance(state, Replica) and state.local in self._names:
            # It stays, to tell the other machines, but without an id that is a path.
            state = state._replace(
                local=re.sub(r"(?s)^(revision|session):.*", r"\1:erased", state.local)
            )
        if isinstance(state, Fact | Proposal):
            state = self._requoted(state)
        new: Any = self._erasure_filter.value(self._without_removed(state), self._renamed)
        if isinstance(state, Fact | Proposal) and new.subject and new.statement != state.statement:
            new = new._replace(subject=_subject_left(new.subject, state.statement, new.statement))
        if isinstance(new, RegionEntry) and self._has_left_its_source(new):
            return None
        if isinstance(new, Fact) and says_nothing(new.disputed_by or ""):
            status = "active" if new.status == "disputed" else new.status
            new = new._replace(status=status, disputed_by=None)
        if content is not None:
            new = new._replace(content_hash=sha256(content))
            new = new._replace(bytes=len(content)) if isinstance(new, Source) else new
        rewritten: Entity = new
        return rewritten

    def _has_left_its_source(self, entry: RegionEntry) -> bool:
        """Whether a window's entry copies a turn or line that its source no longer has."""
        kind, _, id = (entry.origin or "").partition(":")
        source = self._history.sources.get(int(id)) if kind == "source" else None
        content = self._new_text(source)
        return bool(source and content is not None and not has_excerpt(source, content, entry.text))

    def _belongs_to_removed(self, value: Any) -> bool:
        if getattr(value, "source_id", None) in self._source_ids:
            return True
        if self._erasure_filter.has(Mark("origin", getattr(value, "path", ""))):
            return True
        return any(getattr(value, field, None) in self._names for field in _OWNERS)

    def _without_removed(self, value: Any, name: str = "") -> Any:
        if isinstance(value, str):
            return (
                None
                if value in self._names and name.endswith(("_id", "_by", "replaces"))
                else value
            )
        if hasattr(value, "_fields"):
            return value._make(map(self._without_removed, value, value._fields))
        if not isinstance(value, tuple):
            return value
        gone = self._source_ids if name == "source_ids" else self._names
        kept = (
            element
            for element in value
            if element not in gone and not self._belongs_to_removed(element)
        )
        return tuple(map(self._without_removed, kept))

    def _requoted(self, claim: Fact | Proposal) -> Fact | Proposal:
        """Trim a quote, and a statement in the same words, that holds only part of an erased
        string.
        """
        statement, citations = claim.statement, []
        for citation in claim.citations:
            passage, is_gone = self._passage(citation)
            if passage and citation.quote:
                is_all = is_gone and citation.quote.strip() == passage.strip()
                quote = None if is_all else self._within(passage, citation.quote)
                citation = citation._replace(quote=quote)
                statement = self._within(passage, statement)
            citations.append(citation)
        return claim._replace(statement=statement, citations=tuple(citations))

    def _passage(self, citation: Citation) -> tuple[str, bool]:
        """The old text around a citation if its source changes, and whether its turn goes whole."""
        source = self._history.sources.get(citation.source_id)
        if source is None or self._new_text(source) is None:
            return "", False
        content = self._history.content(source)
        if source.format != "conversation":
            first, last = citation.lines
            return "\n".join(split_lines(decode(content).text)[max(0, first - 9) : last + 8]), False
        turn = next((turn for turn in read_turns(content) if turn.id == citation.turn_id), None)
        return (turn.text, not self._erasure_filter.turn(turn).text) if turn else ("", False)

    def _within(self, passage: str, part: str) -> str:
        start = passage.find(part)
        found = self._erasure_filter.strings_in(passage) if start >= 0 else ()
        clipped = [(max(first - start, 0), min(last - start, len(part))) for first, last in found]
        return cut_out(part, [(first, last) for first, last in clipped if first < last])

    def _entities(self, states: dict[int, Entity | None]) -> dict[Key, str]:
        """The new id of each entity. One that is gone keeps its id only if that says nothing."""
        entities: dict[Key, str] = {}
        for id, _, _, kind, entity, old in self._history.versions:
            if state := states[id]:
                entities[kind, entity] = str(state.id)
            elif old and not re.fullmatch(r"\d+|[a-z]+_[0-9a-f]{12}", entity):
                entities.setdefault((kind, entity), f"erased-{id}")
        return entities

    # The log and the receipts

    def _operations(self, lost: list[StoredVersion]) -> Iterator[LogEntry]:
        gone = {(version.kind, version.entity) for version in lost}
        about = {
            version.operation
            for version in self._history.versions
            if (version.kind, version.entity) in gone
        }
        names = {name for version in lost for name in _names_of(version.state)}
        for entry in log.every_entry(self._history.live.database):
            said: list[Any] = [entry.intent.target, entry.intent.detail]
            unnamed = _unnamed(said, names) if entry.id in about else said
            target, detail = self._erasure_filter.value(unnamed, self._renamed)
            if [target, detail] != said:
                yield entry._replace(intent=entry.intent._replace(target=target, detail=detail))

    def _receipts(self, changed: list[tuple[StoredVersion, StoredVersion]]) -> Iterator[str]:
        clues = {text_hash(old.state) for old, _ in changed}
        for old, new in changed:
            clues |= {old.entity} if "_" in old.entity else set()
            clues |= set() if new.state else {json.dumps(name) for name in _names_of(old.state)}
        for id, result in contents.receipts(self._history.live.database):
            said = [id, json.loads(result)]
            if self._erasure_filter.value(said) != said or any(
                clue and clue in result for clue in clues
            ):
                yield id


def _subject_left(subject: str, said: str, left: str) -> str | None:
    """Drop from a fact's subject the words that were erased from its statement."""
    said, left = said.lower(), left.lower()
    kept = [word for word in subject.split() if word.lower() in left or word.lower() not in said]
    return " ".join(kept) or None


def _names_of(state: Entity | None) -> list[str]:
    if isinstance(state, Page):
        return [state.key, state.name]
    path = state.origin if isinstance(state, Source) else getattr(state, "path", "")
    return [path, path.rpartition("/")[2]] if path else []


def _unnamed(value: Any, names: set[str]) -> Any:
    if isinstance(value, dict):
        return {key: _unnamed(element, names) for key, element in value.items()}
    if isinstance(value, list):
        return [_unnamed(element, names) for element in value]
    if isinstance(value, str):
        patterns = (rf"(?<![\w-]){re.escape(name)}(?![\w-])" for name in names if name in value)
        return ERASED if any(re.search(pattern, value) for pattern in patterns) else value
    return value


def _recited(content: bytes, hashes: dict[str, str | None]) -> bytes:
    """A page that cites each source by its new hash, and no longer cites those that are gone."""
    file = decode(content)
    text = file.text
    gone = {
        HASH_PREFIX + cited for cited in _CITED_HASH.findall(text) if not hashes.get(cited, cited)
    }
    if gone:
        listed = read_front_matter(text).texts("sources")
        kept = [name for name in listed if name.partition(" ")[0] not in gone]
        with suppress(InvalidError):
            text = set_fields(text, {"sources": kept or None}, "the page")
    # The digest of cited lines would confirm a guess at what was erased from them.
    text = _LINES_DIGEST.sub(
        lambda match: match[0] if hashes.get(match[2], match[2]) == match[2] else match[1], text
    )
    text = _CITED_HASH.sub(lambda match: hashes.get(match[0], match[0]) or ERASED, text)
    return content if text == file.text else file.encode(text)
