import { showActivity } from "./activity.js";
import { showAgents } from "./agents.js";
import { api, signIn } from "./api.js";
import { byId, el } from "./dom.js";
import { forgetWithdrawn, showGrants } from "./grants.js";
import { showPolicy } from "./policy.js";
import { clearAnswered, holdMovedCards, showQuestions } from "./questions.js";
import { showTimeline } from "./timeline.js";

const VIEWS = { timeline: showTimeline, questions: showQuestions, activity: showActivity, grants: showGrants, agents: showAgents, policy: showPolicy };
// These also fill the header, so they are kept up to date while another view is open.
const ALWAYS_LIVE = ["questions", "agents"];
const RETRY_MS = 2000;
let current = "timeline";

function showProblem(text) {
  byId("problem").replaceChildren(el("span", text));
  byId("problem").hidden = !text;
}

/** One view that cannot be loaded does not take the others down. */
async function load(view) {
  try {
    await VIEWS[view]();
    if (view === current) showProblem("");
  } catch (error) {
    if (view === current) showProblem(error.message);
  }
}

function markCurrent() {
  for (const button of document.querySelectorAll("nav button")) {
    button.ariaCurrent = button.dataset.view === current;
    byId(button.dataset.view).hidden = button.dataset.view !== current;
  }
}

function open(view) {
  current = view;
  markCurrent();
  clearAnswered();
  forgetWithdrawn();
  holdMovedCards();
  load(view);
}

function move(by) {
  const items = [...byId(current).querySelectorAll(".item")].filter((item) => item.offsetParent);
  const focused = document.activeElement;
  const isAfter = (item) => focused.compareDocumentPosition(item) & Node.DOCUMENT_POSITION_FOLLOWING;
  const others = items.filter((item) => !item.contains(focused));
  (by > 0 ? others.find(isAfter) : others.findLast((item) => !isAfter(item)))?.focus();
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input, textarea, select")) {
    if (event.key === "Escape") { event.preventDefault(); event.target.blur(); event.target.closest(".item")?.focus(); }
    return;
  }
  const view = Object.keys(VIEWS)[event.key - 1];
  const search = () => {
    if (current !== "activity") open("timeline");
    byId(current).querySelector("input").focus();
  };
  const action = view ? () => open(view) : { j: () => move(1), k: () => move(-1), "/": search }[event.key];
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
      await Promise.all([...new Set([current, ...ALWAYS_LIVE])].filter((view) => next[view] !== stamps[view]).map(load));
      stamps = next;
      setConnection("Watching", true);
    } catch (error) {
      setConnection(error instanceof TypeError ? "Not connected. Is mcp-augment ui running?" : error.message, false);
      stamps = {};
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
}

const header = document.querySelector("header");
const layoutWatcher = new ResizeObserver(() => {
  document.documentElement.style.setProperty("--header", `${header.offsetHeight + 8}px`);
  holdMovedCards();
});
for (const element of [header, byId("problem")]) layoutWatcher.observe(element);
for (const button of document.querySelectorAll("button[data-view]")) button.onclick = () => open(button.dataset.view);
document.onkeydown = onKey;
window.onhashchange = signIn;
markCurrent();
await signIn();
follow();
