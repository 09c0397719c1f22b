import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

const PROTOCOL = 1;

/** @typedef {Record<string, any>} Answer */

/** One `cordon serve` process. Once it has failed, every request fails. */
export class Server {
  /** @type {{ resolve: (answer: Answer) => void, reject: (error: Error) => void }[]} */
  #waiting = [];
  #child;
  /** @type {Error | undefined} */
  failure;

  /**
   * @param {string[]} argv
   * @param {(note: string) => void} tell
   */
  constructor([binary, ...flags], tell) {
    const child = (this.#child = spawn(binary, flags, { stdio: "pipe" }));
    child.on("error", (error) =>
      this.#fail(`cannot start ${binary} (${error.message}); install Cordon, or set \`binary\``),
    );
    child.on("close", (status, signal) => this.#fail(`\`cordon serve\` ended (${signal ?? status})`));
    // The cause arrives with one of the events above.
    child.stdin.on("error", () => {});
    createInterface(child.stderr).on("line", tell);
    createInterface(child.stdout).on("line", (line) => {
      try {
        const answer = JSON.parse(line);
        answer.notes?.forEach((/** @type {string} */ note) => tell(`cordon: ${note}`));
        this.#waiting.shift()?.resolve(answer);
      } catch {
        this.#fail(`${binary} does not answer as Cordon does`);
      }
    });
    const greeted = (/** @type {Answer} */ { error, protocol }) => {
      if (protocol !== PROTOCOL)
        this.#fail(error ?? "the plugin and the binary are of different versions; update both");
    };
    this.#waiting.push({ resolve: greeted, reject: () => {} });
  }

  /**
   * @param {object} request
   * @returns {Promise<Answer>}
   */
  async ask(request) {
    if (this.failure) throw this.failure;
    // Text that was cut inside a surrogate pair is no JSON to a strict parser.
    let line = JSON.stringify(request);
    if (line.includes("\\ud"))
      line = JSON.stringify(request, (_, it) => (typeof it === "string" ? it.toWellFormed() : it));
    /** @type {Answer} */
    const answer = await new Promise((resolve, reject) => {
      this.#waiting.push({ resolve, reject });
      this.#child.stdin.write(line + "\n");
    });
    if (answer.error !== undefined) throw new Error(`cordon: ${answer.error}`);
    return answer;
  }

  /** It answers what it has been asked, and ends. */
  close() {
    this.#child.stdin.end();
  }

  /** @param {string} cause */
  #fail(cause) {
    const failure = (this.failure ??= new Error(`cordon: ${cause}`));
    this.#waiting.splice(0).forEach(({ reject }) => reject(failure));
    this.#child.kill();
  }
}
