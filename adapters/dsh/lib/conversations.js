/** @import { Agent, Context } from "./host.js" */
import { spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";
import { Server } from "./server.js";

const IDLE_MS = 10 * 60 * 1000;
/** DSH keeps these from the commands that it starts, so `cordon run` would use other keys than `cordon serve`. */
const KEYS = ["CORDON_KEY", "CORDON_AUDIT_KEY"];

/** A skill's instructions have the model read and run the files beside them. */
function skillFolders() {
  const homes = [process.env.DSH_HOME || ".dsh", process.env.DSH_AGENTS_HOME || ".agents"];
  return homes.map((home) => resolve(homedir(), home, "skills")).filter((folder) => existsSync(folder));
}

/** One Cordon session, with its workspace. */
export class Conversation {
  /** @type {Server | undefined} */
  #server;
  /** @type {NodeJS.Timeout | undefined} */
  #idle;
  /** Whether its sandbox is read-only, if one was started. @type {boolean | undefined} */
  #isReadOnly;
  /** Why calls whose placeholders could not be restored must not run, by call. @type {Map<string, string>} */
  refusals = new Map();

  /**
   * @param {string} binary
   * @param {string} id
   * @param {string} workspace
   * @param {string[]} flags
   * @param {(note: string) => void} tell
   */
  constructor(binary, id, workspace, flags, tell) {
    this.binary = binary;
    this.id = id;
    this.workspace = workspace;
    this.flags = [`--session=${id}`, `--workspace=${workspace}`, ...flags];
    this.tell = tell;
  }

  /**
   * @param {string} op
   * @param {object} [fields]
   */
  async ask(op, fields) {
    const key = KEYS.find((name) => process.env[name]);
    if (key) throw new Error(`cordon: DSH does not pass ${key} on to commands; start DSH without it`);
    if (!this.#server || this.#server.failure)
      this.#server = new Server([this.binary, "serve", ...this.flags], this.tell);
    clearTimeout(this.#idle);
    this.#idle = setTimeout(() => this.#rest(), IDLE_MS).unref();
    return this.#server.ask({ op, ...fields });
  }

  /**
   * `value` itself if nothing in it is to be hidden.
   * @template T
   * @param {T} value
   * @param {"user" | "prompt" | "file" | "tool"} source
   * @returns {Promise<T>}
   */
  async redact(value, source) {
    return (await this.ask("redact", { value, source })).value ?? value;
  }

  /**
   * @param {string[]} argv
   * @param {string} mode
   */
  confine(argv, mode) {
    const isReadOnly = mode === "read-only";
    // A running sandbox cannot change what it shows.
    if (isReadOnly !== (this.#isReadOnly ?? false)) this.#stop();
    this.#isReadOnly = isReadOnly;
    return [this.binary, "run", ...this.flags, ...(isReadOnly ? ["--read-only"] : []), "--", ...argv];
  }

  close() {
    this.#rest();
    if (this.#isReadOnly !== undefined) this.#stop();
  }

  #rest() {
    this.#server?.close();
    this.#server = undefined;
  }

  #stop() {
    spawnSync(this.binary, ["session", "stop", this.id], { stdio: "ignore" });
  }
}

export class Conversations {
  /** @type {Map<string, Conversation>} */
  #open = new Map();
  /** For what DSH does outside any session. */
  #sessionless = randomUUID();

  /**
   * @param {Context} ctx
   * @param {{ binary?: string, config?: string }} settings
   */
  constructor(ctx, { binary = "cordon", config, ...others }) {
    const [unknown] = Object.keys(others);
    if (unknown) throw new Error(`cordon: \`${unknown}\` is no setting of the plugin; put it in Cordon's config.yaml`);
    this.ctx = ctx;
    this.binary = binary;
    this.flags = skillFolders().map((folder) => `--read=${folder}`);
    if (config) this.flags.push(`--config=${resolve(config)}`);
  }

  /**
   * Subagents and forks get placeholders from the session that they came from, so they share its vault and sandbox.
   * @param {string | undefined} id
   * @param {string} [workspace]
   * @returns {Promise<Conversation>}
   */
  async of(id, workspace) {
    if (id === undefined || this.#open.has(id)) return this.open(id, workspace);
    const stored = async () => (await this.ctx.get("sessionPersistence")?.list())?.find((header) => header.id === id);
    const { cwd = workspace, parentSession } = this.ctx.get("sessions")?.get(id)?.header ?? (await stored()) ?? {};
    if (parentSession) this.#open.set(id, await this.of(parentSession, cwd));
    return this.open(id, cwd);
  }

  /**
   * For a caller that cannot wait, and comes after one that called `of`.
   * @param {string | undefined} id
   * @param {string} [workspace]
   */
  open(id = this.#sessionless, workspace = process.cwd()) {
    const tell = (/** @type {string} */ note) => this.ctx.logger.warn(note);
    const conversation = this.#open.get(id) ?? new Conversation(this.binary, `dsh-${id}`, workspace, this.flags, tell);
    this.#open.set(id, conversation);
    return conversation;
  }

  /** @param {Agent | undefined} agent */
  with(agent) {
    return this.of(agent?.session.header.id, agent?.session.header.cwd);
  }

  /** @param {Agent | undefined} agent */
  sandboxMode(agent) {
    return this.ctx.get("sandboxPolicy")?.resolve({ session: agent?.session }).mode ?? "workspace-write";
  }

  /**
   * Whether a call becomes the arguments of `cordon run`, which restores them. Twice would turn literal text into
   * someone's data.
   * @param {Agent | undefined} agent
   * @param {string} tool
   * @param {any} given
   */
  isRestoredByRun(agent, tool, given) {
    // DSH's other tool of this name, which has no `workdir`, types into a shell that is already running.
    const startsShell = tool === "bash" && this.ctx.tools.get(tool, agent)?.parameters.properties?.workdir;
    return (
      Boolean(startsShell) && ![this.sandboxMode(agent), given?.sandbox_permissions].includes("danger-full-access")
    );
  }

  close() {
    new Set(this.#open.values()).forEach((conversation) => conversation.close());
  }
}
