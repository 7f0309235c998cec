"""Compare proposed facts and pages with each other, as plans."""

from kenning.facts.comparison import compare
from kenning.model.entities import Plan, Proposal


def plan_of(proposal: Proposal) -> Plan:
    """A proposal's plan. A proposed fact counts as writing its statement to a page with no key."""
    return proposal.plan or Plan("write", "", proposal.statement, proposal.statement)


def is_same_page(old: Plan, new: Plan) -> bool:
    """Whether two plans say the same. A new key or title isn't news, but a changed value is."""
    relation = compare(old.text, new.text) if old.text else "unrelated"
    if relation != "unrelated":
        return relation == "same"
    has_same_key = old.key == new.key and old.action == new.action == "write"
    return has_same_key or compare(old.title, new.title) == "same"
