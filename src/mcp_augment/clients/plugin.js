// Written by `mcp-augment init`. To change it, edit .mcp-augment/config.yaml and run `mcp-augment sync`.
import { spawn } from "node:child_process";
import fs from "node:fs";
import net from "node:net";

const COMMANDS = {/* commands */};
const TIMEOUT_MS = 600_000;
const SILENCE_MS = 3_000;
const TOAST_MS = 20_000;
const MAX_SOCKET_PATH_BYTES = 100;
const REPAIR = "The user can run `mcp-augment doctor` to see why.";

// The user's and the project's copies may both be loaded. Each object that the client hands over is sent once.
const sent = (globalThis[Symbol.for("mcp-augment")] ??= new WeakSet());

// The resident process's socket, and the environment that the command and the launcher would give the hook.
function findResident(cwd) {
  const launchers = `${process.env.HOME}/.local/state/mcp-augment/bin`;
  const launcher = JSON.parse(fs.readFileSync(`${launchers}/mcp-augment`, "utf8").match(/^# For plugins: (.*)/m)[1]);
  const env = { ...process.env, PATH: `${launchers}:${process.env.PATH ?? "/usr/bin:/bin"}`, PWD: cwd };
  for (const name in launcher.env) env[name] ||= launcher.env[name];
  const state = env.XDG_STATE_HOME?.startsWith("/") ? env.XDG_STATE_HOME : `${env.HOME}/.local/state`;
  return { folder: `${state}/mcp-augment/resident`, name: `${launcher.resident}.sock`, env };
}

// All that the resident sent before it finished, died or fell silent. See resident_address.py for the wire format.
async function askResident(command, event, cwd) {
  const chunks = [];
  let descriptor;
  try {
    const { folder, name, env } = findResident(cwd);
    descriptor = fs.openSync(folder, fs.constants.O_RDONLY | fs.constants.O_DIRECTORY);
    let path = `${folder}/${name}`;
    // Only Linux has this way round. Elsewhere `lstatSync` throws.
    if (Buffer.byteLength(path) > MAX_SOCKET_PATH_BYTES) path = `/proc/self/fd/${descriptor}/${name}`;
    // The environment holds secrets, and the reply decides what runs.
    const isPrivate = ({ uid, mode }) => uid === process.geteuid() && !(mode & 0o077);
    if (![fs.fstatSync(descriptor), fs.lstatSync(path)].every(isPrivate)) throw new Error("others can reach it");
    const argv = command.match(/--client [\w -]*/)[0].trim().split(" ");
    const variables = Object.entries(env).map((pair) => pair.join("="));
    const texts = [fs.realpathSync(cwd), process.pid, process.umask().toString(8), argv.length, ...argv, ...variables];
    const head = texts.join("\0") + "\0";
    await exchange(path, `${Buffer.byteLength(head)} ${Buffer.byteLength(event)}\n${head}${event}`, chunks);
  } catch {
    // Whatever the cause, the command is run instead.
  }
  if (descriptor !== undefined) fs.closeSync(descriptor);
  return Buffer.concat(chunks);
}

function exchange(path, request, chunks) {
  return new Promise((resolve) => {
    const socket = net.connect(path, () => socket.write(request));
    let timer;
    const finish = () => {
      clearTimeout(timer);
      socket.destroy();
      resolve();
    };
    const wait = () => {
      const count = chunks.length;
      clearTimeout(timer);
      // If it was the client that was busy, what has arrived meanwhile is read first.
      timer = setTimeout(() => setImmediate(() => chunks.length === count && finish()), SILENCE_MS);
    };
    socket.on("error", finish).on("close", finish);
    socket.on("data", (chunk) => {
      chunks.push(chunk);
      if (chunk.at(-1) === 0xff) finish();
      else wait();
    });
    wait();
  });
}

function runCommand(command, event, cwd, env) {
  return new Promise((resolve, reject) => {
    const child = spawn("sh", ["-c", command], { cwd, env });
    const streams = { stdout: [], stderr: [] };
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
      resolve({ status, stdout: Buffer.concat(streams.stdout), stderr: Buffer.concat(streams.stderr) });
    });
    child.stdin.end(event);
  });
}

// The resident's reply if it gives a whole one, and else the command's, which also starts or replaces the resident.
async function answer(command, event, cwd) {
  const received = process.env.MCP_AUGMENT_RESIDENT === "0" ? Buffer.alloc(0) : await askResident(command, event, cwd);
  const [header, signals, status, size] = received.toString("latin1").match(/^([^=]*)(?:=(\d+) (\d+)\n)?/);
  if (status && received.at(-1) === 0xff) {
    const streams = received.subarray(header.length, -1);
    return { status: +status, stdout: streams.subarray(0, +size), stderr: streams.subarray(+size) };
  }
  const hooksRan = signals.includes("!") ? { MCP_AUGMENT_HOOKS_RAN: "1" } : {};
  return runCommand(command, event, cwd, { ...process.env, ...hooksRan });
}

export const McpAugment = async ({ directory, client }) => {
  const sessions = new Map();
  const session = (id) => sessions.get(id) ?? sessions.set(id, { notes: [] }).get(id);
  const send = async (event, payload, identity) => {
    if (!COMMANDS[event] || sent.has(identity)) return {};
    sent.add(identity);
    const { status, stdout, stderr } = await answer(COMMANDS[event], JSON.stringify(payload), directory);
    if (status !== 0) throw Object.assign(new Error(stderr.toString().trim() || `mcp-augment failed. ${REPAIR}`), { status });
    const reply = JSON.parse(stdout.toString().trim() || "{}");
    // A headless client has nowhere to show it, and that must not stop the call.
    if (reply.toast) client?.tui?.showToast({ body: { message: reply.toast, variant: "warning", duration: TOAST_MS } }).catch(() => {});
    return reply;
  };
  const report = (error) => ({ context: `[mcp-augment] ${error.message}` });
  // Only our own refusal stops a prompt. If we cannot be run, its tool calls are stopped, with a message that is seen.
  const reportUnlessRefused = (error) => (error.status === 2 ? Promise.reject(error) : report(error));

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
      session(input.sessionID).prompt = await send("UserPromptSubmit", { input, output }, output).catch(reportUnlessRefused);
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
