"""What short statements mean to each other, judged by rules and with no model."""

from kenning.facts.comparison.compare import (
    Relation,
    agrees,
    compare,
    drops_condition,
    drops_subject,
    keywords,
    share_in,
    subject_of,
)

__all__ = [
    "Relation",
    "agrees",
    "compare",
    "drops_condition",
    "drops_subject",
    "keywords",
    "share_in",
    "subject_of",
]
