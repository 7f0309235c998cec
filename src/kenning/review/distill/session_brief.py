"""`session brief`: what an agent should know before it proposes pages."""

from typing import NamedTuple

from kenning.model.entities import Proposal
from kenning.operation import operation
from kenning.pages.lint.validate import schema_validate
from kenning.pages.page_set import PageSet
from kenning.pages.query.infer import InferredField, SchemaResult, schema
from kenning.review.page_additions import areas, not_included
from kenning.review.policy import read_policy
from kenning.review.policy_check import PolicyResult, checked_text, policy
from kenning.text.printable import one_line
from kenning.workspace.schema_bindings import bound_names
from kenning.workspace.workspace import Workspace

_MOST_REJECTIONS = 20
_MOST_VALUES = 8


class SchemaCoverage(NamedTuple):
    schema: str
    match: tuple[str, ...]
    pages: int
    failing: list[str]


class AreaHub(NamedTuple):
    key: str
    pages: int
    #: The pages in its folder that it doesn't include.
    unlinked: list[str]


class Rejection(NamedTuple):
    title: str
    reason: str | None


class SessionBriefResult(NamedTuple):
    policy: str | None
    check: PolicyResult
    fields: list[InferredField]
    pages: int
    schemas: list[SchemaCoverage]
    hubs: list[AreaHub]
    #: The latest first.
    rejections: list[Rejection]


def _text(brief: SessionBriefResult) -> str:
    schemas = [
        f"- {name} ({', '.join(match)}): {pages} of {brief.pages} pages"
        + _listed("failing", failing)
        for name, match, pages, failing in brief.schemas
    ]
    hubs = [
        f"- {key}: {pages} pages" + _listed("not linked", rest) for key, pages, rest in brief.hubs
    ]
    rejections = [
        "- " + " — ".join(one_line(part, 200) for part in rejection if part)
        for rejection in brief.rejections
    ]
    sections = {
        "policy": brief.policy,
        "policy check": checked_text(brief.check),
        "fields": schema.render(SchemaResult(brief.fields), {}) if brief.fields else "",
        "schemas": "\n".join(schemas),
        "hubs": "\n".join(hubs),
        "session start": brief.check.session_start,
        "recent rejections": "\n".join(rejections),
    }
    return "\n\n".join(f"=== {name} ===\n{text or '(none)'}" for name, text in sections.items())


def _listed(label: str, keys: list[str]) -> str:
    rest = f" and {len(keys) - _MOST_VALUES} more" if len(keys) > _MOST_VALUES else ""
    return f"; {label}: {', '.join(keys[:_MOST_VALUES])}{rest}" if keys else ""


@operation("session brief", "read", text=_text, bare_output=True, adopts=True)
def session_brief(workspace: Workspace) -> SessionBriefResult:
    """Give the policy, how the pages are shaped and arranged, and what was rejected lately."""
    page_set, settings = PageSet(workspace), workspace.settings
    reports = schema_validate.function(workspace).reports
    bound = [name for key in page_set.keys for name in bound_names(settings, key)]
    members = areas(page_set)
    rejected = workspace.view.find(Proposal, "version DESC", status="rejected")
    body = read_policy(workspace.view).body
    return SessionBriefResult(
        policy=None if body is None else body.strip(),
        check=policy.function(workspace),
        fields=[
            field._replace(values=field.values[:_MOST_VALUES])
            for field in schema.function(workspace).fields
        ],
        pages=len(page_set.keys),
        schemas=[
            SchemaCoverage(
                name,
                binding.match,
                bound.count(name),
                [report.key for report in reports if report.schema == name],
            )
            for name, binding in settings.schemas.items()
        ],
        hubs=[
            AreaHub(key, len(members[key]), not_included(page_set, key, members[key]))
            for key in sorted(page_set.existing(members.keys()))
        ],
        rejections=[
            Rejection(proposal.statement, proposal.reason)
            for proposal in rejected[:_MOST_REJECTIONS]
        ],
    )
