"""Versioned prompts with `{{slots}}`. A value is put in once, and is never read as a template."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, NamedTuple

from kenning.model.errors import WindowError
from kenning.model.windows import Variable, WindowPrompt
from kenning.operation import CliOption, operation
from kenning.text.encoding import storable
from kenning.text.tokens import count_tokens
from kenning.windows.acts import Act, acting, check_new, name_from
from kenning.workspace.workspace import Workspace

Template = Annotated[str, CliOption(takes_dash=True)]
Variables = Annotated[Sequence[str | Mapping[str, str]], CliOption("--variable", "NAME[=VALUE]")]

_SLOT = re.compile(r"\{\{\s*+(\w++)\s*+\}\}")


class WindowPromptResult(NamedTuple):
    prompt_id: str
    label: str
    version: int
    slots: list[str]
    locked: bool


class PromptRenderResult(NamedTuple):
    text: str
    tokens: int
    version: int
    unbound_variables: list[str]


@operation("window prompt create", "window", effect="adds", served="write")
def prompt_create(
    workspace: Workspace,
    prompt_id: str | None = None,
    template: Template = "",
    *,
    label: str | None = None,
    variables: Variables = (),
    locked: bool = False,
) -> WindowPromptResult:
    """Add a prompt for roles to be bound with.

    Args:
        prompt_id: Its name. By default it is made from the label.
        template: Its text, with a {{name}} for each slot.
        label: What it is for.
        variables: Defaults for the slots, each as NAME=VALUE.
        locked: It can't be revised.
    """
    prompt_id = name_from(label or "") if prompt_id is None else prompt_id
    with acting(workspace, "prompt.create", host_only=True) as act:
        act.check_unsealed("add a prompt")
        check_new("prompt", prompt_id, prompt_id in act.partition.prompts)
        defaults = _values(template, variables)
        return _keep(
            act,
            WindowPrompt(
                act.window.id, prompt_id, label or prompt_id, template, defaults, 1, locked
            ),
        )


@operation("window prompt revise", "window", served="write")
def prompt_revise(
    workspace: Workspace,
    prompt_id: str,
    *,
    template: Annotated[str | None, CliOption(takes_dash=True)] = None,
    variables: Variables = (),
    lock: bool = False,
) -> WindowPromptResult:
    """Make a prompt's next version, before the seal.

    Args:
        prompt_id: The prompt.
        template: Its new text.
        variables: New defaults, each as NAME=VALUE.
        lock: Make this version the last.
    """
    with acting(workspace, "prompt.revise", host_only=True) as act:
        act.check_unsealed("revise a prompt")
        old = act.partition.prompt(prompt_id)
        if old.is_locked:
            message = f"prompt {prompt_id} is locked"
            raise WindowError("prompt_violation", message, hint="Create another.")
        text = old.template if template is None else template
        values = {
            variable.name: variable for variable in (*old.variables, *_values(text, variables))
        }
        defaults = tuple(values[name] for name in _slots(text) if name in values)
        new = old._replace(template=text, variables=defaults)
        return _keep(act, new._replace(revision=old.revision + (new != old), is_locked=lock))


@operation("window prompt render", "window", effect="adds", served="write")
def prompt_render(
    workspace: Workspace,
    prompt_id: str,
    *,
    bindings: Annotated[Sequence[str | Mapping[str, str]], CliOption("--bind", "NAME=VALUE")] = (),
) -> PromptRenderResult:
    """Fill in a prompt's slots. A role gets only the prompt that it was bound with.

    Args:
        prompt_id: The prompt.
        bindings: Each as NAME=VALUE.
    """
    with acting(workspace, "prompt.render") as act:
        if act.role and act.role.prompt != prompt_id:
            message = f"prompt {prompt_id!r} is not that of role {act.actor}"
            hint = f"Yours is {act.role.prompt}." if act.role.prompt else "You were given none."
            raise WindowError("isolation_violation", message, hint=hint)
        prompt = act.partition.prompt(prompt_id)
        given = (*prompt.variables, *_values(prompt.template, bindings))
        values = {variable.name: variable.value for variable in given}
        text = _SLOT.sub(lambda slot: values.get(slot[1], slot[0]), prompt.template)
        unbound = [name for name in _slots(prompt.template) if name not in values]
        act.detail |= {"prompt": prompt_id, "version": prompt.revision}
        return PromptRenderResult(text, count_tokens(text), prompt.revision, unbound)


def _keep(act: Act, prompt: WindowPrompt) -> WindowPromptResult:
    if not prompt.template.strip():
        raise WindowError("bad_argument", "the prompt has no text", hint="Give it as template.")
    act.put(prompt)
    act.detail |= {"prompt": prompt.name, "version": prompt.revision}
    return prompt_shown(prompt)


def prompt_shown(prompt: WindowPrompt) -> WindowPromptResult:
    slots = _slots(prompt.template)
    return WindowPromptResult(prompt.name, prompt.label, prompt.revision, slots, prompt.is_locked)


def _slots(template: str) -> list[str]:
    return list(dict.fromkeys(_SLOT.findall(template)))


def _values(template: str, given: Sequence[str | Mapping[str, str]]) -> tuple[Variable, ...]:
    """Parse `NAME=VALUE` arguments for a template. A name alone only declares its slot."""
    values: dict[str, str | None] = {}
    for item in given:
        if isinstance(item, str):
            name, equals, value = item.partition("=")
            values[name] = value if equals else None
        else:
            values |= item
    slots = _slots(template)
    if unknown := [name for name in values if name not in slots]:
        raise WindowError(
            "prompt_violation",
            f"the template has no slot {unknown[0]!r}",
            hint=f"It has: {', '.join(slots) or 'none'}.",
        )
    return tuple(
        Variable(name, storable(str(value))) for name, value in values.items() if value is not None
    )
