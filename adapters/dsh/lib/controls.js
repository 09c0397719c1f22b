/** @import { Agent, Context, Execution } from "./host.js" */
/** @import { Conversation, Conversations } from "./conversations.js" */
import { execFile } from "node:child_process";
import { messageOf } from "./blocks.js";

const USAGE = "status | pause [minutes] | resume | export [days] | verify";

/** What the model may ask. None of it shows a value or weakens protection. */
const TOOLS = [
  {
    name: "redact_status",
    op: "status",
    description: "Show Cordon's mode and scanning levels, and how many values it has hidden in this conversation.",
  },
  {
    name: "redact_preview",
    op: "preview",
    description: "List the spans of a text that look like secrets or personal data, by category, rule and offset.",
    properties: { text: { type: "string" } },
    required: ["text"],
  },
  {
    name: "redact_audit",
    op: "audit",
    description: "Show this conversation's latest audit records: what was blocked or hidden, and by which rule.",
    properties: { limit: { type: "integer", description: "How many records, up to 200. The default is 20." } },
  },
  {
    name: "redact_export_csv",
    op: "export",
    description: "Write the audit log as a CSV file for the user, and return its path. Only the user can read it.",
    properties: { days: { type: "integer", description: "Only the last so many days." } },
  },
  {
    name: "redact_dictionary",
    op: "addTerms",
    description: "Hide these terms from now on. Only the user can list or remove terms.",
    properties: { terms: { type: "array", items: { type: "string" } } },
    required: ["terms"],
  },
];

/**
 * @param {Context} ctx
 * @param {Conversations} conversations
 */
export function registerTools(ctx, conversations) {
  for (const { name, op, description, properties = {}, required = [] } of TOOLS) {
    ctx.tools.register({
      name,
      description,
      parameters: { type: "object", properties, required },
      output: {
        schema: { type: "string" },
        /** @type {(_: unknown, text: string) => object[]} */
        render: (_, text) => [{ type: "text", text }],
      },
      /** @type {(given: Record<string, unknown>, execution: Execution) => Promise<string>} */
      execute: async (given, { agent }) => {
        // The model chooses no other field, least of all `op`.
        const fields = Object.fromEntries(Object.keys(properties).map((key) => [key, given[key]]));
        const answer = await (await conversations.with(agent)).ask(op, fields);
        return op === "addTerms" ? "These terms are now hidden." : JSON.stringify({ ...answer, notes: undefined });
      },
    });
  }
}

/**
 * @param {Context} ctx
 * @param {Conversations} conversations
 */
export function registerCommand(ctx, conversations) {
  ctx.commands.register({
    name: "redact",
    description: "Cordon's status and audit log, and a pause of its rules and scanners",
    input: { hint: USAGE },
    /** @param {{ agent: Agent, rawInput: string }} invocation */
    handler: async ({ agent, rawInput }) => {
      try {
        return { kind: "success", text: await carryOut(await conversations.with(agent), rawInput) };
      } catch (error) {
        return { kind: "error", text: messageOf(error) };
      }
    },
  });
}

/**
 * @param {Conversation} conversation
 * @param {string} input
 * @returns {Promise<string>}
 */
async function carryOut(conversation, input) {
  const [, action, number] = /^\s*([a-z]*)(?:\s+(\d+))?\s*$/.exec(input.toLowerCase()) ?? [];
  switch (action) {
    case "":
    case "status": {
      const { mode, workspace, findings } = await conversation.ask("status");
      const counts = Object.entries(findings).map(([category, count]) => `${count} ${category}`);
      return `${mode} in ${workspace}; found in messages and results so far: ${counts.join(", ") || "nothing"}`;
    }
    // `cordon serve` has no request that weakens protection.
    case "pause":
    case "resume":
      return new Promise((resolve, reject) => {
        const words = number ? [action, number] : [action];
        execFile(conversation.binary, words, { cwd: conversation.workspace }, (error, _, said) =>
          error ? reject(new Error(said.trim() || error.message)) : resolve(said.trim()),
        );
      });
    case "export":
      return `wrote ${(await conversation.ask("export", { days: number && Number(number) })).path}`;
    case "verify": {
      const { intact, report } = await conversation.ask("verify");
      if (!intact) throw new Error(report);
      return report;
    }
    default:
      throw new Error(`usage: /redact ${USAGE}`);
  }
}
