"""Put a subject's episodes into a briefing, less what no longer holds or was given before."""

from kenning.interfaces.hooks.briefing import Briefing, size_of
from kenning.interfaces.hooks.recalled_items import ItemPresenter
from kenning.recall.brief import Subject, fitted, parts_by_worth
from kenning.recall.episode_items import item_key
from kenning.recall.injections import InjectedItem, Reason, in_context
from kenning.recall.items import Item
from kenning.recall.labels import render_run
from kenning.text.rationale import without_trailers

_ONE = "Earlier work on this subject. `kenning read HANDLE` gives more of it."
_SEVERAL = (
    "Earlier work on this subject, oldest first. Where they differ, the later one holds."
    " `kenning read HANDLE` gives more of one."
)


def add_brief(briefing: Briefing, presenter: ItemPresenter, subject: Subject) -> None:
    best = subject.episodes[0].best
    store = briefing.workspace.personal() if best.scope == "global" else briefing.workspace
    known = {given.key for given in in_context(briefing.earlier) if given.reason != "left-off"}
    leaders = [best, *(sequel.best for sequel in subject.sequels)]
    presenter.show(subject.facts, "later", briefing.earlier)
    if all(_given(item, "prompt").key in known for item in leaders):
        return  # weaker episodes mustn't follow it in
    parts: dict[object, Item] = {}
    for part in parts_by_worth(subject, briefing.room):
        parts.setdefault(item_key(part), part)
    with store.database.reading():
        standing = [
            presenter.still_standing(store, _without_trailers(part))
            for part in parts.values()
            if _given(part, "prompt").key not in known and presenter.may_show(store, part)
        ]
    runs = fitted(filter(None, standing), briefing.room - size_of(_SEVERAL), size_of)
    if not runs:
        return
    briefing.add(_SEVERAL if len(runs) > 1 else _ONE)
    matched = {item_key(item) for episode in subject.episodes for item in episode.matches}
    handles = {episode.handle for episode in subject.episodes}
    for run in runs:
        is_sequel = (run[0].episode or run[0]).handle not in handles
        context: Reason = "later" if is_sequel else "episode"
        given = [
            _given(item, "prompt" if item_key(item) in matched and not is_sequel else context)
            for item in run
        ]
        if briefing.add_masked(render_run(run), given[0]):
            briefing.given += dict.fromkeys(given[1:])
    with store.database.reading():
        presenter.show_recorded(store, "later")


def _given(item: Item, reason: Reason) -> InjectedItem:
    score = item.score if reason == "prompt" else None
    return InjectedItem("source", item.id, item.scope, reason, item.citations[0].lines[0], score)


def _without_trailers(item: Item) -> Item:
    return item._replace(text=without_trailers(item.text)) if item.commit else item
