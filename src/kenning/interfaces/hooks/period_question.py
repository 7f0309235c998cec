"""Answer a prompt such as "what did I do last week" with the episodes of those days."""

from kenning.interfaces.hooks.briefing import Briefing, size_of
from kenning.interfaces.hooks.recalled_items import ItemPresenter
from kenning.recall.labels import render_item
from kenning.recall.period_summary import by_date, episodes_as_items
from kenning.recall.work_history import EpisodeFilter
from kenning.text.dates import Period, TimeRange

#: A hook has a deadline, so of a long period it reads only the latest episodes.
_MOST_WEIGHED = 120
#: For the lines before and after the episodes.
_RESERVED_BYTES = 400


def list_work_done(briefing: Briefing, presenter: ItemPresenter, days: Period) -> None:
    """Give as many episodes as fit, choosing the biggest, in the order of their dates."""
    found, is_partial = [], False
    for opened in presenter.searchable():
        wanted = EpisodeFilter(TimeRange.of_days(days))
        listed, has_more = episodes_as_items([opened], wanted, _MOST_WEIGHED)
        standing = (item for item in listed if not item.outdated)
        found += [item for item in standing if presenter.may_show(opened.store, item)]
        is_partial |= has_more
    chosen, room = [], briefing.room - _RESERVED_BYTES
    for item in sorted(found, key=lambda item: -item.score):
        if (room := room - size_of(render_item(item))) < 0:
            is_partial = True
            break
        chosen.append(item)
    given_before = len(briefing.given)
    presenter.show(by_date(chosen), "period", briefing.earlier)
    if len(briefing.given) > given_before:
        note = f"those are the episodes of work from {days.first} to {days.last}"
        if is_partial:
            command = f"kenning timeline --since {days.first} --until {days.last}"
            note = f"those are only the biggest episodes | `{command}` lists them all"
        briefing.add(f"[{note}]")
