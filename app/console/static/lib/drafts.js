// What was typed and is not on the server. It lasts as long as the tab.

const keyOf = (name) => `embedloom-draft ${name}`;

export const readDraft = (name) => JSON.parse(sessionStorage.getItem(keyOf(name)));
export const dropDraft = (name) => sessionStorage.removeItem(keyOf(name));

export function saveDraft(name, value) {
  try {
    sessionStorage.setItem(keyOf(name), JSON.stringify(value));
  } catch {
    dropDraft(name); // too large for the storage, and an older draft would mislead
  }
}

/** The browser asks before the tab is closed or reloaded, until the work has settled. */
export function holdTab(work) {
  const ask = (event) => event.preventDefault();
  addEventListener("beforeunload", ask);
  return work.finally(() => removeEventListener("beforeunload", ask));
}
