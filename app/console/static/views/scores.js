// A version's scores, and the form that adds one.

import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { jobForm } from "../lib/forms.js";
import { card, empty, table } from "../lib/widgets.js";
import { taskFields } from "./task-fields.js";

export function taskName({ kind, dataset }) {
  return [h("bdi", dataset), h("small", format.title(kind))];
}

export function scoreTable(scores) {
  const columns = [
    ["Test set", taskName],
    ["Score", ({ score }) => h("strong", format.score(score)), "number"],
    [
      "Coverage",
      (row) => [
        format.percent(row.coverage),
        h("small", `${format.count(row.covered)} of ${format.count(row.questions)}`),
      ],
      "number",
    ],
  ];
  const unanswered =
    scores.some(({ score }) => score === null) &&
    " A dash means too few: choose a test set with words that the corpus has.";
  return [
    table(columns, scores),
    h("p.hint", "Higher is better. A score counts only the questions whose keys the version knows.", unanswered),
  ];
}

export async function evaluateTab(page, { ref, version }) {
  page.curl.show({ label: "Read the scores", path: ["models", ref] });
  const names = (await page.list({ path: ["datasets"] })).map(({ name }) => name);
  const bodyOf = ({ task }) => ({ model: ref, tasks: [task] });
  const scores = version.scores.length
    ? card("Scores", scoreTable(version.scores))
    : empty(
        "No scores yet",
        "Score this version on a test set, to tell it from the next one. Upload a file, or type a few lines of your own.",
      );
  const form = jobForm(page, "evaluate", "Evaluate", bodyOf, h("h2", "Score on a test set"), taskFields(names, true));
  return h("div.columns", scores, form);
}
