"""Find the fact that a caller names."""

from kenning.model.entities import Fact
from kenning.model.errors import InvalidError, NotFoundError, RefusedError
from kenning.model.limits import MAX_STATEMENT_CHARACTERS, check_not_blank
from kenning.store.view import View
from kenning.text.fences import without_own_words

# MERGED: What may stand as a fact's statement, whichever way it comes in.


def checked_statement(text: str) -> str:
    check_not_blank("the statement", text)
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


# MERGED: Find the fact that a caller names.


def find_fact(view: View, id: str) -> Fact:
    fact = view.get(Fact, id)
    if fact is None:
        raise NotFoundError(
            "fact_not_found", f"there is no fact {id}", hint="See `kenning fact list`."
        )
    return fact


def current_fact(view: View, id: str) -> Fact:
    fact = find_fact(view, id)
    if fact.status not in ("active", "disputed"):
        hint = f"It was replaced by {fact.replaced_by}." if fact.replaced_by else None
        raise RefusedError("fact_not_active", f"fact {id} is {fact.status}", hint=hint)
    return fact
