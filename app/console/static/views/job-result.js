// What a job that succeeded has made, and where to go from there.

import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { link } from "../lib/page.js";
import { badge, card, figures, problem, table } from "../lib/widgets.js";
import { scoreTable } from "./scores.js";

export function jobResult({ kind, result }, seconds) {
  const { model, version, live, size, tally, keys_split: split, scores = [], gate, evaluation_errors: errors = [] } = result;
  const button = (style, tab, text) => h(style, { href: link(["models", `${model}@${version}`, tab]) }, text);
  const state = live ? "ready, and was made live" : "ready. It is live only once it is promoted";
  const summary = card(
    version && (kind === "evaluate" ? `Version ${version} of ${model} is scored` : `Version ${version} of ${model} is ${state}`),
    figures([
      size && ["Keys", format.count(size)],
      tally?.tokens && ["Tokens", format.count(tally.tokens)],
      split !== undefined && ["Keys with several senses", format.count(split)],
      ["Time", format.duration(seconds)],
    ]),
    version &&
      h(
        "div.actions",
        button("a.button.primary", kind === "senses" ? "senses" : "neighbors", "Explore"),
        kind !== "evaluate" && button("a.button", "evaluate", "Evaluate"),
        button("a.button", "versions", live ? "See the versions" : "Compare and promote"),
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
