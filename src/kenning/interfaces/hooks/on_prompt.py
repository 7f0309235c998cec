"""Answer a prompt with the facts, pages and earlier work that bear on it, or mostly nothing."""

import re
from functools import partial
from itertools import islice

from kenning.interfaces.hooks.briefing import Briefing
from kenning.interfaces.hooks.recalled_items import ItemPresenter
from kenning.interfaces.hooks.standing_rules import bring_up_to_date
from kenning.mirrors.index.index_schema import Shape
from kenning.recall.items import Item
from kenning.recall.occasions import occasion_of, subject_of_prompt
from kenning.recall.query import QueryParser, parse_query
from kenning.recall.relevance import MOST_ITEMS, relevant, statement_test
from kenning.recall.spelling import Correction, corrected, render_corrections
from kenning.recall.unconfirmed import UnconfirmedStatements
from kenning.recall.vocabulary import has_subject_terms
from kenning.text.dates import local_today
from kenning.text.fences import without_own_words
from kenning.text.periods import period_of_work_question
from kenning.text.printable import both_ends

#: Of a pasted log only the two ends are read, since that is where a person writes.
_END_CHARACTERS = 1500
_MOST_UNCONFIRMED = 2
_WRITTEN = (Shape.FACT, Shape.PAGE, Shape.PROSE, Shape.CODE)
#: All of a project's links start alike, which says nothing of their subject.
_SITE_AND_REPOSITORY = r"https?://(?:(?:github|gitlab)\.com/[\w.-]+/[\w.-]+(?=/\w)|[\w.:-]+(?=/\w))"
#: Claude Code sends these as prompts too, though nobody typed them.
_MACHINE_OPENINGS = ("<task-notification>", "<command-", "<local-command-", "<bash-")


def answer_prompt(briefing: Briefing) -> None:
    bring_up_to_date(briefing)
    prompt = _typed(briefing.event.prompt)
    if not prompt:
        return
    presenter = ItemPresenter(briefing, prompt)
    if days := period_of_work_question(prompt, local_today()):
        from kenning.interfaces.hooks.period_question import list_work_done

        list_work_done(briefing, presenter, days)
        return
    if not has_subject_terms(prompt):
        return
    written: list[Item] = []
    said: list[Item] = []
    subject = None
    corrections: list[Correction] = []
    for opened in presenter.searchable():
        searched, slips = corrected([opened], prompt, is_unasked=True)
        corrections += [slip for slip in slips if slip not in corrections]
        question = parse_query(searched, opened.searcher)
        earlier = partial(presenter.own_turns, opened.store)
        # The project's own subject comes first.
        occasion = None if subject else occasion_of(opened.searcher, question, earlier)
        if not (occasion or opened.searcher.shapes_among(_WRITTEN)):
            continue  # before the model runs, which takes longer than all the rest
        parser = QueryParser(opened, by_meaning=opened.store.caller.has_model)
        question = parser.with_meaning(question)
        may_show = partial(presenter.may_show, opened.store)
        written += relevant(opened, question, may_show, _WRITTEN)
        if occasion:
            unconfirmed = UnconfirmedStatements(opened)
            subject = subject_of_prompt(opened, question, occasion, may_show, unconfirmed)
            if unconfirmed.exist:
                turns = unconfirmed.saying(statement_test(question, opened.searcher))
                said += islice(filter(may_show, turns), _MOST_UNCONFIRMED)
    # What has been given keeps its place among the best, so weaker items don't follow it in.
    best = sorted(written, key=lambda item: -item.score)[:MOST_ITEMS]
    given_before = len(briefing.given)
    presenter.show([item for item in best if item.type != "source"], "prompt", briefing.earlier)
    if subject:
        from kenning.interfaces.hooks.episode_brief import add_brief

        add_brief(briefing, presenter, subject)
    presenter.show(said, "prompt", briefing.earlier)  # those that the brief hasn't given
    presenter.show([item for item in best if item.type == "source"], "prompt", briefing.earlier)
    if corrections and len(briefing.given) > given_before:
        briefing.add(render_corrections(corrections))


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
    prompt = both_ends(prompt, _END_CHARACTERS)
    return re.sub(_SITE_AND_REPOSITORY, " ", prompt) if "://" in prompt else prompt
