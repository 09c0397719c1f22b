/** @import { Context, Execution, Result } from "./host.js" */
/** @import { Conversation, Conversations } from "./conversations.js" */
import { tmpdir } from "node:os";
import { join, relative, resolve } from "node:path";
import { OUTERMOST, messageOf, redactBlocks } from "./blocks.js";
import { caller } from "./code-runtime.js";

/** These run the model's code inside DSH's own process, where no sandbox reaches. */
const UNCONFINED = ["workflow", "cordis_run"];
/** These return what files hold, where text that reads as a placeholder is none. */
const READERS = ["read", "grep", "str_replace_editor"];

/**
 * @param {Context} ctx
 * @param {Conversations} conversations
 */
export function guardTools(ctx, conversations) {
  /** @type {WeakMap<Execution, string>} */
  const approvals = new WeakMap();

  ctx.on(
    "tools/pre-execute",
    async (execution, next) => {
      const { agent, callId, name } = execution;
      const conversation = await conversations.with(agent);
      const lost = conversation.refusals.get(callId);
      if (conversation.refusals.delete(callId)) return { kind: "deny", reason: lost };
      const { cwd, origin } = agent?.session.header ?? {};
      const call = {
        tool: name,
        arguments: execution.arguments,
        cwd,
        agent: origin,
        readable: spillFolders(execution),
      };
      // The rules, and an approval, are for the command as `cordon run` will see it.
      if (conversations.isRestoredByRun(agent, name, call.arguments)) {
        call.arguments = (await conversation.ask("arguments", { tool: name, arguments: call.arguments })).arguments;
      }
      const { decision, refusal, approval } = await conversation.ask("check", call);
      if (decision === "deny") return { kind: "deny", reason: `cordon: ${refusal}` };
      const others = await next();
      if (others.kind === "deny") return others;
      if (decision === "ask") {
        if (approval) approvals.set(execution, approval);
        return { kind: "ask", reason: `cordon: ${refusal}` };
      }
      return UNCONFINED.includes(name)
        ? { kind: "ask", reason: `cordon: ${name} runs code outside the sandbox` }
        : others;
    },
    OUTERMOST,
  );

  // DSH renders `content` anew from the `value` returned here, so the two stay in step, and whatever spills a result
  // to the disk later has only ever seen it redacted.
  ctx.on(
    "tools/execute",
    async (execution, next) => {
      const conversation = await conversations.with(execution.agent);
      const approval = approvals.get(execution);
      if (approval) await conversation.ask("approved", { approval });
      return redactResult(conversation, execution, await caller.run({ agent: execution.agent }, next));
    },
    OUTERMOST,
  );

  ctx.on(
    "tools/post-execute",
    async (execution, result, next) => {
      const conversation = await conversations.with(execution.agent);
      // Rendering can join what was harmless apart. Then the listeners that spill are not called at all.
      const content = await redactBlocks(conversation, result.content, "tool");
      if (content !== result.content) return { kind: "accept", content };
      const decision = await next();
      if (decision.kind === "block") {
        return { ...decision, feedback: await redactBlocks(conversation, decision.feedback, "tool") };
      }
      if (decision.content) return { ...decision, content: await redactBlocks(conversation, decision.content, "tool") };
      if (decision.value !== undefined)
        return { ...decision, value: await conversation.redact(decision.value, "tool") };
      return decision;
    },
    OUTERMOST,
  );

  for (const event of /** @type {const} */ (["tools/code-dispatch-log", "tools/ptc-dispatch-log"])) {
    ctx.on(
      event,
      async ({ agent, content }, next) => {
        try {
          const conversation = await conversations.with(agent);
          const redacted = await redactBlocks(conversation, content, "tool");
          return redacted === content ? await redactBlocks(conversation, await next(), "tool") : redacted;
        } catch (error) {
          // DSH would log the original if this listener failed.
          return [{ type: "text", text: messageOf(error) }];
        }
      },
      OUTERMOST,
    );
  }
}

/**
 * The folder of long results that a call names, if any. DSH tells the model to read them there.
 * @param {Execution} execution
 */
function spillFolders(execution) {
  const { file_path, path = file_path } = Object(execution.arguments);
  if (typeof path !== "string") return [];
  const [name] = relative(tmpdir(), resolve(execution.agent?.session.header.cwd ?? "", path)).split("/");
  return /^dsh-(spill|subprocess)-\w{6}$/.test(name) ? [join(tmpdir(), name)] : [];
}

/**
 * @param {Conversation} conversation
 * @param {Execution} execution
 * @param {Result} result
 * @returns {Promise<Result>}
 */
async function redactResult(conversation, execution, result) {
  const tool = execution.name;
  if (result.isError) {
    const content = await redactBlocks(conversation, result.content, "tool");
    const { error, meta } = await conversation.redact({ error: result.error, meta: result.meta }, "tool");
    return { ...result, content, error, meta };
  }
  /** @type {any} */
  let value = result.value;
  if (tool === "grep") value = await withoutHiddenFiles(conversation, value);
  const source = READERS.includes(tool) && spillFolders(execution).length === 0 ? "file" : "tool";
  if (tool === "read" && Array.isArray(value.lines)) {
    const lines = await redactLines(conversation, value.lines, "text", source);
    const rest = { ...value, lines: undefined };
    const redacted = await conversation.redact(rest, "tool");
    if (lines !== value.lines || redacted !== rest) value = { ...redacted, lines };
  } else if (tool === "grep") {
    const matches = await redactLines(conversation, value.matches, "line", source);
    value = await conversation.redact(matches === value.matches ? value : { ...value, matches }, "tool");
  } else {
    value = await conversation.redact(value, source);
  }
  return value === result.value ? result : { ...result, value };
}

/**
 * A private key or a table is recognised only with its lines together. Returns `entries` itself if nothing is hidden.
 * @param {Conversation} conversation
 * @param {Record<string, string>[]} entries
 * @param {string} key Where each has its line.
 * @param {"file" | "tool"} source
 */
async function redactLines(conversation, entries, key, source) {
  const answer = await conversation.ask("redactLines", { lines: entries.map((entry) => entry[key]), source });
  /** @type {string[] | undefined} */
  const lines = answer.value;
  return lines?.map((line, index) => ({ ...(entries[index] ?? entries.at(-1)), [key]: line })) ?? entries;
}

/**
 * DSH searches outside the sandbox.
 * @param {Conversation} conversation
 * @param {{ matches: { path: string }[] }} value
 */
async function withoutHiddenFiles(conversation, value) {
  const paths = [...new Set(value.matches.map(({ path }) => path))];
  const hidden = new Set((await conversation.ask("hidden", { paths })).hidden);
  return hidden.size ? { ...value, matches: value.matches.filter(({ path }) => !hidden.has(path)) } : value;
}
