"""Find the fact that a caller names."""

from kenning.model.entities import Fact
from kenning.model.errors import NotFoundError, RefusedError
from kenning.store.view import View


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
