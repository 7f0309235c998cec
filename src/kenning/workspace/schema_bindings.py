"""Bind schemas to pages by key, and validate each write to a bound page.

The schema library is imported only once a page turns out to be bound.
"""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from kenning.commit.change import Edit
from kenning.markdown.keys import key_problem
from kenning.mirrors.files import read_file
from kenning.model.entities import Page
from kenning.model.errors import GuardError, InvalidError
from kenning.model.settings_schema import Settings
from kenning.store.view import View
from kenning.text.encoding import decode
from kenning.text.globs import GlobError, matches

if TYPE_CHECKING:
    from kenning.markdown.schema_rules import Schema
    from kenning.markdown.schema_violations import Violation

_MOST_LISTED = 20


def bound_names(settings: Settings, key: str) -> list[str]:
    """The names of the schemas that govern a key."""
    names = []
    for name, binding in sorted(settings.schemas.items()):
        try:
            if matches(binding.match, key):
                names.append(name)
        except GlobError as error:
            raise GuardError("invalid_schema", f"schemas.{name}.match: {error}") from None
    return names


def named_schema(folders: Sequence[str], name: str) -> "Schema":
    if problem := key_problem(name):
        raise GuardError("invalid_schema", f"{name!r} can't name a schema's file: {problem}")
    paths = [os.path.join(folder, "schemas", f"{name}.yaml") for folder in folders]
    path = next(filter(os.path.exists, paths), None)
    if path is None:
        raise GuardError(
            "invalid_schema",
            f"the schema {name} is bound, but there is no {' or '.join(paths)}",
            hint=f"Write that file, or take [schemas.{name}] out of config.toml.",
        )
    return schema_at(path)


def schema_at(path: str) -> "Schema":
    from kenning.markdown.schema_loading import load_schema

    try:
        return load_schema(decode(read_file(path, path), path).text, path)
    except InvalidError as error:
        raise GuardError("invalid_schema", error.message, hint=error.hint) from None
    except OSError as error:
        raise GuardError("invalid_schema", f"{path}: {error.strerror}") from None


def check_edit(settings: Settings, folders: Sequence[str], view: View, edit: Edit) -> list[str]:
    """Refuse the violations that an edit introduces. Those that only warn are returned."""
    before, page = edit
    if not isinstance(page, Page):
        return []
    warnings: list[str] = []
    refused: list[tuple[str, Violation]] = []
    for name in bound_names(settings, page.key):
        # A page that a rename brings under a schema has no earlier violations to excuse it.
        is_known = isinstance(before, Page) and name in bound_names(settings, before.key)
        old = before if is_known and isinstance(before, Page) else None
        if not settings.schemas[name].warn_only:
            refused += [
                (name, violation) for violation in _introduced(folders, name, view, old, page)
            ]
            continue
        try:
            found = _introduced(folders, name, view, old, page)
            warnings += [f"{violation.line(page.key)} (schema {name})" for violation in found]
        except GuardError as error:
            warnings.append(f"{page.key} wasn't checked: {error.message}")
    if refused:
        raise _refusal(page.key, refused)
    return warnings


def _introduced(
    folders: Sequence[str], name: str, view: View, old: Page | None, new: Page
) -> list["Violation"]:
    from kenning.markdown.schema_validation import findings
    from kenning.markdown.schema_violations import introduced

    schema = named_schema(folders, name)
    after = findings(schema, decode(view.content(new.content_hash)).text)
    before = findings(schema, decode(view.content(old.content_hash)).text) if old and after else []
    return introduced(before, after)


def _refusal(key: str, refused: list[tuple[str, "Violation"]]) -> GuardError:
    listed = refused[:_MOST_LISTED]
    names = ", ".join(dict.fromkeys(name for name, _ in refused))
    lines = [
        f"page {key} would break the schema {names}",
        *(violation.line(key) for _, violation in listed),
    ]
    if len(refused) > len(listed):
        lines.append(f"and {len(refused) - len(listed)} more")
    hints = dict.fromkeys(violation.hint for _, violation in listed if violation.hint)
    return GuardError(
        "schema_violation",
        "\n".join(lines),
        hint="\n".join(hints) or None,
        details={
            "key": key,
            "violations": [{"schema": name, **violation._asdict()} for name, violation in listed],
        },
    )
