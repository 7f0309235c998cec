"""Answer a prompt with the few items that bear on it, and that the conversation lacks."""

import re
from datetime import date
from functools import partial

from kenning.interfaces.hooks.briefing import Briefing
from kenning.interfaces.hooks.recalled_items import ItemPresenter
from kenning.interfaces.hooks.standing_rules import bring_up_to_date
from kenning.recall.relevance import MOST_ITEMS, relevant
from kenning.text.fences import without_own_words
from kenning.text.periods import period_of_work_question
from kenning.text.printable import both_ends

#: Of a pasted log only the two ends are read, since that is where a person writes.
_END_CHARACTERS = 1500
#: Claude Code sends these as prompts too, though nobody typed them.
_MACHINE_OPENINGS = ("<task-notification>", "<command-", "<local-command-", "<bash-")


def answer_prompt(briefing: Briefing) -> None:
    bring_up_to_date(briefing)
    prompt = _typed(briefing.event.prompt)
    if not prompt:
        return
    presenter = ItemPresenter(briefing, prompt)
    if days := period_of_work_question(prompt, date.today()):
        from kenning.interfaces.hooks.period_question import list_work_done

        list_work_done(briefing, presenter, days)
        return
    found = [
        item
        for opened in presenter.searchable()
        for item in relevant(opened, prompt, partial(presenter.may_show, opened.store))
    ]
    # What has been given keeps its place among the best, so weaker items don't follow it in.
    best = sorted(found, key=lambda item: -item.score)[:MOST_ITEMS]
    presenter.show(best, "prompt", briefing.earlier)


def _typed(prompt: str) -> str:
    """The part of a prompt to search with. Empty for text that the host itself sent."""
    if "<hook_context>" in prompt:  # Gemini CLI puts the start hook's text before a first prompt
        prompt = re.sub("<hook_context>[^<]*</hook_context>", "", prompt)
    prompt = without_own_words(prompt).strip()
    if prompt.startswith(_MACHINE_OPENINGS):
        return ""
    first = next(iter(prompt[:_END_CHARACTERS].split()), "")
    if first.startswith("/") and first.count("/") == 1:  # the name of one of the host's commands
        prompt = prompt.removeprefix(first).strip()
    return both_ends(prompt, _END_CHARACTERS)
