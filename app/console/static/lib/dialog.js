// Modal questions.

import { h } from "./dom.js";

/** Resolves to true if the user confirms, and to false on Cancel or Escape. */
export function ask(title, content, confirmation) {
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const confirm = h("button.primary", { value: "yes" }, confirmation);
  const form = h("form.stack", { method: "dialog" }, h("h2", title), content, h("div.actions.end", cancel, confirm));
  const dialog = h("dialog", { "aria-label": title }, form);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
  });
}
