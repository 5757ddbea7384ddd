// Candidates one at a time, each decided by one key.

import { fill, h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { badge, problem } from "../lib/widgets.js";

const UPCOMING = 3;
const FETCH_AHEAD = 20;
const VERDICTS = { accepted: "Accepted", rejected: "Rejected", candidate: "Skipped" };

export const pairName = ({ a, b, one_way }) => [h("bdi", a), h("span.direction", one_way ? " → " : " ↔ "), h("bdi", b)];

/** `first` is the reply to `call`. `onCounts` gets the counts by status at each change. */
export function synonymReview(page, call, first, decisions, onCounts) {
  const { data: queue, counts } = first;
  let { next } = first;
  let fetching = false;
  const done = []; // [pair, status]
  const [stage, last, trouble] = [h("div.stack.pair", { "aria-live": "polite" }), h("p.hint"), h("div")];
  const upcoming = h("p.hint.upcoming");

  function decide(status) {
    const pair = queue.shift();
    if (!pair) return;
    done.push([pair, status]);
    move(pair, "candidate", status);
  }

  function undo() {
    if (!done.length) return;
    const [pair, status] = done.pop();
    queue.unshift(pair);
    move(pair, status, "candidate");
  }

  function move({ a, b, one_way, weight }, from, to) {
    counts[from]--;
    counts[to]++;
    if (from !== to) decisions.add({ a, b, status: to, ...(to === "accepted" && { one_way, weight }) });
    draw();
  }

  /** From a → b to b → a, to both ways, and round again. */
  function turn() {
    const [pair] = queue;
    if (!pair) return;
    const { a, b, one_way, turned } = pair;
    Object.assign(pair, one_way ? { a: b, b: a, turned: !turned, one_way: !turned } : { one_way: true });
    draw();
  }

  async function fetchMore() {
    if (fetching || !next || queue.length > FETCH_AHEAD) return;
    fetching = true;
    try {
      const reply = await page.send({ path: call.path, query: { ...call.query, cursor: next } });
      queue.push(...reply.data);
      next = reply.next;
      fill(trouble);
      fetching = false;
      draw();
    } catch (error) {
      fill(trouble, problem(error, h("button", { onclick: fetchMore }, "Try again")));
      fetching = false;
    }
  }

  function draw() {
    const [pair, ...later] = queue;
    const [before, verdict] = done.at(-1) ?? [];
    fill(stage, pair ? evidence(pair) : ending(next, counts.candidate));
    fill(last, before && [`${VERDICTS[verdict]}: `, pairName(before)]);
    fill(
      upcoming,
      later.length > 0 && ["Next: ", later.slice(0, UPCOMING).map((one, at) => [at > 0 && " · ", pairName(one)])],
    );
    for (const { button, run } of actions) button.disabled = run === undo ? !done.length : !pair;
    onCounts(counts);
    fetchMore();
  }

  const action = (style, text, keys, run) => {
    const shortcuts = { onclick: run, "aria-keyshortcuts": keys.join(" ") };
    return { keys, run, button: h(style, shortcuts, text, h("kbd", { "aria-hidden": "true" }, keys[0].toUpperCase())) };
  };
  const actions = [
    action("button", "Reject", ["n", "ArrowLeft"], () => decide("rejected")),
    action("button.primary", "Accept", ["y", "ArrowRight"], () => decide("accepted")),
    action("button.small", "Direction", ["d"], turn),
    action("button.small", "Skip", ["s"], () => decide("candidate")),
    action("button.small", "Undo", ["u", "Backspace"], undo),
  ];
  function onkeydown(event) {
    const isOthers = event.ctrlKey || event.metaKey || event.altKey || event.isComposing;
    if (isOthers || event.target.closest("input:not([type=checkbox]), select, textarea, dialog")) return;
    const found = actions.find(({ keys }) => keys.includes(event.key) || keys.includes(event.key.toLowerCase()));
    if (!found) return;
    event.preventDefault();
    if (!event.repeat) found.run(); // a key that is held down must not decide pairs unseen
  }
  addEventListener("keydown", onkeydown, { signal: page.signal });
  draw();
  const buttons = actions.map(({ button }) => button);
  return h(
    "div.stack.review",
    stage,
    trouble,
    h("div.actions.verdicts", buttons.slice(0, 2)),
    h("div.actions", buttons.slice(2)),
    h("div.stack.tight", last, upcoming),
  );
}

function evidence(pair) {
  const { a, b, kind, score, one_way, exported, examples } = pair;
  const effect = one_way
    ? `A search for “${a}” also finds “${b}”, but not the reverse.`
    : "A search for either also finds the other.";
  const quotes = (term) => examples.filter((example) => example.term === term).map(quote);
  return [
    h(
      "div.actions",
      badge(kind),
      badge(`score ${format.score(score)}`),
      exported && badge("exported unless rejected", "busy"),
    ),
    h("div.stack.tight", h("h2", pairName(pair)), h("p.hint", effect)),
    h(
      "div.evidence",
      [a, b].map((term) => h("div.stack.tight", quotes(term))),
    ),
  ];
}

function quote({ term, text }) {
  const whole = ` ${text} `.indexOf(` ${term} `);
  const at = whole < 0 ? text.indexOf(term) : whole;
  return h(
    "blockquote",
    { dir: "auto" },
    at < 0 ? text : [text.slice(0, at), h("mark", term), text.slice(at + term.length)],
  );
}

function ending(next, skipped) {
  if (next) return h("p.hint", "Fetching more…");
  const advice = skipped
    ? `You skipped ${format.plural(skipped, "pair")}: reload the page to see those again.`
    : "After the next training, only new pairs will be here.";
  return h("div.stack.tight", h("h2", "Nothing is left to review"), h("p.hint", advice));
}
