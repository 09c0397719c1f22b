/** @import { Block, Json } from "./host.js" */

/** Ahead of other listeners, so that it sees their results, and for every agent. */
export const OUTERMOST = { prepend: true, global: true };

/**
 * A tool call's arguments, or their text if that is no JSON.
 * @param {string} text
 * @returns {Json}
 */
export function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/**
 * What there is to scan in each block. Reasoning is the model's own, and may be signed.
 * @param {Block[]} blocks
 * @returns {Json[]}
 */
export function textsOf(blocks) {
  return blocks.map((block) => {
    if (block.type === "tool-result") return textsOf(block.content);
    if (block.type === "tool-call") return parsed(block.arguments);
    return block.type === "text" ? block.text : null;
  });
}

/**
 * The inverse of `textsOf`.
 * @param {Block[]} blocks
 * @param {any[]} texts
 * @param {Block} [forImages] What takes the place of each image.
 * @returns {Block[]}
 */
export function withTexts(blocks, texts, forImages) {
  return blocks.map((block, index) => {
    const text = texts[index];
    if (block.type === "tool-result") return { ...block, content: withTexts(block.content, text, forImages) };
    if (block.type === "tool-call") {
      const written = JSON.stringify(text);
      if (written === JSON.stringify(parsed(block.arguments))) return block;
      return { ...block, arguments: typeof text === "string" ? text : written };
    }
    if (block.type === "image") return forImages ?? block;
    return block.type === "text" ? { ...block, text } : block;
  });
}

/**
 * `blocks` itself if nothing in them is to be hidden.
 * @param {import("./conversations.js").Conversation} conversation
 * @param {Block[]} blocks
 * @param {"user" | "prompt" | "file" | "tool"} source
 */
export async function redactBlocks(conversation, blocks, source) {
  const texts = textsOf(blocks);
  const redacted = await conversation.redact(texts, source);
  return redacted === texts ? blocks : withTexts(blocks, redacted);
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}
