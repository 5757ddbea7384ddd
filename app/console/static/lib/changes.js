// Buttons that change something on the server, after asking.

import { send } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { reload } from "./page.js";
import { problem } from "./widgets.js";

/** A refusal comes back in the same dialog, to be tried again or cancelled. */
export function changeButton(style, text, { question, effect, call, then = reload }) {
  async function onclick() {
    let refusal = null;
    while (await ask(question, [h("p", effect), refusal], text)) {
      try {
        await send(call);
        return then();
      } catch (error) {
        refusal = problem(error);
      }
    }
  }
  return h(style, { onclick, title: question }, text);
}

/** The move is refused if somebody else has moved `live` since this page was drawn. */
export function promotion(model, version) {
  const body = { version, expected_version: model.live };
  return { label: `Promote version ${version}`, method: "PUT", path: ["models", model.name, "aliases", "live"], body };
}

export function promoteButton(style, model, version) {
  const before = model.live ? ` instead of version ${model.live}. You can roll this back` : "";
  return changeButton(style, "Promote", {
    question: `Make version ${version} live?`,
    effect: `Queries to ${model.name} will be answered by version ${version}${before}.`,
    call: promotion(model, version),
  });
}
