"""A link means what the folder's own tool takes it to mean, and a refactoring keeps it so."""

import json
import sqlite3
import unicodedata

import pytest

VAULT = {".obsidian/app.json": "{}"}
CARD = {"id": "1", "type": "file", "file": "Idea.md"}


def adopt(notes, files, folder="."):
    for name, text in files.items():
        (notes.root / name).parent.mkdir(parents=True, exist_ok=True)
        (notes.root / name).write_bytes(text.encode())
    return notes("init", "--pages", folder)["adopted"]


def text(notes, name):
    return (notes.root / name).read_bytes().decode()


def targets(notes, key):
    return sorted(notes.keys("find", "--refs-from", key))


def issues(notes):
    return [(issue["code"], issue["page"], issue["target"]) for issue in notes("lint")["issues"]]


def mentions(result):
    return [line.split()[2] for line in result["warnings"] if line.startswith("mention left")]


def assert_undone(notes, files):
    notes("undo")
    assert {name: text(notes, name) for name in files} == files


def test_obsidian_prefers_the_top_then_the_same_folder_then_the_shortest(notes):
    files = dict.fromkeys(["api/Setup.md", "mobile/Setup.md", "Faq.md", "mobile/Faq.md"], "")
    links = "[[Setup]], [[Faq]] ![](map.png) ![[plan.png]] [[data.xlsx]]"
    files |= {"mobile/Intro.md": links, "x/Far.md": "[[Setup]].", "files/data.xlsx": ""}
    files |= dict.fromkeys(["files/map.png", "mobile/plan.png", "api/plan.png"], "")
    adopted = adopt(notes, VAULT | files)
    assert (adopted["tool"], adopted["passed_over"]) == ("Obsidian", {".png": 3, ".xlsx": 1})
    assert targets(notes, "mobile/Intro") == ["Faq", "mobile/Setup"]
    assert targets(notes, "x/Far") == ["api/Setup"]
    assert notes("lint")["errors"] == 0
    notes("rename", "api/Setup", "api/Install")
    assert (notes.read("mobile/Intro"), notes.read("x/Far")) == (links, "[[Install]].")
    notes("rename", "mobile/Intro", "api/Intro")
    notes("rename", "x/Far", "api/Setup")
    assert notes.read("api/Intro") == (
        "[[mobile/Setup]], [[Faq]] ![](map.png) ![[mobile/plan.png]] [[data.xlsx]]"
    )


def test_properties_are_links_and_maths_and_placeholders_are_not(notes):
    template = '---\nkind: "[[Films]]"\nadded: {{date}}\n---\n[[{{title}}]] [[<% tp.title %>]]\n'
    maths = '---\nof: ["[[Films]]"]\n---\n$2[[a]]$, $5 for [[Cost]] or 6$.\n\n$$\n[[b]]\n$$\n'
    files = {
        "Forms/Film.md": template,
        "Heat.md": maths,
        "Films.md": "",
        "Cost.md": "",
        "Lone.md": "",
    }
    adopt(notes, {".obsidian/templates.json": '{"folder": "Forms"}'} | files)
    assert issues(notes) == [("orphan_page", "Lone", None)]
    assert targets(notes, "Heat") == ["Cost", "Films"]
    assert notes.keys("find", "--filter", 'added: "{{date}}"') == ["Forms/Film"]
    notes("rename", "Films", "Cinema")
    assert notes.read("Forms/Film") == template.replace("Films", "Cinema")
    assert mentions(notes("delete", "Cinema")) == ["Forms/Film.md", "Heat.md"]


def test_canvases_and_bases_follow_a_rename_and_its_undo(notes):
    canvas = json.dumps({"nodes": [CARD, {"type": "text", "text": "See\n[[Idea|it]]"}]}, indent=1)
    files = VAULT | {
        "Idea.md": "",
        "Board.canvas": "\ufeff" + canvas.replace("\n", "\r\n"),
        "All.base": 'filters: topics.contains(link("Idea"))\n',
        "Named.base": 'filters: file.name == "Idea"\n',
        "Query.md": "```dataview\nLIST FROM [[Idea]]\n```\n",
        "Sample.md": "Type `[[Idea]]`. An idea is no link.\n",
    }
    adopt(notes, files)
    assert ("orphan_page", "Idea", None) not in issues(notes)
    notes("rename", "Idea", "Plan", "--dry-run")
    assert text(notes, "Board.canvas") == files["Board.canvas"]
    assert mentions(notes("rename", "Idea", "Plán's")) == ["Named.base", "Sample.md"]
    for name in ("Board.canvas", "All.base", "Query.md"):
        assert text(notes, name) == files[name].replace("Idea", "Plán's")
    assert_undone(notes, files)


def test_undo_keeps_later_edits_of_a_canvas_or_says_that_it_cannot(notes):
    adopt(notes, VAULT | {"Idea.md": "", "Board.canvas": json.dumps({"nodes": [CARD]})})
    board = notes.root / "Board.canvas"
    notes("rename", "Idea", "Plan")
    board.write_text(board.read_text().replace('"1"', '"moved"'))
    notes("undo")
    assert json.loads(board.read_text())["nodes"] == [CARD | {"id": "moved"}]
    notes("rename", "Idea", "Plan")
    board.write_text("{}")
    assert "Board.canvas has changed" in notes("undo")["warnings"][0]
    assert board.read_text() == "{}"


def test_a_staged_rename_reaches_a_canvas_when_it_is_published(notes):
    adopt(notes, VAULT | {"Idea.md": "", "Board.canvas": json.dumps({"nodes": [CARD]})})
    notes("changeset", "begin", "tidy")
    notes("rename", "Idea", "Plan", "--changeset", "tidy")
    notes("rename", "Plan", "Goal", "--changeset", "tidy")
    assert "Idea.md" in text(notes, "Board.canvas")
    notes("changeset", "commit", "tidy")
    assert "Goal.md" in text(notes, "Board.canvas")


def test_extract_takes_cards_along_and_captures_no_link(notes):
    canvas = json.dumps({"nodes": [CARD | {"file": "a/Idea.md", "subpath": "#Risks"}]})
    files = {"a/Idea.md": "# Idea\n\n## Risks\n", "b/risks.md": "", "a/Other.md": "[[risks]]."}
    adopt(notes, VAULT | files | {"Board.canvas": canvas})
    notes("config", "set", "actions.out", '{type = "extract", key_template = "{{slug}}"}')
    notes("extract", "a/Idea", "--section", "Risks")
    assert targets(notes, "a/Other") == ["b/risks"]
    assert text(notes, "Board.canvas") == canvas.replace("a/Idea.md", "a/risks.md")


TIPS = """# Tips

!!! note

    Read [`setup`](setup.md) and [more][].

    === "Tab"

        <a href="../setup/#go">Go</a>, [gone](gone.md).

        ```
        [sample](nowhere.md)
        ```

    [more]: setup.md#go

Code:

    [sample](nowhere.md)

--8<-- "docs/setup.md"
"""


def test_mkdocs_admonitions_tabs_snippets_and_navigation(notes):
    files = {
        "mkdocs.yml": "nav:\n  - Start: setup.md  # first\n  - 'tips.md'\n",
        "README.md": "See [setup](docs/setup.md).\n",
        "build.sh": "cat docs/setup.md\n",
        "docs/setup.md": '# Setup\n\n<img src="../a.png"> ![](a.png)\n',
        "docs/a.png": "",
        "docs/tips.md": TIPS,
    }
    adopt(notes, files, "docs")
    assert issues(notes) == [("dangling_link", "tips", "gone")]
    assert mentions(notes("rename", "setup", "how/install")) == ["../build.sh"]
    for name in ("mkdocs.yml", "README.md", "docs/tips.md"):
        moved = files[name].replace("setup.md", "how/install.md").replace("setup/", "how/install/")
        assert text(notes, name) == moved
    assert '<img src="../../a.png"> ![](../a.png)' in notes.read("docs/how/install")
    assert_undone(notes, files)
    left = mentions(notes("delete", "setup"))
    assert left == ["../README.md", "../build.sh", "../mkdocs.yml", "tips.md"]
    assert "Read `setup` and more.\n" in notes.read("docs/tips")


def test_starlight_addresses_sidebar_and_translations(notes):
    config = (
        "starlight({ locales: { root: {}, fr: {} }, sidebar: [{ label: 'start', items: [\n"
        "  // it's first\n  'start', { link: '/start/' }, { slug: 'odd' }] }] })"
    )
    docs = "src/content/docs"
    files = {
        "astro.config.mjs": config,
        "src/pages/shop.astro": "",
        f"{docs}/index.mdx": "---\nhero:\n  link: /start/\n---\n<A>\n\t[Go](/start/#a)\n</A>\n",
        f"{docs}/start.mdx": "import A from '../A.astro';\n\n[Home](/) [b](../odd/) [s](/shop/)\n",
        f"{docs}/guides/b.md": "---\nslug: odd\n---\n[x](/guides/b/)\n",
        f"{docs}/fr/index.mdx": '<LinkCard href="/fr/start/" />\n',
    }
    assert adopt(notes, files, docs)["pages"] == 4
    assert targets(notes, "start") == ["guides/b", "index.mdx"]
    assert issues(notes) == [("dangling_link", "b", "b")]
    assert mentions(notes("rename", "start", "guides/First Steps")) == []
    for name in (f"{docs}/index.mdx", f"{docs}/fr/index.mdx"):
        assert text(notes, name) == files[name].replace("start", "guides/first-steps")
    assert "label: 'start'" in text(notes, "astro.config.mjs")
    assert text(notes, "astro.config.mjs").count("guides/first-steps") == 2
    assert text(notes, f"{docs}/guides/First Steps.mdx") == (
        "import A from '../../A.astro';\n\n[Home](/) [b](../../odd/) [s](/shop/)\n"
    )
    assert_undone(notes, files)


def test_docusaurus_ids_number_prefixes_and_partials(notes):
    files = {
        "docusaurus.config.js": "export default { footer: [{ to: '/docs/api/intro' }] }",
        "sidebars.js": "export default { main: ['api/intro', { type: 'doc', id: 'own' }] }",
        "blog/post.md": "[a](/docs/api/intro)",
        "docs/01-api/02-intro.md": "[a](../own) [b](/blog/post) [c](/docs/category/api)\n",
        "docs/named.mdx": "---\nid: own\n---\nimport P from './_part.mdx';\n\n[a](api/intro)",
        "docs/_part.mdx": "[a](@site/docs/01-api/02-intro.md), [b](/01-api/02-intro.md)",
    }
    adopt(notes, files, "docs")
    assert issues(notes) == []
    assert mentions(notes("rename", "01-api/02-intro", "start")) == []
    for name in files.keys() - {"docs/01-api/02-intro.md"}:
        moved = files[name].replace("01-api/02-intro", "start").replace("api/intro", "start")
        assert text(notes, name) == moved
    assert notes.read("docs/start").startswith("[a](own) ")
    notes("rename", "_part", "parts/_a")
    assert "from './parts/_a.mdx'" in text(notes, "docs/named.mdx")
    # No key can end a string in the configuration.
    assert mentions(notes("rename", "start", "it's")) == ["../sidebars.js"]


SETS_OF_DOCS = """export default {
  themeConfig: {
    docs: { sidebar: { hideable: true } },
    items: [{ docId: 'help' }, { docId: 'help', docsPluginId: 'team' }],
  },
  presets: [['classic', { docs: { sidebarPath: require.resolve('./nav') } }]],
  plugins: [['@docusaurus/plugin-content-docs', /** @type {Options} */ ({
    id: 'team', path: 'people', routeBasePath: 'us', sidebarPath: './sidebarsTeam.js',
  })]],
}"""
TWO_SETS = {
    "docusaurus.config.js": SETS_OF_DOCS,
    "nav.js": "export default { s: ['help', { href: '/us/help' }] }",
    "sidebarsTeam.js": "export default { s: ['help'] }",
    "versioned_sidebars/version-1-sidebars.json": '{"s": ["help"]}',
    "docs/help.md": "",
    "people/help.md": "",
    "people/all.md": "[a](/us/help)",
}


@pytest.mark.parametrize(
    ("folder", "changes"),
    [
        ("docs", {"nav.js": "['help'", "docusaurus.config.js": "'help' }"}),
        (
            "people",
            {"sidebarsTeam.js": "help", "docusaurus.config.js": "'help', "}
            | {"nav.js": "/us/help", "people/all.md": "help"},
        ),
    ],
)
def test_each_set_of_docusaurus_docs_has_its_own_sidebars_and_ids(notes, folder, changes):
    assert adopt(notes, TWO_SETS, folder)["tool"] == "Docusaurus"
    assert mentions(notes("rename", "help", "faq")) == []
    for name in TWO_SETS.keys() - {f"{folder}/help.md"}:
        old = changes.get(name, "")
        assert text(notes, name) == TWO_SETS[name].replace(old, old.replace("help", "faq"))
    assert_undone(notes, TWO_SETS)


def test_navigation_that_cannot_be_followed_is_named(notes):
    files = {
        "sidebars/more.js": "export default [\n  // first\n  'help',\n]",
        "sidebars/labels.js": "export default [{ label: 'help' }]",
        "footer.js": "export default [{ docId: 'help' }]",
    }
    adopt(notes, TWO_SETS | files)
    assert mentions(notes("rename", "docs/help", "docs/faq")) == ["footer.js", "sidebars/more.js"]
    left = mentions(notes("rename", "people/help", "people/faq"))
    assert {"docusaurus.config.js", "sidebarsTeam.js"} <= set(left)
    assert text(notes, "people/all.md") == "[a](/us/faq)"


def test_docusaurus_translations_are_named_and_their_links_follow(notes):
    french = "i18n/fr/docusaurus-plugin-content-docs/current"
    files = {"docusaurus.config.js": "", "docs/a.md": "", "docs/install.md": ""}
    files |= {f"{french}/a.md": "[a](./install.md) [b](install)", f"{french}/install.md": ""}
    adopt(notes, files, "docs")
    assert notes("rename", "install", "setup")["warnings"] == [
        f"translations are paired by their paths, so rename these too: ../{french}/install.md",
        f"links are rewritten in ../{french}/a.md too, which isn't a page",
    ]
    assert text(notes, f"{french}/a.md") == "[a](./setup.md) [b](setup)"
    assert mentions(notes("delete", "setup")) == [f"../{french}/a.md"]


def test_an_address_in_the_configuration_needs_no_slash(notes):
    config = "x = { docs: { routeBasePath: '/' }, links: [{ to: 'usage' }, { to: 'usage#a' }] }"
    adopt(notes, {"docusaurus.config.js": config, "docs/usage/index.md": ""}, "docs")
    assert mentions(notes("rename", "usage/index", "usage/all")) == []
    assert text(notes, "docusaurus.config.js") == config.replace("usage", "usage/all")
    assert mentions(notes("delete", "usage/all")) == ["../docusaurus.config.js"]


def test_the_pages_that_docusaurus_generates_are_not_missing(notes):
    files = {
        "docusaurus.config.js": "x = { docs: { routeBasePath: '/' } }",
        "docs/index.md": "[a](./category/guide) [b](/tags) [c](tags/x) [d](/all) [e](/gone)",
        "docs/guide/_category_.yml": "link:\n  type: generated-index\n  slug: /all\n",
    }
    adopt(notes, files, "docs")
    assert issues(notes) == [("dangling_link", "index", "gone")]


def test_a_moved_page_keeps_its_imports_and_media_or_names_them(notes):
    page = """import A from "!!raw-loader!{0}ex.js";
import B from
  "{0}ex.js";

<Link to={{`{0}b`}}>b</Link> <Chart data="sales" of={{import("{0}ex.js")}} />
<source srcSet="{0}a.png 1x,
  {0}b,c.png 2x, /d.png" /> <video poster="{0}a.png" /> <object data="{0}a.png" />
<p style="background: url({0}a.png)" />

```js file=./shown.js
import x from "./imagined.js";
```
"""
    files = dict.fromkeys(["docs/g/b.md", "docs/g/ex.js", "docs/g/shown.js"], "")
    adopt(notes, {"docusaurus.config.js": "", "docs/g/a.mdx": page.format("./")} | files, "docs")
    warnings = notes("rename", "g/a", "h/a")["warnings"]
    assert text(notes, "docs/h/a.mdx") == page.format("../g/").replace("b,c", "b%2Cc")
    assert warnings == ["mention left: h/a.mdx has moved away from ./shown.js"]


def test_a_moved_page_names_the_folder_of_a_computed_path(notes):
    page = "<img src={`./img/${name}.png`} /> <img src={require(`./art/a-${n}.png`)} />\n"
    page += "\n```js\nload(`./imagined/${name}`, `./${name}`)\n```\n"
    files = {"docs/g/a.mdx": page, "docs/g/img/b.png": "", "docs/g/art/a-1.png": ""}
    adopt(notes, {"docusaurus.config.js": ""} | files, "docs")
    warnings = notes("rename", "g/a", "h/a")["warnings"]
    assert warnings == ["mention left: h/a.mdx has moved away from ./art/, ./img/"]


def test_inline_names_a_path_that_it_cannot_carry(notes):
    files = {"a.md": "# A\n\n[B](g/b.md)\n", "g/b.md": "# B\n\nRun `./x.sh`.\n", "g/x.sh": ""}
    adopt(notes, files)
    assert mentions(notes("inline", "a", "--block", 1)) == ["a.md"]


@pytest.mark.parametrize(("prose", "count"), [("", 0), ("See [it](out.md).\n\n", 1)])
def test_extract_warns_of_a_captured_link_but_not_of_its_own(notes, prose, count):
    adopt(notes, {"a.md": f"# A\n\n{prose}## Out\n\nText\n"})
    notes("config", "set", "actions.out", '{type = "extract", key_template = "{{slug}}"}')
    assert len(notes("extract", "a", "--section", "Out").get("warnings", [])) == count


def test_a_wiki_link_in_a_code_tag_is_an_example(notes):
    page = "Write <code>[[name]]</code>, as in <code>[b](b.md)</code>. `<code>` [[gone]] `</code>`"
    adopt(notes, VAULT | {"a.md": page, "b.md": ""})
    assert issues(notes) == [("dangling_link", "a", "gone")]


def test_foam_follows_a_wiki_links_definition(notes):
    index = "See [[todo|it]].\n\n[todo]: work/todo.md 'Todo'\n"
    adopt(notes, {".foam/x": "", "index.md": index, "home/todo.md": "", "work/todo.md": ""})
    assert targets(notes, "index") == ["work/todo"]
    notes("rename", "home/todo", "home/chores")
    assert notes.read("index") == index
    notes("rename", "work/todo", "work/tasks")
    assert notes.read("index") == index.replace("todo", "tasks")


def test_github_paths_are_exact_and_a_folder_means_its_readme(notes):
    (notes.root / ".git").mkdir(exist_ok=True)
    links = "[a](api/) [b](/docs/api/db.md) [c](db.md) [d](NOTICE) [[1]](api/db.md)"
    files = dict.fromkeys(["docs/api/README.md", "docs/api/db.md", "docs/NOTICE"], "")
    adopt(notes, files | {"docs/README.md": links}, "docs")
    assert issues(notes) == [("dangling_link", "README", "db")]
    notes("rename", "api/README", "web/README")
    notes("rename", "api/db", "api/sql")
    assert notes.read("docs/README") == links.replace("api/)", "web/)").replace("api/db", "api/sql")


def test_iwe_counts_only_commonmarks_links(notes):
    page = '---\nup: "[[a]]"\n---\nSo $[[b]]$, [c](c).\n\n!!! note\n\n    [a](a).\n'
    files = dict.fromkeys([".iwe/config.toml", "a.md", "b.md", "x/c.md", "d.mdx"], "")
    assert adopt(notes, files | {"page.md": page})["passed_over"] == {".mdx": 1}
    assert targets(notes, "page") == ["b"]
    notes("rename", "a", "z")
    assert notes.read("page") == page.replace("[[a]]", "[[z]]").replace("(a)", "(z)")


@pytest.mark.parametrize(("stored", "typed"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_keys_and_values_match_however_they_are_encoded(notes, stored, typed):
    key, name = (unicodedata.normalize(form, "été/café") for form in (stored, typed))
    adopt(notes, {f"{key}.md": "---\nstate: in hand\n---\n", "a.md": "See [[café]]."})
    assert notes.keys("find", "--references", name) == ["a"]
    assert notes("page", "show", name)["page"]["key"] == key
    for query in (f"$key: {name}", f"$key: {{$startsWith: {name}}}", "{state:\xa0in\xa0hand\xa0}"):
        assert notes.keys("find", "--filter", query) == [key]


def test_texts_that_an_earlier_version_parsed_are_parsed_again(notes):
    adopt(notes, {"a.md": '---\nup: "[[b]]"\n---\n', "b.md": ""})
    database = sqlite3.connect(notes.store / "kenning.db")
    database.executescript("DELETE FROM text_links; UPDATE text_facets SET edition = 0")
    database.close()
    assert targets(notes, "a") == ["b"]


def test_extract_renumbers_repeated_headings_by_the_sites_rule(notes):
    page = "# Page\n\n## One\n\n### Use\n\n## Two\n\n### Use\n"
    files = {"docs/page.md": page, "docs/index.md": "[a](page.md#use), [b](page.md#use_1)"}
    adopt(notes, files | {"mkdocs.yml": ""}, "docs")
    [key] = notes("extract", "page", "--section", "One")["creates"]
    assert notes.read("docs/index") == f"[a]({key}.md#use), [b](page.md#use)"
    assert f"[One]({key}.md)" in notes.read("docs/page")


@pytest.mark.parametrize("name", ["想法", "Идея", "Straße", "é (1)"])
def test_other_files_follow_a_name_in_any_script_and_escape(notes, name):
    notes.git("init")
    path = name.replace(" (1)", "%20%281%29")
    files = {"README.md": f"[a](docs/{path}.md)", f"docs/{name}.md": ""}
    adopt(notes, files | {"docs/B.canvas": json.dumps(CARD | {"file": f"{name}.md"})}, "docs")
    notes("rename", name, "plan")
    assert text(notes, "README.md") == "[a](docs/plan.md)"
    assert json.loads(text(notes, "docs/B.canvas"))["file"] == "plan.md"


def test_markdown_in_a_hidden_folder_is_linked_to_and_follows_a_rename(notes):
    notes.git("init")
    files = {"guide.md": "[c](.github/HELP.md)", ".github/HELP.md": "[g](../guide.md)"}
    adopt(notes, files)
    assert notes("lint")["errors"] == 0
    notes("rename", "guide", "docs/manual")
    assert text(notes, ".github/HELP.md") == "[g](../docs/manual.md)"
    assert notes.read("docs/manual") == "[c](../.github/HELP.md)"


def test_a_vault_that_git_ignores_keeps_its_canvases_and_plugins_blocks(notes):
    notes.git("init")
    files = {
        "Idea.md": "",
        "B.canvas": json.dumps(CARD),
        "Box.md": "```ad-note\n[[Idea]]\n```\n",
        "Query.md": '```dataview\nLIST FROM "Idea"\n```\n',
    }
    vault = {f"v/{name}": content for name, content in (VAULT | files).items()}
    adopt(notes, vault | {".gitignore": "v/\n"}, "v")
    assert mentions(notes("rename", "Idea", "Plan")) == ["Query.md"]
    for name in ("B.canvas", "Box.md"):
        assert text(notes, f"v/{name}") == files[name].replace("Idea", "Plan")


def test_a_module_with_a_pages_name_is_no_mention(notes):
    notes.git("init")
    files = {
        "docs/api/é agent.md": "",
        "docs/api/Agent.md": "",
        "lib/pool.js": "require('./agent'); get('/agent')",
        "site.json": '["/api/Agent", "api/%C3%A9%20agent.md"]',
    }
    adopt(notes, files, "docs")
    assert mentions(notes("rename", "api/Agent", "api/Client")) == ["../site.json"]
    assert mentions(notes("rename", "api/é agent", "api/other")) == ["../site.json"]


def test_quoted_navigation_may_have_commas_and_apostrophes(notes):
    nav = "nav:\n  - A: \"it's.md\"\n  - 'a, b.md'\n"
    adopt(notes, {"mkdocs.yml": nav, "docs/it's.md": "", "docs/a, b.md": ""}, "docs")
    assert issues(notes) == []
    notes("rename", "it's", "one")
    notes("rename", "a, b", "two")
    assert text(notes, "mkdocs.yml") == "nav:\n  - A: \"one.md\"\n  - 'two.md'\n"
