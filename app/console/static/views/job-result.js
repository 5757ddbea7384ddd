// What a job that succeeded has made, what should be known about it, and where to go from there.

import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { link } from "../lib/page.js";
import { badge, card, facts, figures, notices, problem, table } from "../lib/widgets.js";
import { scoreList } from "./scores.js";

// An import counts its odd rows, and leaves it to its caller to say so.
const ODD_ROWS = {
  duplicate_keys: "repeated an earlier key, and only the first was kept",
  rows_skipped: "could not be read, and got left out",
  zero_vectors: "had only zeros, and will never be a neighbour",
};

/** The sentences that belong with a result. */
export function noticesOf({ notices = [], tally = {}, examples = {}, alignment }) {
  const odd = Object.keys(ODD_ROWS).filter((name) => tally[name]);
  const such = (name) =>
    examples[name]
      ? ` For example: ${examples[name]
          .slice(0, 3)
          .map(({ key }) => key)
          .join(", ")}.`
      : "";
  return [
    ...notices,
    ...odd.map(
      (name) =>
        `${format.count(tally[name])} of ${format.plural(tally.rows_read, "row")} ${ODD_ROWS[name]}.${such(name)}`,
    ),
    ...(alignment?.reference && !alignment.aligned
      ? [`It is not aligned with ${alignment.reference}. ${alignment.reason}`]
      : []),
  ];
}

export function jobResult(job) {
  const { model, version, scores = [], gate, lost, evaluation_errors: errors = [] } = job.result;
  const unscored = ({ kind, dataset, error }) => {
    const task = (job.request.train ?? job.request).evaluate?.find(
      (one) => one.kind === kind && one.dataset === dataset,
    );
    const href = link(["models", `${model}@${version}`, "evaluate"], { task: JSON.stringify(task) });
    return problem(
      { message: `No score on ${dataset}. ${error.message}` },
      h("a.button", { href }, "Correct the task"),
    );
  };
  const checks = [
    ["Result", ({ passed }) => (passed ? badge("passed", "good") : badge("failed", "bad"))],
    ["Condition", ({ message }) => message, "prose"],
  ];
  const failedFirst = gate?.checks.toSorted((a, b) => a.passed - b.passed) ?? [];
  return [
    summary(job),
    notices("Read this before you use it", noticesOf(job.result)),
    notices("What callers have lost", lost?.map(({ message }) => message) ?? []),
    errors.map(unscored),
    failedFirst.length > 0 &&
      card(gate.compared_with ? `Gate, against ${gate.compared_with}` : "Gate", table(checks, failedFirst)),
    scores.length > 0 && card("Scores", scoreList(scores)),
  ];
}

function summary({ kind, request, result }) {
  const { model, version, live, size, tally, keys_split: split, gate, best, trials } = result;
  const button = (style, tab, text) => h(style, { href: link(["models", `${model}@${version}`, tab]) }, text);
  const held = gate ? "kept, but failed its gate" : "ready, and waits to be promoted";
  const state = kind === "evaluate" ? "scored" : live ? "ready, and was made live" : held;
  return card(
    version && `Version ${version} of ${model} is ${state}`,
    figures([
      size && ["Keys", format.count(size)],
      tally?.rows_read && ["Rows read", format.count(tally.rows_read)],
      tally?.tokens && [tally.sequences ? "Events" : "Tokens", format.count(tally.tokens)],
      split !== undefined && ["Keys with several senses", format.count(split)],
    ]),
    request.settings && h("p", `Trained with ${format.settings(request.settings)}.`),
    best && h("p", `The best of ${format.plural(trials.length, "trial")} had ${format.settings(best.settings)}.`),
    reading(result),
    version &&
      h(
        "div.actions",
        button("a.button.primary", kind === "senses" ? "senses" : undefined, "Explore"),
        kind !== "evaluate" && button("a.button", "evaluate", "Evaluate"),
        button("a.button", "versions", live === false ? "Compare and promote" : "See the versions"),
      ),
  );
}

function reading({ tally = {}, read_as: layout, layouts = layout ? [layout] : [] }) {
  const entries = [
    ...layouts.map(({ file_count: files = 1, ...one }) => [
      `${format.plural(files, "file")} read as`,
      format.layout(one),
    ]),
    ...Object.entries(tally).map(([name, amount]) => amount > 0 && [format.title(name), format.count(amount)]),
  ];
  return entries.length > 0 && h("details", h("summary", "How the data was read"), facts(entries));
}
