/** Joins the page's parts, and keeps them fresh. */

import { bucketStarts, showCharts } from "./charts.js";
import { showLog, verify } from "./log.js";
import { complain, fillSwitch, make, newestOnly, part } from "./page.js";
import { save, showStatus } from "./settings.js";
import { LANGUAGES, kind, language, say } from "./words.js";

/** @typedef {{text: string, category?: string, rule?: string}} Piece */

const REFRESH_MS = 5000;
const loadPreview = newestOnly();
let days = 7;

/** @param {"first" | "same" | "more"} pages */
function log(pages) {
  return showLog(bucketStarts(days)[0], pages);
}

function preview() {
  const show = (/** @type {Piece} */ { text, category, rule }) =>
    category ? make("mark", { "data-tone": category, title: `${kind(category)}: ${rule}` }, text) : text;
  const draw = (/** @type {Piece[]} */ pieces) => {
    part("redacted").replaceChildren();
    pieces.forEach((piece) => part("redacted").append(show(piece)));
  };
  return loadPreview("preview", draw, { text: part("sample").value });
}

async function refresh() {
  await Promise.all([showStatus(), showCharts(days), log("same")]);
  if (part("problem").textContent === say("unreachable")) complain("");
}

function translate() {
  document.documentElement.lang = language();
  for (const element of document.querySelectorAll("[data-text]")) {
    element.textContent = say(element.getAttribute("data-text") ?? "");
  }
  for (const element of document.querySelectorAll("[data-label]")) {
    element.ariaLabel = say(element.getAttribute("data-label") ?? "");
    if ("placeholder" in element) element.placeholder = element.ariaLabel;
  }
  part("verdict").replaceChildren();
  fillSwitch(part("language"), Object.entries(LANGUAGES), language(), (chosen) => {
    localStorage.setItem("language", chosen);
    return translate();
  });
  /** @type {[number, string][]} */
  const ranges = [1, 7, 30, 90].map((count) => [count, count === 1 ? say("day") : say("days", count)]);
  fillSwitch(part("range"), ranges, days, (chosen) => {
    days = chosen;
    return translate();
  });
  return refresh();
}

/**
 * Waits for a pause in the typing.
 * @param {() => unknown} action
 */
function soon(action) {
  let timer = 0;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, 120);
  };
}

async function keepFresh() {
  setTimeout(() => (document.hidden ? Promise.resolve() : refresh()).finally(keepFresh), REFRESH_MS);
}

addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  complain(event.reason.message);
});
document.addEventListener("settings", preview);
part("sample").oninput = soon(preview);
part("filter").oninput = soon(() => log("first"));
part("filter").onsubmit = (event) => event.preventDefault();
part("older").onclick = () => log("more");
part("verify").onclick = verify;
part("add-term").onsubmit = async (event) => {
  event.preventDefault();
  const typed = part("term").value;
  await save({ addTerm: typed.trim() });
  if (part("term").value === typed) part("term").value = "";
};
translate().finally(keepFresh);
