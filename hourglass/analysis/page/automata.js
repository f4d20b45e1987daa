// A hidden automaton, the hypotheses about it, and the queries that led to them.

const MOST_STATES_DRAWN = 16;
const spell = (word, alphabet) =>
  word.map((letter) => alphabet[letter]).join(alphabet.some((l) => l.length > 1) ? " " : "") || "ε";

/** States on a circle, the start on the left. The path of `word` stands out. */
function automaton(label, { alphabet, start, accepting, transitions }, word) {
  const size = transitions.length;
  const walked = new Set();
  const end = word?.reduce(
    (state, letter) => (walked.add(`${state} ${transitions[state][letter]}`), transitions[state][letter]),
    start,
  );
  const verdict = word && ` · ${accepting.includes(end) ? "accepts" : "rejects"} ${spell(word, alphabet)}`;
  const caption = [`${label}, ${plural(size, "state")}`, verdict];
  if (size > MOST_STATES_DRAWN) return figure(caption, el("div.blank", "too large to draw"));

  const [radius, ring] = [14, size > 1 ? 45 + 12 * size : 0];
  const angle = (state) => Math.PI + (2 * Math.PI * (state - start)) / size;
  const from = ([x, y], heading, distance) => [x + distance * Math.cos(heading), y + distance * Math.sin(heading)];
  const centre = (state) => from([0, 0], angle(state), ring);
  const words = ([x, y], text) => svg("text", { x, y: y + 4, "text-anchor": "middle" }, text);
  const head = (tip, heading) =>
    svg("polygon", { points: [tip, from(tip, heading + 0.4, 8), from(tip, heading - 0.4, 8)].join(" ") });

  function edge(source, target) {
    const letters = alphabet.filter((_, letter) => transitions[source][letter] === target).join(",");
    const [a, b, loop] = [centre(source), centre(target), source === target];
    const ahead = loop ? angle(source) + (source === start ? 1.2 : 0) : Math.atan2(b[1] - a[1], b[0] - a[0]);
    const [leaves, arrives] = loop ? [ahead - 0.5, ahead + 0.5] : [ahead - 0.25, ahead + Math.PI + 0.25];
    const reach = loop ? 48 : Math.hypot(b[0] - a[0], b[1] - a[1]) / 2.8;
    const [tail, tip] = [from(a, leaves, radius), from(b, arrives, radius)];
    const path = svg("path", { d: `M${tail}C${from(a, leaves, reach)} ${from(b, arrives, reach)} ${tip}` });
    const name = words(loop ? from(a, ahead, 45) : from(a, leaves - 0.12, Math.max(reach * 0.8, 32)), letters);
    return svg(walked.has(`${source} ${target}`) ? "g.edge.walked" : "g.edge", path, head(tip, arrives), name);
  }

  function state(index) {
    const [cx, cy] = centre(index);
    const rings = [radius, ...(accepting.includes(index) ? [radius - 3] : [])].map((r) => svg("circle", { cx, cy, r }));
    return svg(index === end ? "g.state.walked" : "g.state", rings, words([cx, cy], index));
  }

  const [entry, half] = [from(centre(start), Math.PI, radius), ring + 56];
  const drawing = svg(
    "svg.automaton",
    { viewBox: `${-half} ${-half} ${2 * half} ${2 * half}`, width: Math.min(2 * half, 380), role: "img" },
    svg("g.edge", svg("path", { d: `M${entry}h-22` }), head(entry, Math.PI)),
    transitions.map((row, source) => [...new Set(row)].map((target) => edge(source, target))),
    range(size).map(state),
  );
  return figure(caption, drawing);
}

/** A click on a query shows its word's path, and the hypothesis of that time. */
function automatonView({ score: { detail }, wasted }) {
  const { target, queries } = detail;
  const [drawings, list] = [el("div.figures"), el("div.queries")];
  function choose(index) {
    const word = queries[index]?.word;
    const { hypothesis } = queries.slice(0, index + 1).findLast((query) => query.hypothesis) ?? {};
    fill(drawings, automaton("Target", target, word), hypothesis && automaton("Hypothesis", hypothesis, word));
    [...list.children].forEach((button, place) => button.setAttribute("aria-pressed", place === index));
  }
  function query(index) {
    const { hypothesis, word, label } = queries[index];
    const told = word ? [spell(word, target.alphabet), label ? " ∈ L" : " ∉ L"] : el("b.good", "accepted");
    const asked = hypothesis && el("b", `${plural(hypothesis.transitions.length, "state")}? `);
    return el(
      wasted[index] ? "button.step.wasted" : "button.step",
      { click: () => choose(index) },
      el("small", `${index + 1} `),
      asked,
      told,
    );
  }
  const more = paged(list, range(queries.length), query, 200);
  choose(queries.length - 1);
  const caption = `Budget ${count(detail.budget)}; TTT takes ${count(detail.ttt_queries)}. A dashed query's answer was already known.`;
  return [drawings, list, more, el("p.caption", caption)];
}
