// Building and updating elements. A string only ever becomes a text node.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value != null) element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

const present = (children) => children.flat(Infinity).filter((child) => child != null && child !== false);

export const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// show gives the element with this id new contents. It keeps the nodes that
// stay, so that focus, selections and scrolling survive each refresh.
export function show(id, ...children) {
  patchChildren(document.getElementById(id), html("div", {}, children));
}

function patchChildren(target, source) {
  const wanted = [...source.childNodes];
  while (target.childNodes.length > wanted.length) target.lastChild.remove();
  wanted.forEach((node, i) => (i < target.childNodes.length ? patch(target.childNodes[i], node) : target.append(node)));
}

function patch(target, source) {
  if (target.isEqualNode(source)) return;
  if (target.nodeName !== source.nodeName || !(source instanceof Element)) return target.replaceWith(source);
  for (const name of target.getAttributeNames()) {
    if (!source.hasAttribute(name)) target.removeAttribute(name);
  }
  for (const { name, value } of source.attributes) target.setAttribute(name, value);
  patchChildren(target, source);
}

// grid lays out rows under columns, each of which is [title, class, function from a row to its cell].
export function grid(columns, rows, whenEmpty) {
  if (rows.length === 0) return html("p", { class: "empty" }, whenEmpty);
  const line = (row) => html("tr", {}, columns.map(([, style, cell]) => html("td", { class: style }, cell(row))));
  return html("div", { class: "scroll" }, html("table", {},
    html("thead", {}, html("tr", {}, columns.map(([title, style]) => html("th", { class: style, scope: "col" }, title)))),
    html("tbody", {}, rows.map(line))));
}

export const badge = (status) => html("span", { class: `badge ${status}` }, status);

export const linkTo = (kind, name, tab) => `#${new URLSearchParams({ [kind]: name, ...(tab && { tab }) })}`;
