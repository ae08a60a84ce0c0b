import { api } from "./api.js";
import { byId, el, say, tag } from "./dom.js";

const clock = (seconds) => new Date(seconds * 1000).toLocaleTimeString();

async function act(action, given = {}) {
  try {
    await api(`agents/${action}`, given);
    say("");
  } catch (error) {
    say(error.message);
  }
}

function agentRow(agent) {
  return el("div.row.agent",
    tag(agent.state),
    el("span", agent.client),
    el("code", { title: agent.checkout }, agent.checkout),
    el("span.quiet", `${agent.last_tool || "started"} at ${clock(agent.last_call)}`),
  );
}

export async function showAgents() {
  const status = await api("agents");
  const { paused } = status;
  const isPaused = Boolean(paused) && status.features.includes("pause");
  byId("banners").replaceChildren(...[
    status.off && el("p.banner.off", status.off),
    isPaused && el("p.banner", `All agents are paused, since ${clock(paused.since)}. ${paused.reason}`),
  ].filter(Boolean));
  byId("pausing").hidden = !status.features.includes("pause") || isPaused;
  byId("resume").hidden = !isPaused;
  byId("agent-rows").replaceChildren(...status.agents.map(agentRow));
  byId("agent-rows").hidden = !status.agents.length;
  byId("no-agents").hidden = status.agents.length > 0;
  byId("no-agents").textContent = status.is_on
    ? "No agent is at work in this repository."
    : "Agents are not tracked here. Add sessions: {pause: {}} to the config, and trust it.";
  byId("agent-notes").replaceChildren(...[
    ...(status.error ? [status.error] : []),
    ...status.leases.map((lease) => `Lease ${lease.name}: held since ${clock(lease.since)} by ${lease.holder}`),
    ...status.broadcasts.map((each) => `Broadcast, given to ${each.delivered}: ${each.text}`),
  ].map((text) => el("p.notice", text)));
}

byId("pausing").onsubmit = (event) => {
  event.preventDefault();
  act("pause", { reason: event.target.elements.reason.value });
};
byId("resume").onclick = () => act("resume");
