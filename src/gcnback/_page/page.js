// The columns, and what a click does. A value is followed by the source line that it comes from.

const byId = (id) => document.getElementById(id);
const facts = JSON.parse(byId("facts").textContent);
const VALUE = /(%(?:"[^"]*"|[-\w$.]+))/;
const MOST_NODES = 120;
const view = { columns: [], shown: [], current: undefined, block: 0, line: undefined };

const namesIn = (text) => text.split(VALUE).filter((_, i) => i % 2);
const kindOf = ({ divergent }) => classes({ divergent, uniform: divergent === false });
const isFollowed = (row) => row.line !== undefined && row.line === view.line;

function partsOf({ text }) {
  const [results, operation] = /^\s*(%.*?) = (.*)/.exec(text)?.slice(1) ?? ["", text.trim()];
  return { results: namesIn(results), opcode: operation.split(" ")[0], uses: namesIn(operation) };
}

// Columns

function sourceColumn(columns) {
  const divergence = new Map();
  for (const { line, divergent } of columns.find(({ name }) => name === "divergence")?.rows ?? []) {
    if (divergent !== undefined) divergence.set(line, divergent || (divergence.get(line) ?? false));
  }
  const rows = facts.source.map((text, i) => ({
    text,
    line: i + 1,
    divergent: divergence.get(i + 1),
  }));
  return { name: facts.file ?? "source", about: "the input", stage: "source", rows };
}

function drawRow(column, row, peak) {
  const number = column.stage === "source" ? row.line : undefined;
  const click = (event) => follow(column, row, event.target.closest(".value")?.textContent);
  row.element = element(
    "div",
    { class: `row ${kindOf(row)} ${row.change ?? ""}`, "data-number": number, click },
    row.pressure ? drawGauge(row.pressure, peak) : [],
    row.text.split(VALUE).map((part, i) => (i % 2 ? drawValue(part) : part)),
    row.origin ? drawOrigin(row.origin) : [],
  );
  return row.element;
}

// The folder of a file takes too much room, so only the tip has it.
const drawOrigin = (origin) =>
  element("span", { class: "origin", title: origin }, origin.split(/[/\\]/).at(-1));
const drawValue = (name) => element("span", { class: "value" }, name);
const describePressure = ([vector, scalar]) => `${vector} VGPRs and ${scalar} SGPRs live`;

function drawGauge(pressure, peak) {
  const style = `--share: ${(100 * pressure[0]) / (peak || 1)}%`;
  return element("span", { class: "gauge", style, title: describePressure(pressure) });
}

function drawColumn(column) {
  const count = (change) => column.rows.filter((row) => row.change === change).length;
  const [added, removed] = [count("added"), count("removed")];
  const peak = largest(column.rows.map((row) => row.pressure?.[0] ?? 0));
  const tally = element("small", {}, added + removed ? `+${added} −${removed}` : "");
  column.code = element("div", { class: "code" }, column.rows.map((r) => drawRow(column, r, peak)));
  column.element = element(
    "section",
    { "data-pass": column.stage === "source" ? undefined : column.name },
    element("h2", { title: column.about, click: () => choose(column) }, column.name, tally),
    column.code,
  );
  return column.element;
}

function drawButton(column) {
  const title = column.rows ? column.about : `${column.about} (changed nothing)`;
  const click = () => {
    byId("columns").scrollLeft = column.element.offsetLeft;
    choose(column);
  };
  column.button = element("button", { title, click }, column.name);
  column.button.disabled = !column.rows;
  return column.button;
}

function showFunction({ name, summary, loops, columns }) {
  const source = sourceColumn(columns);
  const passes = columns.filter((column) => column.rows);
  const assembly = passes.at(-1)?.stage === "code" ? passes.splice(-1) : [];
  Object.assign(view, { columns, shown: [source, ...passes, ...assembly], block: 0 });
  view.line = undefined;
  document.title = `${name} · gcnback report`;
  byId("summary").textContent = summary;
  byId("source").replaceChildren(drawColumn(source));
  byId("columns").replaceChildren(...passes.map(drawColumn));
  byId("assembly").replaceChildren(...assembly.map(drawColumn));
  byId("passes").replaceChildren(...columns.map(drawButton));
  byId("loops-caption").textContent = "Loops: each unit's share of the time, by a model";
  byId("loops").replaceChildren(...loops.map((loop) => drawLoop(loop, assembly[0])));
  if (!passes.length) return;
  const lines = passes[0].rows.map((row) => row.line).filter(Boolean);
  const first = lines.reduce((a, b) => Math.min(a, b), lines[0] ?? 1);
  reveal(source.code, source.rows[first - 1].element);
  choose(passes[0]);
}

// Loops

function drawUnit({ name, cycles, bounds }, loop) {
  const [kind, share] = [bounds ? "divergent" : "uniform", (100 * cycles) / loop.cycles];
  return [
    element("span", {}, name),
    element("span", { class: `bar ${kind}`, style: `--share: ${share}%` }),
    element("output", {}, cycles),
  ];
}

function drawLoop(loop, assembly) {
  const { offset, depth, instructions, waves, verdict } = loop;
  const details =
    `${instructions} instructions; occupancy ${waves}; ` +
    `${loop.cycles_alone} cycles for a wave alone`;
  const style = `padding-left: ${10 * depth}px`;
  const made = element(
    "div",
    { class: "loop", style, click: () => markLoop(loop, made, assembly) },
    element("p", {}, element("b", {}, `0x${offset.toString(16)}`), `: ${verdict}`),
    element("p", {}, element("small", {}, details)),
    loop.units.flatMap((unit) => drawUnit(unit, loop)),
  );
  return made;
}

function markLoop({ body }, entry, assembly) {
  for (const old of document.querySelectorAll(".row.followed, .loop.followed")) {
    old.classList.remove("followed");
  }
  entry.classList.add("followed");
  const isCode = ({ text, change }) => /^\s+([a-z]|\.long)/.test(text) && change !== "removed";
  const code = assembly.rows.filter(isCode);
  for (const index of body) code[index]?.element.classList.add("followed");
  if (code[body[0]]) reveal(assembly.code, code[body[0]].element);
}

// Following a value

function reveal(scroller, target) {
  const [inner, outer] = [target.getBoundingClientRect(), scroller.getBoundingClientRect()];
  if (inner.top < outer.top || inner.bottom > outer.bottom) {
    scroller.scrollTop += inner.top - outer.top - outer.height / 3;
  }
}

// A column goes to the followed value once it is in sight, which spares the layout of the others.
const arrivals = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    arrivals.unobserve(target);
    const first = target.querySelector(".row.followed");
    if (first) reveal(target.querySelector(".code"), first);
  }
});

// In the source, names start anew in each function, whose first line defines its arguments.
function definitionOf(name, column, row) {
  let rows = column.rows.filter(({ change }) => change !== "removed");
  if (column.stage === "source") {
    const opens = ({ text }) => /^\s*define\b/.test(text);
    const first = Math.max(rows.slice(0, row.line).findLastIndex(opens), 0);
    const next = rows.findIndex((other, i) => i > first && opens(other));
    rows = rows.slice(first, next < 0 ? undefined : next);
    if (namesIn(rows[0].text).includes(name)) return rows[0];
  }
  return rows.find((other) => other.text.includes(name) && partsOf(other).results.includes(name));
}

function follow(column, clicked, name) {
  const row = (name && definitionOf(name, column, clicked)) || clicked;
  view.line = row.line;
  arrivals.disconnect();
  document.querySelector(".loop.followed")?.classList.remove("followed");
  for (const other of view.shown) {
    for (const each of other.rows) {
      each.element.classList.toggle("followed", isFollowed(each) || each === row);
    }
    if (other !== column) arrivals.observe(other.element);
  }
  for (const old of document.querySelectorAll(".value.followed")) old.classList.remove("followed");
  for (const value of name ? column.code.querySelectorAll(".value") : []) {
    value.classList.toggle("followed", value.textContent === name);
  }
  choose(column.blocks?.length ? column : view.current, row.block);
}

// The drawings

function choose(column, block) {
  if (!column?.blocks) return;
  view.current = column;
  for (const other of view.shown) {
    other.element.classList.toggle("current", other === column);
    other.button?.setAttribute("aria-pressed", other === column);
  }
  // Machine code has no graphs of its own, so it shows those of the last MIR.
  const drawn = column.blocks.length ? column : view.shown.findLast((c) => c.blocks?.length);
  view.block = block ?? drawn.rows.find(isFollowed)?.block ?? 0;
  drawCfg(drawn);
  drawDag(drawn);
  drawPressure(drawn.stage === "mir" ? drawn : view.shown.findLast((c) => c.stage === "mir"));
}

function present(id, caption, drawing) {
  byId(`${id}-caption`).textContent = caption;
  byId(id).replaceChildren(drawing);
  const node = byId(id).querySelector(".node.followed") ?? byId(id).querySelector(".node");
  if (!node) return;
  const [inner, outer] = [node.getBoundingClientRect(), byId(id).getBoundingClientRect()];
  byId(id).scrollLeft += inner.left + inner.width / 2 - (outer.left + outer.width / 2);
  reveal(byId(id), node);
}

const labelOf = (column, block) => `${column.stage === "dag" ? "b" : "bb"}${block}`;

function drawCfg(column) {
  const heads = new Map(column.rows.toReversed().map((row) => [row.block, row]));
  const nodes = new Map();
  for (const { index } of column.blocks) {
    const click = () => (reveal(column.code, heads.get(index).element), choose(column, index));
    const kind = classes({ followed: index === view.block });
    nodes.set(index, { label: labelOf(column, index), title: heads.get(index).text, kind, click });
  }
  const edges = column.blocks.flatMap(({ index, lane, wave }) =>
    [...lane, ...wave].map((to, i) => ({
      from: nodes.get(index),
      to: nodes.get(to),
      dashed: i >= lane.length,
    })),
  );
  const key = edges.some((edge) => edge.dashed) ? " (dashed: wave only)" : "";
  present("cfg", `CFG after ${column.name}${key}`, graph([...nodes.values()], edges));
}

function drawDag(column) {
  const all = column.rows.filter((row) => row.block === view.block).slice(1);
  const latest = Math.max(all.length - MOST_NODES, 0);
  const start = Math.min(Math.max(all.findIndex(isFollowed) - MOST_NODES / 2, 0), latest);
  const rows = all.slice(start, start + MOST_NODES);
  const nodes = rows.map((row) => {
    const { results, opcode, uses } = partsOf(row);
    const kind = `${kindOf(row)} ${classes({ followed: isFollowed(row) })}`;
    const label = [...results.slice(0, 1), opcode].join(" ");
    return { label, title: row.text.trim(), kind, click: () => follow(column, row), results, uses };
  });
  const makers = new Map(nodes.flatMap((node) => node.results.map((name) => [name, node])));
  const outside = [...new Set(nodes.flatMap((node) => node.uses))]
    .filter((name) => !makers.has(name))
    .map((name) => {
      const click = () => follow(column, rows[0], name);
      makers.set(name, { label: name, title: "made elsewhere", kind: "outside", click });
      return makers.get(name);
    });
  const edges = nodes.flatMap((to) => to.uses.map((name) => ({ from: makers.get(name), to })));
  const part = rows.length < all.length ? `, ${rows.length} of ${all.length} nodes` : "";
  const caption = `DAG of ${labelOf(column, view.block)} after ${column.name}${part}`;
  present("dag", caption, graph([...outside, ...nodes], edges));
}

function drawPressure(column) {
  if (!column) return present("pressure", "No code: every call of this function was inlined", "");
  const rows = column.rows.filter((row) => row.pressure);
  const points = rows.map((row) => ({
    title: `${row.text.trim()}\n${describePressure(row.pressure)}`,
    kind: classes({ followed: isFollowed(row) }),
    click: () => (follow(column, row), reveal(column.code, row.element)),
  }));
  const curves = [
    { name: "VGPRs", kind: "divergent", values: rows.map((row) => row.pressure[0]) },
    { name: "SGPRs", kind: "uniform", values: rows.map((row) => row.pressure[1]) },
  ];
  const caption = `Register pressure after ${column.name}`;
  present("pressure", caption, ""); // the caption takes its room first
  const { clientWidth, clientHeight } = byId("pressure");
  const size = [Math.max(clientWidth, 120), Math.max(clientHeight - 1, 100)];
  present("pressure", caption, chart(points, curves, ...size));
}

byId("target").textContent = facts.target;
fill(byId("function"), { change: (event) => showFunction(facts.functions[event.target.value]) }, [
  facts.functions.map(({ name }, value) => element("option", { value }, name)),
]);
addEventListener("resize", () => choose(view.current, view.block));
showFunction(facts.functions[0] ?? { name: "no functions", summary: "", loops: [], columns: [] });
