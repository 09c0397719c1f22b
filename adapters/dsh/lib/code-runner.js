// Runs one `run_code` program inside the sandbox. Its calls, logs and result go to stdout as JSON.
import { Console } from "node:console";
import { stripTypeScriptTypes } from "node:module";
import { createInterface } from "node:readline";
import { Writable } from "node:stream";

const write = process.stdout.write.bind(process.stdout);
// The program's placeholders are real. Unescaped, Cordon would take them for literal text in a command's output.
const encode = (/** @type {object} */ message) => JSON.stringify(message).replace(/\[(?=[A-Z])/g, "\\u005b");
const send = (/** @type {object} */ message, then = () => {}) => write(encode(message) + "\n", then);
const logs = new Writable({
  write(piece, _, done) {
    send({ log: String(piece).replace(/\n$/, "") });
    done();
  },
});
/** @type {((answer: { value?: unknown, error?: string }) => void)[]} */
const waiting = [];

/** @param {{ program: string, bindings: any[] }} request */
async function run({ program, bindings }) {
  /** @type {Record<string, unknown>} */
  const globals = { console: new Console(logs) };
  for (const { global, functions, errorClass } of bindings) {
    const Failure = class extends Error {};
    if (errorClass) globals[(Failure.prototype.name = errorClass.name)] = Failure;
    const bind = (/** @type {string} */ name) => async (/** @type {unknown} */ argument) => {
      const { value, error } = await new Promise((resolve) => {
        send({ call: { id: waiting.push(resolve) - 1, global, name, argument } });
      });
      if (error === undefined) return value;
      throw Object.assign(new Failure(error), errorClass && { [errorClass.memberNameProperty]: name });
    };
    globals[global] = Object.fromEntries(functions.map((/** @type {string} */ name) => [name, bind(name)]));
  }
  const source = stripTypeScriptTypes(`(async function (${Object.keys(globals)}) {"use strict";\n${program}\n})`);
  return new Function(`return ${source}`)()(...Object.values(globals));
}

const leave = () => process.stderr.write("", () => process.exit());
process.stdout.write = /** @type {any} */ (logs.write.bind(logs));
createInterface(process.stdin).on("line", (line) => {
  const message = JSON.parse(line);
  if ("id" in message) return waiting[message.id](message);
  run(message)
    .then((value) => send({ result: { value } }, leave))
    .catch((error) => send({ error: String(error) }, leave));
});
