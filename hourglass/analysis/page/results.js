// A sample's result, in its domain's own form.

const ARC_COLOURS = "#000000 #1e93ff #f93c31 #4fcc30 #ffdc00 #999999 #e53aa3 #ff851b #87d8f1 #921231".split(" ");

const isGrid = (value) =>
  Array.isArray(value) &&
  value[0]?.length > 0 &&
  value.every((row) => row?.length === value[0].length && Array.isArray(row) && row.every(isColour));
const isColour = (cell) => Number.isInteger(cell) && cell >= 0 && cell <= 9;
const figure = (caption, content) => el("figure", content, el("figcaption", caption));

/** With `expected`, each cell that differs from it is crossed. */
function grid(label, cells, expected, side = 230) {
  if (!isGrid(cells)) return figure(label, el("div.blank", "no grid"));
  const [rows, columns] = [cells.length, cells[0].length];
  const comparable = expected?.length === rows && expected[0].length === columns;
  const squares = ARC_COLOURS.map(() => "");
  const wrong = [];
  cells.forEach((row, r) =>
    row.forEach((cell, c) => {
      squares[cell] += `M${c} ${r}h1v1h-1z`;
      if (comparable && expected[r][c] !== cell) wrong.push([c, r]);
    }),
  );
  const scale = Math.min(26, side / Math.max(rows, columns));
  const easilyMissed = scale < 14 && wrong.length <= 20;
  const cross = ([c, r]) => `M${c + 0.2} ${r + 0.2}l.6 .6m0 -.6l-.6 .6`;
  const ring = ([c, r]) => `M${c - 0.8} ${r + 0.5}a1.3 1.3 0 0 0 2.6 0a1.3 1.3 0 0 0 -2.6 0`;
  const marks = [...wrong.map(cross), ...(easilyMissed ? wrong.map(ring) : [])].join("");
  const drawing = svg(
    "svg.grid",
    { viewBox: `0 0 ${columns} ${rows}`, width: columns * scale, height: rows * scale, role: "img" },
    squares.map((d, index) => d && svg("path.cells", { d, fill: ARC_COLOURS[index] })),
    marks && [svg("path.halo", { d: marks }), svg("path.cross", { d: marks })],
  );
  const fault = expected && (comparable ? wrong.length > 0 && plural(wrong.length, "wrong cell") : "wrong size");
  return figure([`${label} · ${rows}×${columns}`, fault && el("b.bad", ` ${fault}`)], drawing);
}

/** What the program gave for the first few examples that it missed, by index. */
function missedIn(feedback) {
  const misses = [feedback?.detail.wrong].flat().filter((miss) => miss?.example != null); // a user's check may differ
  return new Map(misses.map(({ example, got }) => [example, got]));
}

function queryGrids({ task: { queries }, answers }, index, predicted) {
  const query = grid(queries.length > 1 ? `Query ${index + 1}` : "Query", queries[index]);
  return el("div.figures", query, answers && grid("Answer", answers[index]), predicted);
}

function gridsView({ problem, predictions, feedback }) {
  const { task, answers } = problem;
  const missed = missedIn(feedback);
  const query = (_, index) => queryGrids(problem, index, grid("Prediction", predictions[index], answers?.[index]));
  const example = ({ input, output }, index) =>
    el(
      "div.figures",
      grid(`Example ${index + 1}`, input, null, 130),
      grid("Output", output, null, 130),
      missed.has(index) && grid("The program's", missed.get(index), output, 130),
    );
  const title = plural(task.support.length, "example") + (missed.size ? `, ${missed.size} missed` : "");
  return [
    task.queries.map(query),
    fold(title, () => el("div.figures.apart", task.support.map(example)), missed.size > 0),
  ];
}

function waveform({ signals, cycles, mismatch }) {
  const traces = signals.flatMap((signal) => [
    signal,
    ...(signal.expected ? [{ name: "expected", width: signal.width, values: signal.expected, reference: true }] : []),
  ]);
  const left = 16 + 7 * most(traces.map(({ name }) => name.length));
  const step = Math.max(30, 14 + 7 * most(traces.flatMap(({ values }) => values.map((value) => value.length))));
  const [width, height] = [left + step * cycles.length, 24 + 26 * traces.length];
  const at = (column) => left + step * column;

  function trace({ name, width: bits, values, differs, reference }, index) {
    const level = (value) => (bits === 1 ? { 0: 16, 1: 0 }[value] : undefined);
    const parts = values.map((value, column) => {
      const x = at(column);
      const fault = differs?.[column] && svg("rect.differs", { x, y: -4, width: step, height: 24 });
      if (level(value) != null) {
        return [
          fault,
          svg("path", { d: `M${x} ${level(values[column - 1]) ?? level(value)}V${level(value)}h${step}` }),
        ];
      }
      if (value === values[column - 1]) return fault;
      const changed = values.findIndex((later, place) => place > column && later !== value);
      const end = at(changed < 0 ? values.length : changed);
      const bus = svg("path", { d: `M${x} 8l4 -8H${end - 4}l4 8l-4 8H${x + 4}z` });
      return [fault, bus, svg("text", { x: (x + end) / 2, y: 12, "text-anchor": "middle" }, value)];
    });
    const label = svg("text", { x: left - 8, y: 12, "text-anchor": "end" }, name);
    return svg(reference ? "g.reference" : "g", { transform: `translate(0 ${26 + 26 * index})` }, label, parts);
  }

  const drawing = svg(
    "svg.wave",
    { width, height, role: "img" },
    svg("rect.mismatch", { x: at(mismatch), width: step, height }),
    cycles.map(
      (cycle, column) => cycle !== cycles[column - 1] && svg("text.cycle", { x: at(column) + 2, y: 13 }, cycle),
    ),
    traces.map(trace),
  );
  return figure(`Around the first mismatch, in cycle ${cycles[mismatch]}`, el("div.scroll", drawing));
}

/** Rows of `{given, expected, got, right}`, the wrong ones first. A column that no row fills is left out. */
function textTable(heads, rows) {
  const rank = ({ right }) => [false, true, undefined].indexOf(right);
  const filled = ["given", "expected", "got"].map((key) => rows.some((row) => row[key] !== undefined));
  const kept = (cells) => cells.filter((_, column) => filled[column]);

  function line({ given, expected, got, right }) {
    const [want, have] = [expected, got].map((value) =>
      (typeof expected === typeof got ? asText : JSON.stringify)(value),
    );
    const by = /^[[{]/.test(want) ? "token" : "letter";
    const side = (value, only) => (right === false && got != null ? marked(want, have, by, only) : asText(value));
    const cells = [
      given instanceof Node ? given : asText(given),
      side(expected, "del"),
      got === null ? el("i", "none") : side(got, "ins"),
    ];
    return el(
      "tr",
      el("td.words", right == null ? "" : el(right ? "b.good" : "b.bad", right ? "✓" : "✗")),
      kept(cells).map((cell) => el("td.text", cell)),
    );
  }

  const head = el(
    "tr",
    ["", ...kept(heads)].map((name) => el("th.words", name)),
  );
  const body = el("tbody");
  const more = paged(
    body,
    rows.toSorted((a, b) => rank(a) - rank(b)),
    line,
    20,
  );
  return el("div", el("table.texts", el("thead", head), body), more);
}

/** Each query beside its answer, then the examples. The answers are those of the last queries. */
function textsView({ problem: { task, answers }, predictions, score, feedback }) {
  const known = answers ?? [];
  const total = Math.max(task.queries.length, predictions.length, known.length);
  const offset = total - known.length;
  const query = (index) => ({
    given: task.queries[index],
    expected: known[index - offset],
    got: predictions[index] ?? null,
    right: score.marks[index - offset],
  });
  const missed = missedIn(feedback);
  const example = ({ input, output }, index) => ({
    given: input,
    expected: output,
    ...(missed.has(index) && { got: missed.get(index), right: false }),
  });
  const examples = () => textTable(["input", "output", "the program's"], task.support.map(example));
  const title = plural(task.support.length, "example") + (missed.size ? ", some missed" : "");
  return [
    total > 0 && textTable(["query", "answer", "prediction"], range(total).map(query)),
    task.support.length > 0 && fold(title, examples, missed.size > 0),
  ];
}

function resultView(domain, sample) {
  const { problem, score, artifact } = sample;
  const views = {
    arc: gridsView,
    dfa: automatonView,
    verilog: () => score.detail.waveform && waveform(score.detail.waveform),
  };
  views.refmodel = views.verilog;
  return [
    (Object.hasOwn(views, domain) ? views[domain] : textsView)(sample),
    problem.task.statement && fold("The problem", () => el("pre", problem.task.statement)),
    artifact && fold("The final artifact", () => el("pre", artifact)),
  ];
}
