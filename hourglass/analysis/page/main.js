// The page: scores, the grid of samples, and the tables under it.

const CELLS_AT_ONCE = 8000;
const report = await unpack("overview");
const { tasks, methods } = report;

for (const method of methods) {
  colour(method.name);
  method.width = most(method.cells.map((cells) => cells.length));
}

const kindsIn = (row, chosen) => chosen.map((method) => method.cells[row].map(kindOf));
const present = new Set(tasks.flatMap((_, row) => kindsIn(row, methods).flat()));
const FILTERS = new Map([
  ["all tasks", () => true],
  ["methods disagree", (kinds) => new Set(kinds.map((own) => own.includes("right"))).size > 1],
  ["never solved", (kinds) => !kinds.flat().includes("right")],
  ...Object.entries(KINDS)
    .filter(([kind]) => present.has(kind))
    .map(([kind, words]) => [`a sample is: ${words}`, (kinds) => kinds.flat().includes(kind)]),
]);

const options = (label, names) =>
  el(
    "select",
    { "aria-label": label, change: drawGrid },
    names.map((name) => el("option", name)),
  );
const search = el("input", {
  type: "search",
  placeholder: "Find a task",
  "aria-label": "Find a task",
  input: drawGrid,
});
const filter = options("Tasks", [...FILTERS.keys()]);
const only = options("Method", ["all methods", ...methods.map(({ name }) => name)]);
const [board, viewer] = [el("div.board", { click: clicked, keydown: stepped }), el("div.card.viewer")];
let current;

function drawGrid() {
  const chosen = only.selectedIndex ? [methods[only.selectedIndex - 1]] : methods;
  const sought = search.value.trim().toLowerCase();
  const rows = range(tasks.length).filter(
    (row) =>
      `${tasks[row].id} ${tasks[row].band ?? ""}`.toLowerCase().includes(sought) &&
      FILTERS.get(filter.value)(kindsIn(row, chosen)),
  );
  const square = (row, method) => (cell, place) => {
    const [id, kind] = [idOf(row, method, place), kindOf(cell)];
    const title = `${nameOf(method, cell)}: ${KINDS[kind]}`;
    return el(`button.cell.${kind}${cell.consensus ? ".submitted" : ""}`, {
      "data-id": id,
      title,
      tabindex: id === current ? 0 : -1,
    });
  };
  const line = (row) =>
    el(
      "tr",
      el("th", { title: tasks[row].id }, tasks[row].id),
      chosen.map((method) => el("td", method.cells[row].map(square(row, method)))),
    );
  const head = el(
    chosen.length > 3 ? "tr.upright" : "tr",
    el("th", plural(rows.length, "task")),
    chosen.map(({ name }) => el("th", el("span", name))),
  );
  const body = el("tbody");
  const more = paged(body, rows, line, Math.min(500, Math.ceil(CELLS_AT_ONCE / sum(chosen.map(({ width }) => width)))));
  fill(board, el("table", el("thead", head), body), more);
}

const idOf = (row, method, place) => `s-${row}-${methods.indexOf(method)}-${place}`;
const squareOf = (id) => board.querySelector(`[data-id="${id}"]`);

async function open(id) {
  squareOf(current)?.setAttribute("tabindex", -1);
  squareOf((current = id))?.setAttribute("tabindex", 0);
  const [row, column, place] = id.split("-").slice(1).map(Number);
  const [problem, block] = await Promise.all([unpack(`task-${row}`), unpack(`samples-${row}-${column}`)]);
  if (id !== current) return;
  const method = methods[column];
  const cells = method.cells[row];
  const link = (cell) => el("a", { href: `#${idOf(row, method, cells.indexOf(cell))}` }, `sample ${cell.sample}`);
  const view = cells[place].consensus ? submissionView : sampleView;
  fill(viewer, view(cells[place], { domain: report.domain, method, problem, block, cells, link }));
  viewer.dataset.showing = id;
}

function clicked({ target }) {
  if (!target.dataset.id) return;
  location.replace(`#${target.dataset.id}`); // so that a link to a sample can be shared
  if (viewer.getBoundingClientRect().top < 0) viewer.scrollIntoView();
}

function stepped(event) {
  const [down, across] =
    { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key] ?? [];
  if (down == null || !event.target.dataset.id) return;
  event.preventDefault();
  const line = event.target.closest("tr");
  const place = [...line.querySelectorAll(".cell")].indexOf(event.target) + across;
  const next = line.parentNode.rows[line.sectionRowIndex + down]?.querySelectorAll(".cell")[place];
  next?.focus();
  next?.click();
}

/** The sample that the address names, if there is one. */
function linked() {
  const [, row, column, place] = location.hash.match(/^#s-(\d+)-(\d+)-(\d+)$/) ?? [];
  return methods[column]?.cells[row]?.[place] && location.hash.slice(1);
}

const models = [...new Set(methods.flatMap((method) => method.models))];
const everyCell = methods.flatMap(({ cells }) => cells.flat());
const finished = everyCell.filter((cell) => cell.marks && !cell.consensus).length;
const [firstPlot, ...plots] = report.plots;
const legend = Object.entries(KINDS).map(
  ([kind, words]) => present.has(kind) && el("span", el(`i.cell.${kind}`), words),
);
const picker = el(
  "div.card.picker",
  el("div.filters", search, filter, methods.length > 1 && only),
  board,
  el(
    "p.legend",
    legend,
    everyCell.some((cell) => cell.consensus) && el("span", el("i.cell.lost.submitted"), "the two attempts"),
  ),
);
const diagnostics = [...plots.map(chart), ...report.diagnostics.map(table)];
const sections = [
  ["samples", "Samples", el("div.explorer", picker, viewer)],
  ["comparison", "Comparison", report.comparison.length > 0 && el("div.cards", report.comparison.map(table))],
  ["diagnostics", "Diagnostics", diagnostics.length > 0 && el("div.cards", diagnostics)],
].filter(([, , content]) => content);

document.title = `${report.runs.join(", ")} · Hourglass report`;
document.body.prepend(
  el(
    "main",
    el(
      "header",
      el("h1", report.title || "Hourglass report", !report.complete && el("span.badge.partly", "incomplete")),
      el(
        "p.facts",
        [
          report.runs.join(", "),
          report.domain,
          plural(tasks.length, "task"),
          plural(finished, "sample"),
          ...models,
        ].join(" · "),
      ),
      el(
        "nav",
        sections.map(([id, title]) => el("a", { href: `#${id}` }, title)),
      ),
    ),
    report.notes.length > 0 &&
      el(
        "ul.notes",
        report.notes.map((note) => el("li", note)),
      ),
    el("div.cards", el("div.stack", report.headline.map(table)), firstPlot && chart(firstPlot)),
    sections.map(([id, title, content]) => el("section", { id }, el("h2", title), content)),
    el("footer", `Written by Hourglass ${report.version}`),
  ),
);
drawGrid();
addEventListener("hashchange", () => linked() && open(linked()));
if (linked()) document.getElementById("samples").scrollIntoView();
open(linked() || (board.querySelector(".cell:not(.waiting)") ?? board.querySelector(".cell")).dataset.id);
