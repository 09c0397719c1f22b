/** @import { Block, Chunk, Context, Generation } from "./host.js" */
/** @import { Conversation, Conversations } from "./conversations.js" */
import { randomUUID } from "node:crypto";
import { OUTERMOST, messageOf, parsed, textsOf, withTexts } from "./blocks.js";

/** @type {Block} */
const NO_IMAGE = {
  type: "text",
  text: "cordon: an image is withheld here, since it cannot be scanned; the user can set `gateway.allowMedia`",
};

/**
 * Redacts every request to a model, and restores its reply.
 * @param {Context} ctx
 * @param {Conversations} conversations
 */
export function guardModel(ctx, conversations) {
  /** A request is frozen, so its redacted copy goes through the listeners anew. @type {WeakSet<Generation>} */
  const copies = new WeakSet();

  /**
   * @param {Generation} generation
   * @returns {AsyncIterable<Chunk>}
   */
  async function* exchange(generation) {
    const { provider, model, messages, sessionId } = generation;
    try {
      const conversation = await conversations.of(sessionId);
      const texts = [generation.system ?? "", ...messages.map((message) => textsOf(message.content))];
      const answer = await conversation.ask("request", { value: texts, provider, model });
      const [system, ...contents] = answer.value ?? texts;
      const copy = {
        ...generation,
        system: [system, answer.hint].filter(Boolean).join("\n\n") || undefined,
        messages: messages.map((message, index) => ({
          ...message,
          content: withTexts(message.content, contents[index], answer.allowMedia ? undefined : NO_IMAGE),
        })),
      };
      copies.add(copy);
      const agent = sessionId === undefined ? undefined : ctx.get("agents")?.get(sessionId);
      for await (const chunk of withTextRestored(conversation, ctx.llm.stream(copy), answer.streamRehydrate)) {
        const call = chunk.type === "block-end" && chunk.block.type === "tool-call" && chunk.block;
        const isLeft = !call || conversations.isRestoredByRun(agent, call.name, parsed(call.arguments));
        yield isLeft ? chunk : { ...chunk, block: await restoredCall(conversation, call) };
      }
    } catch (error) {
      if (!messageOf(error).startsWith("cordon: ")) throw error;
      yield { type: "finish", reason: { kind: "error", failure: { message: messageOf(error), code: "CORDON" } } };
    }
  }

  // Behind the listeners that must see the agent's own request, such as the one that starts on a title.
  const listening = { ...OUTERMOST, prepend: false };
  ctx.on("llm/stream", (generation, next) => (copies.has(generation) ? next() : exchange(generation)), listening);
}

/**
 * @param {Conversation} conversation
 * @param {AsyncIterable<Chunk>} chunks
 * @param {boolean} restoresDeltas
 * @returns {AsyncIterable<Chunk>}
 */
async function* withTextRestored(conversation, chunks, restoresDeltas) {
  /** Each unfinished text block, as the model wrote it and as the user gets it. */
  const open = /** @type {Map<number, { stream: string, written: string, shown: string }>} */ (new Map());

  /** @param {number} index */
  const end = async (index) => {
    const { stream, written = "", shown = "" } = open.get(index) ?? {};
    const rest = open.delete(index) ? (await conversation.ask("restore", { text: "", stream, end: true })).text : "";
    /** @type {Chunk[]} */
    const deltas = rest ? [{ type: "text-delta", index, text: rest }] : [];
    return { deltas, written, shown: shown + rest };
  };

  try {
    for await (const chunk of chunks) {
      if (chunk.type === "text-delta" && restoresDeltas) {
        const block = open.get(chunk.index) ?? { stream: randomUUID(), written: "", shown: "" };
        const { text } = await conversation.ask("restore", { text: chunk.text, stream: block.stream });
        open.set(chunk.index, {
          ...block,
          written: block.written + chunk.text.toWellFormed(),
          shown: block.shown + text,
        });
        if (text) yield { ...chunk, text };
      } else if (chunk.type === "block-end" && chunk.block.type === "text") {
        const { deltas, written, shown } = await end(chunk.index);
        const whole = chunk.block.text;
        const text = written === whole ? shown : (await conversation.ask("restore", { text: whole })).text;
        yield* [...deltas, { ...chunk, block: { ...chunk.block, text } }];
      } else {
        if (chunk.type === "finish") for (const index of open.keys()) yield* (await end(index)).deltas;
        yield chunk;
      }
    }
  } finally {
    await Promise.allSettled([...open.keys()].map(end));
  }
}

/**
 * @param {Conversation} conversation
 * @param {Extract<Block, { type: "tool-call" }>} call
 */
async function restoredCall(conversation, call) {
  const answer = await conversation.ask("arguments", { tool: call.name, arguments: parsed(call.arguments) });
  if (!answer.refusal) return withTexts([call], [answer.arguments])[0];
  conversation.refusals.set(call.id, `cordon: ${answer.refusal}`);
  return call;
}
