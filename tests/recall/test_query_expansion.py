"""Exact names, and inflections in other languages."""

import pytest

from kenning.text.exact_forms import tokens_of
from kenning.text.languages import languages_of

PADDING = "The weather was mild, and the harbour office kept its usual hours. " * 4
#: A query, how a text writes it, and a shorter text that has its parts or a name much like it.
NAMES = [
    ("heron-cloud-dev", "heron-cloud-dev", "The heron cloud has a dev tier: heron, cloud, dev."),
    ("otter-east-db", "api.otter-east-db.example.com", "otter-east and east-db"),
    ("PROJ-4812", "proj-4812", "PROJ-77 has 4812 rows"),
    ("#977", "#977", "977 rows"),
    ("1.2.3", "v1.2.3", "3.2.1 and 1.23 and 12.3 and 1.2.30 and 2.3"),
    ("net/retry.py", "src/app/net/retry.py:40", "retry/net.py and db/retry.py"),
    ("--squash", "--squash", "squash squash"),
    ("-rf", "-rf", "rf"),
    (".envrc", ".envrc", "envrc"),
    ("pool_size", "MAX_POOL_SIZE", "the size of the pool"),
    ("loadLevel", "loadLevel()", "level load, load a level"),
    ("get_users", "get_users", "get_user get_user"),
    ("RETRY_LIMIT", "RETRY_LIMIT", "a retry-limit, or retry.limit"),
    ("test:unit", "test:unit", "unit test"),
    ("serde::json", "serde::json", "json by serde"),
    ("tide-gauge", "tide\u2011gauge", "gauge the tide"),
    ("9fceb02", "9fceb02d0ae598e95dc970b74767f19372d61af8", "9fceb03"),
    ("e83c5163316f89bfbde7d9ab23ca2e25604af290", "e83c51633", "e83c517"),
]
INFLECTED = [
    ("Die Häuser wurden im Winter renoviert.", "Haus"),
    ("Wir sichern die Datenbank nach jeder Änderung.", "Datenbanken Änderungen"),
    ("Les chevaux sont dans le pré.", "cheval"),
    ("Nous avons corrigé les journaux.", "corriger journal"),
    ("Las canciones se guardaron en el servidor.", "canción"),
    ("Миграция требует резервной копии.", "резервные копий"),
    ("Abbiamo aggiornato le librerie del progetto.", "aggiornare libreria"),
    ("As configurações não foram salvas.", "salvar"),
    ("De bestanden worden elke nacht gewist.", "bestand"),
    ("Vi har flyttat bilarna till garaget.", "bilar"),
]


def add_texts(project, texts, form):
    for number, text in enumerate(texts):
        if form == "files":
            project.write(f"texts/{number}.md", text)
        else:
            project.write_rows(f"texts/{number}.jsonl", [{"role": "user", "text": text}])
    project("add", "texts")


@pytest.mark.parametrize("form", ["files", "turns"])
def test_an_exact_name_beats_its_scattered_parts(project, form):
    exact = [f"{PADDING}Mind {written} today." for _, written, _ in NAMES]
    add_texts(project, exact + [rival for _, _, rival in NAMES], form)
    firsts = {query: project.texts(query)[0] for query, _, _ in NAMES}
    assert firsts == {query: text for (query, _, _), text in zip(NAMES, exact, strict=True)}
    for query, written, _ in NAMES:
        assert written in project("search", "--", query)["results"][0]["snippet"]


def test_a_name_in_a_sentence_beats_its_scattered_parts(project):
    exact = f"{PADDING}The blue-green rollout is scheduled."
    add_texts(project, [exact, "The green rollout is scheduled, and is blue."], "files")
    assert project.texts("when is the blue-green rollout scheduled")[0] == exact


def test_a_name_that_is_not_stored_is_still_found_by_its_parts(project):
    project.add("a.md", "The job is long running.")
    assert project.texts("long-running") == ["The job is long running."]


@pytest.mark.parametrize("form", ["files", "turns"])
def test_one_inflection_finds_another_in_any_language(project, form):
    add_texts(project, [text for text, _ in INFLECTED] + [PADDING], form)
    assert [project.texts(query)[:1] for _, query in INFLECTED] == [[t] for t, _ in INFLECTED]


def test_function_words_of_the_querys_language_match_nothing(project):
    add_texts(project, ["Die Häuser sind alt.", "Die Katze ist auf dem Dach."], "files")
    assert project.texts("Wie alt ist das Haus?") == ["Die Häuser sind alt."]


def test_an_english_question_is_not_stemmed_as_german(project):
    add_texts(project, ["Das ist die Wand, und wir sind da.", "The wander mode is off."], "files")
    assert project.texts("what is wander") == ["The wander mode is off."]


@pytest.mark.parametrize(
    "text",
    [
        "The café is closed, and the workers die at exit.",
        "for x, y in points: del cache[x]",
        "Set the locale to de or en in the settings.",
    ],
)
def test_english_and_code_are_in_no_other_language(text):
    assert languages_of(text, tokens_of(text)) == []
