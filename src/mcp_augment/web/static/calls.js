// One call, as a row of the timeline or of the activity list.

import { api } from "./api.js";
import { el, findingList, nameOf, tag, timeView } from "./dom.js";
import { opener } from "./lists.js";
import { takeBackButton } from "./taking_back.js";

const PHASES = { input: "The call", output: "Its output" };
const ANSWERS = {
  accept: "accepted", edit: "edited", decline: "declined", abandon: "the edit was abandoned", cancel: "dismissed",
  timeout: "no answer in time", nobody: "nobody to ask",
};
const OUTCOMES = { done: "", passed: "", asked: "asked, and not run" };

const subjectOf = (input) => String(input.command ?? input.file_path ?? input.path ?? input.url ?? input.event_name ?? input.subject ?? "");

function outcomeOf({ step, outcome, exit_code: code, unfinished }) {
  const ending = unfinished && outcome !== "asked" ? "unfinished" : code ? `exit ${code}` : OUTCOMES[outcome] ?? outcome;
  return [...new Set([ending, step?.summary, step?.state])].filter(Boolean).join(" · ");
}

async function detailsOf(record) {
  const steps = record.input.command ? await api("steps", { command: record.input.command, cwd: record.cwd }) : [];
  const section = (title, items, view) => items?.length > 0 && [el("h3", title), view(items)];
  const list = (line) => (items) => el("ol", items.map((item) => el("li", line(item))));
  const isExplained = record.findings?.some((finding) => finding.reason === record.reason);
  const facts = ["ms" in record && `${record.ms} ms in all`, record.client, record.cwd, "exit_code" in record && `exit code ${record.exit_code}`];
  return el("div.details",
    el("pre", subjectOf(record.input) || JSON.stringify(record.input)),
    !isExplained && (record.reason || record.error) && el("p", record.reason || record.error),
    section("Findings", record.findings, findingList),
    section("Files", record.step?.files, list((name) => el("code", name))),
    section("Steps", steps, list((step) => el("code", step))),
    section("Rewrites", record.rewrites, list((each) => [`${each.by} changed it from `, el("code", subjectOf(each.from))])),
    section("Answers", record.answers, list((each) => `${PHASES[each.phase]}: ${ANSWERS[each.action]}${each.by ? ` (${each.by})` : ""}`)),
    section("Hooks", record.hooks, list((each) => [`${each.event} `, el("code", each.hook), `: ${each.outcome}, ${each.ms} ms`])),
    el("p.quiet", facts.filter(Boolean).join(" · ")),
  );
}

export function callRow(first, { withProject = false, withReason = false } = {}) {
  let record = first, drawn;
  const row = opener("div.row.call", () => detailsOf(record));
  const { button, beside, line } = row.parts;
  row.update = (latest) => {
    record = latest;
    const { step, project } = record;
    if (drawn === (drawn = JSON.stringify([record.outcome, record.unfinished, step]))) return;
    const subject = step?.title || subjectOf(record.input).replaceAll(`${project}/`, "");
    button.replaceChildren(...[
      timeView(record.time),
      withProject && el("span.project", { title: project }, nameOf(project ?? "")),
      tag(record.event === "person" ? "you" : record.verdict),
      el("span.tool", step?.title ? "" : record.tool),
      el("code.subject", subject),
      el("span.quiet.outcome", outcomeOf(record)),
      withReason && el("span.reason", record.reason ?? record.findings?.[0]?.reason),
    ].filter(Boolean));
    beside.replaceChildren(step?.action ? takeBackButton(step.action, "undo", { project, id: step.id }, line) : "");
  };
  return row;
}
