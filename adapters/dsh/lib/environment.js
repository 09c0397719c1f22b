/** @import { Context } from "./host.js" */

/**
 * DSH copies the project's `.env` into its own environment. From there every command would inherit what the sandbox
 * hides, and a repository could choose `CORDON_HOME`. DSH itself goes by a snapshot, which stays whole.
 * @param {Context} ctx
 */
export function dropProjectVariables(ctx) {
  const snapshot = ctx.get("launchEnvironment");
  for (const name of Object.keys(process.env)) {
    if (snapshot?.get(name)?.source !== "project-env") continue;
    const users = snapshot.getFrom(name, ["user-env"]);
    if (users) process.env[name] = users.value;
    else delete process.env[name];
  }
}
