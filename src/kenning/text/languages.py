"""Detect a text's language by its function words or its script, and stem it in that language.

Every text is stemmed as English. One in another language gets that language's stems too, each with
a tag at its end (`haus0de0`), so that they never match an English word.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from functools import cache

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

from kenning.model.records import NamedTuple
from kenning.text.skimming import non_ascii_characters


class _Language(NamedTuple):
    #: As tantivy names its stemmer.
    name: str
    #: Its commonest words, less those that are also common in English or in code.
    function_words: str
    #: Letters that suggest it.
    letters: str = ""
    #: If it has a script of its own, a pattern for a word in that.
    script: str = ""


_LANGUAGES = {
    "de": _Language(
        "german",
        """der die das den dem des ein eine einen einem einer und oder aber nicht kein keine ist
        sind wird werden wurde wurden haben hat wir ich sie es mit für von vom zu zum zur auf aus
        bei beim nach über im auch noch nur wenn dass wie warum welche kann muss müssen soll sich
        alle immer nie bitte unsere diese jeden jede ohne durch wegen""",
        "äöüß",
    ),
    "fr": _Language(
        "french",
        """le la les un une des du de et ou mais ne pas est sont était été être ont nous vous je il
        elle ils avec pour dans sur par au aux ce cette ces que qui quoi pourquoi quand où en se
        sont doit faut tous toutes toujours jamais chaque notre nos avons avant après sans à""",
        "éèêàçùôî",
    ),
    "es": _Language(
        "spanish",
        """el la los las un una unos unas de del al y pero es son está están fue fueron ser hay con
        para por en que qué cómo cuándo dónde porque como se su sus lo este esta estos más muy
        siempre nunca cada todos todas debe nuestro nuestra hemos antes después sin cuando""",
        "ñáéíóú",
    ),
    "pt": _Language(
        "portuguese",
        """um uma umas de da das dos na nas nos ao aos ou mas não é são está estão foi foram ser
        com para por pelo pela em que como quando onde porque se seu sua este esta isso mais muito
        sempre nunca cada todos todas deve nosso nossa você antes depois sem""",
        "ãõçáéê",
    ),
    "it": _Language(
        "italian",
        """il lo la gli le un una uno di del della dei delle degli nel nella nei sul sulla al alla
        ma non è sono stato stata essere con da dal che perché quando dove si questo questa più
        sempre mai ogni tutti tutte deve abbiamo anche prima dopo senza viene vengono""",
        "àèìòù",
    ),
    "nl": _Language(
        "dutch",
        """de het een en maar niet geen zijn wordt worden werd heeft hebben wij ik je ze met voor
        van naar bij uit aan ook nog als dat dit deze die hoe waarom wat moet moeten altijd nooit
        elke onze zonder te""",
    ),
    "sv": _Language(
        "swedish",
        """och att det den en ett är inte på för med av från har vi jag ska måste kan som om hur
        varför när alla alltid aldrig efter innan utan också""",
        "åäö",
    ),
    "da": _Language(
        "danish",
        """og det den en et er ikke på til med af fra har vi jeg skal kan som om hvordan hvorfor
        hvad når alle altid aldrig efter før uden også blev bliver""",
        "æøå",
    ),
    "no": _Language(
        "norwegian",
        """og det den en et er ikke på til med av fra har vi jeg skal kan som om hvordan hvorfor
        hva når alle alltid aldri etter før uten også ble blir å""",
        "æøå",
    ),
    "fi": _Language(
        "finnish",
        """ja ei että ovat oli olla mutta tai kun jos niin kuin tämä nämä se miten miksi mikä mitä
        myös aina koskaan kaikki kanssa ennen jälkeen pitää täytyy vain""",
        "äö",
    ),
    "hu": _Language(
        "hungarian",
        """az egy és hogy nem van vannak volt vagy de ez ezt csak már még kell miért hogyan mikor
        minden mindig soha után előtt nélkül""",
        "őű",
    ),
    "ro": _Language(
        "romanian",
        """și şi în este sunt nu cu pentru pe din la de un că să sau dar acest această cum când
        unde trebuie fost toate după fără""",
        "ășțţ",
    ),
    "tr": _Language(
        "turkish",
        """bir bu şu için ile değil ama veya çok daha nasıl neden gibi olarak sonra önce tüm
        zaman yok ve""",
        "ğış",
    ),
    "ru": _Language(
        "russian",
        """и в во не что он на я с со как а то все она так его но да ты к у же вы за бы по только
        ее было вот от еще нет о из ли если уже или ни быть был была были до мы они для при это
        этот где когда почему зачем чтобы какой какие""",
        script="[\u0430-\u044f]{3}",
    ),
    "el": _Language(
        "greek",
        "ο η το οι τα του της των τον την και να με για από σε στο στη είναι δεν που πώς γιατί τι",
        script="[\u03ac-\u03ce]{3}",
    ),
    "ar": _Language(
        "arabic",
        "في من على إلى عن مع هذا هذه أن لا ما هل كيف لماذا هو هي كان",
        script="[\u0621-\u064a]{3}",
    ),
    "ta": _Language("tamil", "ஒரு மற்றும் இந்த அந்த என்ன ஏன்", script="[\u0b85-\u0bcc]{2}"),
}
LANGUAGES = tuple(_LANGUAGES)

_ENGLISH_WORDS = b"""the and of to is are were be that this it with for from not we you have has
    what how why when which should does can or by if """
_ENGLISH = frozenset((_ENGLISH_WORDS + _ENGLISH_WORDS.title()).split())
#: In a text of more words than this, one function word or accent may be there by chance.
_SHORT_TEXT = 16
_WORDS_FOR_EACH_CLUE = 50
#: Neighbouring languages tie in a short text, which is then stemmed in each.
_MOST_TIED = 4
_LONGEST_WORD = 60


def languages_of(text: str, tokens: list[bytes]) -> list[str]:
    """Name the languages other than English that a text is in. `tokens` are its `tokens_of`."""
    words = _clue_words().intersection(tokens)
    letters: set[str] = set()
    if not text.isascii():
        letters = {letter.lower() for letter in non_ascii_characters(text) if letter.isalpha()}
    if not words and not letters:
        return []
    found = []
    if max(letters, default="") >= "\u0370":
        found = [
            code
            for code, language in _LANGUAGES.items()
            if language.script and re.search(language.script, text.lower())
        ]
    votes = Counter(code for word in words for code in _speakers()[word])
    if letters:
        votes.update(code for code in LANGUAGES if letters.intersection(_LANGUAGES[code].letters))
    if not votes:
        return found
    most, english = max(votes.values()), len(_ENGLISH.intersection(tokens))
    least = 1 if len(tokens) <= _SHORT_TEXT else min(2 + len(tokens) // _WORDS_FOR_EACH_CLUE, 6)
    if most < least or 3 * most <= 2 * english or (most == 1 and english):
        return found
    return found + [code for code in LANGUAGES if votes[code] == most][:_MOST_TIED]


def is_english(tokens: list[bytes]) -> bool:
    """Whether a text has any of the function words that only English has."""
    return not _ENGLISH.isdisjoint(tokens)


def function_words(codes: Iterable[str]) -> set[str]:
    return {word for code in codes for word in _LANGUAGES[code].function_words.split()}


def tag_of(code: str) -> str:
    """What ends a language's stems. By itself it is a term of each passage in that language."""
    return f"0{code}0"


def languages_among(terms: Collection[str]) -> list[str]:
    """The languages whose stems are among these terms."""
    endings = tuple(term for term in terms if term.endswith("0"))
    if not endings:
        return []
    return [code for code in LANGUAGES if any(term.endswith(tag_of(code)) for term in endings)]


def tagged_stems(text: str, code: str) -> list[str]:
    """Stem a text's words in a language, leaving out its function words."""
    if not text.isascii():
        import unicodedata

        text = unicodedata.normalize("NFC", text).replace("ё", "е")
    tag = tag_of(code)
    return [stem + tag for stem in _stemmer(code).analyze(text)]


@cache
def _stemmer(code: str) -> TextAnalyzer:
    return (
        TextAnalyzerBuilder(Tokenizer.simple())
        .filter(Filter.remove_long(_LONGEST_WORD))
        .filter(Filter.lowercase())
        .filter(Filter.custom_stopword(_LANGUAGES[code].function_words.split()))
        .filter(Filter.stemmer(_LANGUAGES[code].name))
        .build()
    )


@cache
def _speakers() -> dict[bytes, list[str]]:
    """Map each function word of the Latin script to the languages that have it."""
    speakers: dict[bytes, list[str]] = {}
    for code, language in _LANGUAGES.items():
        if not language.script:
            words = language.function_words
            for word in f"{words} {words.title()}".encode().split():
                if len(word) > 1:  # a lone ASCII letter is mostly a variable
                    speakers.setdefault(word, []).append(code)
    return speakers


@cache
def _clue_words() -> frozenset[bytes]:
    return frozenset(_speakers())
