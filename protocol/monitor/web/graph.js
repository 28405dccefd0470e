// The graph of streams, queries and sinks, flowing from left to right.

import { html, linkTo, svg } from "./dom.js";
import { count, rate } from "./format.js";

const BOX = { width: 172, height: 50 };
const STEP = { x: 244, y: 64 };
const MARGIN = 16;

function connect({ streams, sinks, queries }) {
  const relations = new Map();
  const add = (name, fields) => relations.set(name, { name, from: [], to: [], ...fields }).get(name);
  for (const { name, connector } of streams) add(name, { kind: "stream", note: `${connector ?? "stored"} stream` });
  for (const { name, connector, mode } of sinks) add(name, { kind: "sink", note: `${mode} sink · ${connector ?? "stored"}`, opens: !connector });
  // What is left is a table, or something that this role may not use.
  const relation = (name) => relations.get(name) ?? add(name, { kind: "relation", note: "relation" });

  const edges = [];
  const join = (from, to, flow) => {
    from.to.push(to);
    to.from.push(from);
    edges.push({ from, to, flow });
  };
  const boxes = queries.map((query) => {
    const box = { name: query.name, kind: "query", status: query.status, note: noteOn(query), opens: true, from: [], to: [] };
    for (const input of query.inputs) join(relation(input), box, query.rate_in);
    join(box, relation(query.sink), query.rate_out);
    return box;
  });
  return { nodes: [...relations.values(), ...boxes], edges };
}

function noteOn({ status, backlog, rate_in }) {
  if (status !== "running") return status;
  return backlog > 0 && backlog > rate_in ? `${count(backlog)} behind` : `reading ${rate(rate_in)}`;
}

// arrange gives each node a column, after all that it reads, and a row, near what it reads.
function arrange(nodes) {
  const columnOf = (node) => (node.column ??= Math.max(-1, ...node.from.map(columnOf)) + 1);
  nodes.forEach(columnOf);
  const sources = nodes.filter((node) => node.from.length === 0);
  for (const source of sources.filter((node) => node.to.length > 0)) source.column = Math.min(...source.to.map(columnOf)) - 1;

  const taken = new Set();
  let height = 0;
  const place = (node, row) => {
    while (taken.has(`${node.column} ${row}`)) row++;
    taken.add(`${node.column} ${row}`);
    node.row = row;
    height = Math.max(height, row + 1);
    for (const next of node.to) if (next.row === undefined) place(next, row);
  };
  for (const source of sources) {
    const joinsOthers = source.to.length > 0 && source.to.every((next) => next.row !== undefined);
    place(source, joinsOthers ? source.to[0].row : height);
  }
  for (const node of nodes) Object.assign(node, { x: MARGIN + node.column * STEP.x, y: MARGIN + node.row * STEP.y });
}

function drawEdge({ from, to, flow }) {
  const [x1, y1, x2, y2] = [from.x + BOX.width, from.y + BOX.height / 2, to.x, to.y + BOX.height / 2];
  const half = (STEP.x - BOX.width) / 2;
  const bend = x2 - 2 * half;
  return svg("g", { class: flow > 0 ? "edge flowing" : "edge" },
    svg("path", { d: `M${x1} ${y1}H${bend}C${bend + half} ${y1} ${bend + half} ${y2} ${x2 - 5} ${y2}m-4 -4l4 4l-4 4` }),
    from.kind === "query" && flow != null && svg("text", { x: bend + half, y: (y1 + y2) / 2 - 6 }, rate(flow)));
}

function drawNode({ name, kind, note, status, opens, x, y }, selected) {
  const chosen = selected.get(kind) === name;
  const letters = [...name];
  return svg(opens ? "a" : "g", { class: `node ${kind} ${status ?? ""}`, href: opens ? linkTo(kind, name) : null, "aria-current": chosen ? "true" : null },
    svg("title", {}, `${kind} ${name}`),
    svg("rect", { x, y, ...BOX, rx: kind === "query" ? BOX.height / 2 : 6 }),
    status && svg("circle", { cx: x + 20, cy: y + BOX.height / 2, r: 4.5 }),
    svg("text", { class: "name", x: x + (status ? 34 : 14), y: y + 22 }, letters.length > 17 ? `${letters.slice(0, 16).join("")}…` : name),
    svg("text", { class: "note", x: x + (status ? 34 : 14), y: y + 38 }, note));
}

export function graph(overview, selected) {
  const { nodes, edges } = connect(overview);
  if (nodes.length === 0) return html("p", { class: "empty" }, "There is nothing here yet. Connect with psql and CREATE STREAM.");
  arrange(nodes);
  const extent = (axis, size) => Math.max(...nodes.map((node) => node[axis])) + size + MARGIN;
  return svg("svg", { width: extent("x", BOX.width), height: extent("y", BOX.height) },
    edges.map(drawEdge), nodes.map((node) => drawNode(node, selected)));
}
