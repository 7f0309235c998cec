"""Find improvements to propose: missing fields, hub and entity pages, merges, and policy edits."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import combinations, product
from typing import Literal, NamedTuple

from kenning.facts.comparison import compare, keywords
from kenning.markdown.keys import slug_of
from kenning.model.entities import OWN_WIKI, Page, Plan, Proposal
from kenning.pages.page_set import PageSet
from kenning.pages.put import KIND_FOLDERS, key_for
from kenning.pages.refactor.linking import escaped
from kenning.pages.similarity import THRESHOLD, similar_pairs
from kenning.review.distill.backlog import local_minute
from kenning.review.page_additions import areas, body_text, not_included
from kenning.review.policy import COOKBOOK_KEY, DEDUP, KEY, WHAT_TO_CAPTURE, MemoryPolicy
from kenning.store import fields, pages
from kenning.store.conversations import conversation_named
from kenning.text.printable import one_line
from kenning.text.terms import terms_of
from kenning.text.wording import is_distinctive

#: It takes this many pages, or rejections, to make a pattern.
_FEWEST = 3
_CLASSIFYING = ("type", "kind", "category")
_HUB_NAMES = ("index", "readme")
_CODE = re.compile(r"`([A-Za-z][\w.-]{2,40})`")
#: A capital that doesn't start a sentence.
_PROPER = re.compile(r"(?<=[a-z,] )[A-Z][A-Za-z0-9]{2,30}(?: [A-Z][A-Za-z0-9]+)*\b")
_NOT_THINGS = re.compile(
    r"true|false|null|none|main|master|todo|\w+day|jan\w*y|feb\w*y|march|april|may|june|july"
    r"|august|\w+ber|english|git|github|claude|kenning|json|yaml|api|url|cli|https?"
)
#: Above about this many characters, the index can tell how alike two pages are.
_SHORT = 500
#: More pages than this with the same words were made from a template.
_MOST_COPIES = 4
#: A reason made only of these tells an agent nothing that it could act on.
_EMPTY_WORDS = """
    a an and are as at be but by for from i in is it its of on or s so t that the this to too was we
    just very really only no not nope nah don do doesn isn bad junk noise skip wrong useless useful
    need needed want keep worth remember meh thanks
"""
_REPEAT_WORDS = "duplicate dup dupe repeat redundant"
_REPEAT_REASONS = ("already known", "already covered", "already recorded", "already have")


class Improvement(NamedTuple):
    kind: Literal["policy", "fields", "merge", "area", "entity"]
    #: What it would do, and on what grounds.
    statement: str
    plan: Plan
    subject: str | None = None


class PastProposals:
    """Earlier proposals, however they were decided, so that none is made twice."""

    def __init__(self, proposals: Iterable[Proposal]) -> None:
        self._proposals = [proposal for proposal in proposals if proposal.plan]
        self._plans = [proposal.plan for proposal in self._proposals if proposal.plan]

    @property
    def subjects(self) -> list[str]:
        return [
            proposal.subject
            for proposal in self._proposals
            if proposal.kind == "policy" and proposal.subject
        ]

    def has_key(self, action: str, key: str) -> bool:
        return any((plan.action, plan.key) == (action, key) for plan in self._plans)

    def pages(self, action: str, key: str) -> set[str]:
        plans = (plan for plan in self._plans if (plan.action, plan.key) == (action, key))
        return {page for plan in plans for page in plan.pages}

    def filled(self, field: str) -> set[str]:
        plans = (plan for plan in self._plans if (plan.action, plan.title) == ("fill", field))
        return {page for plan in plans for page in plan.pages}

    def merging(self) -> set[str]:
        """The pages that a waiting merge would remove."""
        plans = (proposal.plan for proposal in self._proposals if proposal.status == "pending")
        return {page for plan in plans if plan and plan.action == "merge" for page in plan.pages}


def missing_fields(page_set: PageSet, past: PastProposals) -> Iterator[Improvement]:
    page_set.load(page_set.keys)
    for field, value, keys, grounds in (*_like_neighbours(page_set), *_undated(page_set)):
        if lacking := tuple(sorted(set(keys) - past.filled(field))):
            statement = f"Set {field}: {value} on {_counted(lacking)} ({grounds})"
            yield Improvement("fields", statement, Plan("fill", lacking[0], field, value, lacking))


def _like_neighbours(page_set: PageSet) -> Iterator[tuple[str, str, list[str], str]]:
    """Infer a classifying field from a page's neighbours. A shared `status` would be a guess."""
    for area, members in areas(page_set).items():
        keys = [key for key in members if key.rpartition("/")[2].lower() not in _HUB_NAMES]
        present = Counter(name for key in keys for name in page_set.fields(key))
        for name, count in present.items():
            values = [
                page_set.fields(key).get(name) for key in keys if name in page_set.fields(key)
            ]
            value = values[0]
            if not isinstance(value, str) or values.count(value) < count:
                continue
            names_folder = area.rpartition("/")[2].lower() in (value.lower(), f"{value.lower()}s")
            is_usual = count >= _FEWEST and count >= 2 * len(keys) / 3
            if is_usual and (name in _CLASSIFYING or names_folder):
                lacking = [key for key in keys if name not in page_set.fields(key)]
                yield name, value, lacking, f"the other {count} pages in {area}/ have it"


def _undated(page_set: PageSet) -> Iterator[tuple[str, str, list[str], str]]:
    sessions = fields.values(page_set.view, "session").items()
    undated = {key: id for key, (_, id, _) in sessions if "created" not in page_set.fields(key)}
    for id in sorted(set(undated.values())):
        conversation = conversation_named(page_set.view, id)
        if conversation and conversation.started_at:
            keys = [key for key, session in undated.items() if session == id]
            yield "created", local_minute(conversation.started_at), keys, f"when {id} began"


def area_pages(page_set: PageSet, past: PastProposals) -> Iterator[Improvement]:
    members = areas(page_set)
    for key, (type, area, _) in sorted(fields.values(page_set.view, "area").items()):
        if type == "string" and (hub := slug_of(area)) and key not in members.setdefault(hub, []):
            members[hub].append(key)
    for hub, keys in sorted(members.items(), key=lambda area: -len(area[1])):
        parents = page_set.edges(keys, "includedBy")
        if hub in page_set.keys:
            linked = {edge.key for edge in page_set.edges([hub], "references")[hub]}
            passed = past.pages("gather", hub) | linked
            if keys := [key for key in not_included(page_set, hub, keys) if key not in passed]:
                statement = f"Link {_counted(keys)} from the hub {hub}"
                yield Improvement("area", statement, Plan("gather", hub, pages=tuple(keys)))
        elif sum(not parents[key] for key in keys) >= _FEWEST and _wants_hub(page_set, hub, past):
            title = hub.rpartition("/")[2].replace("-", " ")
            plan = Plan("gather", hub, title[:1].upper() + title[1:], pages=tuple(keys))
            yield Improvement("area", f"Make a hub {hub} for its {len(keys)} pages", plan)


def _wants_hub(page_set: PageSet, hub: str, past: PastProposals) -> bool:
    is_for_a_kind = page_set.view.tree == OWN_WIKI and hub in KIND_FOLDERS
    has_index = page_set.existing([f"{hub}/index", f"{hub}/README"])
    return not (is_for_a_kind or has_index or hub == "daily" or past.has_key("gather", hub))


def _counted(keys: Sequence[str]) -> str:
    return keys[0] if len(keys) == 1 else f"{len(keys)} pages"


def entity_pages(page_set: PageSet, past: PastProposals) -> Iterator[Improvement]:
    """Suggest a page for a name that several distilled pages mention, one of them in its title."""
    captured = sorted(fields.values(page_set.view, "session"))
    naming: dict[str, list[str]] = defaultdict(list)
    names: dict[str, str] = {}
    texts = {key: _prose(page_set, key) for key in captured}
    for text in texts.values():
        for name in (*_CODE.findall(text), *_PROPER.findall(text)):
            names.setdefault(name.lower(), name)
    titles = "\n".join(map(page_set.title, captured))
    for name in names.values():
        mention = re.compile(rf"(?<![\w.-]){re.escape(name)}(?![\w-])", re.IGNORECASE)
        if not _NOT_THINGS.fullmatch(name.lower()) and mention.search(titles):
            naming[name] = [
                key for key in captured if mention.search(f"{page_set.title(key)} {texts[key]}")
            ]
    gathered: list[set[str]] = []
    for name, keys in sorted(naming.items(), key=lambda entry: (-len(entry[1]), entry[0])):
        key = key_for(slug_of(name), "entity")
        is_marked = sum(name in texts[member] for member in keys) >= 2
        if len(keys) < _FEWEST or not is_marked or any(set(keys) <= group for group in gathered):
            continue
        gathered.append(set(keys))
        has_page = pages.namesakes(page_set.view, slug_of(name)) or slug_of(name) in areas(page_set)
        if not has_page and not past.has_key("gather", key):
            statement = f"Make a page {key} for {name}, which {len(keys)} pages name"
            yield Improvement("entity", statement, Plan("gather", key, name, pages=tuple(keys)))


def _prose(page_set: PageSet, key: str) -> str:
    blocks = page_set.blocks(key)
    return "\n".join(block.text for block in blocks if block.type in ("paragraph", "item"))


def merges(page_set: PageSet, past: PastProposals) -> Iterator[Improvement]:
    keys = sorted(page_set.keys - {KEY, COOKBOOK_KEY})
    pairs = dict.fromkeys(_short_twins(page_set, keys), "they say the same")
    for one, other, score in similar_pairs(page_set, keys, THRESHOLD):
        pairs.setdefault((one, other), f"their wording is {score:.0%} alike")
    removed, surviving = past.merging(), set[str]()
    ordered = {tuple(sorted(pair, key=lambda key: _age(page_set, key))): pair for pair in pairs}
    for older, newer in sorted(ordered, key=lambda pair: _age(page_set, pair[0])):
        is_known = newer in past.pages("merge", older) or older in past.pages("merge", newer)
        if is_known or {older, newer} & {*removed, KEY, COOKBOOK_KEY} or newer in surviving:
            continue
        if not _differ(page_set, older, newer):
            removed.add(newer)
            surviving.add(older)
            statement = f"Merge {newer} into the older {older} ({pairs[ordered[older, newer]]})"
            yield Improvement("merge", statement, Plan("merge", older, pages=(newer,)))


def _short_twins(page_set: PageSet, keys: list[str]) -> Iterator[tuple[str, str]]:
    groups: dict[frozenset[str], dict[str, str]] = defaultdict(dict)
    for key, text in page_set.texts(keys):
        words = body_text(text) if len(text) < 4 * _SHORT else ""
        if len(words) < _SHORT and is_distinctive(words):
            groups[keywords(words)][key] = words
    for texts in groups.values():
        if len(texts) > _MOST_COPIES:
            continue
        for one, other in combinations(texts, 2):
            is_on_one_subject = keywords(page_set.title(one)) & keywords(page_set.title(other))
            if is_on_one_subject and compare(texts[one], texts[other]) == "same":
                yield one, other


def _age(page_set: PageSet, key: str) -> tuple[str, str, str]:
    page = page_set.view.first(Page, key=key)
    assert page
    created = page_set.fields(key).get("created") or local_minute(page.created_at)
    return str(created), page.created_at, key


def _differ(page_set: PageSet, one: str, other: str) -> bool:
    """Whether similar pages must stay apart: hubs, parts of a series, or contradicting pages."""
    if any(page_set.edges([one, other], "includes").values()):
        return True
    titles = [page_set.title(key) for key in (one, other)]
    if re.findall(r"\d+", titles[0]) != re.findall(r"\d+", titles[1]):
        return True
    first, second = (_sentences(page_set, key) for key in (one, other))
    pairs = [*product(first - second, second - first), titles]
    return any(compare(*pair) == "changed" for pair in pairs)


def _sentences(page_set: PageSet, key: str) -> set[str]:
    blocks = (block.plain for block in page_set.blocks(key))
    return {
        sentence for text in blocks for sentence in re.split(r"(?<=[.!?])\s+", text) if sentence
    }


@cache
def _terms(text: str) -> frozenset[str]:
    return frozenset(terms_of(text))


def _gist(reason: str) -> frozenset[str]:
    terms = _terms(reason) - _terms(_EMPTY_WORDS)
    is_repeat = terms & _terms(_REPEAT_WORDS) or terms in map(_terms, _REPEAT_REASONS)
    return _terms("duplicate") if is_repeat else terms


def _are_alike(one: frozenset[str], other: frozenset[str]) -> bool:
    return bool(one & other) and len(one & other) >= len(one | other) / 2


def policy_edits(
    policy: MemoryPolicy, proposals: Sequence[Proposal], past: PastProposals
) -> Iterator[Improvement]:
    """Suggest policy lines from the reasons for rejection that keep coming up."""
    extracted = [proposal for proposal in proposals if proposal.is_fact or proposal.session]
    covered = [_gist(subject) for subject in past.subjects]
    lines = [_terms(line) for line in policy.sections.get(WHAT_TO_CAPTURE, "").split(".")]
    for idea in (*_from_reasons(extracted), *_from_types(extracted)):
        gist = _gist(idea.subject or "")
        is_new = not any(_are_alike(gist, known) for known in covered)
        if is_new and not any(gist <= line and line & _terms("leave skip") for line in lines):
            covered.append(gist)
            yield idea


def _from_reasons(proposals: Sequence[Proposal]) -> Iterator[Improvement]:
    reasons = [
        proposal.reason
        for proposal in proposals
        if proposal.status == "rejected" and proposal.reason
    ]
    counts = Counter(one_line(reason, 160).rstrip(".") for reason in reasons if _gist(reason))
    while counts:
        support = {
            reason: [other for other in counts if _are_alike(_gist(reason), _gist(other))]
            for reason in counts
        }
        totals = {reason: sum(counts[other] for other in support[reason]) for reason in counts}
        reason = max(counts, key=lambda other: (totals[other], counts[other]))
        if totals[reason] < _FEWEST:
            return
        for other in support[reason]:
            del counts[other]
        section, line = WHAT_TO_CAPTURE, f'Leave out what would be turned down as "{reason}".'
        if _gist(reason) == _gist("duplicate"):
            section = DEDUP
            line = "Duplicates keep being turned down: search for a candidate's main nouns too."
        grounds = f'{totals[reason]} proposals were rejected as "{reason}" or the like'
        yield _amendment(section, line, grounds, reason)


def _from_types(proposals: Sequence[Proposal]) -> Iterator[Improvement]:
    decided = Counter(
        (proposal.plan.type, proposal.status) for proposal in proposals if proposal.plan
    )
    for (type, status), times in decided.most_common():
        if type and status == "rejected" and times >= _FEWEST and not decided[type, "accepted"]:
            grounds = f'{times} candidates classified "{type}" were rejected, and none was accepted'
            line = f'Leave out what would be classified "{type}".'
            yield _amendment(WHAT_TO_CAPTURE, line, grounds, f"classified {type}")


def _amendment(section: str, line: str, grounds: str, subject: str) -> Improvement:
    statement = f'Add to "{section}": {line} ({grounds})'
    return Improvement("policy", statement, Plan("amend", KEY, section, escaped(line)), subject)
