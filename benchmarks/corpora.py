"""Made-up text, pages and conversations. Each is the same on every run."""

import itertools
import json
import random
import re
import uuid
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

TURNS = 100

_COMMONEST = """
    the to a and of is in that it for this with we i not on be but so you as if when from are can
    now should was have will then which an or at by test file error run fix change use add before
    after because function build code value call request server config update check still only
"""
_FILLER = """
    a about an and are as at be by can did do does for from had has have her his how i in is it its
    of on or s say that the their they this to was we were what when where which who why with you
"""
#: Questions for the Linux kernel's documentation.
KERNEL_QUESTIONS = [
    "how does the oom killer choose which process to kill?",
    "what is an RCU grace period and when does it end",
    "explain the ext4 journaling modes and which of them is the default",
    "set a swap limit for a memory cgroup",
    "when may a driver sleep while it holds a spinlock?",
    "how do I map a buffer for streaming DMA",
    "what does the Signed-off-by line of a patch mean",
    "which sysctl controls the TCP keepalive interval",
    "trace one function with ftrace",
    "why would transparent huge pages be turned off for a database",
]

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]


class Writer:
    """Prose whose words follow Zipf's law. The commonest are English, and some are code."""

    def __init__(self, seed: int = 0) -> None:
        self.dice = random.Random(0)
        self.words = list(dict.fromkeys([*_COMMONEST.split(), *map(self._word, range(40_000))]))
        self._odds = list(itertools.accumulate(1 / (rank + 3) for rank in range(len(self.words))))
        self.dice.seed(seed)

    def _word(self, number: int) -> str:
        first, second = ("".join(self.dice.choices(_SYLLABLES, k=k)) for k in (2, 1))
        code = (f"{first}_{second}", first + second.capitalize(), f"src/{second}/{first}.py")
        return code[number % 40] if number % 40 < len(code) else first + second * (number > 500)

    def phrase(self, length: int) -> str:
        return " ".join(self.dice.choices(self.words, cum_weights=self._odds, k=length))

    def prose(self, sentences: int) -> str:
        lengths = (self.dice.randint(2, 10) for _ in range(sentences))
        return " ".join(f"The {self.phrase(each)}, {self.phrase(each)}." for each in lengths)

    def question_about(self, text: str) -> str:
        words = re.findall(r"[\w/]+", text)
        return f"what did we say about {' '.join(self.dice.sample(words, min(8, len(words))))}?"


def write_conversations(folder: Path, cwd: Path, numbers: range) -> dict[str, str]:
    """Claude Code's session files, of 100 turns each. It gives a question for each one's id."""
    writer = Writer(numbers.start)
    questions = {}
    for number in numbers:
        texts = [writer.prose(writer.dice.randint(1, (3, 7)[turn % 2])) for turn in range(TURNS)]
        question = writer.question_about(writer.dice.choice(texts))
        began = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=45 * number)
        questions[write_session(folder, cwd, texts, began, writer.dice)] = question
    return questions


def write_session(
    folder: Path,
    cwd: Path,
    texts: list[str],
    began: datetime,
    dice: random.Random,
    roles: Sequence[str] = ("user", "assistant"),
) -> str:
    """Write a Claude Code session in which `roles` take turns to say `texts`, and give its id."""
    session = _uuid(dice)
    rows = _claude_rows(zip(itertools.cycle(roles), texts), session, cwd, began, dice)
    lines = (json.dumps(row, separators=(",", ":")) + "\n" for row in rows)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{session}.jsonl").write_text("".join(lines))
    return session


def claude_folder(project: Path) -> Path:
    """Where Claude Code keeps a project's sessions, if its home is the folder above the project."""
    return project.parent / ".claude/projects" / re.sub("[^A-Za-z0-9]", "-", str(project))


def keywords(question: str) -> list[str]:
    filler = _FILLER.split()
    return [word for word in re.findall(r"\w+", question.lower()) if word not in filler]


def _claude_rows(
    turns: Iterable[tuple[str, str]], session: str, cwd: Path, began: datetime, dice: random.Random
) -> Iterator[dict]:
    parent = None
    for turn, (role, text) in enumerate(turns):
        message = {"role": "user", "content": text}
        if role == "assistant":
            message = {
                "id": f"msg_{dice.randbytes(10).hex()}",
                "type": "message",
                "role": "assistant",
                "content": [{"type": "text", "text": text}],
                "stop_reason": "end_turn",
                "usage": {"input_tokens": 100 * turn, "output_tokens": len(text) // 4},
            }
        row = {"parentUuid": parent, "isSidechain": False, "type": message["role"]}
        parent = _uuid(dice)
        time = f"{began + timedelta(seconds=20 * turn):%Y-%m-%dT%H:%M:%S}.000Z"
        row |= {"message": message, "uuid": parent, "timestamp": time, "userType": "external"}
        yield row | {"cwd": str(cwd), "sessionId": session, "gitBranch": "main"}


def _uuid(dice: random.Random) -> str:
    return str(uuid.UUID(bytes=dice.randbytes(16), version=4))
