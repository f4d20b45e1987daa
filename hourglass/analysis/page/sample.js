// One sample: its result, its walk through the graph, and how its state changed.

const KINDS = {
  right: "right",
  partly: "partly right",
  overfit: "fits, but wrong",
  wrong: "wrong",
  failed: "invalid output",
  unscored: "unscored",
  lost: "lost",
  waiting: "not finished",
};

function kindOf(cell) {
  if (!cell.marks) return cell.lost == null ? "waiting" : "lost";
  if (cell.marks.some(Boolean)) return cell.marks.every(Boolean) ? "right" : "partly";
  if (cell.failure) return "failed";
  return !cell.marks.length ? "unscored" : cell.fits ? "overfit" : "wrong";
}

const nameOf = (method, { sample, consensus }) =>
  `${method.name}, ${consensus ? `the two attempts at N = ${consensus}` : `sample ${sample}`}`;

/** A sample with its texts put back. A visit is one stage in one round: its calls, and what it wrote. */
function restore(problem, block, index) {
  const texts = new Map(block.texts);
  const text = (id) => texts.get(id);
  const { calls = [], steps = [], predictions, score, wasted } = block.samples[index] ?? {};
  const visits = steps.map(([stage, round, wrote]) => ({
    stage,
    round,
    calls: [],
    wrote: new Map(Object.entries(wrote).map(([field, id]) => [field, text(id)])),
  }));
  for (const call of calls) {
    const same = ({ stage, round }) => stage === call.stage && round === call.round;
    if (!visits.some(same)) visits.push({ stage: call.stage, round: call.round, calls: [], wrote: new Map() });
    const [parts, tools, history] = [call.parts, call.tools, call.history].map((ids) => (ids ?? []).map(text));
    visits.find(same).calls.push({ ...call, parts, tools, history, text: text(call.text) });
  }
  visits.sort((a, b) => a.round - b.round || (a.stage === "check") - (b.stage === "check"));
  const last = (field) => visits.findLast(({ wrote }) => wrote.has(field))?.wrote.get(field);
  const ending = { predictions: text(predictions), score: text(score), wasted };
  return { problem, visits, calls, ...ending, feedback: last("feedback"), artifact: last("artifact") };
}

/** The graph from left to right, with what each stage may read and must write. */
function graphView({ stages, edges, transient }) {
  const depth = (node) => 1 + most(edges.filter(([, to]) => to === node).map(([from]) => depth(from)));
  const fields = (names) => names.map((name) => el(transient.includes(name) ? "i" : "span", symbol(name), " "));
  const checked = Object.values(stages).some(({ writes }) => writes.includes("artifact"));
  const nodes = Object.entries({ ...stages, ...(checked && { check: { name: "check", writes: ["feedback"] } }) });
  const node = ([, { name, reads = ["artifact"], writes }]) =>
    el(
      "div.node",
      { "data-stage": name },
      el("b", name),
      reads.length > 0 && el("small", "sees ", fields(reads)),
      el("small", "writes ", fields(writes)),
    );
  const levels = [...new Set(nodes.map(([id]) => depth(id)))].sort((a, b) => a - b);
  const arrow = (level) => el("span.arrow", checked && level === depth("check") + 1 ? "⇄" : "→");
  const column = (level, index) => [
    index > 0 && arrow(level),
    el("div", nodes.filter(([id]) => depth(id) === level).map(node)),
  ];
  return el("div.graph", levels.map(column));
}

function callView(call) {
  const turn = ({ call: { name, arguments: given }, result }) => `${name} ${asText(given)}\n→ ${result}\n`;
  const asked = (call.tool_calls ?? []).map(({ name, arguments: given }) => `${name} ${asText(given)}`);
  const tokens = (number) => number > 0 && ` · ${plural(number, "token")}`;
  // Every stage's prompt opens with the task, so begin where this one is its own.
  const prompt = el("pre.saw", el("span", call.parts[0]), el("span", call.parts.slice(1)));
  if (call.parts.length > 1) requestAnimationFrame(() => (prompt.scrollTop = prompt.lastChild.offsetTop - 8));
  const saw = el(
    "div",
    el("h5", "Saw", tokens(call.input_tokens)),
    prompt,
    call.tools.length > 0 && fold("Tools", () => el("pre", JSON.stringify(call.tools, null, 1))),
    call.history.length > 0 &&
      fold(plural(call.history.length, "earlier turn"), () => el("pre", call.history.map(turn)), true),
  );
  const replied = el(
    "div",
    el("h5", "Replied", tokens(call.output_tokens), call.finish && el("b.bad", ` ${call.finish}`)),
    el("pre.replied", [call.text, ...asked].filter(Boolean).join("\n")),
  );
  return el("div.pair", saw, replied);
}

function visitView({ calls, wrote }) {
  const shown = el("div", calls.slice(-1).map(callView));
  const chooser = el(
    "select",
    { "aria-label": "Call", change: () => fill(shown, callView(calls[chooser.selectedIndex])) },
    calls.map((_, index) =>
      el("option", { selected: index === calls.length - 1 }, `call ${index + 1} of ${calls.length}`),
    ),
  );
  const kept = ([field, value]) =>
    fold(`Wrote ${symbol(field)}`, () => el("pre", field === "feedback" ? value.text : asText(value)), !calls.length);
  return [calls.length > 1 && chooser, shown, [...wrote].map(kept)];
}

function walkView(method, { visits }) {
  const [graph, detail] = [graphView(method.graph), el("div.visit")];
  function choose(index) {
    buttons.forEach((button, place) => button.setAttribute("aria-pressed", place === index));
    for (const node of graph.querySelectorAll(".node"))
      node.classList.toggle("on", node.dataset.stage === visits[index].stage);
    fill(detail, visitView(visits[index]));
  }
  const buttons = visits.map(({ stage, wrote }, index) => {
    const check = wrote.get("feedback");
    const fit = check?.passed ? "✓" : (check?.fit ?? 1) === 1 ? "✗" : `✗ ${formats.share(check.fit)}`;
    return el(
      "button.step",
      { click: () => choose(index) },
      stage,
      check && el(check.passed ? "b.good" : "b.bad", ` ${fit}`),
    );
  });
  const round = (number) =>
    el(
      "span.round",
      el("small", number ? `round ${number}` : "draft"),
      buttons.filter((_, index) => visits[index].round === number),
    );
  for (const node of graph.querySelectorAll(".node")) {
    node.onclick = () => buttons[visits.findIndex(({ stage }) => stage === node.dataset.stage)]?.click();
  }
  if (visits.length) choose(0);
  return [graph, el("div.steps", [...new Set(visits.map((visit) => visit.round))].map(round)), detail];
}

/** Each version of a field, marked against the one before. */
function historyView({ visits }, field) {
  const versions = visits.filter(({ wrote }) => typeof wrote.get(field) === "string");
  const version = ({ stage, round, wrote }, index) => {
    const [old, now] = [versions[index - 1]?.wrote.get(field), wrote.get(field)];
    const title = `${symbol(field)} · ${round ? `round ${round}` : "draft"} · ${stage}`;
    const body = () => el("pre", old == null ? now : marked(old, now, field === "artifact" ? "line" : "word"));
    if (old !== now) return fold(title, body, field !== "artifact" && index < 3);
    const lastOfStretch = versions[index + 1]?.wrote.get(field) !== now;
    return lastOfStretch && el("p.caption", `${symbol(field)} · unchanged up to round ${round}`);
  };
  return versions.length > 0 && el("div", versions.map(version));
}

function heading(problem, method, cell, ...facts) {
  const kind = kindOf(cell);
  return [
    el("h3", problem.task.id, el(`span.badge.${kind}`, KINDS[kind])),
    el("p.facts", [nameOf(method, cell), ...facts, cell.lost].filter(Boolean).join(" · ")),
  ];
}

function sampleView(cell, { domain, method, problem, block }) {
  const sample = restore(problem, block, cell.sample);
  const { calls, score } = sample;
  const cost = calls.some((call) => call.cost_usd == null) ? null : sum(calls.map((call) => call.cost_usd));
  const facts = [
    cell.rounds > 0 && plural(cell.rounds, "round"),
    calls.length > 0 && plural(calls.length, "call"),
    cost && dollars(cost),
    score?.reason,
  ];
  const [phi, rule, artifact] = ["phi", "rule", "artifact"].map((field) => historyView(sample, field));
  return [
    heading(problem, method, cell, ...facts),
    score && resultView(domain, sample),
    el("h4", "What each stage saw and wrote"),
    walkView(method, sample),
    (phi || rule || artifact) && [el("h4", "The state, round by round"), el("div.pair", phi, rule), artifact],
  ];
}
