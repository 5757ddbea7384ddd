// Uploading datasets. Progress and failures show in the tray, so they outlast the page.

import { send, sendFile } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { holdTab } from "./drafts.js";
import * as format from "./format.js";
import { go, link } from "./page.js";
import { announce, trayEntry } from "./tray.js";
import { problem } from "./widgets.js";

/** Resolves to the dataset, or to null if the user will not replace another of its name. */
export async function uploadFile(file, { replace, onProgress = () => {} } = {}) {
  try {
    const call = { method: "PUT", path: ["datasets", file.name], query: { replace } };
    // A refusal in mid-upload breaks the connection and may never be read. An empty upload meets the same checks.
    await send(call).catch((error) => error.code === "empty_upload" || Promise.reject(error));
    return await holdTab(sendFile(call, file, onProgress));
  } catch (error) {
    if (error.status !== 409 || replace) throw error;
    const effect = h("p", `Another file is stored as ${file.name}. Models that were trained on it stay as they are.`);
    return (await ask("Replace the dataset?", effect, "Replace"))
      ? uploadFile(file, { replace: true, onProgress })
      : null;
  }
}

/** One after another. `onUploaded` gets the datasets that arrived, if there are any and the user is still there. */
async function uploadFiles(page, files, onUploaded) {
  const uploads = [...files].map((file) => {
    const progress = h("progress", { "aria-label": `Upload of ${file.name}`, value: 0 });
    return {
      file,
      progress,
      entry: trayEntry(h("p.hint", `Uploading ${file.name} (${format.bytes(file.size)})…`), progress),
    };
  });
  const arrived = [];
  for (const { file, progress, entry } of uploads) {
    try {
      const dataset = await uploadFile(file, { onProgress: (share) => (progress.value = share) });
      if (dataset) arrived.push(dataset);
      const address = link(["datasets", file.name]);
      if (dataset && page.signal.aborted)
        announce(h("p", h("a", { href: address }, file.name), " is uploaded."), entry);
      else entry.remove();
    } catch (error) {
      const onclick = () => (entry.remove(), uploadFiles(page, [file], onUploaded));
      announce(
        [h("strong", `${file.name} was not uploaded`), problem(error, h("button", { onclick }, "Try again"))],
        entry,
      );
    }
  }
  if (arrived.length && !page.signal.aborted) onUploaded(arrived);
}

export function uploadButton(page, style, text, onUploaded, multiple = false) {
  const input = h("input", { type: "file", hidden: true, multiple });
  input.onchange = () => {
    uploadFiles(page, input.files, onUploaded);
    input.value = ""; // or else the same file could not be picked twice
  };
  return [h(style, { type: "button", onclick: () => input.click() }, text), input];
}

/** One file opens on its own page, and several on the list. */
export function dropZone(page) {
  page.curl.show({ label: "Upload a file", method: "PUT", path: ["datasets", ""], file: "corpus.txt" });
  const open = (datasets) => go(link(datasets.length > 1 ? ["datasets"] : ["datasets", datasets[0].name]));
  const zone = h(
    "section.drop",
    h("h2", "Drop files here"),
    h("p.hint", "Text, a table of texts or events, a test set, or another tool's vectors. They may be compressed."),
    uploadButton(page, "button.primary", "Choose a file", open, true),
  );
  for (const type of ["dragover", "dragleave", "drop"]) {
    zone.addEventListener(type, (event) => {
      event.preventDefault();
      zone.classList.toggle("over", type === "dragover");
      if (type === "drop") uploadFiles(page, event.dataTransfer.files, open);
    });
  }
  return zone;
}
