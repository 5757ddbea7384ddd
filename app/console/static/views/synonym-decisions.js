// Saves a reviewer's decisions in the background and in order, so that the next pair never waits for the server.

import { send } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { holdTab } from "../lib/drafts.js";
import * as format from "../lib/format.js";
import { trayEntry } from "../lib/tray.js";
import { problem } from "../lib/widgets.js";

const ofModel = new Map();

export const decisionsCall = (model, decisions) => ({
  method: "PATCH",
  path: ["models", model, "synonyms"],
  body: { decisions },
});

/** They outlast the page, so that none is lost by leaving it. */
export function decisionsOf(model) {
  if (!ofModel.has(model)) ofModel.set(model, new Decisions(model));
  return ofModel.get(model);
}

class Decisions {
  /** Gets the warnings of each reply. */
  onWarnings = () => {};
  #unsaved = new Map(); // the last for each pair
  #sending = Promise.resolve();
  #release = null;
  #failure = null;

  constructor(model) {
    this.model = model;
  }

  add(decision) {
    this.#unsaved.set(JSON.stringify([decision.a, decision.b].sort()), decision);
    if (!this.#release) holdTab(new Promise((resolve) => (this.#release = resolve)));
    return this.save();
  }

  /** Resolves to whether all are saved. Those that are not are kept, and the tray says so. */
  save() {
    return (this.#sending = this.#sending.then(() => this.#send()));
  }

  async #send() {
    const batch = new Map(this.#unsaved);
    if (!batch.size) return true;
    try {
      this.onWarnings((await send(decisionsCall(this.model, [...batch.values()]))).warnings);
    } catch (error) {
      const retry = h("button", { onclick: () => this.save() }, "Try again");
      const title = h("strong", `Not saved yet: ${format.plural(this.#unsaved.size, "decision")}`);
      fill((this.#failure ??= trayEntry()), title, problem({ message: error.message }, retry));
      return false;
    }
    for (const [pair, decision] of batch) if (this.#unsaved.get(pair) === decision) this.#unsaved.delete(pair);
    this.#failure?.remove();
    this.#failure = null;
    if (!this.#unsaved.size) this.#release = void this.#release();
    return true;
  }
}
