// What a job that succeeded has made, and where to go from there.

import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { link } from "../lib/page.js";
import { badge, card, figures, problem, table } from "../lib/widgets.js";
import { scoreTable } from "./scores.js";

export function jobResult({ kind, request, result }) {
  const {
    model,
    version,
    live,
    size,
    tally,
    keys_split: split,
    scores = [],
    gate,
    evaluation_errors: errors = [],
  } = result;
  const button = (style, tab, text) => h(style, { href: link(["models", `${model}@${version}`, tab]) }, text);
  const held = gate ? "kept, but failed its gate" : "ready, and waits to be promoted";
  const state = live ? "ready, and was made live" : held;
  const summary = card(
    version &&
      (kind === "evaluate" ? `Version ${version} of ${model} is scored` : `Version ${version} of ${model} is ${state}`),
    figures([
      size && ["Keys", format.count(size)],
      tally?.tokens && ["Tokens", format.count(tally.tokens)],
      split !== undefined && ["Keys with several senses", format.count(split)],
    ]),
    request.settings && h("p", `Trained with ${format.settings(request.settings)}.`),
    result.best &&
      h(
        "p",
        `The best of ${format.plural(result.trials.length, "trial")} had ${format.settings(result.best.settings)}.`,
      ),
    version &&
      h(
        "div.actions",
        button("a.button.primary", kind === "senses" ? "senses" : "neighbors", "Explore"),
        kind !== "evaluate" && button("a.button", "evaluate", "Evaluate"),
        button("a.button", "versions", live === false ? "Compare and promote" : "See the versions"),
      ),
  );
  const checks = [
    ["Result", ({ passed }) => (passed ? badge("passed", "good") : badge("failed", "bad"))],
    ["Condition", ({ message }) => message, "prose"],
  ];
  return [
    summary,
    errors.map(({ dataset, error }) => problem({ message: `No score on ${dataset}. ${error.message}` })),
    scores.length > 0 && card("Scores", scoreTable(scores)),
    gate && card("Gate", table(checks, gate.checks)),
  ];
}
