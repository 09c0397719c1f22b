// A second plugin for the tests. It adds a section to the system prompt, and acts as the user.
import { appendFileSync } from "node:fs";

export const name = "probe";
export const inject = ["systemPrompt", "commands", "tools"];

export function apply(ctx, { section, transcript, approves }) {
  const answer = ({ reason }, next) => (approves && reason.includes(approves) ? "allowed-once" : next());
  ctx.on("approval/request", answer, { global: true });
  ctx.systemPrompt.section({ name: "probe", order: 50, text: section });
  ctx.tools.register({
    name: "as_user",
    description: "Types a slash command.",
    parameters: { type: "object", properties: { line: { type: "string" } } },
    output: { schema: { type: "string" }, render: (_, text) => [{ type: "text", text }] },
    async execute({ line }, { agent, signal }) {
      const { result } = await ctx.commands.execute(agent, line, [], signal);
      appendFileSync(transcript, JSON.stringify(result) + "\n");
      return "typed";
    },
  });
}
