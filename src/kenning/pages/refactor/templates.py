"""Render the Jinja templates of keys and pages, in a sandbox, and look up configured actions."""

import os
import re
from collections.abc import Collection, Mapping
from datetime import datetime
from itertools import count

from kenning.markdown.keys import portable, slug_of
from kenning.markdown.links import fold_key, name_of, stem_of
from kenning.model.errors import InvalidError, NotFoundError
from kenning.model.settings_schema import Action, ActionType, MarkdownSettings, WorkspaceSettings
from kenning.pages.page_set import PageSet

RESERVED = ("slug", "today", "now", "id")
ATTACH_TO_TODAY = Action("attach", "Add Date", "{{today}}", "# {{today}}\n\n{{content}}\n")

_ID_CHARACTERS = "abcdefghijklmnopqrstuvwxyz0123456789"
_DEFAULT_ACTIONS = {"today": ATTACH_TO_TODAY}


class TemplateContext:
    """Renders templates from one set of variables, so a key and its page share a time and id."""

    def __init__(self, pages: PageSet, variables: Mapping[str, object]) -> None:
        self._pages = pages
        self._moment = datetime.now().astimezone()
        title = str(variables.get("title", ""))
        self._variables = {
            **variables,
            "slug": slug_of(title) or (portable(title) if title.strip() else ""),
            "id": "".join(_ID_CHARACTERS[byte % len(_ID_CHARACTERS)] for byte in os.urandom(8)),
        }

    def key(self, template: str) -> str:
        key = self._render(template, self._pages.settings.workspace).strip()
        if not key.rpartition("/")[2]:
            raise InvalidError(
                "invalid_template",
                f"the template {template} gives no key",
                hint="Give a key, or a title.",
            )
        return key

    def document(self, template: str, **more: object) -> str:
        return self._render(template, self._pages.settings.markdown, **more).rstrip("\n") + "\n"

    def _render(
        self, template: str, formats: WorkspaceSettings | MarkdownSettings, **more: object
    ) -> str:
        from jinja2 import ChainableUndefined, TemplateError
        from jinja2.sandbox import ImmutableSandboxedEnvironment

        times = {"today": formats.date_format, "now": formats.time_format or formats.date_format}
        times = {name: self._dated(form, formats.locale) for name, form in times.items()}
        environment = ImmutableSandboxedEnvironment(
            undefined=ChainableUndefined, finalize=_lowercase_booleans
        )
        try:
            return environment.from_string(template).render(self._variables | times | more)
        except (
            TemplateError,
            ArithmeticError,
            MemoryError,
            RecursionError,
            TypeError,
            ValueError,
        ) as error:
            line = f", line {error.lineno}" if hasattr(error, "lineno") else ""
            raise InvalidError(
                "invalid_template", f"the template {template[:60]!r}{line}: {error}"
            ) from None

    def _dated(self, form: str, locale_name: str | None) -> str:
        if locale_name and re.search("%[aAbB]", form):
            import calendar
            import locale

            try:
                with calendar.different_locale((locale_name, "UTF-8")):
                    return _formatted(self._moment, form)
            except locale.Error:
                warning = f"this system lacks the locale {locale_name}, so dates are in English"
                warnings = self._pages.workspace.warnings
                warnings.extend({warning} - set(warnings))
        return _formatted(self._moment, form)


def _formatted(moment: datetime, form: str) -> str:
    """Like `strftime`, with unpadded numbers such as `%-d`, which Windows lacks."""

    def unpadded(match: re.Match[str]) -> str:
        return (moment.strftime(f"%{match[1]}").lstrip("0 ") or "0") if match[1] else match[0]

    return moment.strftime(re.sub("%%|%-([deHIjmMSy])", unpadded, form))


def _lowercase_booleans(value: object) -> object:
    return str(value).lower() if isinstance(value, bool) else value


def is_taken(pages: PageSet, key: str) -> bool:
    """Whether a key exists in any letter case, which macOS and Windows would make one file."""
    namesakes = pages.follower.namesakes(name_of(key))
    namesakes = [*namesakes, *pages.existing([key])]
    return any(fold_key(stem_of(other)) == fold_key(stem_of(key)) for other in namesakes)


def unused_key(pages: PageSet, key: str, promised: Collection[str] = ()) -> str:
    """Return the key, or the first of `key-1`, `key-2` … that isn't taken or in `promised`."""
    candidates = (f"{key}-{number}" if number else key for number in count())
    return next(
        candidate
        for candidate in candidates
        if candidate not in promised and not is_taken(pages, candidate)
    )


def actions_of(pages: PageSet, type: ActionType) -> dict[str, Action]:
    actions = pages.settings.actions or _DEFAULT_ACTIONS
    return {name: action for name, action in sorted(actions.items()) if action.type == type}


def find_action(pages: PageSet, type: ActionType, name: str) -> Action:
    actions = actions_of(pages, type)
    if name not in actions:
        hint = "Add one under [actions] in the config."
        if actions:
            hint = f"There are: {', '.join(actions)}."
        raise NotFoundError("action_not_found", f"there is no {type} action {name!r}", hint=hint)
    return actions[name]
