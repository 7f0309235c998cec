"""Events for what a person says outside a prompt: refusals, answers, commands and approvals.

A question, a refused call or a plan is the agent's turn, and the person's words follow in a turn of
their own. So nothing that the agent wrote can be quoted as theirs.
"""

import re
from collections.abc import Iterable, Iterator

from kenning.model.conversation import APPROVED_PLAN
from kenning.sources.transcripts.events import Did, Said
from kenning.sources.transcripts.rows import Row, rows_in, string
from kenning.sources.transcripts.tools import call_of


def refusal(
    id: object, tool: object, arguments: object, reason: str, *, is_typed: bool
) -> Iterator[Said | Did]:
    """Yield a refused call, and the reason that was given. Without a reason, nothing."""
    if reason.strip():
        call = call_of(id, tool, arguments) or Did(id)
        yield call._replace(refused_tool=string(tool) or "a tool")
        yield Said(f"{id}.reason", "user", reason, is_typed=is_typed)


def answer(
    id: str, question: Row, answers: Iterable[str], *, is_typed: bool, note: str = ""
) -> Iterator[Said]:
    """Yield a question, the options that were picked, and the words that were typed.

    `note` is what the host recorded apart from the choices, so it is never taken for one.
    """
    labels = [string(option.get("label")) for option in rows_in(question.get("options"))]
    labels = sorted(filter(None, labels), key=len, reverse=True)
    picked, typed = [], []
    for given in answers:
        choices, rest = [], given
        # Several choices come joined by commas, with any words of the person's own at the end.
        while label := next((name for name in labels if f"{rest}, ".startswith(f"{name}, ")), ""):
            choices.append(label)
            rest = rest[len(label) + 2 :]
        if rest.strip() and not question.get("multiSelect"):
            choices, rest = [], given  # their own words, which may start like an option
        picked += choices
        typed.append(rest)
    typed = [words for words in (*typed, note) if words.strip()]
    if picked or typed:
        yield Said(f"{id}.question", "assistant", string(question.get("question")))
    if picked:
        yield Said(f"{id}.picked", "user", f"Picked: {', '.join(picked)}")
    if typed:
        yield Said(f"{id}.answer", "user", "\n".join(typed), is_typed=is_typed)


def approved_plan(id: object, plan: str) -> Said:
    return Said(id, "assistant", f"{APPROVED_PLAN}\n\n{plan.strip()}")


def is_bare_command(text: str) -> bool:
    """Whether a text is a slash command with no words after it."""
    return bool(re.fullmatch(r"/[\w:-]+", text.strip()))
