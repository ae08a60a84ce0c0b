import { api } from "./api.js";
import { byId, el, tag, withCode } from "./dom.js";

const TRUST = {
  none: "The project has no config, so the defaults and your own config are in force.",
  trusted: "The project's config is trusted and in force.",
  untrusted: "The project's config is not trusted.",
  changed: "The project's config has changed since it was trusted.",
};

const table = (title, rows) => rows.length > 0
  && el("div.panel", el("h2", title), el("table", rows.map((cells) => el("tr", cells.map((cell) => el("td", cell))))));
const commandOf = (entry) => el("code", [entry.command ?? entry.url ?? entry.prompt ?? ""].flat().join(" "));
const byEvent = (events, row) => Object.entries(events).flatMap(([event, entries]) => entries.map((entry) => row(event, entry)));

export async function showPolicy() {
  const { config, project, trust, notices, summaries } = await api("policy");
  byId("policy").replaceChildren(el("div",
    el("div.panel", el("h2", project), el("p", TRUST[trust]), notices.map((notice) => el("p.notice", withCode(notice)))),
    table("Guards", Object.entries(config.guards).map(([name, mode]) => [tag(mode), el("code", name), withCode(summaries[name])])),
    table("Rules", config.rules.map(({ reason, ...rule }) => [tag(Object.keys(rule)[0]), el("code", Object.values(rule)[0]), reason])),
    table("Hooks", byEvent(config.hooks, (event, group) => [event, el("code", group.matcher || "*"), commandOf(group.hooks[0])])),
    table("Custom guards", config.custom_guards.map((guard) => [guard.on ?? "before_shell", guard.name, commandOf(guard)])),
    table("Checks", byEvent(config.checks, (event, check) => [event, commandOf(check)])),
    table("Settings", Object.entries(config.settings).map(([name, value]) => [el("code", name), JSON.stringify(value)])),
  ));
}
