// Runs our plugin, and refuses by exit status 2 as the command inside it does. Node gets the source as a data URL,
// since in some projects it would take the file for CommonJS.
const { readFileSync } = await import("node:fs");
const path = process.env.MCP_AUGMENT_PLUGIN;
const source = globalThis.Bun ? path : "data:text/javascript;base64," + readFileSync(path).toString("base64");
const module = await import(source).catch((error) => {
  console.error(`the plugin does not load: ${error.message}`);
  process.exit(1);
});
const { input, output } = JSON.parse(readFileSync(0, "utf8"));
for (const plugin of Object.values(module)) {
  const handlers = await plugin({ directory: process.cwd(), worktree: process.cwd() });
  try {
    await handlers["tool.execute.before"]?.(input, output);
  } catch (error) {
    console.error(error.message);
    process.exit(2);
  }
}
