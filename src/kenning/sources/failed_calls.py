"""Tell from a line's output which of its calls failed, even if a pipe hid the exit status."""

import re

from kenning.model.records import NamedTuple
from kenning.text.shell_calls import ShellCall, calls_in

#: A program that refuses to run says so briefly. A longer output only mentions such an error.
_LONGEST_REFUSAL = 2000
_LAST_LINES = 3

#: Far quicker to look for than the patterns that are made of them.
_CUES = (
    *("not found", "not recognized", "no such", "denied", "no rule", "no module"),
    *("unknown", "unrecogni", "invalid", "illegal", "unexpected", "missing", "no matches"),
)
_WORD = r"""['"`\u2018]?([^\s'"`\u2019,]*[^\s'"`\u2019,:.])"""
_NO_PROGRAM = (
    rf"(?im)(?:command not found|no such file or directory|permission denied): {_WORD}"
    r"|(?:^|: )(\S+): (?:(?:command )?not found|no such file or directory|permission denied)\W*$"
    r"|'(\S+)' is not recognized as"
)
_NO_ARGUMENT = (
    r"(?i)(?:(?:unknown|unrecogni[sz]ed|invalid|illegal|unexpected|no such|missing) "
    r"(?:(?:sub)?command|option|flag|switch|argument|script|task|choice)s?|script not found"
    rf"|no rule to make target|no module named):? (-- )?{_WORD}"
)
#: zsh takes `===` for the path of a program `==`, and refuses a pattern that no file matches.
_NOT_EXPANDED = r":(?:\d+:)? (?:no matches found: (\S+)|(=\S*) not found)$"
_FAILED_ENDING = (
    r"(?m)^(?:\w+(?:Error|Exception): |(?:error|fatal)(?:\[\w+\])?: |npm (?:ERR!|error) "
    r"|make(?:\[\d+\])?: \*\*\* )"
)


class RefusedCall(NamedTuple):
    """A call that couldn't start, since its program or an argument is unknown or lacks quotes."""

    call: ShellCall
    word: str
    #: The line of output that says so.
    message: str


def refusal_in(command: str, output: str) -> RefusedCall | None:
    """Find a complaint about a word that really is in the command."""
    lowered = output.lower()
    if not any(cue in lowered for cue in _CUES):
        return None
    calls = sorted(calls_in(command), key=lambda call: call.words[0] not in output)
    for line in output.splitlines():
        if slip := re.search(_NOT_EXPANDED, line):
            for call in calls:
                for kind, written in call.unquoted:
                    if written == (slip[1] or f"={slip[2]}"):
                        return RefusedCall(call, kind, line)
        for found in re.finditer(_NO_PROGRAM, line):
            word = found[found.lastindex or 0]
            for call in calls:
                if call.words[0] == word:
                    return RefusedCall(call, word, line)
        if complaint := re.search(_NO_ARGUMENT, line):
            word = f"-{complaint[2]}" if complaint[1] else complaint[2].partition("=")[0]
            for call in calls:
                # Git leaves out the dashes. What `grep` has found is no complaint about `grep`.
                for spelling in (word, f"--{word}"):
                    if call.has(spelling) and (spelling[0] == "-" or not call.only_looks):
                        return RefusedCall(call, spelling, line)
    return None


def hides_failure(command: str, output: str) -> bool:
    """Whether a line that exited with 0, such as `make 2>&1 | tail`, clearly failed."""
    if len(output) <= _LONGEST_REFUSAL and "||" not in command and refusal_in(command, output):
        return True
    ending = "\n".join(output[-_LONGEST_REFUSAL:].strip().splitlines()[-_LAST_LINES:])
    if "|" not in command or not re.search(_FAILED_ENDING, ending):
        return False
    calls = calls_in(command)
    if len(calls) < 2 or calls[0].only_looks or not calls[0].is_checked or calls[0].has("logs"):
        return False
    return all(call.words[0] in ("head", "tail", "tee") for call in calls[1:])
