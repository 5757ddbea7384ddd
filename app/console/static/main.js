// Turns the URL into a view. A view is an async function from a Page to the nodes that it shows.

import { savedKey, forgetKey } from "./lib/api.js";
import { fill, h } from "./lib/dom.js";
import { Page, link, reload } from "./lib/page.js";
import { heading, nowhere, problem } from "./lib/widgets.js";
import { datasetView, newJobView } from "./views/dataset.js";
import { datasetsView } from "./views/datasets.js";
import { jobView } from "./views/job.js";
import { jobsView } from "./views/jobs.js";
import { modelView } from "./views/model.js";
import { modelsView } from "./views/models.js";

// For each section, its list and its page for one entry.
const SECTIONS = new Map([
  ["models", [modelsView, modelView]],
  ["datasets", [datasetsView, datasetView]],
  ["new", [missingView, newJobView]],
  ["jobs", [jobsView, jobView]],
]);

const main = document.querySelector("main");
const loading = document.querySelector("#loading");
const forget = document.querySelector("#forget-key");
let leaving = new AbortController();
let shownPath = null;

async function render() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const path = location.hash.split("?")[0];
  const typedBefore = document.activeElement.value;
  main.ariaBusy = "true";
  loading.textContent = "Loading…";
  let page, content;
  try {
    page = new Page(signal);
    markSection(page.section === "new" ? "jobs" : page.section);
    const view = SECTIONS.get(page.section)?.[page.name ? 1 : 0] ?? missingView;
    content = await view(page);
  } catch (error) {
    const home = h("a.button", { href: link([]) }, "See the models");
    content = [
      heading("This page could not be shown"),
      problem(error, h("button", { onclick: reload }, "Try again"), home),
    ];
  }
  if (signal.aborted) return;

  const { id: focused, value: typed } = document.activeElement;
  page?.curl.draw(); // a key may have been entered since the first call
  fill(main, content, page?.curl.element);
  main.ariaBusy = "false";
  loading.textContent = "";
  forget.hidden = !savedKey();
  const title = main.querySelector("h1");
  document.title = [page?.title, title.textContent, "Embedloom"].filter(Boolean).join(" · ");
  // The focused element has been replaced, and whoever uses a keyboard should carry on from the same place.
  const stayed = path === shownPath;
  const target = document.getElementById(focused) ?? (stayed && main.querySelector("#results")) ?? title;
  if (shownPath !== null) (target || title).focus({ preventScroll: true });
  if (stayed && typed !== typedBefore && target.matches("[role=combobox]")) {
    target.value = typed; // typed while the view was loading
    target.dispatchEvent(new Event("input"));
  }
  // On a phone the link that was tapped is far below the answer that it leads to.
  const answerIsAbove = main.querySelector("#results")?.getBoundingClientRect().top < 0;
  if (!stayed) scrollTo(0, 0);
  else if (answerIsAbove) main.querySelector(".tabs")?.scrollIntoView();
  shownPath = path;
}

function markSection(section) {
  for (const tab of document.querySelectorAll("header nav a")) {
    tab.ariaCurrent = tab.hash === link([section]) ? "page" : null;
  }
}

function missingView() {
  return [heading("No such page"), nowhere()];
}

addEventListener("hashchange", render);
addEventListener("keydown", (event) => {
  const search = main.querySelector("[role=combobox], [type=search]");
  if (event.key === "/" && search && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    search.focus();
    search.select();
  }
});
document.querySelector("#skip").onclick = () => main.querySelector("h1")?.focus();
forget.onclick = () => {
  forgetKey();
  location.reload();
};
render();
