"""Lessons: commands that keep failing in the same way, and what has worked instead.

They are worked out from the stored runs whenever they are asked for. So there is nothing to keep up
to date, and a run that was forgotten or erased teaches nothing.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from kenning.mirrors.index.index_schema import Shape
from kenning.model.conversation import Turn
from kenning.model.records import NamedTuple
from kenning.recall.command_jobs import does_same_job, may_prepare, may_replace, overrides
from kenning.recall.command_runs import Run, RunHistory, any_of
from kenning.recall.handles import turn_handle
from kenning.sources.error_output import signature
from kenning.sources.failed_calls import RefusedCall, refusal_in
from kenning.store.conversations import turns_from
from kenning.text.shell_calls import ShellCall, calls_in

_FAILURES_READ = 250
_SUCCESSES_READ = 200
_RECENT_SUCCESSES = 30
_FEWEST_CONVERSATIONS = 2
#: Unless the error names a word of the command, which leaves no doubt that it is at fault.
_FEWEST_FAILURES = 3
_SEQUELS_READ = 6
_TURNS_READ = 20
_COMMANDS_TRIED = 4
_VERDICT = (
    r"(?m)^\W*FAIL(?:ED)?\b|\(fail\)|\b[1-9]\d* (?:tests? )?fail(?:ed|ing)?\b"
    r"|\bassert\b|[Aa]ssertion ?(?:Error|[Ff]ailed)|CONFLICT|(?:[Mm]erge|fix) conflict"
)


class CommandPattern(NamedTuple):
    """What counts as the same command."""

    #: The words with which it starts.
    name: tuple[str, ...]
    #: It has all of these arguments and settings,
    needs: frozenset[str] = frozenset()
    #: and none of these,
    unless: frozenset[str] = frozenset()
    #: and, if they are given, none but these.
    only: frozenset[str] | None = None

    def matches(self, call: ShellCall) -> bool:
        if call.words[: len(self.name)] != self.name or not all(map(call.has, self.needs)):
            return False
        if self.only is not None and not self.only.issuperset(self.extras(call)):
            return False
        return not any(map(call.has, self.unless))

    def extras(self, call: ShellCall) -> tuple[str, ...]:
        return call.words[len(self.name) :] + call.settings


class Failure(NamedTuple):
    run: Run
    call: ShellCall
    #: The line of output that it has in common with the others.
    message: str


class WayRound(NamedTuple):
    """What succeeded after a failure. Its call is as it was stored: mask it before showing it."""

    after: Failure
    call: ShellCall
    #: Empty if it is the failed call with the quotes that it lacked, which needs no evidence.
    handle: str
    #: It was run first, and then the failed command itself succeeded.
    is_preparation: bool


class Lesson(NamedTuple):
    pattern: CommandPattern
    #: Since the command last worked, oldest first.
    failures: list[Failure]
    way_round: WayRound

    @property
    def conversations(self) -> int:
        return len(_conversations(self.failures))

    def applies_to(self, calls: Sequence[ShellCall]) -> bool:
        if self.way_round.is_preparation:
            calls = _before(calls, self.way_round.call)
        return any(map(self.pattern.matches, calls))


def lessons(history: RunHistory, command: str | None = None) -> list[Lesson]:
    """Find the lessons that still hold, the most repeated first: all, or those about a command."""
    calls = calls_in(command or "")
    programs = any_of(call.words[0] for call in calls)
    if command is not None and not programs:
        return []
    runs, _ = history.latest([Shape.FAILURE], [programs] if programs else [], _FAILURES_READ)
    if len({run.conversation for run in runs}) < _FEWEST_CONVERSATIONS:
        return []
    found: list[Lesson] = []
    for pattern, failures, fewest in _recurring(history, runs, calls):
        if calls and not any(map(pattern.matches, calls)):
            continue
        is_known = any(lesson.pattern.matches(failures[-1].call) for lesson in found)
        if not is_known and (lesson := _Learner(history, pattern, failures, fewest).lesson()):
            found.append(lesson)
    found.sort(key=lambda lesson: -len(lesson.failures))
    return [lesson for lesson in found if command is None or lesson.applies_to(calls)]


def _recurring(
    history: RunHistory, runs: list[Run], about: Sequence[ShellCall]
) -> list[tuple[CommandPattern, list[Failure], int]]:
    """Group failures by command and error, each group with how many a lesson takes."""
    refused: dict[CommandPattern, list[Failure]] = defaultdict(list)
    others: dict[tuple[str, ...], list[Failure]] = defaultdict(list)
    for run in runs:
        if not run.error or _is_verdict(run.error):
            continue
        if refusal := refusal_in(run.command, run.error):
            refused[_pattern_of(refusal)].append(Failure(run, refusal.call, refusal.message))
        else:  # any of its calls may be at fault, and one that isn't will have worked since
            named = {call.name: call for call in run.calls if not call.only_looks}
            for name, call in named.items():
                others[name].append(Failure(run, call, ""))
    groups = [(pattern, failures, 1) for pattern, failures in refused.items()]
    for name, failures in others.items():
        is_wanted = not about or any(map(CommandPattern(name).matches, about))
        if is_wanted and _recurs(failures, _FEWEST_FAILURES):
            for alike in _by_error(_not_since_repeated(history, failures)):
                shared = frozenset.intersection(*(_telling(failure.call) for failure in alike))
                groups.append((CommandPattern(name, shared), alike, _FEWEST_FAILURES))
    recurring = [group for group in groups if _recurs(*group[1:])]
    return sorted(recurring, key=lambda group: -len(group[1]))


def _telling(call: ShellCall) -> frozenset[str]:
    """Its details, without a `cd` by full path, which mostly goes where the agent is already."""
    is_habit = re.match(r"""cd ["']?(?:/|[A-Za-z]:)""", call.text)
    return call.details - set(call.settings[:1] if is_habit else ())


def _is_verdict(error: str) -> bool:
    """Whether the command did its job, which was to judge or merge the work."""
    lowered = error.lower()
    has_cue = "fail" in lowered or "assert" in lowered or "conflict" in lowered
    return has_cue and bool(re.search(_VERDICT, error))


def _pattern_of(refusal: RefusedCall) -> CommandPattern:
    name, word = refusal.call.name, refusal.word
    if word in name:
        return CommandPattern(name[: name.index(word) + 1])
    return CommandPattern(
        name[:1] if word in dict(refusal.call.unquoted) else name, frozenset([word])
    )


def _not_since_repeated(history: RunHistory, failures: list[Failure]) -> list[Failure]:
    """Drop the failures of calls that have just worked elsewhere, which is most, and is quick."""
    groups = [[clause] for clause in any_of(failures[0].call.name)]
    successes, _ = history.latest([Shape.WORK], groups, _RECENT_SUCCESSES)
    troubled = _conversations(failures)
    worked = {
        (call.words, call.settings): run.order
        for run in successes
        if run.conversation not in troubled
        for call in run.calls
        if call.is_checked
    }
    return [
        failure
        for failure in failures
        if failure.run.order > worked.get((failure.call.words, failure.call.settings), ())
    ]


def _by_error(failures: list[Failure]) -> Iterable[list[Failure]]:
    """Group failures by each line of their errors, and give each distinct group once."""
    by_line = defaultdict(list)
    for failure in failures:
        for line in sorted(signature(failure.run.error or "")):
            by_line[line].append(failure._replace(message=line))
    return {
        tuple(failure.run.order for failure in alike): alike for alike in by_line.values()
    }.values()


def _conversations(failures: Iterable[Failure]) -> set[str]:
    return {failure.run.conversation for failure in failures}


def _recurs(failures: list[Failure], fewest: int) -> bool:
    return len(failures) >= fewest and len(_conversations(failures)) >= _FEWEST_CONVERSATIONS


def _before(calls: Sequence[ShellCall], step: ShellCall) -> Sequence[ShellCall]:
    return calls[: next((at for at, call in enumerate(calls) if call.words == step.words), None)]


class _Learner:
    """Decides whether one recurring failure is a lesson."""

    def __init__(
        self, history: RunHistory, pattern: CommandPattern, failures: list[Failure], fewest: int
    ) -> None:
        self._view = history.view
        self._pattern = pattern
        self._failures = failures
        self._fewest = fewest
        self._seen = frozenset(
            word for failure in failures for word in pattern.extras(failure.call)
        )
        # A short option may be part of a longer word, and a setting is no word of the line.
        words = [word for word in pattern.needs if len(word) > 2 and " " not in word]
        groups = [[clause] for clause in any_of([*pattern.name, *words])]
        since = failures[0].run.at
        self._successes, self._has_all = history.latest(
            [Shape.WORK], groups, _SUCCESSES_READ, since
        )

    def lesson(self) -> Lesson | None:
        if not self._has_all and all(run.at > self._failures[-1].run.at for run in self._successes):
            return None  # it is too long ago to tell that it hasn't worked since
        if quoted := self._with_quotes(self._failures[-1]):
            failures = self._since_it_worked(self._pattern, counts_reruns=True)
            is_current = _recurs(failures, self._fewest)
            return Lesson(self._pattern, failures, quoted) if is_current else None
        # This much is known without opening a conversation.
        exact = self._pattern._replace(only=self._seen)
        unmended = self._since_it_worked(exact, counts_reruns=False)
        if not _recurs(unmended, self._fewest):
            return None
        last = {failure.run.conversation: failure for failure in unmended}
        latest = sorted(last.values(), key=lambda failure: failure.run.order)[-_SEQUELS_READ:]
        ways = [way for failure in latest for way in self._ways_after(failure)]
        if not (way := _best(ways)):
            return None
        pattern = self._without([way for way in ways if not way.is_preparation])
        failures = self._since_it_worked(pattern, counts_reruns=not way.is_preparation)
        return Lesson(pattern, failures, way) if _recurs(failures, self._fewest) else None

    def _with_quotes(self, failure: Failure) -> WayRound | None:
        call = failure.call
        if self._pattern.needs.isdisjoint(dict(call.unquoted)):
            return None
        slips = {word for _, word in call.unquoted}
        text = " ".join(f"'{word}'" if word in slips else word for word in call.text.split(" "))
        return WayRound(failure, call._replace(text=text, unquoted=()), "", False)

    def _since_it_worked(self, pattern: CommandPattern, *, counts_reruns: bool) -> list[Failure]:
        """List the failures after the last success. A rerun follows one in its conversation."""
        first = {failure.run.conversation: failure.run.order for failure in self._failures[::-1]}
        for run in reversed(self._successes):
            if run.order < self._failures[0].run.order:
                break
            is_rerun = first.get(run.conversation, run.order) < run.order
            if is_rerun and not counts_reruns:
                continue
            if any(call.is_checked and pattern.matches(call) for call in run.calls):
                return [failure for failure in self._failures if failure.run.order > run.order]
        return self._failures

    def _without(self, ways: list[WayRound]) -> CommandPattern:
        """Narrow the pattern until it matches no way round, such as one that adds an option."""
        pattern = self._pattern
        for way in ways:
            if not pattern.matches(way.call):
                continue
            added = set(pattern.extras(way.call)) - self._seen
            telling = {word for word in added if word[0] == "-" or word in way.call.settings}
            if telling:
                pattern = pattern._replace(unless=pattern.unless | telling)
            elif all(map(way.call.has, way.after.call.words)):
                pattern = pattern._replace(only=self._seen)
            # Otherwise only an argument was wrong, and this success shows that the command works.
        return pattern

    def _ways_after(self, failure: Failure) -> Iterator[WayRound]:
        """Yield what succeeded next, up to the first call that does the failed one's job."""
        failed, error = failure.call, failure.run.error or ""
        earlier: list[WayRound] = []
        for handle, turn in self._commands_after(failure.run):
            calls = calls_in(turn.command or "") if turn.has_failed is False else ()
            for call in (call for call in calls if call.is_checked):
                way = WayRound(failure, call, handle, False)
                if self._pattern._replace(only=self._seen).matches(call):
                    steps = [step for step in earlier if may_prepare(step.call, failed)]
                    if not any(overrides(step.call, failed) for step in steps):
                        yield from (step._replace(is_preparation=True) for step in steps)
                    return
                if does_same_job(call, failed, error):
                    yield way
                    return
                earlier.append(way)
        yield from [way for way in earlier if may_replace(way.call, failed, error)][:1]

    def _commands_after(self, run: Run) -> Iterator[tuple[str, Turn]]:
        """Yield the next few commands. After an edit, a success may be the edit's doing."""
        tried = 0
        later = turns_from(self._view, run.source, run.turn_id, run.line)
        for source, turn in islice(later, 1, _TURNS_READ):
            if turn.files or tried == _COMMANDS_TRIED:
                return
            if turn.command:
                tried += not all(call.only_looks for call in calls_in(turn.command))
                yield turn_handle("project", source.id, turn.line), turn


def _best(ways: list[WayRound]) -> WayRound | None:
    """Choose the commonest way round. One unlike the failed call must have been taken twice."""
    alike = defaultdict(list)
    for way in reversed(ways):
        error = way.after.run.error or ""
        is_variant = not way.is_preparation and does_same_job(way.call, way.after.call, error)
        name = way.call.name if is_variant else way.call.words
        alike[is_variant, way.is_preparation, name].append(way)
    proven = [
        taken
        for (is_variant, *_), taken in alike.items()
        if is_variant or len(_conversations(way.after for way in taken)) > 1
    ]
    commonest = max(proven, key=len, default=[])
    return min(commonest, key=_clutter, default=None)


def _clutter(way: WayRound) -> tuple[int, int]:
    """The clearest example changes the fewest words, in the shortest command."""
    return len({*way.call.words} ^ {*way.after.call.words}), len(way.after.call.text)
