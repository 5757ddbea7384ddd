// A sweep's trials, as a chart of score against time and as a table.

import { trialChart } from "../charts/plots.js";
import { pause } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { link } from "../lib/page.js";
import { badge, card, statusBadge, table } from "../lib/widgets.js";

const REFRESH_SECONDS = 1.5;

/** Resolves to the element, and a function to call with the sweep at each change. */
export async function sweepTrials(page, sweep) {
  const element = h("div.stack");
  let drawn = null;

  async function refresh(label) {
    const jobs = await page.list({ label, path: ["jobs"], query: { parent_id: sweep.id } });
    const trials = jobs.toReversed().map(({ id, status, request, result, error }, at) => ({
      ...{ id, status, error, number: at + 1, settings: request.settings, best: id === sweep.result?.best?.job },
      ...{ objective: result?.objective ?? null, seconds: result?.seconds, size: result?.size },
    }));
    if (JSON.stringify(trials) === drawn) return;
    drawn = JSON.stringify(trials);
    fill(element, trials.length > 0 && [progress(trials, sweep), shown(trials, sweep.request)]);
  }

  // The sweep sleeps while its trials run, so its own events do not tell of them.
  async function keepCurrent() {
    for (let ended = false; !ended && !page.signal.aborted;) {
      await pause(REFRESH_SECONDS);
      ended = Boolean(sweep.finished_at);
      await refresh().catch(() => (ended = false));
    }
  }

  await refresh("List its trials");
  if (!sweep.finished_at) keepCurrent();
  return { element, follow: (latest) => (sweep = latest) };
}

function progress(trials, { request, finished_at }) {
  const planned = request.search ? (request.search.trials ?? trials.length) : trials.length;
  const ended = trials.filter(({ status }) => status !== "queued" && status !== "running").length;
  if (finished_at || ended >= planned) return null;
  return card(
    `${ended} of ${format.plural(planned, "trial")} done`,
    h("progress", { value: ended, max: planned, "aria-label": "Trials" }),
  );
}

function shown(trials, { objective, train, metric = "score_on_all" }) {
  const names = [...new Set(trials.flatMap(({ settings }) => Object.keys(settings)))];
  const scored = trials.filter((trial) => trial.objective !== null);
  const state = ({ best, status, error }) => [
    best ? badge("best", "good") : status !== "succeeded" && statusBadge(status),
    status === "failed" && h("small", error.message),
  ];
  const columns = [
    ["Trial", ({ id, number }) => h("a", { href: link(["jobs", id]) }, `Trial ${number}`)],
    ...names.map((name) => [name, ({ settings }) => format.setting(settings[name])]),
    [format.title(metric), (trial) => h("strong", format.score(trial.objective)), "number"],
    ["Training", ({ seconds }) => format.duration(seconds), "number"],
    ["Keys", ({ size }) => format.count(size), "number"],
    ["Status", state, "prose"],
  ];
  const bestFirst = trials.toSorted((a, b) => (b.objective ?? -Number.MAX_VALUE) - (a.objective ?? -Number.MAX_VALUE));
  const measure = `${format.title(metric)}, ${(objective ?? train.evaluate?.[0])?.dataset ?? "held-out data"}`;
  const chart = scored.length
    ? [
        trialChart(scored, measure),
        h("p.hint", "Up and to the left is better. The steps follow the best score within each time."),
      ]
    : h("p.hint", "Each trial appears here once it has a score.");
  const strict =
    metric === "score_on_all" &&
    h(
      "p.hint",
      "Trials are ranked on every question, so that knowing fewer keys is no advantage. A version's own score counts only those that it covers.",
    );
  return [card("Score against time", chart), card("Trials, best first", table(columns, bestFirst), strict)];
}
