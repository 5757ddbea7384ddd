// The panel under every view that shows its calls as curl commands.

import { savedKey, urlOf } from "./api.js";
import { fill, h } from "./dom.js";

export function curlPanel() {
  const calls = new Map();
  const list = h("div");
  const element = h("section.curl", { hidden: true }, h("h2", "The same with curl"), list);

  function draw() {
    fill(list, [...calls.values()].map(commandBlock));
  }

  /** A call takes the place of an earlier one with the same label. */
  function show(call) {
    calls.set(call.label, call);
    element.hidden = false;
    draw();
  }
  return { element, show, draw };
}

function commandBlock(call) {
  const code = h("code", command(call));
  const copy = h("button.small", { "aria-label": `Copy: ${call.label}`, "aria-live": "polite" }, "Copy");
  copy.onclick = async () => {
    getSelection().selectAllChildren(code);
    // Only pages on HTTPS or localhost have a clipboard.
    await navigator.clipboard?.writeText(code.textContent);
    copy.textContent = navigator.clipboard ? "Copied" : "Selected";
  };
  return h("div.command", h("span.hint", call.label), h("pre", code), copy);
}

function command(call) {
  const { method = "GET", body, file, flag } = call;
  const implied = file ? "PUT" : body ? "POST" : "GET";
  const words = [
    "curl",
    flag,
    method !== implied && `-X ${method}`,
    file && `-T ${quoted(file)}`,
    quoted(urlOf(call)),
    savedKey() && '-H "Authorization: Bearer $EMBEDLOOM_API_KEY"',
    body && `--json ${quoted(JSON.stringify(body))}`,
  ];
  return words.filter(Boolean).join(" ");
}

function quoted(word) {
  return /^[\w@:/.-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
