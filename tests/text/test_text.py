"""The pure functions over text."""

import base64
import hashlib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kenning.markdown.frontmatter import read_front_matter, set_fields
from kenning.mirrors.index.index_schema import Excerpt
from kenning.mirrors.index.passages import SIZE, passages
from kenning.model.errors import InvalidError
from kenning.sources.line_tracking import find_unchanged
from kenning.text.encoding import split_lines
from kenning.text.excerpts import around_match
from kenning.text.secrets import describe_secret, mask_secrets
from kenning.text.terms import query_terms, terms_of, terms_of_each
from kenning.text.tokens import count_tokens
from tests.support.o200k import real_tokens

ROOT = Path(__file__).parents[2]
PIECES = [
    "# H",
    "Title\n=====",
    "- - x",
    "```",
    "<details>",
    "---",
    "a: b",
    "word " * 400,
    "é",
    "",
    " ",
]
documents = st.lists(st.sampled_from(PIECES), max_size=30).map("\n".join)


def token_samples():
    yield "数据库迁移必须先备份，否则回滚的时候会丢失最近一小时的订单。" * 5
    yield "資料庫遷移必須先備份，否則復原時會遺失最近一小時的訂單。" * 5
    yield "データベースを移行する前に、必ずバックアップを取得してください。" * 5
    yield "데이터베이스를 마이그레이션하기 전에 반드시 백업을 해야 합니다. " * 5
    yield "Перед миграцией базы данных обязательно сделайте резервную копию. " * 5
    yield "The heron and the otter shared a quay with a marmot, a petrel and a walrus. " * 5
    yield "🦉🚀🧪👩‍💻✅" * 10
    yield " ".join(hashlib.sha1(bytes([n])).hexdigest() for n in range(20))
    yield base64.b64encode(bytes(range(256))).decode()
    for path in [*ROOT.glob("src/**/*.py"), *ROOT.glob("docs/**/*.md"), ROOT / "uv.lock"]:
        text = path.read_text(encoding="utf-8")[:20_000]
        yield from (text[start : start + 2000] for start in range(0, len(text) - 500, 2000))


def test_the_token_count_stays_above_o200k_and_within_reach_of_it():
    ratios = {text: count_tokens(text) / real_tokens(text) for text in token_samples()}
    assert {text[:80]: ratio for text, ratio in ratios.items() if ratio < 0.95} == {}
    assert sum(ratios.values()) / len(ratios) < 1.45


@given(st.lists(st.text().map(lambda line: line + "\n")))
def test_lines_counted_apart_never_come_to_less(lines):
    assert sum(map(count_tokens, lines)) >= count_tokens("".join(lines))


@settings(deadline=None)
@given(documents, st.sampled_from(["markdown", "prose", "code"]))
def test_passages_lose_nothing_and_stand_on_the_lines_they_name(text, format):
    found = passages(text, format)
    lines = split_lines(text)
    assert "".join("".join(each.text for each in found).split()) == "".join(text.split())
    for each in found:
        assert each.text in "\n".join(lines[each.first_line - 1 : each.last_line])
        assert len(each.text) <= 1.25 * SIZE


values = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=20)


@given(values | st.lists(values, max_size=3), st.sampled_from(["a", "b", "c", "new"]))
def test_setting_a_field_leaves_every_other_line(value, field):
    kept = {"a": "a: 1.10 # keep é\n", "b": "b:\n  - no\n", "c": "c: |\n  text\n"}
    text = "---\n" + "# note\n".join(kept.values()) + "---\nbody\n"
    edited = set_fields(text, {field: value}, "x")
    assert read_front_matter(edited).fields[field] == value
    assert all(lines in edited for name, lines in kept.items() if name != field)
    assert (edited.count("# note\n"), edited.endswith("\n---\nbody\n")) == (2, True)


def test_alias_bombs_and_deep_nesting_are_cheap():
    levels = "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 40))
    bomb = f"---\ntitle: x\na0: &a0 [x]\n{levels}---\n"
    with pytest.raises(InvalidError, match="aliases"):
        set_fields(bomb, {"title": "y"}, "x")
    assert "nest" in read_front_matter(f"---\na: {'[' * 50_000}\n---\n").problem.message


@given(st.lists(st.sampled_from("abc"), min_size=1, max_size=12), st.data())
def test_inserted_lines_only_ever_move_a_citation(lines, data):
    first = data.draw(st.integers(1, len(lines)))
    last = data.draw(st.integers(first, len(lines)))
    assert find_unchanged(lines, (first, last), ["new", *lines]) == (first + 1, last + 1)


@pytest.mark.parametrize(
    "text",
    [
        "set ANTHROPIC_API_KEY=$MY_KEY, which starts with sk-ant-",
        "token = self.next_token(2)",
        "the task-0123456789abcdef0123456789abcdef01 is done",
        "https://example.org:8080/a@b",
        "max_token = 1000000",
    ],
)
def test_ordinary_text_is_not_taken_for_a_secret(text):
    assert (describe_secret(text), mask_secrets(text)) == (None, text)


@given(
    st.lists(st.text("aeiBCy_'.(é+#7ß中", min_size=1) | st.sampled_from(["Running,", "x" * 130]))
)
def test_words_analysed_together_have_the_terms_that_each_has_alone(words):
    assert terms_of_each(words) == {word: terms_of(word, ()) for word in words}


@pytest.mark.parametrize(
    "word", ["dying", "sensibility", "load_level", "LevelLoader", "--dry-run", "C++", "Émile"]
)
def test_a_cut_finds_a_word_by_each_of_its_terms(word):
    text = "zzz " * 100 + word + " zzz" * 100
    assert all(word in around_match(text, [term], 60) for term in query_terms(word))


@given(st.text(), st.lists(st.none() | st.text(min_size=1), min_size=5, max_size=5))
def test_an_excerpt_comes_back_from_the_index_as_it_went_in(text, labels):
    excerpt = Excerpt(text, 3, 40, *labels, 7, 2)
    assert Excerpt.from_bytes(excerpt.to_bytes()) == excerpt
