// Puts tool calls through the hook runner of @cursor/sdk 1.5.3: node cursor_runner.mjs SDK CALLS [heredoc]
//
// Cursor's agent runs on its servers, so the calls are scripted here. The SDK reads the settings, builds the payloads,
// runs the hooks and reads their answers. The tools are stand-ins that do nothing, so no call is ever carried out.
// Prints a JSON list: for each call, `ran` with the arguments that reached the tool, or `refused` with the result.
import { registerHooks } from "node:module";
import { pathToFileURL } from "node:url";

const [sdk, calls, transport] = process.argv.slice(2);

// The package does not export its runner. These are the minified names in the pinned version, exposed in memory only.
const PARTS = "{ load: aH, context: b.q6, Shell: WW, Write: KW, Read: LW, Delete: yW, Mcp: TW }";
const EXPOSED = {
  "index.js": ["X.j=57,", "X.j=57,globalThis.bundle=X,"],
  "931.js": ["{createLocalExecutor:()=>KV}", `{parts:()=>(${PARTS})}`],
};
registerHooks({
  load(url, context, nextLoad) {
    const loaded = nextLoad(url, context);
    const change = EXPOSED[url.split("/@cursor/sdk/dist/esm/")[1]];
    return change ? { ...loaded, source: String(loaded.source).replace(...change) } : loaded;
  },
});
await import(pathToFileURL(`${sdk}/dist/esm/index.js`));
await Promise.all([bundle.e(596), bundle.e(931)]);
const { parts } = bundle("./src/agent/local-executor.ts");

const workspace = { projectRoot: process.cwd(), workspaceRoots: [process.cwd()] };
const hooks = await parts.load(workspace, { useCommandHookStdinTransport: transport !== "heredoc" });
const { hookExecutor } = hooks.createSessionRuntime();
const conversation = () => ({ conversation_id: "conversation", generation_id: "generation", model: "scripted" });
const done = { stdout: "", stderr: "", path: "", content: [], output: { case: "content", value: "" } };

const report = [];
for (const [number, { name, input }] of JSON.parse(calls).entries()) {
  const [server, toolName] = name.split("/");
  const values = Object.entries(input).map(([key, value]) => [key, { toJson: () => value }]);
  const mcp = { providerIdentifier: server, toolName, args: Object.fromEntries(values), symbolicPathArguments: [] };
  let ran;
  const tool = {
    async execute(_, args) {
      ran = args;
      return { result: { case: "success", value: done } };
    },
  };
  const guarded = new parts[toolName ? "Mcp" : name](tool, hookExecutor, conversation);
  const { result } = await guarded.execute(parts.context(), { toolCallId: `call${number}`, ...(toolName ? mcp : input) });
  report.push(ran ? { ran } : { refused: JSON.stringify(result.value) });
}
console.log(JSON.stringify(report));
