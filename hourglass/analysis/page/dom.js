// Elements are only ever built here, and a string always becomes a text node.

function build(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value != null && value !== false) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child != null && child !== false) node.append(child);
  return node;
}

/** `el("p.note", {title: "..."}, child, ...)`. The attributes are optional; a function among them is a listener. */
function maker(namespace) {
  return (selector, ...rest) => {
    const [tag, ...classes] = selector.split(".");
    const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
    const node = build(document.createElementNS(namespace, tag), attributes, rest);
    node.classList.add(...classes);
    return node;
  };
}
const el = maker("http://www.w3.org/1999/xhtml");
const svg = maker("http://www.w3.org/2000/svg");

function fill(node, ...children) {
  node.replaceChildren();
  return build(node, {}, children);
}

const range = (count) => Array.from({ length: count }, (_, index) => index);
const sum = (values) => values.reduce((total, value) => total + value, 0);
const most = (values) => values.reduce((highest, value) => Math.max(highest, value), 0);
const count = (number) => number.toLocaleString("en");
const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const dollars = (amount) => "$" + (amount >= 0.1 ? amount.toFixed(2) : +amount.toPrecision(2));
const asText = (value) => (typeof value === "string" ? value : (JSON.stringify(value) ?? ""));
const symbol = (field) => (field === "phi" ? "φ" : field === "rule" ? "T" : field);

/** One of the page's blocks of data. */
async function unpack(id) {
  if (id !== "overview" && document.readyState === "loading") {
    await new Promise((loaded) => document.addEventListener("DOMContentLoaded", loaded));
  }
  const packed = atob(document.getElementById(id).textContent);
  const bytes = new Uint8Array(packed.length).map((_, index) => packed.charCodeAt(index));
  const json = await new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).text();
  const exact = (_, value, context) =>
    Number.isInteger(value) && !Number.isSafeInteger(value) && context ? JSON.rawJSON(context.source) : value;
  return JSON.parse(json, /[[,:]-?\d{16}/.test(json) ? exact : undefined);
}

/** A fold whose content is made when it is first opened. */
function fold(title, content, open = false) {
  const node = el("details", { open, toggle: () => node.children.length < 2 && build(node, {}, [content()]) });
  return build(node, {}, [el("summary", title), open && content()]);
}

/** The first few of many items, with a button for more. */
function paged(parent, items, draw, size) {
  let shown = 0;
  const more = el("button.more", { click: () => extend() });
  function extend() {
    build(parent, {}, items.slice(shown, (shown += size)).map(draw));
    more.textContent = `Show more (${count(items.length - shown)} left)`;
    more.hidden = shown >= items.length;
  }
  extend();
  return more;
}

function table({ title, caption, header, body, labels }) {
  const cells = (tag, row) => row.map((cell, index) => el(index < labels ? `${tag}.words` : tag, cell));
  const rows = body.map((row) => el("tr", cells("td", row)));
  return el(
    "div.card",
    el("h3", title, body.length > 12 && el("small", ` ${count(body.length)} rows`)),
    el("div.scroll", el("table", el("thead", el("tr", cells("th", header))), el("tbody", rows))),
    caption && el("p.caption", caption),
  );
}
