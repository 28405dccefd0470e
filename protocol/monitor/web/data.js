// What the server says, and the recent history of each query.

const KEPT_SECONDS = 300;
// A rate is a mean over this long, so that batches do not make it jump.
const RATE_SECONDS = 3;

// ask returns a view's tables, by name.
export async function ask(view, name = "") {
  // The page's own address may hold a login, which fetch refuses.
  const url = new URL(`api/${view}?${new URLSearchParams({ name })}`, location.origin + location.pathname);
  const response = await fetch(url, { signal: AbortSignal.timeout(30_000) }).catch(() => {
    throw new Error("The server does not answer.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

// records turns a table's rows into objects.
export const records = ({ columns, rows }) =>
  rows.map((row) => Object.fromEntries(columns.map(({ name, number }, i) => [name, number && row[i] !== null ? Number(row[i]) : row[i]])));

let histories = new Map();

// overview returns every stream, sink and query. A query also has its inputs, its rates and its history.
export async function overview() {
  const answer = await ask("overview");
  const inputs = Map.groupBy(records(answer.inputs), (input) => input.query);
  const queries = records(answer.queries).map((query) => ({
    ...remember(query),
    inputs: (inputs.get(query.name) ?? []).map((input) => input.relation),
  }));
  histories = new Map(queries.map((query) => [query.name, query.history]));
  return { role: records(answer.session)[0].role, queries, streams: records(answer.streams), sinks: records(answer.sinks) };
}

function remember(query) {
  const earlier = (histories.get(query.name) ?? []).filter((old) => old.seen_at > query.seen_at - KEPT_SECONDS && old.seen_at < query.seen_at);
  const base = earlier.findLast((old) => old.seen_at <= query.seen_at - RATE_SECONDS) ?? earlier[0];
  // A rewind takes the counts back.
  const speed = (field) => (base ? Math.max(0, query[field] - base[field]) / (query.seen_at - base.seen_at) : null);
  const sample = { ...query, rate_in: speed("rows_in"), rate_out: speed("rows_out") };
  return { ...sample, history: [...earlier, sample] };
}
