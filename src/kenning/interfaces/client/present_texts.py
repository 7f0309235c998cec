"""Add to a server's reply what stands in place of changed evidence, which it is never sent."""

from collections.abc import Sequence

from kenning.model.citation import PresentText
from kenning.recall.labels import render_present
from kenning.recall.packing import RecallResult, render
from kenning.text.fences import defuse
from kenning.text.printable import printable
from kenning.text.tokens import count_tokens


def filled_result(recalled: RecallResult, known: Sequence[PresentText]) -> RecallResult:
    """Give each stale item its text, best first, where the budget has room."""
    by_place = {_as_sent(present): present for present in known}
    for position, item in enumerate(recalled.items):
        if item.now:
            items = list(recalled.items)
            items[position] = item._replace(now=[by_place.get(sent, sent) for sent in item.now])
            tokens = count_tokens(render(recalled._replace(items=items)))
            if tokens <= (recalled.budget or tokens):
                recalled = recalled._replace(items=items, tokens=tokens)
    return recalled


def filled_briefing(text: str, known: Sequence[PresentText]) -> str:
    """Do the same for a hook's reply, in which the server has fenced each place."""
    from kenning.interfaces.hooks.briefing import ROOM, size_of

    for present in known:
        sent, whole = render_present(_as_sent(present)), printable(render_present(present))
        filled = text.replace(f"\n{sent}\n", f"\n{defuse(whole)}\n", 1)
        if size_of(filled) <= ROOM and "```" not in whole:
            text = filled
    return text


def _as_sent(present: PresentText) -> PresentText:
    return PresentText(present.path, None if present.is_unrelated else present.lines)
