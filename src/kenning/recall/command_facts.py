"""Find the facts that are about a shell command, for the hook that runs before it."""

import os
import re
from itertools import islice, pairwise

from kenning.mirrors.index.index_schema import Shape
from kenning.mirrors.index.searcher import Within
from kenning.recall.items import Item, item_of_fact, items
from kenning.recall.query import parse_query
from kenning.recall.vocabulary import is_common
from kenning.store.facts import STANDING_KINDS, with_rejected_alternatives
from kenning.text.terms import query_terms, terms_of
from kenning.workspace.searching import Opened

_LONGEST_COMMAND = 2000
_MOST_READ = 30
#: A message, a script or a pattern in a command is its data, and not what it does.
_DATA = r"""(?s)<<.*|"[^"]*\s[^"]*"|'[^']*\s[^']*'"""
#: These run the program that follows them.
_WRAPPERS = ("sudo", "env", "time", "nohup", "exec", "xargs", "npx", "uvx", "bash", "sh", "-m")
_WITH_SUBCOMMANDS = ("cargo", "docker", "gh", "git", "kubectl")
#: With these a command may bring in something that a decision turned down.
_ADDING = frozenset(["add", "get", "i", "install", "pull", "require"])
#: Naming one of these isn't yet to be about a given use of it.
_GENERAL = """
    awk bash cargo cat cd cp docker echo gh git grep head kubectl ls mkdir mv node python python3
    rg rm sed sh sleep tail touch
"""


def facts_about_command(opened: Opened, command: str) -> list[Item]:
    """Find facts that name a program which the command runs, or share two of its words.

    For a rule one is enough, if it is a subcommand or a long option, as `rebase` or `--squash` is.
    """
    store, searcher = opened
    parts = re.split(r"[;&|\n()`]+", re.sub(_DATA, " ", command[:_LONGEST_COMMAND]))
    calls = [[_name(word) for word in part.split()] for part in parts]
    text = " ".join(word for call in calls for word in call)
    words = set(query_terms(text))
    programs = set(terms_of(" ".join(program for call in calls for program in _programs(call))))
    telling = {term for term in programs - set(terms_of(_GENERAL)) if not is_common(term)}
    actions = terms_of(" ".join(action for call in calls for action in _actions(call)))
    telling_for_rules = telling | {term for term in actions if not is_common(term)}

    def is_about(item: Item) -> bool:
        shared = words.intersection(terms_of(item.text))
        is_specific = bool(shared & programs) or not all(map(is_common, shared))
        enough_alone = telling_for_rules if item.title in STANDING_KINDS else telling
        return bool(shared & enough_alone) or (len(shared) > 1 and is_specific)

    question = parse_query(text, searcher)._replace(within=Within([Shape.FACT]))
    found = list(filter(is_about, islice(items(store, searcher, question), _MOST_READ)))
    if not _ADDING.isdisjoint(text.split()) and (
        decisions := with_rejected_alternatives(store.view)
    ):
        from kenning.recall.rejected_alternatives import rejecting

        return [item_of_fact(store, fact) for fact in rejecting(decisions, text)] + found
    return found


def _name(word: str) -> str:
    """Reduce a path to its file's stem, since most paths share their folders and extensions."""
    return os.path.splitext(word.strip("'\"").rstrip("/").rpartition("/")[2])[0]


def _actions(call: list[str]) -> list[str]:
    options = [word.partition("=")[0] for word in call if word.startswith("--")]
    return options + [word for before, word in pairwise(call) if before in _WITH_SUBCOMMANDS]


def _programs(call: list[str]) -> list[str]:
    words = [word for word in call if "=" not in word]
    return words[:1] + [word for before, word in pairwise(words) if before in _WRAPPERS]
