// The latest jobs, kept current.

import { pause, send } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { link } from "../lib/page.js";
import { badge, card, empty, heading, nextPage, notices, statusBadge, table } from "../lib/widgets.js";
import { noticesOf } from "./job-result.js";

const REFRESH_SECONDS = 2;
const PATIENCE_SECONDS = 10;

export function jobTitle({ kind, request }) {
  const verb = { senses: "Find senses in", trial: "Trial for" }[kind] ?? format.title(kind);
  return `${verb} ${(request.train ?? request).model}`;
}

export function secondsTaken(job) {
  return job.started_at && job.finished_at && (new Date(job.finished_at) - new Date(job.started_at)) / 1000;
}

export async function jobsView(page) {
  const call = { path: ["jobs"], query: { cursor: page.query.cursor, limit: 50 } };
  let reply = await page.send({ ...call, label: "List the jobs" });
  const list = h("div.stack", listing(reply));

  async function keepCurrent() {
    for (await pause(REFRESH_SECONDS); !page.signal.aborted; await pause(REFRESH_SECONDS)) {
      const patience = AbortSignal.any([page.signal, AbortSignal.timeout(1000 * PATIENCE_SECONDS)]);
      const latest = await send(call, patience).catch((error) => ({ ...reply, failure: error.message }));
      if (JSON.stringify(latest) === JSON.stringify(reply)) continue;
      const focused = document.activeElement.id;
      fill(list, listing((reply = latest)));
      document.getElementById(focused)?.focus({ preventScroll: true });
    }
  }
  keepCurrent();
  return [heading("Jobs"), list];
}

/** After a `failure`, nothing is known of the jobs that had not ended. */
function listing({ data: jobs, next, failure }) {
  const data = jobs.map((job) => (failure && !job.finished_at ? { ...job, status: "unknown" } : job));
  if (!data.length && !failure) {
    const start = h("a.button.primary", { href: link(["datasets"]) }, "Train a model");
    return empty("No jobs yet", "Training, imports, evaluations and sweeps are listed here as they run.", start);
  }
  const columns = [
    [
      "Job",
      (job) => h(job.parent_id ? "a" : "a.name", { id: `job-${job.id}`, href: link(["jobs", job.id]) }, jobTitle(job)),
    ],
    ["Status", (job) => statusBadge(job.status)],
    ["Outcome", outcome],
    ["Time", (job) => format.duration(secondsTaken(job)), "number"],
    ["Submitted", (job) => format.moment(job.created_at), "number"],
  ];
  const outage = failure && notices("This list is out of date", [failure]);
  return [outage, card(null, table(columns, data)), nextPage("Older jobs", "jobs", next)];
}

function outcome({ status, progress, result, error, request }) {
  if (status === "running" && progress) return `${format.title(progress.stage)}, ${Math.floor(progress.percent)}%`;
  if (status === "failed") return format.title(error.code);
  if (result?.version) {
    const amount = noticesOf(result).length + (result.evaluation_errors?.length ?? 0);
    const flags = [
      result.gate?.passed === false && badge("failed its gate", "bad"),
      amount > 0 && badge(format.plural(amount, "notice"), "busy"),
    ];
    return [`Version ${result.version}`, flags.map((flag) => flag && [" ", flag])];
  }
  return request.settings && format.settings(request.settings);
}
