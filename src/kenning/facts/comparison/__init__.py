"""Compare short English statements by rules, with no model: same, changed or unrelated."""

from kenning.facts.comparison.compare import agrees, compare, keywords, rough_keywords, subject_of

__all__ = ["agrees", "compare", "keywords", "rough_keywords", "subject_of"]
