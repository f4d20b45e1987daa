// Line charts. A method has the same colour in each.

const compact = (value) => value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });
const formats = { share: (value) => `${+(100 * value).toFixed(1)}%`, dollars };

function colour(name) {
  const known = (colour.known ??= new Map());
  if (!known.has(name)) known.set(name, known.size);
  const index = known.get(name);
  return index < 8 ? `var(--series-${index})` : `oklch(62% 0.15 ${(index * 137) % 360})`;
}

const swatch = (name) => el("i.swatch", { style: `background: ${colour(name)}` });

/** Round ticks from zero that cover `highest`. */
function ticks(highest, whole) {
  const rough = Math.max((highest || 1) / 5, whole ? 1 : 0);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  return range(Math.ceil((highest || 1) / step - 1e-9) + 1).map((index) => index * step);
}

/** An axis over `values`, which are numbers, or names to be spaced evenly. */
function axis(values, unit, from, to) {
  if (typeof values[0] === "string") {
    const marks = [...new Set(values)].sort(new Intl.Collator("en", { numeric: true }).compare);
    return { marks, format: String, at: (name) => from + ((to - from) * (marks.indexOf(name) + 0.5)) / marks.length };
  }
  const marks = ticks(unit === "share" ? 1 : most(values), unit !== "share" && unit !== "dollars" && unit !== "ratio");
  return { marks, format: formats[unit] ?? compact, at: (value) => from + ((to - from) * value) / marks.at(-1) };
}

function chart({ title, caption, x: [xLabel, xUnit], y: [yLabel, yUnit], lines }) {
  const [width, height, left, bottom] = [460, 210, 52, 172];
  const points = lines.flatMap(([, own]) => own);
  const x = axis(
    points.map((point) => point.x),
    xUnit,
    left,
    width - 20,
  );
  const y = axis(
    points.map((point) => point.value),
    yUnit,
    bottom,
    8,
  );

  function line([name, own], index) {
    const aside = xUnit === "band" ? 5 * (index - (lines.length - 1) / 2) : 0; // or equal scores would hide each other
    const dot = ({ x: across, value, low, high, label }) => [
      low != null && svg("line.interval", { x1: x.at(across), x2: x.at(across), y1: y.at(low), y2: y.at(high) }),
      svg(
        "circle",
        { cx: x.at(across), cy: y.at(value), r: own.length > 12 ? 1.5 : 3.5 },
        svg("title", `${name}${label ? `, ${label}` : ""}: ${y.format(value)} at ${x.format(across)}`),
      ),
    ];
    const path = svg("polyline", { points: own.map((point) => `${x.at(point.x)},${y.at(point.value)}`).join(" ") });
    return svg("g.line", { style: `color: ${colour(name)}`, transform: `translate(${aside})` }, path, own.map(dot));
  }

  function bars([name, own], index) {
    const wide = Math.min(36, 140 / lines.length);
    const bar = ({ x: across, value }) => {
      const box = {
        x: x.at(across) + wide * (index - lines.length / 2),
        y: y.at(value),
        width: wide - 3,
        height: bottom - y.at(value),
      };
      return svg("rect", box, svg("title", `${name}, ${across}: ${y.format(value)}`));
    };
    return svg("g.line", { style: `color: ${colour(name)}` }, own.map(bar));
  }

  const drawing = svg(
    "svg.chart",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title },
    y.marks.map((mark) => [
      svg("line.rule", { x1: left, x2: width - 20, y1: y.at(mark), y2: y.at(mark) }),
      svg("text", { x: left - 6, y: y.at(mark) + 4, "text-anchor": "end" }, y.format(mark)),
    ]),
    x.marks.map((mark) => svg("text", { x: x.at(mark), y: bottom + 16, "text-anchor": "middle" }, x.format(mark))),
    svg("text", { x: (left + width) / 2, y: height - 4, "text-anchor": "middle" }, xLabel),
    svg("text", { transform: `translate(10 ${bottom / 2}) rotate(-90)`, "text-anchor": "middle" }, yLabel),
    lines.map(xUnit === "bars" ? bars : line),
  );
  const singleOut = (chosen) => () =>
    drawing
      .querySelectorAll(".line")
      .forEach((each, index) => each.classList.toggle("faint", index !== (chosen ?? index)));
  const legend = el(
    "p.legend",
    lines.map(([name], index) =>
      el("span", { mouseenter: singleOut(index), mouseleave: singleOut(null) }, swatch(name), name),
    ),
  );
  return el("div.card", el("h3", title), drawing, legend, caption && el("p.caption", caption));
}
