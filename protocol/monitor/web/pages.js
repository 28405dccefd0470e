// What stands under the graph. Each page gives a heading and details, and a query's also charts.

import { ask, records } from "./data.js";
import { badge, grid, html, linkTo } from "./dom.js";
import { bytes, duration, rate, whole } from "./format.js";
import { plan } from "./plan.js";

const card = (title, ...contents) => html("section", { class: "card" }, html("h3", { class: "bar" }, title), contents);
const title = (name, ...rest) => html("div", { class: "title" }, html("h2", {}, name), rest);
const figures = (pairs) => html("dl", {}, Object.entries(pairs).map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value))));

export function listPage({ queries }) {
  return {
    details: card("Queries", grid([
      ["Name", null, (q) => html("a", { href: linkTo("query", q.name) }, q.name)],
      ["Status", null, (q) => badge(q.status)],
      ["In", "number", (q) => rate(q.rate_in)],
      ["Out", "number", (q) => rate(q.rate_out)],
      ["Backlog", "number", (q) => whole(q.backlog)],
      ["Watermark delay", "number", (q) => duration(q.delay)],
      ["State", "number", (q) => bytes(q.state_bytes)],
      ["Rejected", "number", (q) => whole(q.rows_rejected)],
      ["Waiting for", "wide", (q) => (q.error ? html("span", { class: "error" }, q.error) : q.waiting_for)],
    ], queries, "No queries.")),
  };
}

const batchList = (batches) => grid([
  ["Batch", "number", (b) => whole(b.batch)],
  ["Status", null, (b) => b.status],
  ["Started", null, (b) => b.started_at],
  ["Took", "number", (b) => duration(b.seconds)],
  ["Rows in", "number", (b) => whole(b.rows_in)],
  ["Rows out", "number", (b) => whole(b.rows_out)],
  ["Watermark", null, (b) => b.watermark],
  ["Restorable", null, (b) => (b.restorable === "t" ? "yes" : "no")],
  ["Offsets", "wide", (b) => html("code", {}, b.offsets)],
], batches, "No batches yet.");

// rawGrid shows a table as the server sent it.
const rawGrid = ({ columns, rows }, whenEmpty) => grid(
  columns.map(({ name, number }, i) => [name, number ? "number" : "value", (row) => row[i] ?? html("span", { class: "null" }, "NULL")]),
  rows, whenEmpty);

let lastRejects = {};

// Rejects are costly to read, so they are read again only when their count changes.
async function rejectList({ name, rows_rejected: count }) {
  if (lastRejects.name !== name || lastRejects.count !== count) lastRejects = { name, count, ...(await ask("rejects", name)) };
  return rawGrid(lastRejects.rejects, count > 0 ? "Its rejects have expired, or this role may not read its inputs." : "No row has been rejected.");
}

export async function queryPage({ queries }, name, tab) {
  const query = queries.find((q) => q.name === name);
  if (!query) throw new Error(`There is no query "${name}".`);
  const answer = await ask("query", name);
  const batches = records(answer.batches);
  const tabs = new Map([
    ["Plan", () => plan(answer.plan.rows.flat(), records(answer.operators))],
    ["Batches", () => batchList(batches)],
    ["Rejects", () => rejectList(query)],
  ]);
  const current = tabs.has(tab) ? tab : "Plan";
  const links = [...tabs.keys()].map((t) => html("a", { href: linkTo("query", name, t), "aria-current": t === current ? "true" : null }, t));
  return {
    heading: [
      title(name, badge(query.status), figures({
        Batch: whole(query.batch), "Rows in": whole(query.rows_in), "Rows out": whole(query.rows_out), Rejected: whole(query.rows_rejected),
        Checkpoint: bytes(query.checkpoint_bytes), Watermark: query.watermark?.replace(/\.\d+/, "") ?? "none",
      })),
      query.error && html("p", { class: "notice error" }, query.error),
      query.waiting_for && html("p", { class: "waiting" }, html("span", {}, "Waiting for "), query.waiting_for),
    ],
    charts: [query.history, batches],
    details: html("section", { class: "card" }, html("nav", { class: "bar" }, links), await tabs.get(current)()),
  };
}

let lastChanges = {};

export async function sinkPage(name) {
  const { sink, rows, changes } = await ask("sink", name);
  const [{ size, mode }] = records(sink);
  if (lastChanges.name !== name || !changes || changes.rows.length > 0) lastChanges = { name, changes };
  return {
    heading: title(name, html("span", { class: "badge" }, `${mode} sink`), figures({ Rows: whole(size) })),
    details: [
      changes && card("A sample of its latest changes", rawGrid(lastChanges.changes ?? changes, "None since this page opened.")),
      card(size > rows.rows.length ? `${rows.rows.length} of its rows` : "Rows", rawGrid(rows, "The sink is empty.")),
    ],
  };
}
