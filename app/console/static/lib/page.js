// Addresses within the console: #/section/name/tab?query.

import { encode, send, sendForAll } from "./api.js";
import { curlPanel } from "./curl.js";

/** One visit to one address. Its calls end when the user leaves, and those with a label are shown as curl. */
export class Page {
  constructor(signal) {
    const url = new URL(location.hash.slice(1), "http://console");
    const [section, name, tab] = url.pathname.slice(1).split("/").map(decodeURIComponent);
    Object.assign(this, { section: section || "models", name, tab, signal });
    this.query = Object.fromEntries(url.searchParams);
    /** For a parameter that is repeated. */
    this.parameters = url.searchParams;
    this.curl = curlPanel();
    /** What a view wants before its heading in the browser's tab and history. */
    this.title = null;
  }

  send(call, sender = send) {
    if (call.label) this.curl.show(call);
    return sender(call, this.signal);
  }

  list(call) {
    return this.send(call, sendForAll);
  }
}

export function link(path, query) {
  return `#/${encode(path, query)}`;
}

export function go(address) {
  if (address === location.hash) reload();
  else location.hash = address;
}

export function reload() {
  dispatchEvent(new Event("hashchange"));
}
