// The console: once a second it asks the server, and draws the page that the address's fragment names.

import { hideCharts, showCharts } from "./charts.js";
import { overview } from "./data.js";
import { html, show } from "./dom.js";
import { graph } from "./graph.js";
import { listPage, queryPage, sinkPage } from "./pages.js";

const REFRESH_MS = 1000;
let timer;
// A refresh that a later one has overtaken draws nothing.
let latest = 0;

function summary({ role, queries }) {
  const counts = [...Map.groupBy(queries, (query) => query.status)];
  return [
    counts.map(([status, list]) => html("span", { class: `badge ${status}` }, `${list.length} ${status}`)),
    html("span", { class: "role" }, `${role} · times in UTC`),
  ];
}

async function page(state, selected) {
  if (selected.has("query")) return queryPage(state, selected.get("query"), selected.get("tab"));
  if (selected.has("sink")) return sinkPage(selected.get("sink"));
  return listPage(state);
}

function draw(state, selected, { heading, charts, details }) {
  show("summary", summary(state));
  show("graph", graph(state, selected));
  show("heading", heading);
  show("details", details);
  if (charts) showCharts(...charts);
  else hideCharts();
}

async function refresh() {
  clearTimeout(timer);
  const turn = ++latest;
  const selected = new URLSearchParams(location.hash.slice(1));
  let problem;
  const failed = (error) => void (problem = error.message);
  const state = await overview().catch(failed);
  const contents = state && (await page(state, selected).catch(failed));
  if (turn !== latest) return;
  timer = setTimeout(refresh, REFRESH_MS);
  show("problem", problem && html("p", { class: "notice error" }, problem));
  document.body.classList.toggle("stale", !state);
  if (state) draw(state, selected, contents ?? {});
}

addEventListener("hashchange", refresh);
refresh();
