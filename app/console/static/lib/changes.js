// Buttons that change something on the server, after asking.

import { send } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { reload } from "./page.js";
import { announce } from "./tray.js";
import { notices, problem } from "./widgets.js";

/** A refusal comes back in the same dialog. `warnings` resolves to what else the user should know first. */
export function changeButton(style, text, { question, effect, call, warnings, dismissal, then = reload }) {
  async function attempt() {
    try {
      await send(call);
      then();
    } catch (error) {
      if (error.code !== "alias_moved") return problem(error);
      const now = error.details.current ? `version ${error.details.current} is live` : "no version is live";
      announce(
        h("p", { role: "alert" }, `Nothing was changed: ${now} now, which the page did not show. It is redrawn.`),
      );
      reload();
    }
  }
  async function onclick() {
    if (button.ariaDisabled) return;
    button.ariaDisabled = "true";
    const content = [h("p", effect), await warnings?.()];
    button.ariaDisabled = null;
    if (button.isConnected) ask(question, content, text, { dismissal, attempt });
  }
  const button = h(style, { onclick, title: question }, text);
  return button;
}

/** The move is refused if somebody else has moved `live` since this page was drawn. */
export function promotion(model, version) {
  const body = { version, expected_version: model.live };
  return { label: `Promote version ${version}`, method: "PUT", path: ["models", model.name, "aliases", "live"], body };
}

export function promoteButton(style, model, { version, job_id: job }) {
  const before = model.live ? ` instead of version ${model.live}. You can roll this back` : "";
  return changeButton(style, "Promote", {
    question: `Make version ${version} live?`,
    effect: `Queries to ${model.name} will be answered by version ${version}${before}.`,
    call: promotion(model, version),
    warnings: () => Promise.all([failedChecks(job), losses(model, version)]),
  });
}

export function rollback(model) {
  const path = ["models", model.name, "aliases", "live", "rollback"];
  return { label: "Roll back", method: "POST", path, body: { expected_version: model.live } };
}

export function rollbackButton(model, version) {
  return changeButton("button", `Roll back to version ${version}`, {
    question: "Undo the last promotion?",
    effect: `Queries to ${model.name} will be answered by version ${version}, which was live before.`,
    call: rollback(model),
    warnings: () => losses(model, version),
  });
}

async function losses({ name, live }, version) {
  if (!live) return null;
  try {
    const { lost } = await send({
      path: ["models", name, "diff"],
      query: { from: live, to: version, compare: 1, limit: 0 },
    });
    return notices(
      "What callers lose",
      lost.map(({ message }) => message),
    );
  } catch (error) {
    return notices("The two versions could not be compared", [error.message]);
  }
}

async function failedChecks(id) {
  const job = await send({ path: ["jobs", id] }).catch(() => null);
  const failed = job?.result.gate?.checks.filter(({ passed }) => !passed) ?? [];
  return notices(
    "This version failed its gate",
    failed.map(({ message }) => message),
  );
}
