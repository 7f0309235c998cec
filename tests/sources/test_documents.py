"""Notebooks, PDFs and office files are stored, cited and checked as their text."""

import sys
from datetime import date, datetime
from io import BytesIO
from zipfile import ZipFile

import httpx
import pytest

from kenning.mirrors import files
from kenning.sources.documents import text_cache
from kenning.sources.documents.conversion import converted
from tests.support import release
from tests.support.checks import holders
from tests.support.documents import (
    archive,
    heading,
    notebook,
    paragraph,
    pdf,
    run,
    slides,
    word,
)

pytest.importorskip("pypdfium2")
VPN = "Staging is only reachable over the VPN."
PORT = "The admin port is 8080."


@pytest.fixture
def settled(monkeypatch):
    """Files count as old enough for their stamps to be trusted."""
    monkeypatch.setattr(files, "_CLOCK_TICK_NS", 0)


def lines(name, content):
    return converted(content, name).decode().splitlines()


def cited(project, fact):
    [exhibit] = project("evidence", "fact", fact["id"])["exhibits"]
    return exhibit["freshness"], exhibit["citation"].get("part")


def test_a_notebook_is_read_by_cell_without_images_or_escapes():
    outputs = [
        {"output_type": "display_data", "data": {"image/png": "iVBOR", "text/plain": "<Figure>"}},
        {"output_type": "stream", "text": ["10%\r", "100%\n", "\x1b[31mdone\x1b[0m\n"]},
        {"output_type": "stream", "text": "\x1b]8;id=1;file:///a.py\x1b\\a.py\x1b]8;;\x1b\\:3"},
        {"output_type": "stream", "text": "\x1b]8;;file:///b\x07b\x1b]8;;\x07\x1b(B\x1b[4:3m!"},
        {"output_type": "error", "ename": "KeyError", "evalue": "'é'", "traceback": ["…"]},
    ]
    prose = 'Drop the "pilot" rows.\n![map](data:image/png;base64,iVBOR+/w==)\n--- cell 9 ---'
    assert lines("n.ipynb", notebook(prose, ("plot()\ttotals", outputs)).encode()) == [
        *("--- cell 1 ---", 'Drop the "pilot" rows.', "![map](data:)", " --- cell 9 ---"),
        *("--- cell 2 ---", "plot()\ttotals"),
        *("--- cell 2 output ---", "100%", "done", "a.py:3", "b!", "KeyError: 'é'"),
    ]


def test_word_gives_tables_and_notes_and_not_what_was_deleted():
    tracked = (
        f"{run('Keep logs for ')}<w:del><w:r><w:delText>7</w:delText></w:r></w:del>"
        f'<w:ins>{run("30")}</w:ins>{run(" days.")}<w:r><w:footnoteReference w:id="2"/></w:r>'
    )
    cells = "".join(f"<w:tc>{paragraph(text)}</w:tc>" for text in ("max_age", "*30*"))
    table = f"<w:tbl><w:tr>{cells}</w:tr></w:tbl>"
    content = word(heading("Logs"), paragraph(tracked), table, footnote="By law.")
    assert list(filter(None, lines("a.docx", content))) == [
        *("--- section Logs ---", "Keep logs for 30 days.[1]", "max_age | *30*"),
        *("--- section Footnotes ---", "[1] By law."),
    ]


def test_a_sheet_gives_results_dates_and_row_numbers(project):
    from openpyxl import Workbook

    book = Workbook()
    book.active.title = "Budget"
    book.active.append(["Due", date(2026, 3, 4), datetime(2026, 3, 4, 9, 30), 0.1 + 0.2, True])
    book.active["A4"], book.active["B4"], book.active["C4"] = "Herons", "=6*7", "=B4+1"
    book.active["D4"].value, book.active["D4"].number_format = 0.155, "0.0%"
    book.save(saved := BytesIO())
    with ZipFile(saved) as file:
        members = {name: file.read(name).decode() for name in file.namelist()}
    sheet = "xl/worksheets/sheet1.xml"
    members[sheet] = members[sheet].replace("<f>6*7</f>", "<f>6*7</f><v>42</v>")
    project.add("b.xlsx", archive(members))
    assert project("source", "show", 1)["source"]["content"].splitlines() == [
        *("--- sheet Budget ---", "Due | 2026-03-04 | 2026-03-04 09:30:00 | 0.3 | TRUE", "", ""),
        "Herons | 42 | =B4+1 | 15.5%",
    ]
    [citation] = project.remember("There are 42 herons.", "--cite", "b.xlsx:5")["citations"]
    assert citation["part"] == "sheet Budget, row 4"


def test_recall_read_and_cite_name_the_page(project):
    project.add("a.pdf", pdf("Contents", VPN, PORT))
    assert "[a.pdf:4 | page 2 | " in project.text("recall", "vpn")
    opened = project("read", "a.pdf#page=3")
    assert (opened["about"][1], opened["text"].splitlines()[-1]) == ("page 3", f"> 6  {PORT}")
    [citation] = project.remember("Use port 8080.", "--cite", "a.pdf#page=3")["citations"]
    assert (citation["quote"], citation["part"]) == (PORT, "page 3")
    assert "a.pdf:6 (page 3)" in project.text("recall", "8080")
    [citation] = project.remember("Both matter.", "--cite", "a.pdf#page=2-3")["citations"]
    assert citation["part"] == "pages 2-3"
    error = project.error("remember", "No.", "--cite", "a.pdf#page=4")
    assert error["message"] == "a.pdf has no page 4"


def test_freshness_goes_by_the_text(project):
    project.write("a.pptx", slides(PORT, VPN, notes="Ask Dana."))
    fact = project.remember("Staging needs the VPN.", "--cite", "a.pptx#slide=2")
    assert fact["citations"][0]["quote"] == f"{VPN}\nNotes: Ask Dana."
    with ZipFile(project.root / "a.pptx", "a") as file:
        file.comment = b"saved again"
    assert cited(project, fact) == ("current", "slide 2")
    assert project("source", "status", 1)["checks"][0]["filesystem_state"] == "current"
    assert project("add", "a.pptx")["created"] == 0
    project.write("a.pptx", slides("Welcome", PORT, VPN, notes="Ask Dana."))
    assert cited(project, fact) == ("moved", "slide 3")
    project.write("a.pptx", slides(PORT, VPN, notes="Ask Robin."))
    assert cited(project, fact) == ("changed", "slide 2")
    assert "+Notes: Ask Robin." in project("source", "diff", 1)["diff"]["text"]


def test_a_check_converts_a_document_only_when_it_has_changed(project, settled, monkeypatch):
    conversions, read = [], text_cache.read_as_text
    monkeypatch.setattr(
        text_cache, "read_as_text", lambda *file: conversions.append(file) or read(*file)
    )
    project.add("a.pdf", pdf(VPN))
    assert (project.recall("vpn")[0]["freshness"], conversions) == ("current", [])
    project.write("a.pdf", pdf("Staging is open to all."))
    assert [project.recall("vpn")[0]["freshness"] for _ in range(2)] == ["changed"] * 2
    assert len(conversions) == 1


def test_secrets_and_erasure_reach_the_text(project, settled):
    secret = "DB_PASS=x7_Kq2vLm9_Zr4"
    project.write("key.docx", word(paragraph("AKIA" + "Q7ZL4M2XW9RT5BVN")))
    assert "secret" in project("add", "key.docx")["skipped"][0]["reason"]
    blocks = heading("The zanzibar plan"), paragraph(VPN), paragraph(secret)
    project.add("a.docx", word(*blocks))
    fact = project.remember("Staging needs the VPN.", "--cite", "a.docx:2")
    project.write("a.docx", word(*blocks, paragraph(PORT)))
    assert cited(project, fact) == ("current", "section The zanzibar plan")
    assert holders(project.store, word="x7_kq2") == []
    assert b"word/document.xml" not in project.stored_bytes()
    project.person("erase", "--text", "zanzibar", "--yes")
    assert cited(project, fact)[0] == "current"
    project("add")
    assert holders(project.store, project.in_tree, word="zanzibar") == []


def test_a_search_for_moved_text_keeps_no_document_that_was_not_added(project, settled):
    project.git("init", "-q")
    project.write("a.ipynb", notebook(f"{VPN}\n{PORT}"))
    fact = project.remember("Staging needs the VPN.", "--cite", "a.ipynb#cell=1")
    project.git("add", "a.ipynb")
    project.git("commit", "-m", "Add a notebook")
    (project.root / "a.ipynb").unlink()
    project.write("b.ipynb", notebook("zanzibar", f"{VPN}\n{PORT}"))
    assert cited(project, fact) == ("moved", "cell 2")
    assert holders(project.store, word="zanzibar") == []


def test_bad_documents_are_skipped_with_their_reasons(project):
    lock = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'11' * 32}>/U<{'22' * 32}>>>/ID[<01><01>]"
    documents = {
        "scan.pdf": (pdf(None, None), "is scanned"),
        "locked.pdf": (pdf(VPN, trailer=lock), "is encrypted"),
        "torn.pdf": (pdf(VPN)[:40], "is damaged"),
        "torn.docx": (word(paragraph(VPN))[:300], "is damaged"),
        "torn.ipynb": (notebook(VPN)[:60], "is damaged"),
        "other.pptx": (word(paragraph(VPN)), "is damaged"),
        "empty.ipynb": (notebook(""), "has no text"),
        "bomb.xlsx": (archive({"xl/a.xml": bytes(65 << 20)}), "unpacks to 65.0 MiB"),
    }
    for name, (content, _) in documents.items():
        project.write(f"docs/{name}", content)
    project.write("docs/good.docx", word(paragraph(PORT)))
    project.write("docs/~$good.docx", bytes(162))
    added = project("add", "docs")
    reasons = {skip["path"].removeprefix("docs/"): skip["reason"] for skip in added["skipped"]}
    assert (added["created"], reasons.keys()) == (1, documents.keys())
    assert [name for name, (_, why) in documents.items() if why not in reasons[name]] == []
    project.write("docs/key.docx", word(paragraph("AKIA" + "IOSFODNN7EXAMPLQ")))
    strict = project("source", "add-dir", "docs")
    assert (strict["duplicates"], strict["skipped"]) == (1, len(documents) + 1)
    assert {f"skipped: {reason}" for reason in reasons.values()} < set(strict["warnings"])
    assert b"IOSFODNN7" not in project.stored_bytes()


def test_text_before_the_first_heading_is_not_given_to_its_section(project):
    project.write("a.docx", word(paragraph(VPN), heading("Ports"), paragraph(PORT)))
    fact = project("remember", VPN, "--cite", "a.docx:1-2")["fact"]
    assert cited(project, fact) == ("current", "the start to section Ports")


def test_the_scanned_pages_of_a_pdf_are_named(project):
    project.write("a.pdf", pdf(None, VPN, "", None))
    added = project("add", "a.pdf")
    [note] = [skip["reason"] for skip in added["skipped"]]
    assert (added["created"], note.endswith("aren't read: 1, 4")) == (1, True)
    assert project("source", "add", "a.pdf")["warnings"] == [note]
    assert "page 4 (an image, not read)" in project("source", "show", 1)["source"]["content"]
    assert (
        "no text in page 4" in project.error("remember", VPN, "--cite", "a.pdf#page=4")["message"]
    )
    fact = project("remember", VPN, "--cite", "a.pdf#page=2")["fact"]
    assert cited(project, fact) == ("current", "page 2")


def test_a_missing_extra_is_named_once_and_makes_nothing_stale(project, monkeypatch):
    for name in "abc":
        project.write(f"docs/{name}.pdf", pdf(f"{VPN} {name}"))
    project.write("docs/n.ipynb", notebook(PORT))
    fact = project.remember("Staging needs the VPN.", "--cite", "docs/a.pdf#page=1")
    monkeypatch.delitem(sys.modules, "kenning.sources.documents.pdf")
    monkeypatch.setitem(sys.modules, "pypdfium2", None)
    added = project("add", "docs")
    [skipped] = added["skipped"]
    assert added["created"] == 1
    assert "and 2 more need the `documents` extra" in skipped["reason"]
    assert "kenning[documents]" in skipped["reason"]
    assert project("source", "add-dir", "docs")["warnings"] == [skipped["reason"]]
    assert project.code("source", "add", "docs/b.pdf") == "extra_missing"
    assert cited(project, fact) == (None, "page 1")


def test_a_notebook_that_the_release_stored_stays_fresh(bare, tmp_path):
    earlier = release.unpack(tmp_path / "release")
    code = 'rows = load("herons")\nrows = drop(rows, "pilot")'
    raw = bare.write("n.ipynb", notebook("import os", code)).read_text().splitlines()
    line = next(number for number, text in enumerate(raw, 1) if "pilot" in text)
    earlier(bare, "init")
    earlier(bare, "add", "n.ipynb")
    fact = earlier(bare, "remember", "Pilot rows go.", "--cite", f"n.ipynb:{line}")["fact"]
    assert cited(bare, fact) == ("current", "cell 2")
    assert bare("source", "status", 1)["checks"][0]["filesystem_state"] == "current"
    assert bare("add")["created"] == 1
    assert (cited(bare, fact), code in bare.texts("herons")) == (("moved", "cell 2"), True)
    assert '\\"pilot\\"' in bare("source", "show", 1)["source"]["content"]
    [citation] = bare("fact", "confirm", fact["id"])["fact"]["citations"]
    assert citation["quote"] == 'rows = drop(rows, "pilot")'


def test_the_site_names_the_page(project, site):
    project.add("a.pdf", pdf("Contents", VPN))
    fact = project.remember("Use the tunnel.", "--cite", "a.pdf#page=2")
    with httpx.Client(base_url=site.origin + site.root, trust_env=False, verify=False) as browser:
        assert "a.pdf:4 (page 2)" in browser.get(f"/fact?id={fact['id']}").text
        assert "<span>page 2</span>" in browser.get("/?q=vpn").text
