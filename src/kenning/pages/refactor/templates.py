"""Templates for keys and documents: Jinja, in its sandbox."""

import os
import re
from collections.abc import Collection, Mapping
from datetime import datetime
from itertools import count

from kenning.markdown.keys import portable, slug_of
from kenning.markdown.links import fold_key
from kenning.model.errors import InvalidError, NotFoundError
from kenning.model.settings_schema import Action, ActionType, MarkdownSettings, WorkspaceSettings
from kenning.pages.page_set import PageSet

RESERVED = ("slug", "today", "now", "id")
ATTACH_TO_TODAY = Action("attach", "Add Date", "{{today}}", "# {{today}}\n\n{{content}}\n")

_ID_CHARACTERS = "abcdefghijklmnopqrstuvwxyz0123456789"
_DEFAULT_ACTIONS = {"today": ATTACH_TO_TODAY}


class Filling:
    """One set of variables, so that a key and its document agree on the time and the id."""

    def __init__(self, library: PageSet, variables: Mapping[str, object]) -> None:
        self._library = library
        self._moment = datetime.now().astimezone()
        title = str(variables.get("title", ""))
        self._variables = {
            **variables,
            "slug": slug_of(title) or (portable(title) if title.strip() else ""),
            "id": "".join(_ID_CHARACTERS[byte % len(_ID_CHARACTERS)] for byte in os.urandom(8)),
        }

    def key(self, template: str) -> str:
        key = self._filled(template, self._library.settings.workspace).strip()
        if not key.rpartition("/")[2]:
            raise InvalidError(
                "invalid_template",
                f"the template {template} gives no key",
                hint="Give a key, or a title.",
            )
        return key

    def document(self, template: str, **more: object) -> str:
        return self._filled(template, self._library.settings.markdown, **more).rstrip("\n") + "\n"

    def _filled(
        self, template: str, formats: WorkspaceSettings | MarkdownSettings, **more: object
    ) -> str:
        from jinja2 import ChainableUndefined, TemplateError
        from jinja2.sandbox import ImmutableSandboxedEnvironment

        times = {"today": formats.date_format, "now": formats.time_format or formats.date_format}
        times = {name: self._dated(form, formats.locale) for name, form in times.items()}
        environment = ImmutableSandboxedEnvironment(
            undefined=ChainableUndefined, finalize=_as_yaml_has_it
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
                warnings = self._library.workspace.warnings
                warnings.extend({warning} - set(warnings))
        return _formatted(self._moment, form)


def _formatted(moment: datetime, form: str) -> str:
    """Windows has no `%-d`, for a number without its padding."""

    def unpadded(match: re.Match[str]) -> str:
        return (moment.strftime(f"%{match[1]}").lstrip("0 ") or "0") if match[1] else match[0]

    return moment.strftime(re.sub("%%|%-([deHIjmMSy])", unpadded, form))


def _as_yaml_has_it(value: object) -> object:
    return str(value).lower() if isinstance(value, bool) else value


def is_taken(library: PageSet, key: str) -> bool:
    """In any letter case, since macOS and Windows would make the two one file."""
    namesakes = library.follower.namesakes(fold_key(key.rpartition("/")[2]))
    return fold_key(key) in map(fold_key, namesakes)


def vacant(library: PageSet, key: str, promised: Collection[str] = ()) -> str:
    candidates = (f"{key}-{number}" if number else key for number in count())
    return next(each for each in candidates if each not in promised and not is_taken(library, each))


def actions_of(library: PageSet, type: ActionType) -> dict[str, Action]:
    actions = library.settings.actions or _DEFAULT_ACTIONS
    return {name: action for name, action in sorted(actions.items()) if action.type == type}


def find_action(library: PageSet, type: ActionType, name: str) -> Action:
    actions = actions_of(library, type)
    if name not in actions:
        raise NotFoundError(
            "action_not_found",
            f"there is no {type} action {name!r}",
            hint=f"There are: {', '.join(actions)}."
            if actions
            else "Add one under [actions] in the config.",
        )
    return actions[name]
