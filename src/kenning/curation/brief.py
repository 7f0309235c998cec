"""`session brief`: what an agent should know before it proposes pages."""

from typing import NamedTuple

from kenning.curation.checking import Checked, checked_text, policy
from kenning.curation.hubs import areas, not_included
from kenning.curation.policy import read_policy
from kenning.documents.infer import Field, Inferred, schema
from kenning.documents.library import Library
from kenning.documents.validate import schema_validate
from kenning.model.entities import Proposal
from kenning.operation import operation
from kenning.text.printable import one_line
from kenning.workspace.bindings import bound_names
from kenning.workspace.workspace import Workspace

_MOST_REJECTIONS = 20
_MOST_VALUES = 8


class Coverage(NamedTuple):
    schema: str
    match: tuple[str, ...]
    pages: int
    failing: list[str]


class Hub(NamedTuple):
    key: str
    pages: int
    #: The pages in its folder that it doesn't include.
    unlinked: list[str]


class Rejection(NamedTuple):
    title: str
    reason: str | None


class Brief(NamedTuple):
    policy: str | None
    check: Checked
    fields: list[Field]
    pages: int
    schemas: list[Coverage]
    hubs: list[Hub]
    #: The latest first.
    rejections: list[Rejection]


def _text(brief: Brief) -> str:
    schemas = [
        f"- {each.schema} ({', '.join(each.match)}): {each.pages} of {brief.pages} pages"
        + _listed("failing", each.failing)
        for each in brief.schemas
    ]
    hubs = [
        f"- {key}: {pages} pages" + _listed("not linked", rest) for key, pages, rest in brief.hubs
    ]
    rejections = [
        "- " + " — ".join(one_line(part, 200) for part in each if part) for each in brief.rejections
    ]
    sections = {
        "policy": brief.policy,
        "policy check": checked_text(brief.check),
        "fields": schema.render(Inferred(brief.fields), {}) if brief.fields else "",
        "schemas": "\n".join(schemas),
        "hubs": "\n".join(hubs),
        "session start": brief.check.session_start,
        "recent rejections": "\n".join(rejections),
    }
    return "\n\n".join(f"=== {name} ===\n{text or '(none)'}" for name, text in sections.items())


def _listed(label: str, keys: list[str]) -> str:
    rest = f" and {len(keys) - _MOST_VALUES} more" if len(keys) > _MOST_VALUES else ""
    return f"; {label}: {', '.join(keys[:_MOST_VALUES])}{rest}" if keys else ""


@operation("session brief", "read", text=_text, is_iwe=True)
def session_brief(workspace: Workspace) -> Brief:
    """Give the policy, how the pages are shaped and arranged, and what was rejected lately."""
    library, settings = Library(workspace), workspace.settings
    reports = schema_validate.function(workspace).reports
    bound = [name for key in library.keys for name in bound_names(settings, key)]
    members = areas(library)
    rejected = workspace.view.find(Proposal, "version DESC", status="rejected")
    body = read_policy(workspace.view).body
    return Brief(
        policy=body and body.strip(),
        check=policy.function(workspace),
        fields=[
            each._replace(values=each.values[:_MOST_VALUES])
            for each in schema.function(workspace).fields
        ],
        pages=len(library.keys),
        schemas=[
            Coverage(
                name,
                binding.match,
                bound.count(name),
                [each.key for each in reports if each.schema == name],
            )
            for name, binding in settings.schemas.items()
        ],
        hubs=[
            Hub(key, len(members[key]), not_included(library, key, members[key]))
            for key in sorted(library.existing(members.keys()))
        ],
        rejections=[Rejection(each.statement, each.reason) for each in rejected[:_MOST_REJECTIONS]],
    )
