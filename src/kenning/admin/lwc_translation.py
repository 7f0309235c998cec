"""Turn the rows of lwc's tables into changes. Whatever the store already has is left as it is."""

import json
import os
from collections import Counter, defaultdict
from typing import Any, NamedTuple, get_args

from kenning.commit.change import Change, change
from kenning.markdown.keys import key_problem, portable
from kenning.markdown.links import fold_key
from kenning.markdown.source_entries import SourceEntry
from kenning.mirrors.files import read_file
from kenning.model.entities import (
    OWN_WIKI,
    Declared,
    Entity,
    Fact,
    Guide,
    Job,
    Page,
    Relation,
    Revision,
    Source,
    Tag,
    Tagging,
    Weight,
    kind_name,
    reference,
)
from kenning.model.errors import InvalidError
from kenning.model.identity import new_id, now, sha256
from kenning.pages.put import PageHeader, key_for, with_header
from kenning.sources.snapshot import format_of
from kenning.store import pages, sources
from kenning.store.foreign import ForeignDatabase
from kenning.store.view import View
from kenning.text.dates import parse_time
from kenning.text.encoding import storable
from kenning.workspace.location import Location

Row = dict[str, Any]

#: The tables that are read here, and those that hold nothing but lwc's own bookkeeping.
TABLES = {
    *("meta", "sources", "source_path_revisions", "ingest_jobs", "pages", "page_sources"),
    *("page_provenance", "semantic_relations", "retrieval_weights", "retrieval_feedback", "tags"),
    *("page_tags", "memory_events", "memory_fragments", "memory_changes", "memory_evidence"),
    *("memory_relations", "operations", "links", "search_spans", "memory_state"),
    "memory_hint_state",
}


class NotCarried(NamedTuple):
    what: str
    reason: str


class LwcTranslation:
    """Collects the changes that one lwc database makes, and notes what can't be carried over."""

    def __init__(
        self,
        lwc: ForeignDatabase,
        root: str | None,
        view: View,
        location: Location,
        numbers: dict[str, int],
    ) -> None:
        self.changes: list[Change] = []
        self.carried: Counter[str] = Counter()
        self.not_carried: list[NotCarried] = []
        #: The sources whose numbers were taken, with their new ones.
        self.renumbered: dict[str, int] = {}
        self._lwc = lwc
        self._root = root
        self._view = view
        self._location = location
        #: The numbers that earlier imports gave to sources, by hash. Nothing else can have them.
        self._numbers = numbers
        #: What each of lwc's `page:SLUG` and `source:ID` has become.
        self._documents: dict[str, Page | Source] = {}
        self._added: set[tuple[type, object]] = set()

    def run(self) -> None:
        self._guides()
        self._sources()
        self._revisions()
        self._pages()
        self._tags()
        self._weights()
        self._relations()
        self._events()

    def _rows(self, table: str) -> list[Row]:
        return [
            {
                name: storable(value) if isinstance(value, str) else value
                for name, value in row.items()
            }
            for row in self._lwc.rows(table)
        ]

    def _grouped(self, table: str, column: str) -> dict[Any, list[Row]]:
        groups = defaultdict(list)
        for row in self._rows(table):
            groups[row[column]].append(row)
        return groups

    def _add(self, entity: Entity, what: str, content: bytes | None = None) -> None:
        present = self._view.get(type(entity), entity.id)
        if present is None and (type(entity), entity.id) not in self._added:
            self._added.add((type(entity), entity.id))
            self.changes.append(change(None, entity, content))
            self.carried[kind_name(type(entity)) + "s"] += 1
        elif present != entity:
            self._note(what, "the store already has a different one, which was kept")

    def _note(self, what: str, reason: str) -> None:
        self.not_carried.append(NotCarried(what, reason))

    def _target(self, node: str, what: str) -> str | None:
        if node not in self._documents:
            self._note(what, f"{node} is not among what was brought over")
            return None
        return reference(self._documents[node])

    def _source(self, lwc_id: object) -> Source | None:
        source = self._documents.get(f"source:{lwc_id}")
        return source if isinstance(source, Source) else None

    def _guides(self) -> None:
        for row in self._rows("meta"):
            if row["key"] in ("schema", "purpose"):
                self._add(Guide(row["key"], row["value"]), f"the {row['key']}")

    def _sources(self) -> None:
        jobs = self._grouped("ingest_jobs", "source_id")
        free = self._view.next_number(Source)
        by_hash: dict[str, Source] = {}
        for row in sorted(self._rows("sources"), key=lambda row: row["id"]):
            content = row["content"].encode()
            content_hash = sha256(content)
            if content_hash != row["content_hash"]:
                self._note(
                    f"source {row['id']}", "its NUL characters became spaces, so its hash differs"
                )
            source = by_hash.get(content_hash) or self._view.first(
                Source, content_hash=content_hash
            )
            if source is None:
                format = format_of(os.path.basename(row["origin"]), row["content"])
                about = (row["title"] or "", row["origin"], format, len(content), row["created_at"])
                number = self._numbers.get(content_hash) or max(free, row["id"])
                source = by_hash[content_hash] = Source(number, content_hash, *about)
                free = max(free, number + 1)
                self._add(source, f"source {row['id']}", content)
            if source.id != row["id"]:
                self.renumbered[str(row["id"])] = source.id
            self._documents[f"source:{row['id']}"] = source
            for job in jobs[row["id"]]:
                progress = [job.get(field) for field in Job._fields[1:7]]
                # lwc's claims never expire, and nobody holds these any more.
                expiry = job["updated_at"] if job["status"] in ("analyzing", "generating") else None
                self._add(
                    Job._make([source.id, *progress, expiry]), f"the job for source {row['id']}"
                )

    def _revisions(self) -> None:
        for lwc_path, rows in self._grouped("source_path_revisions", "tracked_path").items():
            path = self._tracked(lwc_path, max(rows, key=lambda row: row["revision"]))
            series = [
                Revision(path, row["revision"], row["revision"], source.id, row["observed_at"])
                for row in rows
                if (source := self._source(row["source_id"]))
            ]
            head = sources.head(self._view, path)
            if head is None or head in series:
                for revision in series:
                    self._add(revision, f"revision {revision.number} of {path}")
            else:
                self._note(f"the lineage of {path}", "the store already tracks that path")

    def _tracked(self, path: str, head: Row) -> str:
        """Keep a path relative to this project, unless lwc's own file is the better match."""
        source = self._source(head["source_id"])
        if self._root is None or source is None:
            return path

        def match(candidate: str) -> tuple[bool, bool, bool]:
            on_disk = self._location.on_disk(candidate)
            is_known = candidate in sources.paths_that_held(self._view, source.id)
            return is_known, _hash_of(on_disk) == source.content_hash, os.path.exists(on_disk)

        theirs = self._location.tracked(os.path.join(self._root, path))
        return path if theirs == path else max(path, theirs, key=match)

    def _pages(self) -> None:
        cited = self._grouped("page_sources", "page_slug")
        declared = self._grouped("page_provenance", "page_slug")
        taken: set[str] = set()
        # Names that need no change are given out first.
        for row in sorted(self._rows("pages"), key=lambda row: bool(key_problem(row["slug"]))):
            slug = row["slug"]
            name = portable(slug) if key_problem(slug) else slug
            while fold_key(name) in taken:
                name += "-2"
            taken.add(fold_key(name))
            if name != slug:
                self._note(
                    f"the name of page {slug}",
                    f"it can't be a file everywhere, so it is {name}; change the links to it",
                )
            found = (self._source(citation["source_id"]) for citation in cited[slug])
            provenance = {declaration["provenance"] for declaration in declared[slug]}
            heading = PageHeader(
                *(row["title"], row["kind"] or "other", row["summary"]),
                sources=[SourceEntry(source.content_hash) for source in found if source],
                provenance=[kind for kind in get_args(Declared) if kind in provenance],
            )
            content = (with_header("", heading, slug) + row["body"]).encode()
            self._page(row, name, content)

    def _page(self, row: Row, name: str, content: bytes) -> None:
        times = (row["created_at"], row["updated_at"])
        page = Page(
            new_id("page"),
            key_for(name, row["kind"]),
            sha256(content),
            *times,
            self._view.tree or OWN_WIKI,
        )
        present = next(iter(pages.namesakes(self._view, name)), None)
        if present is None:
            self._add(page, f"page {name}", content)
        elif present.content_hash != page.content_hash:
            self._note(
                f"page {row['slug']}", "the store already has a different one, which was kept"
            )
        self._documents[f"page:{row['slug']}"] = present or page

    def _tags(self) -> None:
        for row in self._rows("tags"):
            policy = (row["autoload_priority"], row["autoload_limit"], row["autoload_max_chars"])
            tag = Tag(
                row["name"],
                row["reason"],
                row.get("updated_at") or now(),
                bool(row["autoload"]),
                *policy,
            )
            self._add(tag, f"tag {tag.id}")
        for row in self._rows("page_tags"):
            what = f"tag {row['tag_name']} on page {row['page_slug']}"
            if target := self._target(f"page:{row['page_slug']}", what):
                self._add(Tagging(row["tag_name"], target, row["priority"], row["reason"]), what)

    def _weights(self) -> None:
        for row in self._rows("retrieval_weights") + self._rows("retrieval_feedback"):
            node = f"{row['target_type']}:{row['target_identifier']}"
            query, value = row.get("query_fingerprint", ""), row.get("signal") or row["weight"]
            what = f"{'feedback' if query else 'a weight'} on {node}"
            if target := self._target(node, what):
                self._add(
                    Weight(
                        target, row["provenance"], query, value, row["reason"], row["updated_at"]
                    ),
                    what,
                )

    def _relations(self) -> None:
        rows = self._rows("semantic_relations")
        ends = {row[column] for row in rows for column in ("from_identifier", "to_identifier")}
        spans = self._rows("search_spans") if any(end.startswith("span:") for end in ends) else []
        documents = {
            span["span_id"]: f"{span['document_type']}:{span['document_identifier']}"
            for span in spans
        }
        for row in rows:
            named = (row["from_identifier"], row["to_identifier"])
            what = f"the relation {named[0]} {row['relation_type']} {named[1]}"
            origin, target = (self._target(documents.get(end) or end, what) for end in named)
            if origin and origin == target:
                self._note(
                    what, "it joins two spans of one document, and lwc's span ids don't carry over"
                )
            elif origin and target:
                if documents.keys() & set(named):
                    self._note(f"the spans in {what}", "it now joins their documents")
                found = map(self._source, json.loads(row["source_ids_json"]))
                source_ids = tuple(sorted(source.id for source in found if source))
                claim = (row["confidence"], row["provenance"], row["reason"], source_ids)
                self._add(Relation(origin, row["relation_type"], target, *claim), what)

    def _events(self) -> None:
        """Each of lwc's temporal memories becomes a fact."""
        tables = ("memory_fragments", "memory_changes", "memory_evidence")
        fragments, changes, evidence = (self._grouped(table, "event_id") for table in tables)
        relations = self._rows("memory_relations")
        replacing = {
            relation["target_event_id"]: relation["event_id"]
            for relation in relations
            if relation["relation_type"] == "supersedes"
        }
        replaced = {new: old for old, new in replacing.items()}
        if others := len(relations) - len(replacing):
            self._note(f"{others} relations between memories", "facts only replace each other")
        for row in self._rows("memory_events"):
            id = row["id"]
            if row.get("pinned"):
                self._note(f"the pin of memory {id}", "facts have none")
            lines = [
                row["context"],
                *(f"{fragment['kind']}: {fragment['value']}" for fragment in fragments[id]),
            ]
            lines += [
                _joined("changed", edit, "subject", "before_value", "after_value", "reason")
                for edit in changes[id]
            ]
            lines += [_joined("evidence", item, "reference", "excerpt") for item in evidence[id]]
            fact = Fact(
                id=_fact_id(id),
                statement="\n".join(lines),
                kind=row["event_type"],
                status="superseded" if id in replacing else "active",
                provenance="agent-observed",
                verified=False,
                author="agent",
                citations=(),
                created_at=row["occurred_at"],
                updated_at=row["occurred_at"],
                replaces=_fact_id(replaced[id]) if id in replaced else None,
                replaced_by=_fact_id(replacing[id]) if id in replacing else None,
                valid_from=parse_time(row.get("valid_from")),
                expires_at=parse_time(row.get("valid_until")),
            )
            self._add(fact, f"memory {id}")


def _hash_of(path: str) -> str | None:
    try:
        return sha256(read_file(path, path))
    except (OSError, InvalidError):
        return None


def _fact_id(event_id: str) -> str:
    """Derive a fact's id from lwc's, so that a second import adds nothing."""
    return f"fact_{sha256(event_id.encode())[:12]}"


def _joined(label: str, row: Row, *columns: str) -> str:
    return f"{label}: " + "; ".join(
        f"{column.removesuffix('_value')} {row[column]}" for column in columns if row[column]
    )
