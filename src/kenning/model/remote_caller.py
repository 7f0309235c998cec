"""A caller on another machine. Its files are there, so it is asked about them."""

import posixpath
from collections.abc import Iterable, Mapping
from typing import get_args

from kenning.model.citation import Freshness
from kenning.model.errors import AccessError
from kenning.model.records import Literal, NamedTuple

#: Each allows all that those before it do.
Access = Literal["read", "write", "admin"]


def allows(held: Access, needed: Access) -> bool:
    return get_args(Access).index(held) >= get_args(Access).index(needed)


class FreshnessQuestion(NamedTuple):
    """Whether a file still holds a source or, if `lines` are given, those lines of it."""

    path: str
    content_hash: str
    lines: tuple[int, int] | None = None


class FreshnessAnswer(NamedTuple):
    question: FreshnessQuestion
    #: None if the client won't say.
    freshness: Freshness | None
    #: Where the lines stand today, if they moved or were edited.
    lines: tuple[int, int] | None = None
    #: The file that holds them, if it is another.
    path: str | None = None


class RemoteCheckout(NamedTuple):
    """The remote caller's working copy. Its paths are written with `/`."""

    root: str
    folder: str
    branch: str | None = None


class RemoteCaller:
    """A server's view of one request's client: its access, checkout and files."""

    def __init__(
        self,
        access: Access,
        checkout: RemoteCheckout | None = None,
        files: Mapping[str, bytes] | None = None,
        verdicts: Iterable[FreshnessAnswer] = (),
        *,
        judges: bool = False,
        token: int | None = None,
        arrived_after: int | None = None,
    ) -> None:
        self.access = access
        #: The number of the token that it showed.
        self.token = token
        #: The number of the newest log entry when its request arrived.
        self.arrived_after = arrived_after
        self.checkout = checkout
        #: The files that it has sent in order to cite them, by the store's names for them.
        self.files = files or {}
        #: What the answer has taken to be current, and the caller has yet to judge.
        self.questions: dict[FreshnessQuestion, None] = {}
        self._verdicts = {answer.question: answer for answer in verdicts}
        self._judges = judges

    def require(self, access: Access, what: str) -> None:
        if not allows(self.access, access):
            raise AccessError(
                "token_insufficient",
                f"{what} needs a token with {access} access, and this one has {self.access}",
            )

    def has_answered(self, question: FreshnessQuestion) -> bool:
        return question in self._verdicts

    def ask(self, question: FreshnessQuestion) -> FreshnessAnswer:
        """Return the client's answer, or assume `current` and note the question for it.

        Most evidence is current, so a reply that assumes so is seldom worked out twice.
        """
        if verdict := self._verdicts.get(question):
            return verdict
        if not self._judges:
            return FreshnessAnswer(question, None)
        self.questions[question] = None
        return FreshnessAnswer(question, "current")

    def name_of(self, typed: str) -> str:
        """A path from the top of the caller's checkout, or absolute if it lies outside."""
        typed = typed.replace("\\", "/")
        if self.checkout is None:
            return posixpath.normpath(typed)
        folder = "" if typed[1:3] == ":/" else self.checkout.folder
        path = posixpath.normpath(posixpath.join(folder, typed))
        return f"{path}/".removeprefix(f"{self.checkout.root}/").removesuffix("/") or "."
