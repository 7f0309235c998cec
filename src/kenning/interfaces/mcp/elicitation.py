"""Run an operation in a thread of its own, so that it can stop to ask a person something."""

import queue
import threading
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, Generic, NamedTuple, TypeVar

import anyio
from mcp import types

from kenning.workspace.presence import is_started_by_agents_command

Result = TypeVar("Result")
Ask = Callable[[str, Sequence[str]], str]

_ANSWER_TIMEOUT_SECONDS = 3600


class ElicitedQuestion(NamedTuple):
    text: str
    choices: Sequence[str]

    @property
    def form(self) -> types.ElicitRequestFormParams:
        field: dict[str, Any] = {"type": "string"}
        required = []
        if self.choices:
            field["enum"] = list(self.choices)
            required.append("answer")
        schema = {"type": "object", "properties": {"answer": field}, "required": required}
        return types.ElicitRequestFormParams(message=self.text.strip(), requested_schema=schema)

    def answer_in(self, response: object) -> str:
        """Read the answer. An unclear one counts as the last choice, which does least."""
        answer = ""
        if isinstance(response, types.ElicitResult) and response.action == "accept":
            answer = str((response.content or {}).get("answer") or "")
        return answer if not self.choices or answer in self.choices else self.choices[-1]


def takes_forms(capabilities: types.ClientCapabilities | None) -> bool:
    """Whether a client may be sent a form. Elicitation that names no mode means forms."""
    modes = capabilities.elicitation if capabilities else None
    return modes is not None and (modes.form is not None or modes.url is None)


@cache
def _reaches_person() -> bool:
    """Whether a person answers questions. An agent that starts its own server answers itself."""
    return not is_started_by_agents_command()


class Elicitation(Generic[Result]):
    """A running operation that can wait between requests: newer clients answer in a new one."""

    def __init__(self, work: Callable[[Ask | None], Result]) -> None:
        self._events: queue.SimpleQueue[ElicitedQuestion | Result] = queue.SimpleQueue()
        self._responses: queue.SimpleQueue[object] = queue.SimpleQueue()
        ask = self._ask if _reaches_person() else None
        threading.Thread(target=lambda: self._events.put(work(ask)), daemon=True).start()

    async def next(self) -> ElicitedQuestion | Result:
        return await anyio.to_thread.run_sync(self._events.get, abandon_on_cancel=True)

    def respond(self, response: object) -> None:
        self._responses.put(response)

    def _ask(self, text: str, choices: Sequence[str]) -> str:
        question = ElicitedQuestion(text, choices)
        self._events.put(question)
        try:
            return question.answer_in(self._responses.get(timeout=_ANSWER_TIMEOUT_SECONDS))
        except queue.Empty:
            return question.answer_in(None)
