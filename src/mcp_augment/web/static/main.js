import { showActivity } from "./activity.js";
import { showAgents } from "./agents.js";
import { api, signIn } from "./api.js";
import { byId, say } from "./dom.js";
import { showHistory } from "./history.js";
import { showPolicy } from "./policy.js";
import { showQuestions } from "./questions.js";

const VIEWS = { questions: showQuestions, activity: showActivity, policy: showPolicy, history: showHistory, agents: showAgents };
const RETRY_MS = 2000;
let current;

function open(view) {
  current = view;
  say("");
  for (const button of document.querySelectorAll("nav button")) {
    button.ariaCurrent = button.dataset.view === view;
    byId(button.dataset.view).hidden = button.dataset.view !== view;
  }
}

function move(by) {
  const items = [...byId(current).querySelectorAll(".item")];
  const index = items.findIndex((item) => item.contains(document.activeElement));
  items[index < 0 ? 0 : index + by]?.focus();
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input, textarea, select")) {
    if (event.key === "Escape") { event.target.blur(); event.target.closest(".item")?.focus(); }
    return;
  }
  const view = Object.keys(VIEWS)[event.key - 1];
  const filter = () => { open("activity"); byId("filters").elements.text.focus(); };
  const action = view ? () => open(view) : { j: () => move(1), k: () => move(-1), "/": filter }[event.key];
  if (action) { event.preventDefault(); action(); }
}

function setConnection(text, isLive) {
  Object.assign(byId("connection"), { textContent: text, className: isLive ? "live" : "lost" });
}

async function follow() {
  let stamps = {};
  for (;;) {
    try {
      const next = await api(`changes?${new URLSearchParams(stamps)}`);
      await Promise.all(Object.entries(VIEWS).map(([name, show]) => next[name] !== stamps[name] && show()));
      stamps = next;
      setConnection("Watching", true);
    } catch (error) {
      setConnection(error instanceof TypeError ? "Not connected. Is mcp-augment ui running?" : error.message, false);
      stamps = {};
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
}

for (const button of document.querySelectorAll("nav button")) button.onclick = () => open(button.dataset.view);
byId("filters").oninput = showActivity;
byId("filters").onsubmit = (event) => event.preventDefault();
document.onkeydown = onKey;
window.onhashchange = signIn;
open("questions");
await signIn();
follow();
