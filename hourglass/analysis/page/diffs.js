// How one text became another.

const MOST_PAIRS = 4e6;

/** `[kind, text]` runs by longest common subsequence. Too large a middle counts as replaced whole. */
function changes(old, now) {
  let start = 0;
  let end = 0;
  while (start < Math.min(old.length, now.length) && old[start] === now[start]) start++;
  while (end < Math.min(old.length, now.length) - start && old.at(-1 - end) === now.at(-1 - end)) end++;
  const [a, b] = [old, now].map((tokens) => tokens.slice(start, tokens.length - end));
  const runs = [];
  let [removed, added] = ["", ""];
  function keep(text) {
    if (removed || added) runs.push(["del", removed], ["ins", added]);
    if (runs.at(-1)?.[0] === "span") runs.at(-1)[1] += text;
    else runs.push(["span", text]);
    removed = added = "";
  }

  keep(old.slice(0, start).join(""));
  let [i, j] = [0, 0];
  if (a.length * b.length <= MOST_PAIRS) {
    const common = range(a.length + 1).map(() => new Uint16Array(b.length + 1));
    for (let r = a.length - 1; r >= 0; r--) {
      for (let c = b.length - 1; c >= 0; c--) {
        common[r][c] = a[r] === b[c] ? common[r + 1][c + 1] + 1 : Math.max(common[r + 1][c], common[r][c + 1]);
      }
    }
    while (i < a.length && j < b.length) {
      if (a[i] === b[j]) (keep(a[i++]), j++);
      else if (common[i + 1][j] >= common[i][j + 1]) removed += a[i++];
      else added += b[j++];
    }
  }
  removed += a.slice(i).join("");
  added += b.slice(j).join("");
  keep(old.slice(old.length - end).join(""));
  return runs.filter(([, text]) => text);
}

const BY = { letter: /[^]\p{M}*/gu, token: /[\p{L}\p{M}\p{N}]+|[^]/gu, word: /\S+\s*|\s+/g, line: /.*\n|.+|[^]/g };

/** Both texts in one, or with `only` ("del" or "ins") one side of them. */
function marked(old, now, by, only) {
  const runs = changes(...[old, now].map((text) => text.match(BY[by]) ?? []));
  return runs.filter(([kind]) => !only || kind === "span" || kind === only).map(([kind, text]) => el(kind, text));
}
