/** The audit table, and the check of its hash chain. */

import { call, make, newestOnly, part } from "./page.js";
import { kind, say, when } from "./words.js";

/**
 * @typedef {object} Row
 * @property {number} time
 * @property {string} event
 * @property {string | null} category
 * @property {string[]} details
 * @property {Record<string, number | null>} numbers
 * @property {number} count
 * @property {string | null} rule
 * @property {string | null} session
 * @property {string | null} outcome
 */

/** @type {Record<string, string>} */
const TONES = { replaced: "good", blocked: "bad", failed: "bad", asked: "warn", observed: "warn" };
const PAGE = 100;
const load = newestOnly();
let shown = PAGE;
let drawn = "";

/** @param {Row} row */
function line(row) {
  const cell = (/** @type {string} */ style, /** @type {string} */ text) => make("td", { class: style, title: text }, text);
  const event = row.category ? make("span", { class: "dot", "data-tone": row.category }, kind(row.category)) : kind(row.event);
  const numbers = Object.entries(row.numbers).filter(([name, number]) => (name === "status" ? number !== null : number));
  const details = [...row.details, ...numbers.map(([name, number]) => say(`number.${name}`, number ?? 0))];
  const outcome = row.outcome ? make("span", { class: "pill", "data-tone": TONES[row.outcome] ?? "" }, kind(row.outcome)) : "";
  return make(
    "tr",
    {},
    cell("", when(row.time, { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit" })),
    make("td", {}, event),
    cell("code", details.join(" · ") + (row.count > 1 ? ` ×${row.count}` : "")),
    cell("code", row.rule ?? ""),
    cell("code session", row.session ?? ""),
    make("td", {}, outcome),
  );
}

/** @param {{rows: Row[], more: boolean, events: string[]}} page */
function draw(page) {
  const picture = JSON.stringify([page, say("language")]);
  if (picture === drawn) return;
  drawn = picture;
  const filter = part("event");
  const value = filter.value;
  filter.replaceChildren(new Option(say("allEvents"), ""), ...page.events.map((name) => new Option(kind(name), name)));
  filter.value = value;
  part("audit").querySelector("tbody")?.replaceChildren(...page.rows.map(line));
  part("no-records").hidden = page.rows.length > 0;
  part("older").hidden = !page.more;
}

/**
 * @param {number} from
 * @param {"first" | "same" | "more"} pages
 */
export function showLog(from, pages) {
  shown = { first: PAGE, same: shown, more: shown + PAGE }[pages];
  const [search, event, category] = ["search", "event", "category"].map((id) => part(id).value);
  part("export").setAttribute("href", `api/export.csv?from=${from}`);
  return load(`audit?${new URLSearchParams({ from: `${from}`, limit: `${shown}`, search, event, category })}`, draw);
}

export async function verify() {
  const verdict = part("verdict");
  verdict.textContent = say("verifying");
  verdict.dataset.tone = "";
  const { records, problem } = await call("verify", {}).finally(() => verdict.replaceChildren());
  verdict.textContent = problem ? say("broken", problem) : say("intact", records);
  verdict.dataset.tone = problem ? "bad" : "good";
}
