// The latest jobs, kept current.

import { pause } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { link } from "../lib/page.js";
import { card, empty, heading, nextPage, statusBadge, table } from "../lib/widgets.js";

const REFRESH_SECONDS = 2;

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
      const latest = await page.send(call).catch(() => reply);
      if (JSON.stringify(latest) === JSON.stringify(reply)) continue;
      const focused = document.activeElement.id;
      fill(list, listing((reply = latest)));
      document.getElementById(focused)?.focus({ preventScroll: true });
    }
  }
  keepCurrent();
  return [heading("Jobs"), list];
}

function listing({ data, next }) {
  if (!data.length) {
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
  return [card(null, table(columns, data)), nextPage("Older jobs", "jobs", next)];
}

function outcome({ status, progress, result, error, request }) {
  if (status === "running" && progress) return `${format.title(progress.stage)}, ${Math.floor(progress.percent)}%`;
  if (status === "failed") return format.title(error.code);
  if (result?.version) return `Version ${result.version}`;
  return request.settings && format.settings(request.settings);
}
