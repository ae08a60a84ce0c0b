import { api } from "./api.js";
import { byId, deliberate, el, offer, sayAfter, tag, withCode } from "./dom.js";

const form = byId("pausing");
const clock = (seconds) => new Date(seconds * 1000).toLocaleTimeString();

function agentRow(agent) {
  return el("div.row.agent",
    tag(agent.state),
    el("span", agent.client),
    el("code", { title: agent.checkout }, agent.checkout),
    el("span.quiet", `${agent.last_tool || "started"} at ${clock(agent.last_call)}`),
  );
}

/** It says where the pause holds, and where it does not. */
function pauseBanner({ repository, project, since, reason }, { pauses, off_in: offIn }) {
  const isEverywhere = pauses.some((pause) => !pause.repository);
  const off = offIn.filter((root) => !repository || root === project);
  const text = el("span", [
    repository ? `Agents in ${repository} are paused, since ${clock(since)}.` : `Agents in every project are paused, since ${clock(since)}.`,
    repository && !isEverywhere && "Other projects go on.",
    off.length > 0 && `It does not hold in ${off.join(", ")}, where the guards are off.`,
    reason,
  ].filter(Boolean).join(" "));
  const resume = async () => {
    if (form.nextElementSibling.matches(".result")) form.nextElementSibling.remove();
    await api("agents/resume", { project, all: !repository }).catch((error) => text.append(` ${error.message}`));
  };
  return el("p.banner", text, deliberate("button", "Resume", resume));
}

export async function showAgents() {
  const status = await api("agents");
  byId("banners").replaceChildren(...[
    status.off && el("p.banner.off", el("span", withCode(status.off))),
    ...status.pauses.map((pause) => pauseBanner(pause, status)),
  ].filter(Boolean));
  offer(form.elements.project, status.projects);
  byId("agent-rows").replaceChildren(...status.agents.map(agentRow));
  byId("agent-rows").hidden = !status.agents.length;
  byId("no-agents").hidden = status.agents.length > 0;
  byId("no-agents").textContent = status.is_on
    ? "No agent is at work in this repository."
    : "Pausing needs no config. To see each live agent here too, add sessions: {} to the config, and trust it.";
  byId("agent-notes").replaceChildren(...[
    ...(status.error ? [status.error] : []),
    ...status.leases.map((lease) => `Lease ${lease.name}: held since ${clock(lease.since)} by ${lease.holder}`),
    ...status.broadcasts.map((each) => `Broadcast, given to ${each.delivered}: ${each.text}`),
  ].map((text) => el("p.notice", text)));
}

form.onsubmit = async (event) => {
  event.preventDefault();
  const { reason, project } = Object.fromEntries(new FormData(form));
  const done = await api("agents/pause", { reason, project, all: !project }).catch((error) => error);
  sayAfter(form, done.message, done instanceof Error);
};
