// What a competition submitted for a task: from which samples, and on what grounds.

const GROUNDS = { consensus: "consensus", ranker: "the Ranker", order: "fit and votes" };

function submissionView(cell, { domain, method, problem, block, cells, link }) {
  const { task, answers } = problem;

  function attempts(query) {
    const grounds = cell.grounds[query].split(", ").map((ground) => GROUNDS[ground]);
    return cell.slots[query].map((sample, slot) => {
      const source = cells.find((each) => each.sample === sample);
      return {
        given: el("span", `Attempt ${slot + 1}: `, link(source), `, by ${grounds[slot] ?? grounds.at(-1)}`),
        expected: answers?.[query],
        got: restore(problem, block, sample).predictions[query],
        right: source.marks[query],
      };
    });
  }

  const drawn = ({ given, expected, got }) => el("div", el("h5", given), grid("Prediction", got, expected));
  const query = (input, index) =>
    domain === "arc"
      ? queryGrids(problem, index, attempts(index).map(drawn))
      : textTable([asText(input), "answer", "prediction"], attempts(index));
  const { visits } = restore(problem, block, cell.sample);
  return [
    heading(problem, method, cell, cell.runs && `${plural(cell.runs, "sample")} voted`),
    cell.slots && task.queries.map(query),
    visits.length > 0 && [el("h4", "What the Ranker saw and wrote"), visits.map(visitView)],
  ];
}
