// Modal questions.

import { fill, h } from "./dom.js";

/**
 * Resolves to true if the user confirms, and to false on dismissal or Escape.
 * `attempt` runs on confirmation. If it resolves to anything, that is shown as the reason, and the dialog stays.
 */
export function ask(title, content, confirmation, { dismissal = "Cancel", attempt } = {}) {
  const dismiss = h("button", { type: "button", onclick: () => dialog.close() }, dismissal);
  const confirm = h("button.primary", confirmation);
  const refusal = h("div");
  async function onsubmit(event) {
    event.preventDefault();
    if (confirm.ariaDisabled) return;
    confirm.ariaDisabled = "true";
    const reason = await attempt?.();
    confirm.ariaDisabled = null;
    if (reason) fill(refusal, reason);
    else dialog.close("yes");
  }
  const form = h("form.stack", { onsubmit }, h("h2", title), content, refusal, h("div.actions.end", dismiss, confirm));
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
