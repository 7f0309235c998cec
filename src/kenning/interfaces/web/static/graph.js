// Draws one neighbourhood. Going to a node asks the server for that node's own.

const container = document.getElementById("drawing");
const { nodes, edges } = JSON.parse(container.dataset.graph);
const listed = new Map(
  [...document.querySelectorAll("[data-node]")].map((row) => [row.dataset.node, row]),
);
const LABEL = { widest: 130, perCharacter: 6.5, height: 24 };
const MOST_LABELS = 25;
const PLAIN_EDGES = ["LINKS_TO", "CITES"];

// A canvas can't use the style sheet's colours, so they are read from the legend. `scale` keeps
// things the same size as the drawing is zoomed, so that zooming makes room for more labels.
function style(scale = 1) {
  const colour = (name) => getComputedStyle(document.getElementById(`${name}-colour`)).color;
  const { color, fontFamily } = getComputedStyle(document.body);
  const paper = getComputedStyle(container.parentElement).backgroundColor;
  const size = (node) => Math.min(24, 5 + 3.5 * Math.sqrt(node.degree())) * scale;
  const line = (name) => ({ "line-color": colour(name), "target-arrow-color": colour(name) });
  const rules = {
    "node, edge": {
      color,
      "font-family": fontFamily,
      "font-size": 12 * scale,
      "text-outline-color": paper,
      "text-outline-width": 2 * scale,
    },
    node: {
      width: size,
      height: size,
      "background-color": colour("page"),
      "text-valign": "bottom",
      "text-margin-y": 4 * scale,
      "text-wrap": "ellipsis",
      "text-max-width": LABEL.widest * scale,
    },
    "node.named, node.pointed": { label: "data(label)", "z-index": 1 },
    "node[type = 'source']": { shape: "round-rectangle", "background-color": colour("source") },
    "node[depth = 0]": { "font-weight": "bold", "border-width": 3 * scale, "border-color": color },
    edge: {
      width: 1.1 * scale,
      "curve-style": "bezier",
      "target-arrow-shape": "triangle",
      "arrow-scale": 0.8,
      ...line("edge"),
    },
    "edge[type = 'CITES']": { "line-style": "dashed" },
    "edge[label]": { label: "data(label)", "font-size": 10 * scale, ...line("relation") },
    ".faded": { opacity: 0.12 },
  };
  return Object.entries(rules).map(([selector, style]) => ({ selector, style }));
}

const graph = cytoscape({
  container,
  style: style(),
  minZoom: 0.5,
  maxZoom: 5,
  autounselectify: true,
  elements: {
    nodes: nodes.map((node) => ({ data: { ...node, id: node.identifier } })),
    edges: edges.map(({ from, to, type }, position) => {
      const label = PLAIN_EDGES.includes(type) ? {} : { label: type.toLowerCase().replace("_", " ") };
      return { data: { id: `edge ${position}`, source: from, target: to, type, ...label } };
    }),
  },
  // The forces below start from rings by distance, which leaves few edges crossed.
  layout: { name: "concentric", concentric: (node) => -node.data("depth"), levelWidth: () => 1 },
});
graph.layout({ name: "cose", animate: false, fit: false, numIter: 120, coolingFactor: 0.95 }).run();

// Spreads the nodes over the whole container, unless there are too few to need it.
function fit() {
  const box = graph.nodes().boundingBox({ includeLabels: false });
  const needed = 170 * Math.sqrt(nodes.length);
  const width = Math.min(graph.width() - LABEL.widest, needed);
  const height = Math.min(graph.height() - 3 * LABEL.height, needed);
  graph.nodes().positions((node) => ({
    x: ((node.position("x") - box.x1) / box.w) * width,
    y: ((node.position("y") - box.y1) / box.h) * height,
  }));
  graph.zoom(1);
  graph.pan({ x: (graph.width() - width) / 2, y: (graph.height() - height) / 2 });
  redraw();
}

// The nodes come nearest first, and each gets its label if there is still room for it.
function redraw() {
  const taken = [];
  graph.style(style(1 / graph.zoom()));
  graph.batch(() => {
    for (const node of graph.nodes()) {
      const { x, y } = node.renderedPosition();
      const half = Math.min(LABEL.widest, node.data("label").length * LABEL.perCharacter) / 2;
      const collides = (other) =>
        Math.abs(other.x - x) < other.half + half && Math.abs(other.y - y) < LABEL.height;
      const hasRoom = taken.length < MOST_LABELS * graph.zoom() ** 2 && !taken.some(collides);
      node.toggleClass("named", hasRoom);
      if (hasRoom) taken.push({ x, y, half });
    }
  });
}

function spotlight(node) {
  graph.elements().removeClass("faded pointed");
  node?.addClass("pointed");
  if (node) graph.elements().not(node.closedNeighborhood()).addClass("faded");
  container.style.cursor = node ? "pointer" : "";
}

let pendingRedraw;
graph.on("zoom", () => {
  clearTimeout(pendingRedraw);
  pendingRedraw = setTimeout(redraw, 80);
});
graph.on("tap", "node", ({ target }) => listed.get(target.id()).querySelector("a").click());
graph.on("mouseover", "node", ({ target }) => spotlight(target));
graph.on("mouseout", "node", () => spotlight());
for (const [id, row] of listed) {
  for (const entering of ["mouseenter", "focusin"]) {
    row.addEventListener(entering, () => spotlight(graph.getElementById(id)));
  }
  for (const leaving of ["mouseleave", "focusout"]) {
    row.addEventListener(leaving, () => spotlight());
  }
}
document.getElementById("fit").addEventListener("click", fit);
addEventListener("themechange", redraw);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
fit();
container.dataset.drawn = graph.nodes().length;
