"""Search by meaning, with small real models."""

import json
import math
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from kenning.embeddings.inference import Network
from kenning.interfaces.hooks.briefing import Briefing
from kenning.interfaces.hooks.host_events import read_event
from kenning.interfaces.hooks.on_prompt import answer_prompt
from kenning.mirrors.index.passages import pieces
from kenning.mirrors.vectors import compaction, table, vector_mirror
from kenning.model.errors import KenningError
from kenning.store.sqlite import locked
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace
from tests.support.tiny_models import embedding_model

CAR, DOCTOR = "The sedan needs new tyres.", "A physician comes on Fridays."


@pytest.fixture
def model(project, tmp_path):
    """The folder on the shelf of a model that has been pulled."""
    return Path(project("models", "pull", embedding_model(tmp_path / "tiny"))["model"]["path"])


@pytest.fixture
def embedded(project, model):
    project.add("1.md", CAR)
    project.add("2.md", DOCTOR)
    project("embed")
    return project


def chat(project, name, *turns):
    rows = [
        {"id": f"{name}{number}", "role": "user", "speaker": who, "text": text}
        for number, (who, text) in enumerate(turns)
    ]
    project("add", project.write_rows(f"{name}.jsonl", rows))


def rows_on_disk(project):
    return sum(path.stat().st_size for path in project.store.glob("vectors/*/vectors")) // 72


def meaning_check(project):
    checks = json.loads(project.run("doctor").out)["checks"]
    return next(each for each in checks if each["name"] == "meaning")


def test_a_hook_runs_the_model_once_and_only_if_it_may_answer(project, model, monkeypatch):
    chat(project, "chat", ("Ann", CAR))
    project("embed")
    texts, run = [], Network.run
    monkeypatch.setattr(Network, "run", lambda self, text: texts.append(text) or run(self, text))
    question = "What does the sedan need?"
    for prompt in (f"Implement the following plan: {CAR}", question, question):
        content = json.dumps({"hook_event_name": "UserPromptSubmit", "prompt": prompt}).encode()
        with Workspace(Caller(str(project.root), interface="hook", has_model=True)) as workspace:
            answer_prompt(Briefing(workspace, read_event("claude", content)))
    assert texts == [question]


def test_a_passage_is_found_by_a_word_that_it_lacks(embedded):
    assert embedded.texts("automobile") == [CAR]
    assert embedded.texts("automobile", "--words-only") == []
    assert embedded.texts("otter") == []
    assert embedded.found("automobile") == []
    [result] = embedded("search", "automobile", "--meaning", "--explain")["results"]
    assert result["explanation"]["contributions"]["meaning"] == pytest.approx(result["rank"])


def test_facts_pages_and_turns_of_both_stores_have_vectors(project, model):
    project("--scope", "global", "init")
    project.remember("I drive a sedan", "--scope", "global")
    project.put("fleet", "one car is red\n", "--title", "Fleet")
    chat(project, "a", ("Ada", "I sold the car"))
    assert project("embed") == {"model": "tiny", "embedded": 3, "reused": 0, "vectors": 3}
    assert [item["type"] for item in project.recall("automobile")] == ["fact", "page", "source"]


def test_an_answer_is_found_by_the_meaning_of_its_question(project, model):
    chat(project, "a", ("Ada", "Which physician do you see?"), ("Bo", "The one by the park."))
    chat(project, "b", ("Ada", "Which bird was it?"), ("Bo", "The grey one."))
    project("embed")
    found = project.texts("who is the doctor of Bo")
    assert found[0] == "The one by the park."


def test_what_has_no_vector_yet_is_found_by_words(embedded):
    embedded.add("new.md", "An automobile was stolen.")
    chat(embedded, "a", ("Ada", "my automobile is blue"))
    assert set(embedded.texts("automobile")) == {
        CAR,
        "An automobile was stolen.",
        "my automobile is blue",
    }
    assert "2 of 4" in meaning_check(embedded)["detail"]
    assert embedded("embed")["embedded"] == 2
    assert embedded("embed")["embedded"] == 0


def test_a_loose_match_with_a_vector_does_not_pass_a_close_one_without(project, model):
    chat(project, "a", ("Ada", "a car, a bird, an otter, a port and a doctor"))
    project("embed")
    chat(project, "b", ("Ada", "the automobile is blue"))
    first, second = project.recall("blue automobile")
    assert (first["text"], second["score"] < first["score"] / 2) == ("the automobile is blue", True)


def test_a_store_may_be_embedded_while_it_is_empty(project, model):
    assert project("embed")["vectors"] == 0
    chat(project, "a", ("Ada", "the automobile is blue"))
    assert project.texts("automobile") == ["the automobile is blue"]


def test_the_parts_make_up_the_score(embedded):
    chat(embedded, "a", ("Ada", "Is the car old?"), ("Bo", "Its tyres are."))
    embedded("embed")
    found = embedded.recall("automobile tyres", "--explain")
    assert len(found) == 3
    for item in found:
        parts = {
            each["text"]: each["amount"] for each in item["reasons"] if each["effect"] == "adds"
        }
        factors = [each["amount"] for each in item["reasons"] if each["effect"] != "adds"]
        assert parts["its meaning"] > 0
        assert sum(parts.values()) * math.prod(factors) == pytest.approx(item["score"], abs=0.002)
    assert "its meaning" in embedded.run("recall", "automobile", "--explain").out


def test_a_model_that_pools_for_itself(project, tmp_path):
    project("models", "pull", embedding_model(tmp_path / "pooled", pooled=True))
    chat(project, "a", ("Ada", "I sold the car"))
    project("embed")
    assert project.texts("automobile") == ["I sold the car"]


def test_a_large_store_is_narrowed_down_by_signs(project, model, monkeypatch):
    monkeypatch.setattr(table, "_SHORTLIST", 10)
    sections = [f"# {number}\n\nheron {number}\n" for number in range(400)]
    project.add("a.md", "\n".join([*sections[:200], "# Here\n\nsedan\n", *sections[200:]]))
    project("embed")
    assert project.texts("automobile") == ["# Here\n\nsedan"]


def test_embedding_goes_on_from_where_it_was_stopped(project, model):
    project.add("a.md", "".join(f"# {number}\n\nheron {number}\n\n" for number in range(100)))
    told = []

    def stop_at_the_third_batch(done, total, step):
        told.append((done, total))
        if len(told) == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        project.memory.using(progress=stop_at_the_third_batch).embed(threads=1)
    assert told == [(0, 100), (32, 100), (64, 100)]
    for path in project.store.glob("vectors/*/*"):  # as if it had been killed while writing
        path.write_bytes(path.read_bytes() + b"torn")
    assert len(project.recall("bird", "--budget", 0)) == 64
    assert project("embed") == {"model": "tiny", "embedded": 36, "reused": 0, "vectors": 100}
    assert len(project.recall("bird", "--budget", 0)) == 100


def test_a_half_embedded_file_is_finished_if_it_goes_and_comes_back(project, model, monkeypatch):
    monkeypatch.setattr(vector_mirror, "_BATCH_A_THREAD", 2)
    text = "\n\n".join(f"# Part {number}\n\na heron {number}" for number in range(6))
    project.add("long.md", text)
    rows = vector_mirror._rows

    def stopped_after_a_batch(batch, table, *rest):
        if table.state.rows:
            raise KenningError("io_error", "stopped")
        return rows(batch, table, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(vector_mirror, "_rows", stopped_after_a_batch)
        assert project.code("embed", "--threads", 1) == "io_error"
    project.add("long.md", text.replace("heron", "otter") + "\n\n# More\n\n" + CAR)
    project("embed")
    project.add("long.md", text)
    project("embed")
    assert meaning_check(project)["detail"] == "tiny, for 6 of 6 passages"


def test_pieces_of_a_turn_that_are_as_long_as_each_other_keep_their_own_vectors(project, model):
    said = "\n\n".join(" ".join([word] * 150) for word in ("sedan", "heron"))
    first, second = pieces(said)
    assert len(first) == len(second)
    chat(project, "a", ("Ada", said))
    project("embed")
    assert project.texts("automobile", "--budget", 0) == [first]


def test_an_edit_costs_only_its_own_passages(project, model):
    project.add("a.md", "# A\n\nheron\n\n# B\n\nsedan\n")
    project("embed")
    project.add("a.md", "# A\n\nheron\n\n# B\n\notter\n")
    assert project.texts("automobile") == []
    assert project("embed") == {"model": "tiny", "embedded": 1, "reused": 1, "vectors": 2}
    assert rows_on_disk(project) == 2


def test_what_is_forgotten_is_not_found_by_its_meaning(project, model):
    chat(project, "a", ("Ada", "The sedan is ours."))
    project.add("b.md", DOCTOR)
    fact = project.remember("The sedan is ours.", "--cite", "a.jsonl:1")
    project("embed")
    project("forget", fact["id"])
    assert project.texts("automobile") == []
    assert project.texts("doctor") == [DOCTOR]
    project("undo")
    project("embed")
    assert len(project.texts("automobile")) == 2


def test_forgetting_has_only_the_documents_that_it_touched_read_again(embedded, monkeypatch):
    chat(embedded, "a", ("Ada", "I saw a heron"), ("Bo", "I saw an otter by the harbour"))
    chat(embedded, "b", ("Ada", DOCTOR + " He is kind."))
    embedded("embed")
    before, rows = embedded.recall("mammal port"), rows_on_disk(embedded)
    embedded("forget", embedded.remember("Ada is content", "--cite", "b.jsonl:1")["id"])
    read, texts_of = [], compaction.texts_of
    monkeypatch.setattr(
        compaction, "texts_of", lambda *given: read.append(given) or texts_of(*given)
    )
    assert embedded.texts("doctor") == [DOCTOR]
    assert (len(read), rows_on_disk(embedded)) == (1, rows - 1)
    assert [each["text"] for each in embedded.recall("mammal port")] == [
        each["text"] for each in before
    ]
    assert meaning_check(embedded)["ok"]


def test_a_forgotten_question_leaves_the_vector_of_an_answer_that_came_later(project, model):
    asked = ("Ada", "Which physician do you see on Fridays?")
    chat(project, "a", asked)
    fact = project.remember("Ada asked which physician Bo sees on Fridays", "--cite", "a.jsonl:1")
    chat(project, "a", asked, ("Bo", "The one by the park."))
    project("embed")
    assert "The one by the park." in project.texts("doctor")
    project("forget", fact["id"])
    assert project.texts("doctor") == []


def test_passages_found_by_meaning_alone_are_not_repeats_if_a_value_differs(project, model):
    for price in (5000, 7000):
        lead = "After a long look at it this morning, the man said that mending the sedan will cost"
        project.add(f"{price}.md", f"{lead} {price}.")
    project("embed")
    assert len(project.recall("automobile")) == 2


def test_erasing_removes_the_vectors_of_that_text_alone(embedded):
    embedded("erase", "--text", "sedan needs", "--yes")
    assert rows_on_disk(embedded) == 1
    assert (embedded.texts("automobile"), embedded.texts("doctor")) == ([], [DOCTOR])
    assert embedded("embed")["embedded"] == 1


def test_an_erasure_during_embedding_is_not_undone(project, model):
    project.add("1.md", CAR)
    erased = []

    def erase_once(*_):
        if not erased:
            erased.append(project.memory.erase(text="sedan needs", yes=True))

    project.memory.using(progress=erase_once).embed()
    assert (rows_on_disk(project), project.texts("automobile")) == (1, [])


def test_a_word_of_the_models_vocabulary_can_be_erased_from_the_global_store(project, model):
    project("--scope", "global", "init")
    project.remember("the credential is here", "--scope", "global")
    project("--scope", "global", "erase", "--text", "credential", "--yes")
    assert "warnings" not in project("--scope", "global", "status")


def _truncate(path):
    path.write_bytes(path.read_bytes()[:100])


def _flip(path):
    path.write_bytes(path.read_bytes()[:-1] + b"!")


@pytest.mark.parametrize(
    ("damage", "file", "said"),
    [
        (shutil.rmtree, "", "tiny is missing"),
        (Path.unlink, "model.onnx", "model.onnx is missing"),
        (_truncate, "model.onnx", "model.onnx is truncated"),
        (_flip, "model.onnx", "model.onnx has changed"),
        (_flip, "tokenizer.json", "tokenizer.json has changed"),
        (_truncate, "kenning.json", "kenning.json can't be read"),
    ],
)
def test_a_bad_model_is_named_and_words_still_work(embedded, model, tmp_path, damage, file, said):
    assert embedded.texts("automobile") == [CAR]  # so that it is warm
    damage(model / file)
    reply = embedded("recall", "tyres")
    assert [item["text"] for item in reply["items"]] == [CAR]
    [warning] = reply["warnings"]
    assert said in warning
    assert "tiny" in warning
    assert "models pull" in warning
    assert said in embedded.error("embed")["message"]
    assert not meaning_check(embedded)["ok"]
    embedded("models", "pull", tmp_path / "tiny")
    assert embedded.texts("automobile") == [CAR]


@pytest.mark.parametrize("file", ["state.json", "*/vectors"])
def test_damaged_vectors_are_made_again(embedded, file):
    [path] = embedded.store.glob(f"vectors/{file}")
    _truncate(path)
    assert "kenning embed" in embedded("recall", "tyres")["warnings"][0]
    assert embedded("embed")["embedded"] == 2
    assert embedded.texts("automobile") == [CAR]


def _garble(path):
    path.write_bytes(b"\x7f" * path.stat().st_size)


@pytest.mark.parametrize(
    ("damage", "file"),
    [
        (_truncate, "state.json"),
        (Path.unlink, "*/signs"),
        *[(_garble, f"*/{name}") for name in ("rows", "vectors", "signs", "words")],
    ],
)
def test_doctor_finds_damaged_vectors_and_repairs_them(project, model, damage, file):
    chat(project, "a", ("Ada", CAR))
    project("embed")
    assert project.texts("automobile") == [CAR]
    [path] = project.store.glob(f"vectors/{file}")
    damage(path)
    assert project.texts("sedan") == [CAR]
    assert "damaged" in meaning_check(project)["detail"]
    assert project("doctor", "--repair")["ok"]
    assert project.texts("automobile") == [CAR]


def test_a_repair_leaves_sound_vectors_even_without_their_model(embedded, model):
    state = (embedded.store / "vectors/state.json").read_bytes()
    shutil.rmtree(model)
    checks = json.loads(embedded.run("doctor", "--repair").out)["checks"]
    assert [each["name"] for each in checks if not each["ok"]] == ["meaning"]
    assert (embedded.store / "vectors/state.json").read_bytes() == state


def test_sifting_does_not_vouch_for_damage(embedded):
    _garble(next(embedded.store.glob("vectors/*/vectors")))
    embedded("erase", "--text", "sedan needs", "--yes")
    assert rows_on_disk(embedded) == 0


@pytest.mark.parametrize(("damage", "file"), [(shutil.rmtree, ""), (_truncate, "model.onnx")])
def test_the_remedy_brings_back_the_very_model(project, tmp_path, damage, file):
    folder = embedding_model(tmp_path / "my model")
    pulled = project("models", "pull", folder, "--query-prefix", "query: ", "--pooling", "last")
    project.add("1.md", "one sedan")
    project("embed")
    damage(Path(pulled["model"]["path"], file))
    [warning] = project("recall", "sedan")["warnings"]
    assert "warnings" not in project(*shlex.split(warning.split("`")[1])[1:])
    assert project.texts("automobile") == ["one sedan"]


def test_a_card_with_a_wrong_value_is_damaged(embedded, model):
    card = model / "kenning.json"
    card.write_text(json.dumps(json.loads(card.read_text()) | {"related": "high"}))
    assert "kenning.json can't be read" in embedded("recall", "tyres")["warnings"][0]


def test_a_library_that_does_not_load_is_named_and_words_still_work(embedded, monkeypatch):
    monkeypatch.delitem(sys.modules, "kenning.embeddings.inference")
    monkeypatch.delattr("tokenizers.Truncation")  # as in an old release
    reply = embedded("recall", "tyres", "--rerank")
    assert [item["text"] for item in reply["items"]] == [CAR]
    assert ["Truncation" in warning for warning in reply["warnings"]] == [True, True]
    assert embedded.code("embed") == "semantic_unavailable"


def test_vectors_from_two_models_are_never_mixed(embedded, tmp_path):
    assert (
        "embed --model"
        in embedded("models", "pull", embedding_model(tmp_path / "tiny", 1))["warnings"][0]
    )
    reply = embedded("recall", "automobile")
    assert (reply["items"], "tiny has changed" in reply["warnings"][0]) == ([], True)
    embedded.add("3.md", "a heron")
    assert embedded("embed")["embedded"] == rows_on_disk(embedded) == 3

    embedded("models", "pull", embedding_model(tmp_path / "other", 2))
    assert embedded("embed") == {"model": "tiny", "embedded": 0, "reused": 0, "vectors": 3}
    assert embedded("embed", "--model", "other")["embedded"] == rows_on_disk(embedded) == 3
    assert embedded.texts("automobile") == [CAR]


def test_a_mistyped_model_gets_the_names_of_those_that_are_there(embedded):
    assert embedded.error("embed", "--model", "tiyn")["hint"].endswith("there: tiny.")
    assert embedded.texts("automobile") == [CAR]


def test_without_a_model_it_says_how_to_get_one(project):
    assert "models pull" in project.error("embed")["hint"]
    assert "models pull" in meaning_check(project)["detail"]
    assert "is empty" in project("recall", "x", "--explain")["warnings"][0]
    project.add("1.md", CAR)
    assert "models pull" in project("recall", "x", "--explain")["warnings"][0]
    assert "warnings" not in project("recall", "x")


def test_a_model_that_needs_the_extra_says_how_to_get_that(embedded, monkeypatch):
    monkeypatch.setattr("kenning.embeddings.inference._warm", {})
    monkeypatch.delitem(sys.modules, "kenning.embeddings.onnx_graph")
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert "kenning[semantic]" in embedded.error("embed")["hint"]
    reply = embedded("recall", "tyres")
    assert (len(reply["items"]), "kenning[semantic]" in reply["warnings"][0]) == (1, True)
    embedded("erase", "--text", "sedan needs", "--yes")
    assert rows_on_disk(embedded) == 1


def test_it_can_be_turned_off(embedded):
    embedded("config", "set", "semantic.enabled", "false")
    assert embedded.texts("automobile") == []
    assert embedded.code("embed") == "semantic_disabled"


def test_a_hook_never_loads_the_model(embedded):
    embedded.remember("The sedan's tyres are changed in March")
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": str(embedded.root)}
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "kenning", "hook", "--host", "claude"],
        input=json.dumps(event | {"prompt": "when are the sedan's tyres changed"}),
        capture_output=True,
        text=True,
    )
    assert "March" in done.stdout
    assert "numpy" not in done.stderr


def test_the_runtime_keeps_no_telemetry(embedded, home, monkeypatch):
    """With it on, ONNX Runtime writes a device id and a queue of events under the home."""
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    assert CAR in embedded.process("recall", "automobile").out
    assert [each.name for each in home.iterdir()] == [".kenning"]


def test_a_read_only_store_is_searched_by_meaning(embedded, unprivileged):
    subprocess.run(["chmod", "-R", "a-w", embedded.store], check=True)
    outcome = embedded.process("recall", "automobile", prefix=unprivileged)
    assert (CAR in outcome.out, outcome.err) == (True, "")


def test_a_second_embed_is_refused(embedded, monkeypatch):
    monkeypatch.setattr(vector_mirror, "_TURN_SECONDS", 0)
    with locked(str(embedded.store / "vectors-filling.lock"), 0):
        assert embedded.code("embed") == "work_busy"
