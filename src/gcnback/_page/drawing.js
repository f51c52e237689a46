// Elements, graphs and charts. Text from the input enters the page only as text nodes.

function fill(made, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") made.addEventListener(name, value);
    else if (value !== undefined) made.setAttribute(name, value);
  }
  for (const child of children.flat()) made.append(child);
  return made;
}

const element = (tag, attributes, ...children) =>
  fill(document.createElement(tag), attributes, children);
const shape = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const classes = (flags) => Object.keys(flags).filter((name) => flags[name]).join(" ");
const largest = (numbers) => numbers.reduce((a, b) => Math.max(a, b), 0);

const BOX = 20, GAP = 14, MARGIN = 12, LETTER = 6.8, LANE = 4;

// Sorts the nodes into layers. Their order is topological but for the edges of loops.
function layersOf(nodes, edges) {
  nodes.forEach((node, order) => Object.assign(node, { order, layer: 0, above: [], below: [] }));
  const forward = edges.filter(({ from, to }) => from.order < to.order);
  for (const { from, to } of forward) from.below.push(to), to.above.push(from);
  for (const node of nodes) node.layer = largest(node.above.map((above) => above.layer + 1));
  for (const leaf of nodes.filter((node) => !node.above.length && node.below.length)) {
    leaf.layer = Math.min(...leaf.below.map((below) => below.layer)) - 1;
  }
  const layers = Array.from({ length: largest(nodes.map((node) => node.layer + 1)) }, () => []);
  for (const node of nodes) {
    Object.assign(node, { width: node.label.length * LETTER + 12, parents: [] });
    layers[node.layer].push(node);
  }
  // An edge keeps a lane of its own in each layer that it passes, so it crosses no box.
  for (const edge of forward) {
    edge.route = [edge.from];
    for (let layer = edge.from.layer + 1; layer < edge.to.layer; layer++) {
      const bend = { layer, width: LANE, parents: [edge.route.at(-1)] };
      layers[layer].push(bend), edge.route.push(bend);
    }
    edge.to.parents.push(edge.route.at(-1)), edge.route.push(edge.to);
  }
  return layers;
}

// Orders each layer by where its nodes' parents are, and centres it. Gives the width of all.
function place(layers) {
  const widthOf = (layer) => layer.reduce((sum, node) => sum + node.width + GAP, GAP);
  const width = largest(layers.map(widthOf)) + 4 * MARGIN;
  const pull = ({ parents }) =>
    parents.length ? parents.reduce((sum, parent) => sum + parent.x, 0) / parents.length : width;
  for (const layer of layers) {
    let left = (width - widthOf(layer)) / 2 + GAP;
    for (const node of layer.sort((a, b) => pull(a) - pull(b))) {
      node.x = left + node.width / 2;
      node.y = MARGIN + node.layer * (BOX + GAP + 4);
      left += node.width + GAP;
    }
  }
  return width;
}

function pathOf({ from, to, route }) {
  if (!route) {
    const [start, end] = [from.x + from.width / 2, to.x + to.width / 2];
    const [side, low, high] = [Math.max(start, end) + 3 * MARGIN, from.y + BOX - 5, to.y + 5];
    return `M${start},${low}C${side},${low} ${side},${high} ${end},${high}`;
  }
  const steps = route.slice(1).map((next, i) => {
    const middle = (route[i].y + BOX + next.y) / 2;
    return `V${route[i].y + BOX}C${route[i].x},${middle} ${next.x},${middle} ${next.x},${next.y}`;
  });
  return `M${from.x},${from.y + BOX}${steps.join("")}`;
}

// A node is {label, title, kind, click}; an edge is {from, to, dashed}.
function graph(nodes, edges) {
  const layers = layersOf(nodes, edges);
  const [width, height] = [place(layers), layers.length * (BOX + GAP + 4) + MARGIN];
  const arrow = shape(
    "marker",
    { id: "arrow", refX: 6, refY: 3, markerWidth: 6, markerHeight: 6, orient: "auto" },
    shape("path", { class: "arrow", d: "M0,0L6,3L0,6z" }),
  );
  const lines = edges.map((edge) => {
    const kind = classes({ edge: true, dashed: edge.dashed });
    return shape("path", { class: kind, d: pathOf(edge), "marker-end": "url(#arrow)" });
  });
  const boxes = nodes.map(({ x, y, width, label, title, kind, click }) =>
    shape(
      "g",
      { class: `node ${kind}`, click },
      shape("title", {}, title),
      shape("rect", { x: x - width / 2, y, width, height: BOX, rx: 4 }),
      shape("text", { x, y: y + 14, "text-anchor": "middle" }, label),
    ),
  );
  return shape("svg", { width, height }, arrow, lines, boxes);
}

// A point is {title, kind, click}; a curve is {name, kind, values}, with a value for each point.
function chart(points, curves, width, height) {
  const [step, band] = [(width - 2 * MARGIN) / points.length, height / curves.length];
  const strips = points.map(({ title, kind, click }, i) => {
    const box = { x: MARGIN + i * step, width: step, height };
    return shape("rect", { class: `strip ${kind}`, click, ...box }, shape("title", {}, title));
  });
  const drawn = curves.map(({ name, kind, values }, row) => {
    const [peak, base] = [largest(values), (row + 1) * band - 6];
    const steps = values.map((value) => `V${base - (value / (peak || 1)) * (band - 30)}h${step}`);
    return shape(
      "g",
      { class: kind, "pointer-events": "none" },
      shape("path", { class: "curve", d: `M${MARGIN},${base}${steps.join("")}V${base}z` }),
      shape("text", { x: MARGIN, y: row * band + 16 }, `${name}: at most ${peak}`),
    );
  });
  return shape("svg", { width, height }, strips, drawn);
}
