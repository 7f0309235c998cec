"""Keep a conversation that is under way in step with the rules and facts that stand now."""

from kenning.interfaces.hooks.briefing import Briefing
from kenning.interfaces.hooks.host_events import HookEvent
from kenning.model.entities import Fact
from kenning.model.identity import now
from kenning.recall.injections import Injection, Injections, in_context
from kenning.store.facts import as_it_stands, standing_rules
from kenning.workspace.location import Location
from kenning.workspace.workspace import Workspace


def has_started(briefing: Briefing) -> bool:
    return any(injection.moment == "start" for injection in briefing.earlier)


def bring_up_to_date(briefing: Briefing) -> None:
    """Take back the facts that have been withdrawn since they were given, and give new rules."""
    held = [given for given in in_context(briefing.earlier) if given.type == "fact"]
    rules = []
    for store in briefing.stores():
        standing = standing_rules(store.view) if has_started(briefing) else []
        standing = [fact for fact in standing if not store.branches.is_abandoned(fact)]
        own = {given.id: given for given in held if given.scope == store.location.scope}
        rules += [(store, fact) for fact in standing if own.pop(fact.id, None) is None]
        for given in own.values():
            fact = store.view.get(Fact, given.id)
            if not (fact and _stands(store, fact)) and given.reason != "no-room":
                briefing.take_back(given)
    briefing.add_rules(rules)


def _stands(store: Workspace, fact: Fact) -> bool:
    status = as_it_stands(store.branches.as_seen(fact)).status
    return status in ("active", "disputed") and not store.branches.is_abandoned(fact)


def owe_rules(location: Location, event: HookEvent) -> None:
    """Record an empty start, so that the next prompt brings the standing rules."""
    record = Injections(location)
    is_on_record = any(injection.moment == "start" for injection in record.of(event.conversation))
    if event.conversation and (event.drops_context or not is_on_record):
        start = Injection(now(), event.host, "start", event.agent, event.drops_context, ())
        record.append(event.conversation, start)
