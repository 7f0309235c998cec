"""Look up facts by id, validate statements, and make the edits that several commands share."""

from collections.abc import Iterable
from itertools import chain

from kenning.model.entities import Citation, Fact
from kenning.model.errors import InvalidError, NotFoundError, RefusedError
from kenning.model.limits import MAX_STATEMENT_CHARACTERS, check_not_blank
from kenning.store.view import View
from kenning.text.fences import without_own_words
from kenning.text.private import without_private


def checked_statement(text: str) -> str:
    """Remove private text. Refuse a statement that is blank, too long, or holds recalled text."""
    check_not_blank("the statement", text)
    text = without_private(text)
    if not text.strip():
        raise InvalidError(
            "invalid_input",
            "the whole statement is between <private> tags, and such text is never stored",
            hint="Leave what is to be remembered outside the tags.",
        )
    if len(text) > MAX_STATEMENT_CHARACTERS:
        raise InvalidError(
            "input_too_large",
            f"the statement has {len(text):,} characters, over {MAX_STATEMENT_CHARACTERS:,}",
            hint="Put long text in a page or a file.",
        )
    if without_own_words(text) != text:
        raise InvalidError(
            "invalid_input",
            "the statement holds recalled text, which can't become a new fact",
            hint="State only what is new.",
        )
    return text.strip()


def find_fact(view: View, id: str) -> Fact:
    fact = view.get(Fact, id)
    if fact is None:
        raise NotFoundError(
            "fact_not_found", f"there is no fact {id}", hint="See `kenning fact list`."
        )
    return fact


def current_fact(view: View, id: str) -> Fact:
    fact = find_fact(view, id)
    if fact.status not in ("active", "disputed") and fact.id not in view.held_over():
        hint = f"It was replaced by {fact.replaced_by}." if fact.replaced_by else None
        raise RefusedError("fact_not_active", f"fact {id} is {fact.status}", hint=hint)
    return fact


def distinct(*citations: Iterable[Citation]) -> tuple[Citation, ...]:
    """Join lists of citations, in order and without repeats."""
    return tuple(dict.fromkeys(chain(*citations)))


def superseded(fact: Fact, new_id: str, since: str | None, time: str) -> Fact:
    return fact._replace(
        status="superseded", replaced_by=new_id, valid_to=since, disputed_by=None, updated_at=time
    )
