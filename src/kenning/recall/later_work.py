"""Find what came after an episode on its subject: later episodes, commits, reverts and facts.

An amendment seldom has the words of the question, but it has those of what it amends. So the
episode's most distinctive words are the query ("more like this").
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import date, datetime, timedelta
from itertools import count, islice

from kenning.mirrors.index.index_schema import NARRATION, Excerpt, Shape, whole_of
from kenning.mirrors.index.searcher import Clause, Hit, Searcher, Within
from kenning.model.entities import Source
from kenning.model.records import NamedTuple
from kenning.recall.episode_items import EpisodeReader, MatchedEpisode
from kenning.recall.episodes import Episode
from kenning.recall.items import Item, items_of_hits
from kenning.recall.query import RecallQuery, parse_query, rarity
from kenning.recall.vocabulary import is_common, is_routine
from kenning.store.redactions import recallable_hits
from kenning.text.rationale import without_trailers
from kenning.text.terms import terms_of
from kenning.workspace.searching import Opened

_KEY_TERMS = 20
_TERMS_WEIGHED = 80
_CHARACTERS_READ = 5000
#: A word of the episode counts this many times if the question has it too.
_ASKED = 2.0
_MOST_HITS = 24
_MOST_JUDGED = 5
#: A conversation is judged by this many of its passages, or a long one would match anything.
_PASSAGES_JUDGED = 3
#: With more distinct words than this, they share some by chance, and their similarity is lowered.
_USUAL_TERMS = 70
#: Later work must have this share of the key terms' weight if it says outright that it amends
#: something, this if it speaks of a change, and this otherwise.
_IF_IT_AMENDS, _IF_IT_CHANGES, _OTHERWISE = 0.2, 0.33, 0.5
#: A fact is about the episode if that has this share of its uncommon words.
_SHARE_OF_A_FACT = 0.5
#: A short commit has so few key terms that two are a good share of them.
_FEWEST_SHARED = 3
_MOST_SEQUELS = 2
#: A sequel's best passage scores as the episode's does, and each further one this much less.
_NEXT_PASSAGE = 0.7
_MOST_COMMANDS = 3
_COPIES_OF_A_COMMIT = 3
_MOST_NAMES = 4
_TIME_TO_COMMIT = timedelta(hours=1)

_AMENDS = (
    r"(?i)\b(?:amendment|amend\w* (?:the |our )?(?:\w+ )?(?:rule|policy|decision)|supersed\w+"
    r"|from now on|going forward|(?:changed?|changing) (?:my|our) minds?|scratch that"
    r"|(?:updates?|changes?|correction) to (?:the|our) [\w -]{0,30}(?:rule|policy|decision))\b"
)
_CHANGE = (
    r"(?i)\b(?:no longer|any ?more|revert\w*|roll(?:ed|ing)? back|renam\w+|instead|replac\w+"
    r"|switch(?:ed|ing)?|revis\w+|scrap\w*|deprecat\w+|drop(?:ped)?|remov\w+|chang\w+|now)\b"
)
_NAME = r"\b(?:[A-Za-z][a-z0-9]+[A-Z][A-Za-z0-9]*|[A-Za-z][A-Za-z0-9]*_\w+)\b"
_LINK = r"https?://\S+"
_SENTENCE_END = r"(?<=[.!?])\s+|\n+"


class LaterWork(NamedTuple):
    episodes: list[MatchedEpisode]
    facts: list[Item]


class _Sequel(NamedTuple):
    similarity: float
    says_changed: bool
    said_at: str
    hits: list[Hit]


def later_work(
    opened: Opened,
    reader: EpisodeReader,
    matched: MatchedEpisode,
    question: RecallQuery,
    is_wanted: Callable[[Item], bool],
) -> LaterWork:
    """Find the sequels of an episode, and note on it its commits and what may have outdated it."""
    store, searcher = opened
    reverts = _reverts(opened, matched)
    own = _own_terms(matched)
    weights = _key_terms(own, question, searcher)
    clauses = [
        Clause("words", term, weight / rarity(searcher.frequency("words", term), searcher.size))
        for term, weight in weights.items()
    ]
    said_at = matched.best.date or matched.episode.ended_at
    since = date.fromisoformat(said_at[:10]).toordinal(), date.max.toordinal()
    within = Within([Shape.TURN, Shape.RECORD, Shape.FACT], period=since)
    own_turns = {(turn.id, turn.ts) for _, turn in matched.episode.turns}
    later = [
        (hit, excerpt)
        for hit, excerpt in _said_after(opened, clauses, within, said_at)
        if (excerpt.turn_id, excerpt.said_at) not in own_turns
    ]

    def items_at(hits: list[Hit]) -> Iterator[Item]:
        found = items_of_hits(store, searcher, question, hits)
        scores = (matched.best.score * _NEXT_PASSAGE**rank for rank in count())
        wanted = zip(filter(is_wanted, found), scores, strict=False)
        return (item._replace(score=round(score, 4)) for item, score in wanted)

    episodes = [reader.add(item) for item in reverts if is_wanted(item)]
    for sequel in _sequels(later, weights, matched) + _renaming(opened, matched, within, said_at):
        found = [reader.add(item) for item in items_at(sequel.hits)]
        if first := next((episode for episode in found if episode not in (None, matched)), None):
            episodes.append(first)
            is_own_work = _commits_its_work(searcher, sequel.hits[0], matched.episode)
            # Work that hasn't been merged has changed nothing here.
            is_elsewhere = first.unmerged and not matched.unmerged
            if sequel.says_changed and not (is_own_work or is_elsewhere):
                matched.changed_by = first.handle
    facts = [hit for hit, excerpt in later if hit.shape == Shape.FACT and _is_about(excerpt, own)]
    return LaterWork(list(filter(None, episodes)), list(items_at(facts)) if facts else [])


def _said_after(
    opened: Opened, clauses: list[Clause], within: Within, time: str
) -> list[tuple[Hit, Excerpt]]:
    store, searcher = opened
    hits = searcher.best(clauses, within, _MOST_HITS) if clauses else []
    visible = recallable_hits(store.view, list({hit.version for hit in hits}), searcher.operation)
    later = []
    for hit in hits:
        if hit.version not in visible:
            continue
        excerpt = searcher.excerpt(hit)
        if excerpt.said_at is None and (source := store.view.get(Source, visible[hit.version][1])):
            excerpt = excerpt._replace(said_at=source.created_at)  # a chat may have no times
        if (excerpt.said_at or "") > time:
            later.append((hit, excerpt))
    return later


def _commits_its_work(searcher: Searcher, commit: Hit, episode: Episode) -> bool:
    """Whether a commit only records an episode's edits, as one that a person made by hand does."""
    if commit.shape != Shape.RECORD or not episode.files:
        return False
    excerpt = searcher.excerpt(commit)
    if excerpt.said_at is None or excerpt.text.startswith("Revert"):
        return False
    wait = datetime.fromisoformat(excerpt.said_at) - datetime.fromisoformat(episode.ended_at)
    files = [Clause("files", file) for file in episode.files]
    return wait <= _TIME_TO_COMMIT and bool(searcher.best(files, Within(places=[commit.place]), 1))


def _renaming(opened: Opened, matched: MatchedEpisode, within: Within, since: str) -> list[_Sequel]:
    """Find where a name that the episode dwells on was renamed, in whatever other work."""
    verbs = [Clause("words", term) for term in terms_of("rename")]
    if not opened.searcher.frequency("words", verbs[0].term):
        return []
    texts = map(without_trailers, (matched.best.text, *matched.settling_words(0)))
    counts = Counter(re.findall(_NAME, " ".join(texts)))
    if not (names := [name for name, _ in counts.most_common(_MOST_NAMES)]):
        return []
    wholes = terms_of(" ".join(name.replace("_", "").lower() for name in names))
    within = within._replace(shapes=[Shape.TURN, Shape.RECORD], also=verbs)
    clauses = [Clause("words", term) for term in wholes]
    name = "|".join(names)
    renames = rf"[Rr]enam\w+\W+(?:\w+\W+)?(?:{name})\b|\b(?:{name})\W+(?:\w+\W+){{0,3}}renamed"
    for hit, excerpt in _said_after(opened, clauses, within, since):
        if re.search(renames, excerpt.text):
            return [_Sequel(0.0, True, excerpt.said_at or "", [hit])]
    return []


def _own_terms(matched: MatchedEpisode) -> Counter[str]:
    """Count the words of the parts of an episode that say what it settled."""
    parts = [*(item.text for item in matched.matches[:2]), *matched.settling_words(8)]
    text = " ".join(dict.fromkeys(map(without_trailers, parts)))
    counts = Counter(terms_of(text[:_CHARACTERS_READ]))
    for term in [term for term in counts if is_common(term) or is_routine(term)]:
        counts.pop(term)
    return counts


def _key_terms(own: Counter[str], question: RecallQuery, searcher: Searcher) -> dict[str, float]:
    """Weigh the most distinctive words by tf-idf."""
    asked = own.keys() & set(question.terms)
    weights = {
        term: (1 + math.log(own[term]))
        * rarity(searcher.frequency("words", term), searcher.size)
        * (_ASKED if term in asked else 1)
        for term in dict.fromkeys([*sorted(asked), *dict(own.most_common(_TERMS_WEIGHED))])
    }
    return dict(sorted(weights.items(), key=lambda pair: -pair[1])[:_KEY_TERMS])


def _sequels(
    later: list[tuple[Hit, Excerpt]], weights: dict[str, float], matched: MatchedEpisode
) -> list[_Sequel]:
    """Choose the later conversations and commits that are on the same subject, oldest first."""
    made = tuple(commit.hash for commit in matched.commits)
    groups: dict[int, list[tuple[Hit, Excerpt]]] = {}
    for hit, excerpt in later:
        is_own_commit = excerpt.role == "commit" and (excerpt.turn_id or "").startswith(made)
        if hit.shape != Shape.FACT and not (is_own_commit or hit.traits & NARRATION):
            whole = whole_of(hit.place) if hit.shape == Shape.TURN else -hit.place
            groups.setdefault(whole, []).append((hit, excerpt))
    found = []
    for group in islice(groups.values(), _MOST_JUDGED):
        passages = group[:_PASSAGES_JUDGED]
        text = "\n".join(excerpt.text for _, excerpt in passages)
        terms = {term for term in set(terms_of(text)) if not is_common(term)}
        shared = weights.keys() & terms
        similarity = sum(map(weights.__getitem__, shared)) / sum(weights.values())
        similarity *= math.sqrt(_USUAL_TERMS / max(len(terms), _USUAL_TERMS))
        if similarity < _IF_IT_AMENDS or len(shared) < _FEWEST_SHARED:
            continue
        says_changed = bool(re.search(_AMENDS, text)) or (
            similarity >= _IF_IT_CHANGES and _says_changed(text, shared, matched.episode)
        )
        if says_changed or similarity >= _OTHERWISE:
            said_at = max(excerpt.said_at or "" for _, excerpt in passages)
            found.append(_Sequel(similarity, says_changed, said_at, [hit for hit, _ in passages]))
    best = sorted(found, key=lambda sequel: -sequel.similarity)[:_MOST_SEQUELS]
    return sorted(best, key=lambda sequel: sequel.said_at)


def _says_changed(text: str, subject: set[str], earlier: Episode) -> bool:
    """Whether one sentence speaks both of a change and of the subject, in words of its own."""
    text = re.sub(_LINK, "", text)
    if earlier.is_commit and not text.startswith("Revert"):
        text = text.replace(earlier.title, "")  # a log or a review quotes it
    sentences = (part for part in re.split(_SENTENCE_END, text) if re.search(_CHANGE, part))
    return any(not subject.isdisjoint(terms_of(sentence)) for sentence in sentences)


def _is_about(fact: Excerpt, own: Counter[str]) -> bool:
    terms = {term for term in terms_of(fact.text) if not is_common(term)}
    return len(terms & own.keys()) >= max(2, _SHARE_OF_A_FACT * len(terms))


def _reverts(opened: Opened, matched: MatchedEpisode) -> list[Item]:
    """Note the commits that an episode made, and return the commits that revert them."""
    store, searcher = opened
    if not searcher.frequency("shape", int(Shape.RECORD)):
        return []
    commands = {(source.id, turn.line): turn for source, turn in matched.episode.commit_commands}
    made = {}
    for command in list(commands.values())[-_MOST_COMMANDS:]:
        day = date.fromisoformat((command.ts or matched.episode.ended_at)[:10]).toordinal()
        message = parse_query(command.text.rpartition("git commit")[2], searcher)
        within = Within([Shape.RECORD], period=(day - 1, day + 1))
        hits = searcher.best(message.clauses, within, _COPIES_OF_A_COMMIT)
        for item in islice(items_of_hits(store, searcher, message, hits), 1):
            cited = item.commit.command if item.commit else None
            if item.commit and cited and (cited.source_id, cited.lines[0]) in commands:
                made[item.commit.hash] = item.commit
    matched.commits = list(made.values())
    commits = [matched.best.commit] if matched.best.commit else matched.commits
    reverts: list[Item] = []
    for commit in commits:
        if commit.reverted_by:
            by_hash = parse_query(commit.reverted_by, searcher)
            named = [clause for clause in by_hash.clauses if clause.field == "commits"]
            hits = searcher.best(named, Within(), _COPIES_OF_A_COMMIT)
            reverts += islice(items_of_hits(store, searcher, by_hash, hits), 1)
    return [revert._replace(score=matched.best.score) for revert in reverts]
