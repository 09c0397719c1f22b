/** @import { Context } from "./host.js" */
import { provideCodeRuntime } from "./code-runtime.js";
import { registerCommand, registerTools } from "./controls.js";
import { Conversations } from "./conversations.js";
import { dropProjectVariables } from "./environment.js";
import { guardModel } from "./model.js";
import { guardPrompts } from "./prompts.js";
import { guardTools } from "./tools.js";

export const name = "cordon";
export const inject = ["tools", "llm"];

/**
 * @param {Context} ctx
 * @param {{ binary?: string, config?: string }} [settings]
 */
export function apply(ctx, settings) {
  dropProjectVariables(ctx);
  const conversations = new Conversations(ctx, settings ?? {});
  ctx.effect(() => () => conversations.close());
  ctx.provide("sandbox", {
    /** @type {(argv: string[], policy: import("./host.js").SandboxPolicy) => object} */
    confine: (argv, { mode, workspaceRoot, sessionId }) => ({
      argv: conversations.open(sessionId, workspaceRoot).confine(argv, mode),
      enforcement: "full",
      // On a denial DSH would urge the model to ask for no sandbox at all. Cordon's own line names a narrower remedy.
      denialSignatures: mode === "read-only" ? ["read-only file system"] : [],
      runnerFailureRules: [],
    }),
  });
  provideCodeRuntime(ctx, conversations);
  guardPrompts(ctx, conversations);
  guardTools(ctx, conversations);
  guardModel(ctx, conversations);
  registerTools(ctx, conversations);
  ctx.inject(["commands"], (scope) => registerCommand(scope, conversations));
}
