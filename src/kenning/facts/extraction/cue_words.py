"""Word lists and text normalisation that the extractors share."""

import re
from functools import lru_cache


def listed(words: str) -> frozenset[str]:
    return frozenset(words.split())


#: Verbs that ask for a piece of work.
WORK_VERBS = listed("""
    add adjust analyse analyze apply build bump change check clean commit continue convert copy
    create debug delete deploy draft drop explain extract figure find finish fix generate get give
    go hook implement improve install investigate list look make merge migrate move open port
    proceed pull push put read rebase redo refactor regenerate remove rename replace rerun restart
    restore retry revert review rewrite run send set show split start summarise summarize swap
    switch take tell test tidy translate try undo update upgrade wire write
""")
#: Verbs that say how work is to be done.
MANNER_VERBS = listed("""
    answer ask assume avoid be call cite confirm default document edit favor favour follow format
    import include indent keep label leave let lint log mark mention name pass pin prefer prefix
    raise reply respond return sign skip sort spell squash stick store tag talk throw treat use
    validate verify wait wrap
""")
VERBS = WORK_VERBS | MANNER_VERBS

#: How an order that has no subject opens, in `plain` words.
ORDERING = re.compile(r"(?:please )?(?:always|never|dont)\b")

#: Words that pick out one thing at hand, rather than a kind of thing.
POINTERS = listed("the this that these those it its them they their both there here")

_RESPELT = {
    **dict.fromkeys(listed("allways alway alwyas alwasy alwys alawys awlays aways"), "always"),
    **dict.fromkeys(listed("nver nevr neva nevre enver"), "never"),
    **dict.fromkeys(listed("remeber rember remmeber remembr rememeber remenber"), "remember"),
    **dict.fromkeys(listed("perfer prefere preffer prefr"), "prefer"),
    **dict.fromkeys(listed("shoud shuold shoudl sould shld"), "should"),
    **dict.fromkeys(listed("pls plz pleas plase"), "please"),
    **dict.fromkeys(listed("bc cuz coz becuase becasue beacuse"), "because"),
    **dict.fromkeys(listed("foward forwards"), "forward"),
    **dict.fromkeys(listed("descided decied decieded"), "decided"),
    "u": "you",
    "ur": "your",
    "teh": "the",
    "dnt": "dont",
}
_WORD = re.compile(r"[\w@$#+/~-]+(?:\.[\w/-]+)*|(?<!\S)\.[\w./-]+|[,:;]")
_QUOTED = re.compile(
    r"`[^`\n]{1,300}`|\"[^\"\n]{1,600}\"|“[^“”\n]{1,600}”|(?<!\w)'\w[^'\n]{0,300}'(?!\w)"
)
_GAP = re.compile(r"\W")


def masked(text: str) -> str:
    """The same length of text, with each quotation fused into one word that no rule looks into."""
    return _QUOTED.sub(lambda match: f"`{_GAP.sub('_', match[0][1:-1])}`", text)


@lru_cache(maxsize=256)
def plain(text: str) -> str:
    """Lower case, without apostrophes or common slips, and with a space between any two words."""
    words = _WORD.findall(text.lower().replace("'", "").replace("’", ""))
    spelt = " ".join(_RESPELT.get(word, word) for word in words)
    return spelt.replace("do not ", "dont ").replace("we are ", "were ").replace("i am ", "im ")


def is_plural(word: str) -> bool:
    return len(word) > 2 and word.endswith("s") and not word.endswith(("ss", "us", "is"))
