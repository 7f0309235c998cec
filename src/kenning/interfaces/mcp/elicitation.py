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

_LOCK_TIMEOUT_SECONDS = 3600


class ElicitedQuestion(NamedTuple):
    text: str
    choices: Sequence[str]

    @property
    def form(self) -> types.ElicitRequestFormParams:
        field: dict[str, Any] = {"type": "string"} | (
            {"enum": list(self.choices)} if self.choices else {}
        )
        schema = {
            "type": "object",
            "properties": {"answer": field},
            "required": ["answer"] * bool(self.choices),
        }
        return types.ElicitRequestFormParams(message=self.text.strip(), requested_schema=schema)

    def answer_in(self, response: object) -> str:
        """Whatever isn't a clear answer takes the last choice, which is the one that does least."""
        is_accepted = isinstance(response, types.ElicitResult) and response.action == "accept"
        answer = (
            str((getattr(response, "content", None) or {}).get("answer") or "")
            if is_accepted
            else ""
        )
        return answer if not self.choices or answer in self.choices else self.choices[-1]


@cache
def _reaches_person() -> bool:
    """An agent that starts a server from its own shell would answer the questions itself."""
    return not is_started_by_agents_command()


class Elicitation(Generic[Result]):
    """Newer clients answer in a new request, so the operation waits here in between."""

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
            return question.answer_in(self._responses.get(timeout=_LOCK_TIMEOUT_SECONDS))
        except queue.Empty:
            return question.answer_in(None)
