// The DSH rows of adapters.py. It calls the plugin's listeners in the order in which DSH does, and prints JSON.
import assert from "node:assert";
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { apply } from "../adapters/dsh/lib/index.js";

const ROUNDS = Number(process.argv[2]);
const binary = process.env.CORDON_BIN;
const agent = { session: { header: { id: "bench", cwd: process.cwd() } } };
const same = ["--session=dsh-bench", `--workspace=${process.cwd()}`];
const lines = readFileSync("build.log", "utf8").split("\n");
const [listeners, services, endings] = [{}, {}, []];
const ctx = {
  on: (event, listener) => (listeners[event] = listener),
  provide: (name, service) => (services[name] = service),
  effect: (start) => endings.push(start()),
  inject() {},
  get() {},
  logger: console,
  tools: { register() {}, get: () => ({ parameters: { properties: { workdir: {} } } }) },
  llm: { stream: () => [{ type: "text-delta", index: 0, text: "ok" }, { type: "finish" }] },
};
apply(ctx, { binary });

function start([program, ...words], input) {
  return new Promise((resolve, reject) => {
    const done = (error, output) => (error ? reject(error) : resolve(output));
    execFile(program, words, { maxBuffer: Infinity }, done).stdin.end(input);
  });
}

async function callTool(name, given, work, render) {
  const execution = { name, arguments: given, agent, callId: "1" };
  const permission = await listeners["tools/pre-execute"](execution, async () => ({ kind: "allow" }));
  assert.equal(permission.kind, "allow");
  const result = await listeners["tools/execute"](execution, async () => ({ isError: false, value: await work() }));
  const content = [{ type: "text", text: render(result.value) }];
  await listeners["tools/post-execute"](execution, { ...result, content }, async () => ({ kind: "accept" }));
}

function bash(command) {
  const policy = { mode: "workspace-write", workspaceRoot: process.cwd(), sessionId: "bench" };
  const work = async () => ({ text: await start(services.sandbox.confine(["bash", "-c", command], policy).argv) });
  const bare = () => start([binary, "run", ...same, "--", "bash", "-c", command]);
  return [() => callTool("bash", { command }, work, ({ text }) => text), bare];
}

function read(count) {
  const value = { lines: lines.slice(0, count).map((text, index) => ({ number: index + 1, text })) };
  const text = lines.slice(0, count).join("\n");
  const adapter = () =>
    callTool(
      "read",
      { file_path: "build.log" },
      () => value,
      () => text,
    );
  return [adapter, () => start([binary, "redact", ...same], text)];
}

function request(count) {
  const texts = Array.from({ length: count }, (_, index) => lines.slice(index * 64, index * 64 + 64).join("\n"));
  const messages = texts.map((text) => ({ content: [{ type: "text", text }] }));
  const generation = { provider: "p", model: "m", sessionId: "bench", messages };
  const adapter = async () => assert.equal((await Array.fromAsync(listeners["llm/stream"](generation)))[0].text, "ok");
  return [adapter, () => start([binary, "redact", "--level=aggressive", ...same], texts.join("\n"))];
}

async function compare([title, calls]) {
  const times = [[], []];
  for (let round = 0; round < ROUNDS + 3; round++) {
    for (const [index, call] of calls.entries()) {
      const began = performance.now();
      await call();
      times[index].push(performance.now() - began);
      await sleep(3);
    }
  }
  return [title, ...times.map((samples) => samples.slice(3).sort((a, b) => a - b)[ROUNDS >> 1])];
}

const rows = [];
for (const row of [
  ["DSH `bash`, with its three hooks", bash("echo hello")],
  ["DSH `bash`, 64 KB of output", bash("head -1000 build.log")],
  ["DSH `read` of 20 lines, beside `redact`", read(20)],
  ["DSH `read` of 2,000 lines, beside `redact`", read(2000)],
  ["DSH model request of 4 KB, beside `redact`", request(1)],
  ["DSH model request with 1 MB of history, beside `redact`", request(250)],
]) {
  rows.push(await compare(row));
}
endings.forEach((end) => end());
console.log(JSON.stringify(rows));
