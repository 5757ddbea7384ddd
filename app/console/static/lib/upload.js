// Uploading a dataset.

import { send, sendFile } from "./api.js";
import { ask } from "./dialog.js";
import { fill, h } from "./dom.js";
import * as format from "./format.js";
import { problem } from "./widgets.js";

/** A button that picks a file, an element that shows how its upload goes, and `start(file)` for other sources. */
export function uploader(style, text, onUploaded) {
  const status = h("div");
  const input = h("input", { type: "file", hidden: true });
  const button = h(style, { type: "button", onclick: () => input.click() }, text);
  input.onchange = () => {
    if (input.files.length) start(input.files[0]);
    input.value = ""; // or else the same file could not be picked twice
  };

  async function start(file, replace) {
    const progress = h("progress", { "aria-label": "Upload" });
    fill(status, h("div.stack.tight", h("p.hint", `Uploading ${file.name} (${format.bytes(file.size)})…`), progress));
    try {
      const path = ["datasets", file.name];
      await send({ path: ["datasets"], query: { limit: 1 } }); // any key is asked for before the bytes are sent
      await sendFile({ path, query: { replace } }, file, (share) => (progress.value = share));
      fill(status);
      onUploaded(file.name);
    } catch (error) {
      fill(status, error.status !== 409 && problem(error));
      const effect = h("p", `Another file is stored as ${file.name}. Models that were trained on it stay as they are.`);
      if (error.status === 409 && (await ask("Replace the dataset?", effect, "Replace"))) start(file, true);
    }
  }
  return { button: [button, input], status, start };
}

export function dropZone(page, onUploaded) {
  page.curl.show({ label: "Upload a file", method: "PUT", path: ["datasets", ""], file: "corpus.txt" });
  const { button, status, start } = uploader(
    "button.primary",
    "Choose a file",
    (name) => page.signal.aborted || onUploaded(name),
  );
  const zone = h(
    "section.drop",
    h("h2", "Drop a file here"),
    h("p.hint", "Text, a table of texts or events, a test set, or another tool's vectors. It may be compressed."),
    button,
    status,
  );
  zone.ondragover =
    zone.ondragleave =
    zone.ondrop =
      (event) => {
        event.preventDefault();
        zone.classList.toggle("over", event.type === "dragover");
        if (event.type === "drop" && event.dataTransfer.files.length) start(event.dataTransfer.files[0]);
      };
  return zone;
}
