// Messages that outlast the view which caused them, in a corner of the window.

import { fill, h } from "./dom.js";

/** Returns the entry, to be filled again or removed. */
export function trayEntry(...content) {
  const entry = h("div.card.stack.tight", content);
  document.querySelector("#tray").append(entry);
  return entry;
}

/** Stays until it is dismissed. */
export function announce(content, entry = trayEntry()) {
  const dismiss = h("button.remove", { "aria-label": "Dismiss", onclick: () => entry.remove() }, "×");
  return fill(entry, h("div.entry", h("div.stack.tight", content), dismiss));
}
