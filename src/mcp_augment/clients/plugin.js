// Written by `mcp-augment init`. To change it, edit .mcp-augment/config.yaml and run `mcp-augment sync`.
import { spawn } from "node:child_process";

const COMMANDS = {/* commands */};
const TIMEOUT_MS = 600_000;
const REPAIR = "The user can run `mcp-augment doctor` to see why.";

// The user's and the project's copies may both be loaded. Each object that the client hands over is sent once.
const sent = (globalThis[Symbol.for("mcp-augment")] ??= new WeakSet());

function run(command, payload, cwd) {
  return new Promise((resolve, reject) => {
    const child = spawn("sh", ["-c", command], { cwd });
    const streams = { stdout: [], stderr: [] };
    const text = (name) => Buffer.concat(streams[name]).toString().trim();
    const timer = setTimeout(() => {
      child.kill();
      reject(new Error(`mcp-augment did not answer in time. ${REPAIR}`));
    }, TIMEOUT_MS);
    for (const name in streams) child[name].on("data", (chunk) => streams[name].push(chunk));
    child.stdin.on("error", () => {});
    child.on("error", (error) => {
      clearTimeout(timer);
      reject(new Error(`mcp-augment could not be run: ${error.message}. ${REPAIR}`));
    });
    child.on("close", (status) => {
      clearTimeout(timer);
      if (status === 0) resolve(text("stdout"));
      else reject(new Error(text("stderr") || `mcp-augment failed. ${REPAIR}`));
    });
    child.stdin.end(JSON.stringify(payload));
  });
}

export const McpAugment = async ({ directory }) => {
  const sessions = new Map();
  const session = (id) => sessions.get(id) ?? sessions.set(id, { notes: [] }).get(id);
  const send = async (event, payload, identity) => {
    if (!COMMANDS[event] || sent.has(identity)) return {};
    sent.add(identity);
    return JSON.parse((await run(COMMANDS[event], payload, directory)) || "{}");
  };
  const report = (error) => ({ context: `[mcp-augment] ${error.message}` });

  return {
    // Throwing refuses the call, and the model is shown the message.
    "tool.execute.before": async (input, output) => {
      const { args, context } = await send("PreToolUse", { input, output }, output);
      if (context) session(input.sessionID).notes.push(context);
      if (!args) return;
      // The client ignores a new object, so the old one is changed.
      for (const key of Object.keys(output.args)) if (!(key in args)) delete output.args[key];
      Object.assign(output.args, args);
    },
    "tool.execute.after": async (input, output) => {
      if (!output) return;
      const reply = await send("PostToolUse", { input, output }, output);
      const notes = [...session(input.sessionID).notes.splice(0), reply.context].filter(Boolean);
      if (Array.isArray(output.content)) {
        if (reply.output !== undefined) output.content = [{ type: "text", text: reply.output }];
        output.content.push(...notes.map((text) => ({ type: "text", text })));
      } else if (reply.output !== undefined || notes.length) {
        output.output = [reply.output ?? output.output, ...notes].join("\n\n");
      }
    },
    "chat.message": async (input, output) => {
      await session(input.sessionID).start;
      session(input.sessionID).prompt = await send("UserPromptSubmit", { input, output }, output);
    },
    event: async ({ event }) => {
      const id = event.properties?.sessionID;
      if (event.type === "session.created") session(id).start = send("SessionStart", event, event.properties).catch(report);
      if (event.type === "session.idle") await send("Stop", event, event.properties).catch(report);
      if (event.type === "session.deleted") sessions.delete(id);
    },
    "experimental.chat.system.transform": async (input, output) => {
      const { start, prompt } = session(input.sessionID);
      output.system.push(...[(await start)?.context, prompt?.context].filter(Boolean));
    },
  };
};
