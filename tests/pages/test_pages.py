import pytest


def shown(project, slug):
    return project("page", "show", slug)["page"]


def test_a_page_is_a_file_that_cites_by_hash(project):
    project.add("a.md", "evidence\n")
    flags = [
        "--title",
        "Cache: why",
        "--summary",
        "no",
        "--source",
        1,
        "--provenance",
        "hypothesis",
    ]
    reply = project.put("cache", "Body.\n", *flags)
    assert (reply["created"], "body" in reply["page"]) == (True, False)
    page = shown(project, "cache")
    assert (page["title"], page["summary"], page["body"]) == ("Cache: why", "no", "Body.\n")
    assert (page["source_ids"], page["provenance"]) == ([1], ["source-grounded", "hypothesis"])
    assert "  - sha256:" in project.page_file("concepts/cache").read_text()


def test_an_identical_put_writes_nothing(project):
    project.put("a", "Body.\n", "--title", "A")
    before = project.operations()
    assert project.put("a", "Body.\n", "--title", "A")["created"] is False
    assert project.operations() == before


def test_a_put_replaces_citations_and_keeps_other_peoples_fields(project):
    project.add("a.md", "evidence\n")
    project.put("a", "One.\n", "--source", 1, "--summary", "first")
    file = project.page_file("concepts/a")
    file.write_text(file.read_text().replace("---\n", "---\nowner: 1.10 # keep\n", 1))
    project.put("a", "Two.\n")
    assert file.read_text() == "---\nowner: 1.10 # keep\nkind: concept\nsummary: first\n---\nTwo.\n"
    assert shown(project, "a")["source_ids"] == []


def test_front_matter_in_the_file_becomes_the_pages(project):
    project.put("a", "---\ntitle: 2031-04-09\ntags: [404, no]\n---\nheron\n", "--summary", "s")
    page = shown(project, "a")
    assert (page["title"], page["summary"], page["body"]) == ("2031-04-09", "s", "heron\n")
    assert project.page_file("concepts/a").read_text().count("---") == 2
    assert project.texts("404") == ["heron"]


@pytest.mark.parametrize("body", ["---\nJust a divider\n---\nheron\n", "---\nnever closed\n"])
def test_what_is_not_front_matter_is_body(project, body):
    project.put("a", body)
    assert shown(project, "a")["body"] == body


def test_a_page_follows_its_kind_to_another_folder(project):
    project.put("a", "x\n")
    project.put("a", "x\n", "--kind", "query")
    assert project.page_file("queries/a").exists()
    assert not project.page_file("concepts/a").parent.exists()


def test_link_spellings(project):
    for slug in ("ferry", "My Note", "b", "node.js"):
        project.put(slug, "x\n")
    body = (
        "|a|\n|-|\n|[[ferry#Times\\|times]]|\n\n"
        "[[#Fares]] [[Ferry.md]] ![[map.png|300]] [[node.js]]\n"
        "[x](My%20Note.md) [x](../a/b.md#top) [x](https://example.org/a.md) [x](pic.png) [[lost]]\n"
        "`[[ghost]]`\n\n```\nif [[ -f x ]]\n```\n"
    )
    project.put("hub", body, "--kind", "query")
    links = project("page", "links", "hub")
    assert links["outgoing"] == ["My Note", "b", "ferry", "lost", "node.js"]
    assert links["missing"] == ["lost"]
    assert project("page", "links", "ferry")["backlinks"] == ["hub"]


def test_a_linked_page_is_not_removed(project):
    project.put("a", "[[a]]\n")
    project.put("b", "[[a]]\n")
    assert project.code("page", "remove", "a") == "page_in_use"
    project("page", "remove", "b")
    assert project("page", "remove", "a")["removed"] is True
    assert project.code("page", "show", "a") == "page_not_found"
    assert [each["change"] for each in project("history", "a")["versions"]] == [
        "created",
        "removed",
    ]


def test_list_pages_through(project):
    for slug in "cab":
        project.put(slug, "x\n")
    reply = project("page", "list", "--limit", 2)
    assert ([each["slug"] for each in reply["pages"]], reply["has_more"]) == (["a", "b"], True)
    assert project("page", "list", "--offset", 2)["has_more"] is False
    assert project.code("page", "list", "--limit", 0) == "invalid_limit"
    assert project.code("page", "list", "--offset", -1) == "invalid_offset"


@pytest.mark.parametrize(
    "slug",
    ["", " a", "a/b", "a\\b", ".", "..", "why?", "a:b", "NUL", "end.", "a\nb", "x" * 300, "CACHE"],
)
def test_a_slug_must_be_a_file_name_everywhere(project, slug):
    project.put("cache", "x\n")
    error = project.error("page", "put", slug, "--file", "-", stdin="x")
    assert (error["code"], "hint" in error) == ("invalid_slug", True)


def test_odd_slugs_are_each_their_own_page(project):
    slugs = ["🦉", "+", "Q3 [draft] #2 & 50%", "部署", "回滚", "index"]
    for slug in slugs:
        project.put(slug, f"about {slug}\n", "--title", slug)
    assert [shown(project, slug)["title"] for slug in slugs] == slugs
    assert all(project.page_file(f"concepts/{slug}").exists() for slug in slugs)


@pytest.mark.parametrize(
    ("flags", "body", "code"),
    [
        (["--source", 7], "x", "source_not_found"),
        ([], f"---\nsources: [sha256:{'0' * 64}]\n---\nx", "source_not_found"),
        (["--title", " "], "x", "invalid_input"),
        ([], "\n", "invalid_input"),
        ([], b"\xff\xfe\xfd", "invalid_utf8"),
        ([], "token ghp_" + "a1" * 18, "possible_secret_detected"),
    ],
)
def test_bad_input(project, flags, body, code):
    assert project.code("page", "put", "a", "--file", "-", *flags, stdin=body) == code


def test_search_puts_pages_before_sources(project):
    project.add("a.md", "heron heron\n")
    project.put("birds", "the heron and others\n")
    results = project("search", "heron")["results"]
    assert [(each["type"], each["identifier"]) for each in results] == [
        ("page", "birds"),
        ("source", "1"),
    ]


@pytest.mark.parametrize("slug", ["a#b", "foo.md", "a]]b"])
def test_a_new_slug_that_no_wiki_link_can_reach_gets_a_warning(project, slug):
    assert f"[[{slug}]] won't lead" in project.put(slug, "x")["warnings"][-1]
    assert "warnings" not in project.put(slug, "y")


@pytest.mark.parametrize("slug", ["v1.2", "node.js", "部署", "two words", "C++"])
def test_other_slugs_get_none(project, slug):
    assert "won't lead" not in str(project.put(slug, "x")["warnings"])
