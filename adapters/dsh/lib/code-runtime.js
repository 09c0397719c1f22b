/** @import { Agent, Context, Program, ProgramResult } from "./host.js" */
/** @import { Conversations } from "./conversations.js" */
import { AsyncLocalStorage } from "node:async_hooks";
import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { messageOf } from "./blocks.js";

const TIME_LIMIT_MS = 10 * 60 * 1000;
const MAX_OUTPUT_BYTES = 64 << 20;
const RUNNER = readFileSync(new URL("./code-runner.js", import.meta.url), "utf8");

/** A program does not say whose it is, so the tool call around it does. */
export const caller = /** @type {AsyncLocalStorage<{ agent?: Agent }>} */ (new AsyncLocalStorage());

/**
 * DSH's own runtime runs a `run_code` program in a thread, with all of DSH's rights. This one runs it in the sandbox.
 * @param {Context} ctx
 * @param {Conversations} conversations
 */
export function provideCodeRuntime(ctx, conversations) {
  const run = (/** @type {Program} */ request) => runConfined(conversations, request);
  ctx.provide("codeRuntime", { language: "typescript", isolation: "process", run });
}

/**
 * @param {Conversations} conversations
 * @param {Program} request
 * @returns {Promise<ProgramResult>}
 */
async function runConfined(conversations, { program, bindings, signal }) {
  const { agent } = caller.getStore() ?? {};
  if (!agent) throw new Error("cordon: a program runs only as part of an agent's tool call");
  const conversation = await conversations.with(agent);
  const node = [process.execPath, "--no-warnings", "--input-type=module", "-e", RUNNER];
  const [binary, ...flags] = conversation.confine(node, conversations.sandboxMode(agent));
  const child = spawn(binary, flags, { cwd: conversation.workspace, signal, timeout: TIME_LIMIT_MS });
  const send = (/** @type {object} */ message) => child.stdin.write(JSON.stringify(message) + "\n");
  child.stdin.on("error", () => {});
  send({ program, bindings: bindings.map((binding) => ({ ...binding, functions: Object.keys(binding.functions) })) });

  /** @param {{ id: number, global: string, name: string, argument: import("./host.js").Json }} call */
  const answer = async ({ id, global, name, argument }) => {
    try {
      const functions = bindings.find((binding) => binding.global === global)?.functions ?? {};
      if (!Object.hasOwn(functions, name)) throw new Error("there is no such function");
      const isLeft = conversations.isRestoredByRun(agent, name, argument);
      const restored = isLeft ? {} : await conversation.ask("arguments", { tool: name, arguments: argument });
      if (restored.refusal) throw new Error(`cordon: ${restored.refusal}`);
      send({ id, value: await functions[name](restored.arguments ?? argument) });
    } catch (error) {
      send({ id, error: messageOf(error) });
    }
  };

  return new Promise((resolve) => {
    /** @type {string[]} */
    const logs = [];
    let bytes = 0;
    /** @type {Omit<ProgramResult, "logs"> | undefined} */
    let outcome;
    const fail = (/** @type {string} */ kind, /** @type {string} */ message) =>
      (outcome ??= { error: { kind, message } });
    for (const stream of [child.stdout, child.stderr]) {
      stream.on("data", (/** @type {Buffer} */ piece) => {
        if ((bytes += piece.length) <= MAX_OUTPUT_BYTES) return;
        fail("output-limit", `the program's output is over the limit of ${MAX_OUTPUT_BYTES >> 20} MiB`);
        stream.destroy();
        child.kill();
      });
    }
    createInterface(child.stderr).on("line", (line) => logs.push(line));
    createInterface(child.stdout).on("line", (line) => {
      try {
        const { call, log, result, error } = JSON.parse(line);
        if (call) answer(call);
        else if (result) outcome ??= result.value === undefined ? {} : { value: result.value };
        else if (error !== undefined) fail("exception", String(error));
        else logs.push(String(log ?? line));
      } catch {
        logs.push(line);
      }
    });
    child.on("error", (error) => fail(signal?.aborted ? "abort" : "worker-exit", error.message));
    child.on("close", (status) => {
      fail(child.killed ? "timeout" : "worker-exit", `the program ended with status ${status} and no result`);
      resolve({ logs, ...outcome });
    });
  });
}
