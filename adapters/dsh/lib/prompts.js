/** @import { Context } from "./host.js" */
import { OUTERMOST, redactBlocks } from "./blocks.js";

const SCRATCH = {
  name: "cordon:scratch",
  text: "Shell commands have a /tmp of their own, which the file tools do not see. Keep files that both need in the workspace.",
};

/**
 * Redacts messages and the system prompt before the session's log gets them. A failure ends the turn.
 * @param {Context} ctx
 * @param {import("./conversations.js").Conversations} conversations
 */
export function guardPrompts(ctx, conversations) {
  ctx.on(
    "agent/pre-step",
    async ({ agent }, next) => {
      const step = await next();
      if (step.kind !== "enter") return step;
      const conversation = await conversations.with(agent);
      const messages = step.messages.map(async (message) => {
        // A subagent's prompt was written by a model, and its placeholders are real.
        const isTyped = message.source.kind === "user" && agent.session.header.origin !== "subagent";
        const content = await redactBlocks(conversation, message.content, isTyped ? "user" : "prompt");
        return content === message.content ? message : { ...message, content };
      });
      return { ...step, messages: await Promise.all(messages) };
    },
    OUTERMOST,
  );

  ctx.on(
    "system-prompt/assemble",
    async (_, context, next) => {
      const assembly = await next();
      const parts = [assembly.sections, assembly.contexts];
      const texts = { parts: parts.map((part) => part.map(({ text }) => text)), variables: assembly.variables };
      const redacted = await (await conversations.with(context.agent)).redact(texts, "prompt");
      const [sections, contexts] = parts.map((part, kind) =>
        part.map((piece, index) => ({ ...piece, text: redacted.parts[kind][index] })),
      );
      const variables = { ...assembly.variables, ...redacted.variables };
      return { ...assembly, sections: [...sections, SCRATCH], contexts, variables };
    },
    OUTERMOST,
  );
}
