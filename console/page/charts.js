/** Findings and refusals over time, as stacked bars. */

import { make, newestOnly, part } from "./page.js";
import { kind, say, when } from "./words.js";

/** @typedef {Record<string, number>} Counts */

const load = newestOnly();

/**
 * Where each bar starts: local hours for one day, else local midnights.
 * @param {number} days
 */
export function bucketStarts(days) {
  const count = days === 1 ? 24 : days;
  return Array.from({ length: count }, (_, index) => {
    const [date, back] = [new Date(), count - 1 - index];
    if (days === 1) return date.setMinutes(0, 0, 0) - back * 3_600_000;
    date.setDate(date.getDate() - back);
    return date.setHours(0, 0, 0, 0);
  });
}

/** @param {Counts} counts */
function sum(counts) {
  return Object.values(counts).reduce((total, count) => total + count, 0);
}

/**
 * @param {string} id
 * @param {Counts[]} buckets
 * @param {string[]} labels
 */
function draw(id, buckets, labels) {
  /** @type {Counts} */
  const totals = {};
  for (const [name, count] of buckets.flatMap(Object.entries)) totals[name] = (totals[name] ?? 0) + count;
  const names = Object.keys(totals).sort((left, right) => totals[right] - totals[left]);
  const half = Math.max(2, ...buckets.map(sum)) / 2;
  const unit = 10 ** Math.floor(Math.log10(half));
  const top = 2 * unit * Math.ceil(half / unit);

  const bars = buckets.map((counts, index) => {
    const present = names.filter((name) => counts[name]);
    const title = [labels[index], ...present.map((name) => `${kind(name)}: ${counts[name]}`)].join("\n");
    const pieces = present.map((name) => {
      const piece = make("div", { "data-tone": name });
      piece.style.height = `${(100 * counts[name]) / top}%`;
      return piece;
    });
    return make("div", { class: "bar", title }, ...pieces);
  });
  const spans = (/** @type {(string | number)[]} */ texts) => texts.map((text) => make("span", {}, text.toLocaleString()));
  const legend = names.map((name) =>
    make("span", { class: "dot", "data-tone": name }, `${kind(name)} ${totals[name].toLocaleString()}`),
  );
  part(`${id}-total`).textContent = sum(totals).toLocaleString();
  part(`${id}-chart`).replaceChildren(
    make("div", { class: "scale" }, ...spans([top, top / 2, 0])),
    make("div", { class: "bars", role: "img", "aria-label": say(id) }, ...bars),
    make("div", { class: "dates" }, ...spans([labels[0], labels[labels.length >> 1], labels[labels.length - 1]])),
    make("div", { class: "legend" }, ...(legend.length ? legend : [say("quiet")])),
  );
}

/** @param {number} days */
export function showCharts(days) {
  const starts = bucketStarts(days);
  const labels = starts.map((start) =>
    when(start, days === 1 ? { hour: "2-digit", minute: "2-digit" } : { month: "short", day: "numeric" }),
  );
  return load(`activity?starts=${starts}`, (activity) => {
    for (const id of ["findings", "refusals"]) draw(id, activity[id], labels);
  });
}
