// Charts on two axes.

import { fill, h, svg, whenSized } from "../lib/dom.js";
import * as format from "../lib/format.js";

const MARGIN = { left: 56, right: 18, top: 28, bottom: 42 };
const MOST_DOTS = 60;

export function lossChart(losses, epochs = losses.length) {
  const x = { title: "Epoch", values: [1, Math.max(2, epochs, losses.length)], leastStep: 1 };
  return plot("Loss by epoch", x, { title: "Loss", values: losses }, (toX, toY) => [
    svg("polyline.curve", { points: losses.map((loss, at) => `${toX(at + 1)},${toY(loss)}`).join(" ") }),
    losses.length <= MOST_DOTS &&
      losses.map((loss, at) =>
        svg(
          "circle.dot",
          { cx: toX(at + 1), cy: toY(loss), r: 3.5 },
          svg("title", `Epoch ${at + 1}: ${loss.toPrecision(4)}`),
        ),
      ),
  ]);
}

/** A trial is { number, seconds, objective, settings, best }. The steps mark the best score within each time. */
export function trialChart(trials, metric) {
  const x = { title: "Seconds of training", values: [0, ...trials.map((trial) => trial.seconds)] };
  const y = { title: metric, values: trials.map((trial) => trial.objective) };
  const byTime = trials.toSorted((a, b) => a.seconds - b.seconds);
  let record = -Infinity;
  const frontier = byTime.filter(({ objective }) => objective > record && ((record = objective), true));
  return plot("Score against time", x, y, (toX, toY) => [
    svg("path.frontier", {
      d: frontier
        .map(({ seconds, objective }, at) => (at ? `H${toX(seconds)}V` : `M${toX(seconds)} `) + toY(objective))
        .join(""),
    }),
    byTime
      .toSorted((a, b) => a.best - b.best)
      .map((trial) =>
        svg(
          trial.best ? "g.trial.best" : "g.trial",
          { transform: `translate(${toX(trial.seconds)} ${toY(trial.objective)})` },
          svg(
            "title",
            `${format.settings(trial.settings)}: ${format.score(trial.objective)} in ${format.duration(trial.seconds)}`,
          ),
          svg("circle", { r: trials.length > MOST_DOTS ? 4 : 10 }),
          trials.length <= MOST_DOTS && svg("text", trial.number),
        ),
      ),
  ]);
}

/** An axis is { title, values, leastStep }. `marks` gets the functions from values to pixels. */
function plot(name, x, y, marks) {
  const drawing = svg("svg", { role: "img", "aria-label": name });
  return whenSized(h("div.plot", drawing), (width, height) => {
    const [right, bottom] = [width - MARGIN.right, height - MARGIN.bottom];
    const across = scale(x, MARGIN.left + 12, right, Math.max(2, width / 110));
    const up = scale(y, bottom, MARGIN.top + 6, 4);
    fill(
      drawing,
      up.ticks.map(({ at, text }) => [
        svg("line.grid", { x1: MARGIN.left, x2: right, y1: at, y2: at }),
        svg("text.end", { x: MARGIN.left - 8, y: at }, text),
      ]),
      across.ticks.map(({ at, text }) => svg("text", { x: at, y: bottom + 17 }, text)),
      svg("text.start", { x: 0, y: 8 }, y.title),
      svg("text", { x: (MARGIN.left + right) / 2, y: height - 6 }, x.title),
      marks(across.toPixel, up.toPixel),
    );
  });
}

/** Ticks at round numbers that enclose the values. */
function scale({ values, leastStep = 0 }, start, end, wantedTicks) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const rough = Math.max(leastStep, (most - least || Math.abs(most) / 2 || 1) / wantedTicks);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.999);
  const first = Math.floor(least / step);
  const last = Math.max(first + 1, Math.ceil(most / step));
  const toPixel = (value) => start + ((end - start) * (value / step - first)) / (last - first);
  const decimals = Math.max(0, -Math.floor(Math.log10(step)));
  const ticks = Array.from({ length: last - first + 1 }, (_, at) => (first + at) * step);
  return { toPixel, ticks: ticks.map((value) => ({ at: toPixel(value), text: value.toFixed(decimals) })) };
}
