/** Builds elements and calls the console. Text only ever enters the page as a text node. */

import { say } from "./words.js";

/**
 * @param {string} tag
 * @param {Record<string, string>} attributes
 * @param {...(Node | string)} children
 */
export function make(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** @param {string} id */
export function part(id) {
  return /** @type {HTMLInputElement} */ (document.getElementById(id));
}

/**
 * Fills `holder` with one button per option.
 * @template T
 * @param {HTMLElement} holder
 * @param {[T, string][]} options
 * @param {T} chosen
 * @param {(value: T) => unknown} choose
 */
export function fillSwitch(holder, options, chosen, choose) {
  options.forEach(([value, label], index) => {
    // Buttons are kept, so that the keyboard's focus survives a refresh.
    const button = /** @type {HTMLElement} */ (holder.children[index] ?? holder.appendChild(make("button", {})));
    button.textContent = label;
    button.ariaPressed = String(value === chosen);
    button.onclick = () => choose(value);
  });
}

/** @param {string} message Empty to take the last one away. */
export function complain(message) {
  part("problem").textContent = message;
  part("problem").hidden = !message;
}

/**
 * A GET, or with `body` a POST. It throws the console's own message.
 * @param {string} path
 * @param {unknown} [body]
 * @returns {Promise<any>}
 */
export async function call(path, body) {
  const post = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`api/${path}`, body === undefined ? {} : post).catch(() => {
    throw new Error(say("unreachable"));
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/**
 * Like `call`, for a view that only its newest request may draw.
 * @returns {(path: string, draw: (answer: any) => void, body?: unknown) => Promise<void>}
 */
export function newestOnly() {
  let newest = 0;
  return async (path, draw, body) => {
    const mine = ++newest;
    const answer = await call(path, body);
    if (mine === newest) draw(answer);
  };
}
