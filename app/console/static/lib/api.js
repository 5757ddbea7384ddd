// The public API. A call is { path: ["models", "wiki"], method, query, body }, and its path starts below /v1.

import { ask } from "./dialog.js";
import { h } from "./dom.js";

const STORED_KEY = "embedloom-key";
const RECONNECT_SECONDS = 1;
// A sentence that tells users of curl what to call.
const CALL_ADVICE =
  /(?<=\. |; )(?:(?!\. ).)*(?:`curl |\b(?:GET|POST|PUT) (?:\/|instead)|\/docs lists).*?(?:\.(?= |$)|$)/g;
const BROKEN_UPLOAD = "The upload broke off. The server is out of reach, or takes no file so large.";
let askingForKey = null;

class ApiError extends Error {
  constructor({ code, message, details = {} }) {
    super();
    Object.assign(this, { code, message, details });
  }
}

/** A message of the API, less its advice on calls, for which the console has buttons. */
export const withoutCalls = (message) => message.replace(CALL_ADVICE, "").trim();

export const savedKey = () => sessionStorage.getItem(STORED_KEY);
export const forgetKey = () => sessionStorage.clear(); // and with it the drafts, which may quote data
export const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));

/** Path and query as they stand in a URL. Empty parameters are left out, and an array repeats its name. */
export function encode(path, query = {}) {
  const pairs = Object.entries(query).flatMap(([name, values]) => [values].flat().map((value) => [name, value]));
  const search = String(new URLSearchParams(pairs.filter(([, value]) => (value ?? "") !== "")));
  return (
    path
      .filter((part) => part !== undefined)
      .map((part) => encodeURIComponent(part).replaceAll("%40", "@"))
      .join("/") + (search && `?${search}`)
  );
}

export function urlOf({ path, query }) {
  return new URL(`v1/${encode(path, query)}`, document.baseURI).href;
}

/** A call with a `signal` belongs to a view. One without is the user's action, and asks for any scope that it lacks. */
export async function send(call, signal) {
  const response = await request(call, signal);
  return response.status === 204 ? null : response.json();
}

/** Saves the reply as the file that it names. A link could not send the key. */
export async function download(call) {
  const response = await request(call);
  const [, name] = response.headers.get("content-disposition").match(/filename="(.*)"/);
  const href = URL.createObjectURL(await response.blob());
  h("a", { href, download: name }).click();
  pause(60).then(() => URL.revokeObjectURL(href));
}

/** Every page of a list. */
export async function sendForAll(call, signal) {
  const entries = [];
  let cursor = null;
  do {
    const reply = await send({ ...call, query: { ...call.query, limit: 1000, cursor } }, signal);
    entries.push(...reply.data);
    cursor = reply.next;
  } while (cursor);
  return entries;
}

/** The job at every change until it ends, and null whenever the connection breaks. EventSource cannot send a key. */
export async function* followJob(id, signal) {
  while (!signal.aborted) {
    try {
      const response = await request({ path: ["jobs", id, "events"] }, signal);
      const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
      let unfinished = "";
      for (let chunk; !(chunk = await reader.read()).done;) {
        const lines = (unfinished + chunk.value).split("\n");
        unfinished = lines.pop();
        for (const line of lines.filter((line) => line.startsWith("data:"))) {
          const job = JSON.parse(line.slice("data:".length));
          yield job;
          if (job.finished_at) return;
        }
      }
    } catch (error) {
      if (error.status < 500) throw error;
    }
    yield null;
    await pause(RECONNECT_SECONDS);
  }
}

/** Uses XMLHttpRequest, since fetch does not report how much has been sent. */
export async function sendFile(call, file, onProgress) {
  const response = await withKey(
    (headers) =>
      new Promise((resolve, reject) => {
        const upload = new XMLHttpRequest();
        upload.open("PUT", urlOf(call));
        for (const header of Object.entries(headers)) upload.setRequestHeader(...header);
        upload.upload.onprogress = (event) => onProgress(event.loaded / event.total);
        upload.onload = () => resolve(new Response(upload.response, { status: upload.status }));
        upload.onerror = () => reject(new ApiError({ code: "broken_upload", message: BROKEN_UPLOAD }));
        upload.send(file);
      }),
    true,
  );
  return response.json();
}

/** Resolves to whether a key was given. Calls that are refused together share one dialog. */
export function askForKey(reason) {
  const input = h("input", { name: "key", type: "password", required: true, pattern: "[ -~]+", autocomplete: "off" });
  const content = [
    h("p", reason),
    h("label.field", h("span", "API key"), input),
    h("p.hint", "Use the server's EMBEDLOOM_ADMIN_KEY, or a key made with it. It is kept only until this tab closes."),
  ];
  // A wrong key must not take the place of one that works.
  async function attempt() {
    const key = input.value.trim();
    const check = urlOf({ path: ["models"], query: { limit: 1 } });
    const response = await fetch(check, { headers: headersOf(key) }).catch(() => null);
    if (response?.status === 401) {
      input.select();
      return h("p.notice.bad", { role: "alert" }, "That key is unknown or revoked. Try another.");
    }
    sessionStorage.setItem(STORED_KEY, key);
  }
  askingForKey ??= ask("Enter a key", content, "Continue", { attempt }).finally(() => (askingForKey = null));
  return askingForKey;
}

function request(call, signal) {
  const { method, body } = call;
  return withKey((headers) => {
    if (body) headers["content-type"] = "application/json";
    return fetch(urlOf(call), { method, headers, signal, body: JSON.stringify(body) });
  }, !signal);
}

const headersOf = (key) => (key ? { authorization: `Bearer ${key}` } : {});

/** Makes the attempt, and again with a new key for as long as the server asks for one. */
async function withKey(attempt, asksForScope) {
  for (;;) {
    const key = savedKey();
    const response = await attempt(headersOf(key)).catch(unreachable);
    if (response.ok) return response;
    const { status } = response;
    if (status === 401) {
      const reason = key ? "That key is unknown or revoked. Try another." : "This server answers only with a key.";
      if (key !== savedKey() || (await askForKey(reason))) continue;
      throw Object.assign(new ApiError({ code: "key_needed", message: reason }), { status });
    }
    const reply = await response.json().catch(() => ({})); // a proxy's error page is not JSON
    const advice =
      status === 413 ? "A proxy before the server takes nothing so large: raise its limit." : "Try again shortly.";
    const error = reply.error ?? { code: "http_error", message: `The reply was HTTP ${status}. ${advice}` };
    if (error.code === "insufficient_scope" && asksForScope && (await askForKey(error.message))) continue;
    throw Object.assign(new ApiError(error), { status });
  }
}

function unreachable(error) {
  if (error instanceof ApiError) throw error;
  const message = "The server cannot be reached. Check that `embedloom serve` is running, then try again.";
  throw new ApiError({ code: "unreachable", message });
}
