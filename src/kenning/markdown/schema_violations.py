"""How a page breaks a schema, and which of those ways an edit is to blame for."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

#: The keyword of a page's front matter or body that can't be read, and so can't be judged.
UNREADABLE = "syntax"


class Violation(NamedTuple):
    breadcrumb: tuple[str, ...]
    message: str
    hint: str | None
    schemaPath: str  # noqa: N815
    keyword: str

    def line(self, key: str) -> str:
        return f"{' › '.join([key, *self.breadcrumb])}: {self.message}"


class SchemaFinding(NamedTuple):
    """A violation, with two ways to know its section or field again after an edit."""

    violation: Violation
    #: This outlasts a move, and `position` a change of title.
    name: tuple[str, ...]
    position: tuple[object, ...]
    #: Where in the text it is best pointed out.
    start: int = 0


_Trait = Callable[[SchemaFinding], object]
#: What makes two findings the same. The first only settles which of several alike is reported.
_TRAITS: tuple[_Trait, ...] = (
    lambda finding: (finding.name, finding.violation),
    lambda finding: (finding.name, finding.violation.schemaPath),
    lambda finding: (finding.position, finding.violation.schemaPath),
)


def introduced(before: list[SchemaFinding], after: list[SchemaFinding]) -> list[Violation]:
    """The violations that an edit added. An earlier one excuses one of its rule in its place."""
    for old in before:
        if old.violation.keyword == UNREADABLE:
            after = [new for new in after if _is_field(new) != _is_field(old)]
    for trait in _TRAITS:
        before, after = _unmatched(before, after, trait), _unmatched(after, before, trait)
    return [finding.violation for finding in after]


def _is_field(finding: SchemaFinding) -> bool:
    return finding.violation.schemaPath.startswith("/frontmatter")


def _unmatched(
    own: list[SchemaFinding], other: list[SchemaFinding], trait: _Trait
) -> list[SchemaFinding]:
    unclaimed = Counter(map(trait, other))
    left = []
    for finding in own:
        unclaimed[trait(finding)] -= 1
        if unclaimed[trait(finding)] < 0:
            left.append(finding)
    return left
