// One job, live until it ends.

import { lossChart } from "../charts/plots.js";
import { followJob } from "../lib/api.js";
import { changeButton } from "../lib/changes.js";
import { fill, h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { link } from "../lib/page.js";
import { card, figures, heading, notices, problem, statusBadge, withCode } from "../lib/widgets.js";
import { jobResult } from "./job-result.js";
import { jobTitle, secondsTaken } from "./jobs.js";
import { sweepTrials } from "./sweep.js";

export async function jobView(page) {
  const path = ["jobs", page.name];
  const first = await page.send({ label: "Read the job", path });
  page.curl.show({ label: "Follow its progress", path: [...path, "events"], flag: "-N" });
  const trials = first.kind === "sweep" && (await sweepTrials(page, first));
  const status = h("span", { role: "status" });
  const [took, state, losses] = [h("span"), h("div.stack"), h("div")];
  const cancel = changeButton("button", "Stop the job", {
    question: "Stop this job?",
    effect: "It stops, and makes no version.",
    dismissal: "Let it run",
    call: { method: "POST", path: [...path, "cancel"] },
  });
  let epochsDrawn = 0;

  function show(job) {
    if (status.textContent !== job.status) fill(status, statusBadge(job.status));
    fill(took, secondsTaken(job) && ` · took ${format.duration(secondsTaken(job))}`);
    cancel.hidden = Boolean(job.finished_at);
    fill(state, job.finished_at ? ending(job) : progress(job));
    const curve = job.progress?.losses ?? [];
    if (curve.length && curve.length !== epochsDrawn) {
      fill(losses, card("Loss by epoch", lossChart(curve, job.request.params?.epochs)));
      epochsDrawn = curve.length;
    }
  }

  async function follow() {
    for await (const job of followJob(first.id, page.signal)) {
      if (!job) {
        fill(status, statusBadge("unknown"));
        fill(state, notices(null, ["The connection to the server broke. Trying again; the job is not lost."]));
        continue;
      }
      show(job);
      if (trials) trials.follow(job);
    }
  }

  show(first);
  if (!first.finished_at) follow().catch((error) => fill(state, problem(error)));
  const parent = first.parent_id && [" · part of ", h("a", { href: link(["jobs", first.parent_id]) }, "a sweep")];
  const below = [`Submitted ${format.moment(first.created_at)}`, took, parent];
  return [
    heading(jobTitle(first), { beside: status, below, actions: cancel }),
    state,
    losses,
    trials && trials.element,
  ];
}

function progress({ status, progress }) {
  if (!progress) {
    const waiting =
      "Waiting for a worker. If no other job is ahead, check that `embedloom serve` or `embedloom worker` runs one.";
    return card(
      null,
      h("progress", { "aria-label": "Progress" }),
      h("p.hint", status === "queued" ? withCode(waiting) : "Starting…"),
    );
  }
  if (progress.stage === "trials") return null; // the trials show their own
  const { stage, percent, tokens_per_second: speed, seconds_left: left, losses } = progress;
  return card(
    null,
    figures([
      ["Stage", format.title(stage)],
      ["Done", `${Math.floor(percent)}%`],
      speed !== null && ["Tokens a second", format.compact(speed)],
      left !== null && ["Time left", format.duration(Math.ceil(left))],
      losses.length > 0 && ["Loss", losses.at(-1).toPrecision(4)],
    ]),
    h("progress", { value: percent, max: 100, "aria-label": "Progress" }),
  );
}

function ending(job) {
  if (job.status === "succeeded") return jobResult(job);
  const again = h("a.button", { href: formOf(job) }, "Back to the form");
  if (job.status === "failed") return problem(job.error, again);
  return h("div.notice", h("p", "This job was cancelled, and made no version."), h("div.actions", again));
}

/** The form fills itself from the job's request. */
function formOf({ id, kind, request, parent_id: sweep }) {
  if (kind === "evaluate" || kind === "senses") return link(["models", request.model, kind], { job: id });
  return link(["new", sweep ? "sweep" : kind], { job: sweep ?? id });
}
