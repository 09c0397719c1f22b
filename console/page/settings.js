/** Status, live sessions, and the switches that are saved to the user's configuration. */

import { call, complain, fillSwitch, make, newestOnly, part } from "./page.js";
import { kind, say, when } from "./words.js";

/**
 * @typedef {object} Status
 * @property {string} workspace
 * @property {string} file
 * @property {string} stance
 * @property {string} mode
 * @property {number | null} pausedUntil
 * @property {[string, boolean | null][]} categories
 * @property {string[]} dictionary
 * @property {{id: string, workspace: string}[]} sessions
 */

const load = newestOnly();
let drawn = "";

/**
 * @param {object} change
 * @param {(status: Status) => boolean} [applies] Whether the change governs this workspace, once saved.
 */
export async function save(change, applies = () => true) {
  const status = await call("settings", change);
  complain(applies(status) ? "" : say("overridden"));
  await showStatus();
  document.dispatchEvent(new Event("settings"));
}

/** @param {Status["categories"]} categories */
function drawCategories(categories) {
  categories.forEach(([name, chosen], index) => {
    const list = part("categories");
    const row = list.children[index] ?? list.appendChild(make("li", { "data-category": name }, make("span", {}), make("div", {})));
    const holder = /** @type {HTMLElement} */ (row.children[1]);
    row.children[0].replaceWith(make("span", { class: "dot", "data-tone": name }, kind(name)));
    Object.assign(holder, { className: "switch", role: "group", ariaLabel: kind(name) });
    /** @type {[boolean | null, string][]} */
    const options = [[null, say("auto")], [true, say("on")], [false, say("off")]];
    fillSwitch(holder, options, chosen, (on) => save({ category: [name, on] }, (now) => now.categories[index][1] === on));
  });
  const filter = part("category");
  const value = filter.value;
  filter.replaceChildren(new Option(say("allCategories"), ""), ...categories.map(([name]) => new Option(kind(name), name)));
  filter.value = value;
}

/** @param {Status} status */
function draw(status) {
  const picture = JSON.stringify([status, say("language")]);
  if (picture === drawn) return;
  drawn = picture;

  part("stance").textContent = say(`stance.${status.stance}`);
  part("stance").dataset.tone = status.stance === "enforce" ? "good" : "warn";
  part("stance-note").textContent = say(`note.${status.stance}`, when(status.pausedUntil ?? 0, { timeStyle: "short" }));
  part("workspace").textContent = status.workspace;
  part("file").textContent = status.file;
  /** @type {[string, string][]} */
  const modes = ["enforce", "monitor"].map((mode) => [mode, say(`mode.${mode}`)]);
  const governs = (/** @type {string} */ mode) => (/** @type {Status} */ now) => [mode, "paused"].includes(now.stance);
  fillSwitch(part("mode"), modes, status.mode, (mode) => save({ mode }, governs(mode)));
  drawCategories(status.categories);

  const sessions = status.sessions.map(({ id, workspace }) =>
    make("li", {}, make("span", { class: "dot", "data-tone": "good" }, id), make("span", { class: "path" }, workspace)),
  );
  part("sessions").replaceChildren(...(sessions.length ? sessions : [make("li", { class: "empty" }, say("noSessions"))]));

  const terms = status.dictionary.map((term) => {
    const remove = make("button", { "aria-label": say("remove", term) }, "×");
    remove.onclick = () => save({ removeTerm: term });
    return make("li", {}, make("span", {}, term), remove);
  });
  part("terms").replaceChildren(...terms);
  part("terms").hidden = !terms.length;
}

export function showStatus() {
  return load("status", draw);
}
