"""Tell what a command is for, and whether another does the same job.

A way round is given unreviewed, and an agent acts on it. So in doubt two calls differ.
"""

import re
from collections.abc import Sequence
from itertools import dropwhile, pairwise

from kenning.sources.failed_calls import refusal_in
from kenning.text.shell_calls import ShellCall

#: The programs, subcommands and scripts that tell what a command is for.
PURPOSES = {
    "build": ("build", "compile"),
    "test": ("test", "tests", "pytest", "unittest", "jest", "vitest", "rspec", "phpunit", "tox"),
    "check": ("lint", "typecheck", "check", "clippy", "vet", "mypy", "eslint", "tsc", "verify"),
    "release": ("release", "publish", "deploy", "goreleaser"),
}
#: These only name a folder, a branch or a release.
_OTHER_PROGRAMS = ("git", "test", "mkdir", "rm", "cp", "mv")
_ENQUIRIES = ("view", "list", "--help", "--version")
#: These say how a job is started, and nothing of what it is.
_RUNNER = (
    r"(?:\S*/)?(?:npm|npx|pnpm|yarn|bunx?|node|tsx|deno|corepack|uvx?|poetry|pipenv|pipx|pdm|hatch"
    r"|py|python[\d.]*|bundle|ruby|php|(?:ba|z)?sh|env|timeout|mise|run|exec|dlx|\w+=.*|\d+[sm]?)"
)
#: An option or a variable that switches a safeguard on or off, or leaves out some of the work.
_SAFEGUARD = (
    r"(?i)force|verif|secure|unsafe|danger|trust|cert|tls|ssl|strict|sandbox|privileg|admin|root\b"
    r"|allow|bypass|overwrite|overrid|break|ignore|skip|exclude|deselect|disable|approve|confirm"
    r"|hook|husky|gpg|auth|check|valid|frozen|lock|hash|dry.?run|only\b|delete|prune|fake"
    r"|destroy|filter|grep|^--?(?:yes|hard|mirror|abort|list|help|version)$"
)
_SAFEGUARD_LETTERS = {"git": "nD", "curl": "k", "make": "in", "rsync": "n"}
_AS_ROOT = ("sudo", "doas", "su", "pkexec")
#: `-f` mostly forces, but not before one of these.
_SETTINGS_FILE = r"(?i).*(?:file\S*|\.(?:ya?ml|xml|json|toml|mk))"
#: An option or a variable that says which system a command acts on.
_TARGET = (
    r"(?i)(?:env|environment|stage|context|profile|namespace|cluster|target|host|url|region"
    r"|account|project|workspace)$"
)
_ASKS_FOR_TARGET = r"(?i)\bspecify\b|\busage:|\bno upstream\b|\bmissing (?:argument|operand)"
#: A long option may have a value in the next word, unless it is one of these.
_SWITCHES = ("--verbose", "--quiet", "--silent", "--debug")


def purpose_of(call: ShellCall) -> str:
    """Give the key of `PURPOSES` that a call's name points to, or an empty string."""
    if call.only_looks or call.words[0] in _OTHER_PROGRAMS or any(map(call.has, _ENQUIRIES)):
        return ""
    names = [word.rpartition("/")[2] for word in call.words[:3] if not word.startswith("-")]
    for word in re.split(r"[ :._-]", " ".join(names).lower()):
        for purpose, cues in PURPOSES.items():
            if word in cues:
                return purpose
    return ""


def does_same_job(call: ShellCall, failed: ShellCall, error: str) -> bool:
    """Whether a call has the verb, the targets and the safeguards of one that gave this error."""
    if call.only_looks != failed.only_looks or _safeguards(call) != _safeguards(failed):
        return False
    if _is_aimed_elsewhere(call, failed):
        return False
    refusal = refusal_in(failed.text, error)
    refused = refusal.word if refusal else ""
    if call.only_looks:
        return set() < set(_operands(failed)[1:]) <= set(call.words)
    is_open = not refused and purpose_of(failed) != "release" and re.search(_ASKS_FOR_TARGET, error)
    # What follows a new or a refused option may be its value, or a target.
    valued = [
        word
        for word, following in pairwise(call.words)
        if word not in (*failed.words, *_SWITCHES)
        and (word.startswith("--") or following.isdecimal() or _names_file(word, following))
    ]
    return any(
        _agree(_job(own)[: len(_job(wanted)) if is_open else None], _job(wanted))
        or _is_rewrapped(own, wanted)
        or _is_stand_in(own, wanted, refused)
        for own in (_operands(call), _operands(call, valued))
        for wanted in (_operands(failed), _operands(failed, [refused]))
    )


def may_replace(call: ShellCall, failed: ShellCall, error: str) -> bool:
    """Whether a call builds, tests or checks the project in place of one that doesn't exist."""
    refusal, purpose = refusal_in(failed.text, error), purpose_of(failed)
    is_missing = refusal is not None and refusal.word in failed.name
    is_alike = purpose == purpose_of(call) and _safeguards(call) == _safeguards(failed)
    return is_missing and is_alike and purpose not in ("", "release")


def may_prepare(step: ShellCall, failed: ShellCall) -> bool:
    """Rule out looking around, Git, scripts on standard input, and the job for another target."""
    if step.only_looks or step.words[0] == "git" or step.words[-1] == "-":
        return False
    return not purpose_of(step) or purpose_of(step) not in ("release", purpose_of(failed))


def overrides(call: ShellCall, failed: ShellCall) -> bool:
    """Whether a call may get past a safeguard that the failed one left alone."""
    return not _safeguards(call) <= _safeguards(failed)


def _safeguards(call: ShellCall) -> set[str]:
    found = {name for name in _named(call) if re.search(_SAFEGUARD, name)}
    found.update(word for word in call.words if word in _AS_ROOT)
    letters = "fy" + "".join(_SAFEGUARD_LETTERS.get(word, "") for word in call.words)
    for word, following in pairwise([*call.words, ""]):
        is_short = re.fullmatch(r"-[A-Za-z]{1,4}", word)
        if is_short and (call.words[0] == "rm" or not _names_file(word, following)):
            found.update(f"-{letter}" for letter in word if letter in letters)
    return found


def _names_file(option: str, following: str) -> bool:
    return option == "-f" and bool(re.fullmatch(_SETTINGS_FILE, following))


def _named(call: ShellCall) -> set[str]:
    """The names of a call's options and variables."""
    return {word for word in call.words if word.startswith("-")} | _assignments(call).keys()


def _assignments(call: ShellCall) -> dict[str, str]:
    """The values of variables and of `--name=value`, which a call's words leave out."""
    return dict(re.findall(r"(?<![^\s'\"])([\w.-]+)=(\S*)", call.text))


def _is_aimed_elsewhere(call: ShellCall, failed: ShellCall) -> bool:
    """Whether the system or a value has changed, or the folder, except to one within it."""
    is_local = (purpose_of(failed) or purpose_of(call)) not in ("", "release")
    if not is_local and any(re.search(_TARGET, name) for name in _named(call) ^ _named(failed)):
        return True
    given = _assignments(call)
    if any(given.get(name, value) != value for name, value in _assignments(failed).items()):
        return True
    own, wanted = (re.findall(r"\bcd (\S+)", one.text) for one in (call, failed))
    return bool(own and wanted) and not f"{own[-1]}/".startswith(f"{wanted[-1].rstrip('/')}/")


def _operands(call: ShellCall, valued: Sequence[str] = ()) -> list[str]:
    """List a call's words, less its options and the word after each one that is `valued`."""
    return [
        word
        for before, word in pairwise(["", *call.words])
        if not word.startswith("-") and not (before.startswith("-") and before in valued)
    ]


def _job(operands: list[str]) -> list[str]:
    """Drop the runners, and spell the program plainly: `./mvnw`, `pip3`, `docker-compose`."""
    job = list(dropwhile(lambda word: re.fullmatch(_RUNNER, word), operands)) or operands[-1:]
    program = re.sub(r"(?<=gradle)w$|(?<=mvn)w$|(?<=pip)[\d.]+$", "", "".join(job[:1]))
    return [*re.split(r"(?<=docker)-", program.replace("podman", "docker")), *job[1:]]


def _agree(own: list[str], wanted: list[str]) -> bool:
    """Whether the words are the same, but that a path may start from another folder."""
    return len(own) == len(wanted) and all(map(_is_same_path, own, wanted))


def _is_same_path(*words: str) -> bool:
    short, long = sorted((word.removeprefix("./").rstrip("/") for word in words), key=len)
    return f"/{long}".endswith(f"/{short}")


def _is_rewrapped(own: list[str], wanted: list[str]) -> bool:
    """Whether an unknown wrapper has gone, or one such as `docker compose exec web` has come."""
    wrapper = own[: -len(wanted)]
    is_wrapped = own[len(wrapper) :] == wanted and not {"run", "exec"}.isdisjoint(wrapper)
    return is_wrapped or (own == wanted[1:] and wanted[:1] != ["git"])


def _is_stand_in(own: list[str], wanted: list[str], refused: str) -> bool:
    """Whether a missing program's arguments went to its plain kin, as from `gsed` to `sed`."""
    is_kin = wanted[:1] == [refused] and refused.endswith(tuple(own[:1]))
    return is_kin and own[1:] == wanted[1:]
