import math

import pytest

STATED = ["--provenance", "hypothesis", "--reason", "seems so", "--confidence", 0.5]


@pytest.fixture
def graph(project):
    """a -> b -> c, where a and c cite source 1."""
    project.source("s.md", "evidence\n")
    project.put("a", "[[b]] [[ghost]]", "--source", 1)
    project.put("b", "[[c]]", "--kind", "entity")
    project.put("c", "The end. Truly.", "--source", 1)
    project.put("alone", "x")
    return project


def nodes(project, *argv):
    return {each["identifier"]: each["depth"] for each in project("graph", *argv)["nodes"]}


def test_related_adds_links_sources_neighbours_and_affinity(graph):
    related = {each["slug"]: each["score"] for each in graph("graph", "related", "a")["related"]}
    assert related == {"c": pytest.approx(4 + 1.5 / math.log(2) + 0.8), "b": 3 + 1.2}


def test_walks_follow_direction_type_depth_and_limit(graph):
    assert nodes(graph, "explore", "page:a") == {
        "page:a": 0,
        "page:b": 1,
        "source:1": 1,
        "page:c": 2,
    }
    assert nodes(graph, "explore", "page:a", "--edge-type", "CITES", "--depth", 1).keys() == {
        "page:a",
        "source:1",
    }
    assert nodes(graph, "neighbors", "page:b", "--direction", "incoming").keys() == {
        "page:a",
        "page:b",
    }
    assert nodes(graph, "impact", "page:c") == {"page:c": 0, "page:b": 1, "page:a": 2}
    cut = graph("graph", "explore", "page:a", "--limit", 2)
    assert (cut["edges"], cut["truncated"]) == (
        [{"from": "page:a", "to": "page:b", "type": "LINKS_TO"}],
        True,
    )


def test_paths_counts_and_status(graph):
    assert graph("graph", "path", "page:a", "page:c")["path"] == ["page:a", "page:b", "page:c"]
    assert graph("graph", "path", "page:c", "page:a")["found"] is False
    assert graph("graph", "path", "page:a", "page:c", "--max-depth", 1)["found"] is False
    assert graph("graph", "node", "source:1")["incoming_degree"] == 2
    overview = graph("graph", "explore")
    assert (overview["documents"], overview["edges"], overview["hubs"][0]["degree"]) == (5, 4, 2)
    assert graph("graph", "status")["status"] == "ready"
    assert graph("graph", "verify")["ok"] is True


def test_a_superseded_source_leaves_the_graph(graph):
    graph.source("s.md", "newer\n")
    assert graph.code("graph", "node", "source:1") == "graph_node_not_found"
    assert graph("graph", "overview")["edges"] == 2


@pytest.mark.parametrize(
    ("argv", "code"),
    [
        (["neighbors", "page:ghost"], "graph_node_not_found"),
        (["explore", "page:a", "--depth", 11], "invalid_graph_depth"),
        (["explore", "page:a", "--limit", 0], "invalid_graph_limit"),
        (["relation", "set", "a", "LIKES", "b", *STATED], "invalid_semantic_relation"),
        (["relation", "set", "a", "CAUSES", "page:a", *STATED], "invalid_semantic_relation"),
        (["relation", "set", "a", "CAUSES", "ghost", *STATED], "graph_node_not_found"),
        (
            ["relation", "set", "a", "CAUSES", "b", *STATED, "--confidence", "nan"],
            "invalid_confidence",
        ),
        (
            ["relation", "set", "a", "CAUSES", "b", *STATED, "--provenance", "x"],
            "invalid_provenance",
        ),
        (
            ["relation", "set", "a", "CAUSES", "b", *STATED, "--provenance", "source-grounded"],
            "invalid_semantic_relation",
        ),
        (["relation", "set", "a", "CAUSES", "b", *STATED, "--source", 9], "source_not_found"),
        (
            ["relation", "retract", "a", "CAUSES", "b", "--reason", "x"],
            "semantic_relation_not_found",
        ),
        (["query", "MATCH (n) RETURN n"], "graph_engine_unavailable"),
    ],
)
def test_bad_input(graph, argv, code):
    assert graph.code("graph", *argv) == code


def test_a_relation_is_an_edge_that_is_restated_retracted_and_survives_a_rename(graph):
    graph("graph", "relation", "set", "alone", "DEPENDS_ON", "page:c", *STATED)
    graph("graph", "relation", "set", "alone", "depends_on", "c", *STATED, "--confidence", 1)
    graph.page_file("concepts/alone").rename(graph.page_file("concepts/moved"))
    [relation] = graph("graph", "relation", "list", "--to", "c")["relations"]
    assert (relation["from"], relation["confidence"]) == ("page:moved", 1)
    assert "page:moved" in nodes(graph, "impact", "page:c")
    graph("graph", "relation", "retract", "moved", "DEPENDS_ON", "c", "--reason", "no more")
    assert graph("graph", "relation", "list")["relations"] == []


def test_a_relation_may_start_at_a_span_and_goes_with_its_page(graph):
    span = graph.found("truly", "--granularity", "sentence")[0]
    assert (
        graph("graph", "relation", "set", span, "SUPPORTS", "alone", *STATED)["relation"]["from"]
        == span
    )
    assert graph("graph", "path", "page:c", "page:alone")["found"] is True
    graph("page", "remove", "alone")
    assert graph("graph", "relation", "list")["relations"] == []


ENGINES = {
    "surrealdb": (
        "SELECT out.identifier AS to FROM edge WHERE in.identifier = 'page:b'",
        "DELETE node",
    ),
    "grafeo": (
        "MATCH (a {identifier: 'page:b'})-[]->(b) RETURN b.identifier AS `to`",
        "MATCH (n) DETACH DELETE n",
    ),
}


@pytest.mark.parametrize("engine", ENGINES)
def test_an_engine_mirrors_the_graph_and_is_only_read(graph, engine):
    pytest.importorskip(engine)
    query, write = ENGINES[engine]
    assert graph.finish("config", "set", "--graph", engine)["kind"] == "graph-project"
    assert graph("graph", "query", query)["rows"] == [{"to": "page:c"}]
    graph.put("b", "[[alone]]", "--title", "It's `new`")
    graph("page", "remove", "c")
    assert graph("graph", "query", query)["rows"] == [{"to": "page:alone"}]
    assert (
        graph.code("graph", "query", write)
        == graph.code("graph", "query", "NOT (")
        == "invalid_graph_query"
    )
    graph("changeset", "begin", "d")
    graph.put("b", "[[a]]", "--changeset", "d")
    assert graph("graph", "query", query, "--changeset", "d")["rows"] == [{"to": "page:a"}]
    assert graph("graph", "verify")["ok"] is True
    assert graph("graph", "status")["engine"] == engine


def test_verify_sees_an_engine_that_was_edited(graph):
    engine = pytest.importorskip("kenning.mirrors.engines.surrealdb")
    graph.finish("config", "set", "--graph", "surrealdb")
    with engine.session(str(graph.store / "graph-surrealdb/data")) as session:
        session.remove_nodes(["page:c"])
    reply = graph("graph", "verify")
    assert (reply["ok"], reply["missing"], reply["mismatched"]) == (False, ["page:c"], ["page:b"])
    graph.finish("config", "set", "--graph", "surrealdb")
    assert graph("graph", "verify")["ok"] is True


def test_config_layers_and_keeps_comments(project, home):
    project("--scope", "global", "init")
    assert project("config", "show")["graph"] == {"setting": "disabled", "origin": "built-in"}
    project("--scope", "global", "config", "set", "--graph", "disabled")
    config = project.write(".kenning/config.toml", "# mine\n")
    assert project("config", "set", "--graph", "disabled")["graph"]["origin"] == "project"
    assert project("config", "unset", "--graph")["graph"]["origin"] == "global"
    assert config.read_text().startswith("# mine\n")
    assert project.code("config", "set", "--graph", "neo") == "invalid_graph_engine"
    config.write_text("[graph\n")
    assert project.code("config", "show") == "invalid_config"


def test_a_path_is_found_among_more_neighbours_than_the_limit(project):
    project.put("hub", "[[a]] [[b]] [[z]]")
    for slug, body in (("a", "x"), ("b", "x"), ("z", "[[far]]"), ("far", "x")):
        project.put(slug, body)

    def route(goal, limit):
        reply = project("graph", "path", "page:hub", f"page:{goal}", "--limit", limit)
        return reply["found"], reply["truncated"]

    assert route("z", 1) == route("far", 4) == (True, False)
    assert route("far", 3) == (False, True)
    assert project("graph", "path", "page:a", "page:hub")["truncated"] is False


@pytest.mark.parametrize(
    "argv",
    [["explore"], ["explore", "page:a"], ["neighbors", "page:a"], ["path", "page:a", "page:b"]],
)
def test_an_unknown_edge_type_is_refused(graph, argv):
    error = graph.error("graph", *argv, "--edge-type", "LINKS")
    assert (error["code"], "LINKS_TO" in error["hint"]) == ("invalid_input", True)


def test_a_span_is_the_same_end_of_a_relation_after_an_edit_elsewhere(project):
    project.put("b", "x")
    ids = []
    for body in ("An otter.\n", "New.\n\nAn otter.\n"):
        project.put("a", body)
        ids += project.found("otter", "--granularity", "sentence")
        project("graph", "relation", "set", ids[-1], "SUPPORTS", "b", *STATED)
    assert ids[0] != ids[1]
    assert len(project("graph", "relation", "list")["relations"]) == 1
    assert len(project("graph", "relation", "list", "--from", ids[1])["relations"]) == 1
    loop = ["graph", "relation", "set", ids[0], "SUPPORTS", ids[1], *STATED]
    assert project.code(*loop) == "invalid_semantic_relation"
    project("graph", "relation", "retract", ids[1], "SUPPORTS", "b", "--reason", "r")
    project("graph", "relation", "set", ids[1], "SUPPORTS", "b", *STATED)
    project.put("a", "Gone.\n")
    project("graph", "relation", "retract", ids[1], "SUPPORTS", "b", "--reason", "stale")
    assert project("graph", "relation", "list")["relations"] == []
