"""Quick queries on the proposals that wait, of which a hook may meet hundreds."""

from kenning.model.entities import CONFIDENT
from kenning.store.view import View


def waiting_statements(view: View) -> list[tuple[str, str, bool, str]]:
    """List the proposed facts, the surest first, more quickly than as entities.

    Each has its statement, when it was said, whether it is confident and a person's own words, and
    its citations as JSON.
    """
    sql = """
        SELECT statement, coalesce(valid_from, created_at), coalesce(confidence, 0), author,
            citations
        FROM proposals e WHERE status = 'pending' AND draft IS NULL AND plan IS NULL
        ORDER BY 3 DESC, version DESC
    """
    return [
        (statement, said_at, confidence >= CONFIDENT and author == "person", citations)
        for statement, said_at, confidence, author, citations in view.rows(sql)
    ]


def count_waiting(view: View) -> tuple[int, int]:
    """Count the proposals that dispute a fact or have no confidence, then the confident rest."""
    sql = "SELECT confidence, conflicts_with FROM proposals e WHERE status = 'pending'"
    rows = view.rows(sql)
    scores = [score for score, opposed in rows if score is not None and opposed == "[]"]
    return len(rows) - len(scores), sum(score >= CONFIDENT for score in scores)
