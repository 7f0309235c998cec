"""What the index knows that bears on a statement about to be remembered."""

from typing import NamedTuple

from kenning.facts.authorship import sentence_stating
from kenning.mirrors.index.schema import Shape
from kenning.mirrors.index.searcher import Clause, Within
from kenning.model.entities import Citation, Fact, Source
from kenning.store.veils import recallable_hits
from kenning.text.statements import compare
from kenning.text.terms import query_terms
from kenning.workspace.searching import Opened, searching
from kenning.workspace.workspace import Workspace

_CANDIDATES = 10
_MOST_TERMS = 32


class Bearing(NamedTuple):
    #: The current facts that it reverses or changes.
    differing: list[Fact]
    #: The prompts that say it.
    prompts: list[Citation]


def bearing_on(workspace: Workspace, statement: str) -> Bearing:
    view = workspace.view
    clauses = [Clause("words", term) for term in query_terms(statement)[:_MOST_TERMS]]

    def look(opened: list[Opened]) -> Bearing:
        searcher = opened[0].searcher
        hits = [
            hit
            for shape in (Shape.FACT, Shape.TURN)
            for hit in searcher.best(clauses, Within([shape]), _CANDIDATES)
        ]
        owners = recallable_hits(view, [hit.version for hit in hits], searcher.operation)
        documents = view.documents(owners)
        differing, prompts = [], []
        for hit in (each for each in hits if each.version in owners):
            document = documents[hit.version]
            if isinstance(document, Fact) and compare(document.statement, statement) == "changed":
                differing.append(document)
            elif (
                isinstance(document, Source)
                and (excerpt := searcher.excerpt(hit)).role == "user"
                and (quote := sentence_stating(statement, excerpt.text))
            ):
                place = (document.id, document.origin, excerpt[1:3])
                prompts.append(Citation(*place, quote, excerpt.turn_id, "user"))
        return Bearing(differing, prompts)

    return searching([workspace], look) if clauses else Bearing([], [])
