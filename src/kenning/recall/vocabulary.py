"""English word lists: irregular forms ("win", "won"), and words too common to show a subject."""

from functools import cache

from kenning.text.terms import STOP_WORDS, analyzer, query_terms, searchable

#: Forms that are mostly other words, as "left" and "rose" are, are left out.
_FAMILIES = """
    become became, begin began begun, break broke broken, bring brought, build built, buy bought,
    catch caught, child children, choose chose chosen, come came, deal dealt, draw drew drawn,
    drink drank, drive drove driven, eat ate eaten, fall fell fallen, feed fed, feel felt,
    fight fought, find found, fly flew flown, forget forgot forgotten, freeze froze frozen,
    get got gotten, give gave given, go went gone, grow grew grown, hang hung, hear heard,
    hide hid hidden, hold held, keep kept, know knew known, lead led, learn learnt, lend lent,
    lose lost, make made, man men, mean meant, meet met, overwrite overwrote overwritten, pay paid,
    rebuild rebuilt, rewrite rewrote rewritten, ride rode ridden, run ran, say said, see saw seen,
    seek sought, sell sold, send sent, shoot shot, sing sang sung, sit sat, sleep slept,
    speak spoke spoken, spend spent, stand stood, steal stole stolen, swim swam, take took taken,
    teach taught, tell told, think thought, throw threw thrown, understand understood, wake woke,
    wear wore worn, win won, woman women, write wrote written
"""
#: Everyday English, and what anyone says to a coding agent. The stemmer finds their other forms.
_WORDS = """
    able above across actually add afternoon ago ahead allow almost along already always another
    answer anyone anything around ask available away back bad based become begin behind believe
    below best better between big bit bring build call came care case cause certain change check
    choose chose clean clear close code come common consider continue correct course create current
    currently day decide describe detail differ difference different down early easy either else
    end enough error even ever every everything everywhere exactly example explain fail far feel
    few file find fine first fix follow found four full function gave get give given go goes going
    gone good got great guess half hand happen hard hello help hey hi high hmm hold hour however
    idea implement important include instead issue item keep kind knew know large last late later
    learn least leave left less let level like likely line list little long look lot low made main
    make many matter maybe mean meant mention method mind minute miss month morning move myself
    name need never new next nice nothing now number off often ok okay old one only open option
    order out own part people perhaps person place please point possible pretty probably problem
    project properly provide put question quick quite rather read ready real really reason remove
    repo rest result return review right run said same say second see seem seen send sent set
    several short show side simple since small someone something soon sorry sort start state step
    still stop stuff support sure take taken talk tell ten test thank thing think thought three
    five time today together told tomorrow took tool top try turn two type under understand up
    update us use user usually value various want way week well went whether whole within without
    word work write written wrong wrote yeah year yes yesterday yet
"""
#: What people say to steer an agent's routine, whatever the work is about.
_ROUTINE = """
    amend approve awesome branch comment commit confirm conflict cool draft feedback finish git lgtm
    lint merge nope oh oops origin perfect pr proceed pull push rebase remote retry review ship
    sound suggest undo wait yep yup
    bitte danke ja weiter adelante continua continuar gracias si sim obrigado vale merci oui
"""
#: These are slow to analyse, so they wait for a term that isn't ASCII.
_ROUTINE_IN_OTHER_SCRIPTS = """
    да давай дальше продолжай спасибо хорошо
    好 好的 可以 继续 提交 谢谢 はい 続けて お願いします 계속 네
"""
#: So many words of a request nearly always have a term of its subject.
_FIRST_WORDS = 5


def forms_of(term: str) -> tuple[str, ...]:
    """The terms that are the same word as this one, itself among them."""
    return _families().get(term, (term,))


@cache
def _families() -> dict[str, tuple[str, ...]]:
    stems = " ".join(analyzer().analyze(_FAMILIES.replace(",", " 0 ")))  # one call is quicker
    families = [tuple(family.split()) for family in stems.split(" 0 ")]
    return {term: family for family in families for term in family}


def is_common(term: str) -> bool:
    """Whether a term says little about a subject, as an everyday word or a small number does."""
    return term in _terms() or (len(term) < 3 and term.isdecimal())


@cache
def _terms() -> frozenset[str]:
    return frozenset(analyzer().analyze(_WORDS + STOP_WORDS))


def subject_terms(text: str) -> list[str]:
    """The terms that say what a request is about: not everyday words, or "commit and push"."""
    return [term for term in query_terms(text) if not (is_common(term) or is_routine(term))]


def has_subject_terms(text: str, least: int = 1) -> bool:
    """Whether it has so many `subject_terms`. Its first words usually settle that, and sooner."""
    words = text.split(" ", _FIRST_WORDS * least)
    if len(words) > _FIRST_WORDS * least and len(subject_terms(" ".join(words[:-1]))) >= least:
        return True
    return len(subject_terms(text)) >= least


def is_routine(term: str) -> bool:
    return term in _routine_terms(_ROUTINE if term.isascii() else _ROUTINE_IN_OTHER_SCRIPTS)


@cache
def _routine_terms(words: str) -> frozenset[str]:
    return frozenset(analyzer().analyze(searchable(words)))
