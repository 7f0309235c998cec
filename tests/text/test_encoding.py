"""Files in legacy encodings are read, and what is stored never changes its text."""

import pytest

from kenning.text import encoding
from kenning.text.encoding import decode

CODE = "import os\n" * 300
LEGACY = [
    ("cp932", "部署は金曜日に行う。"),
    ("euc_jp", "設定ファイルを読み込む"),
    ("gbk", "部署在星期五进行。"),
    ("big5", "部署在星期五進行。"),
    ("cp949", "배포는 금요일에 합니다"),
    ("cp1251", "привет, это проверка"),
]


@pytest.mark.parametrize(
    "text",
    [
        "café\n",
        "£5 each\n",
        "Größe: 5 €\n",
        "Grüße",
        "He said “café”",
        "«\xa0oui\xa0» et non",
        "It’s 25 °C",
    ],
)
@pytest.mark.parametrize("name", ["cp1252", "utf-16", "utf-16-be"])
def test_short_western_files(text, name):
    assert decode(text.encode(name)).text == text


@pytest.mark.parametrize(("name", "words"), LEGACY)
@pytest.mark.parametrize("before", ["", CODE], ids=["prose", "code"])
def test_a_legacy_file_is_read_and_encoded_again(name, words, before):
    text = f"{before}# {words}\r\n"
    file = decode(text.encode(name))
    assert (file.text, file.encode(text)) == (text, text.encode(name))


@pytest.mark.parametrize(("name", "words"), LEGACY[:3])
def test_a_legacy_source_is_recalled_and_is_current(project, name, words):
    project.add("notes.txt", f"heron\n{words}\n".encode(name))
    assert words in project.texts("heron")[0]
    assert project("add", "notes.txt")["created"] == 0
    assert "modified" not in str(project("source", "status", 1)["checks"])
    assert project.remember("On Friday", "--cite", "notes.txt:2")["citations"][0]["quote"] == words


def test_a_page_is_written_back_in_its_own_encoding(project):
    text = "---\ntitle: Deploying\nstatus: draft\n---\n\n# Deploying\n\n* 金曜日に行う。\n"
    project.put("first", "A first page.\n")
    file = project.page_file("deploying")
    file.write_bytes(text.encode("cp932"))
    assert "金曜日に行う" in project.texts("deploying")[0]
    project("normalize")
    assert file.read_bytes() == text.replace("*", "-").encode("cp932")


def test_a_source_that_was_stored_as_western_keeps_its_text(project, monkeypatch):
    content = "The heron stands in the river.\n設定を読む\n".encode("cp932")
    with monkeypatch.context() as patch:
        patch.setattr(encoding, "_detect", lambda sample: None)
        project.add("old.txt", content)
        before = project("source", "show", 1)["source"]["content"]
    assert "設定" not in before
    assert project("source", "show", 1)["source"]["content"] == before
    project("add", "old.txt")
    assert "設定を読む" in project("source", "show", 2)["source"]["content"]
