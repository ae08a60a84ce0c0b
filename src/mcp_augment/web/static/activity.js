import { api } from "./api.js";
import { byId, el, findingList, tag } from "./dom.js";

const MAX_BARS = 8;
const PHASES = { input: "The call", output: "Its output" };
const ANSWERS = {
  accept: "accepted", edit: "edited", decline: "declined", abandon: "the edit was abandoned", cancel: "dismissed",
  timeout: "no answer in time", nobody: "nobody to ask",
};
const rows = new Map();
let latestRequest = 0;

const subjectOf = (input) => input.command ?? input.file_path ?? input.path ?? input.event_name ?? "";

async function detailsOf(record) {
  const steps = record.input.command ? await api("steps", { command: record.input.command, cwd: record.cwd }) : [];
  const section = (title, items, view) => items?.length > 0 && [el("h3", title), view(items)];
  const list = (line) => (items) => el("ol", items.map((item) => el("li", line(item))));
  return el("div.details",
    el("pre", subjectOf(record.input) || JSON.stringify(record.input)),
    (record.reason || record.error) && el("p", record.reason || record.error),
    section("Steps", steps, list((step) => el("code", step))),
    section("Findings", record.findings, findingList),
    section("Rewrites", record.rewrites, list((each) => [`${each.by} changed it from `, el("code", subjectOf(each.from))])),
    section("Answers", record.answers, list((each) => `${PHASES[each.phase]}: ${ANSWERS[each.action]}${each.by ? ` (${each.by})` : ""}`)),
    section("Hooks", record.hooks, list((each) => [`${each.event} `, el("code", each.hook), `: ${each.outcome}, ${each.ms} ms`])),
    el("p.quiet", `${record.ms} ms in all · ${record.client} · ${record.cwd}`, "exit_code" in record && ` · exit code ${record.exit_code}`),
  );
}

function rowView(record) {
  const row = el("details.row", el("summary.item",
    el("time.quiet", new Date(record.time).toLocaleTimeString()),
    tag(record.verdict),
    el("span", record.tool),
    el("code", String(subjectOf(record.input)).replace(`${record.project}/`, "")),
    el("span.quiet", record.outcome),
  ));
  row.addEventListener("toggle", async () => row.append(await detailsOf(record)), { once: true });
  return row;
}

function drawChart(counts) {
  const byGuard = new Map();
  for (const each of counts) byGuard.set(each.guard, [...(byGuard.get(each.guard) ?? []), each]);
  const totalOf = (parts) => parts.reduce((sum, each) => sum + each.count, 0);
  const bars = [...byGuard].sort((a, b) => totalOf(b[1]) - totalOf(a[1])).slice(0, MAX_BARS);
  const segment = ({ verdict, count }) => {
    const element = el("span", { title: `${count} ${verdict}` });
    element.dataset.kind = verdict;
    element.style.width = `${(100 * count) / totalOf(bars[0][1])}%`;
    return element;
  };
  byId("chart").hidden = !bars.length;
  byId("chart").replaceChildren(...bars.flatMap(([guard, parts]) => [
    el("code", guard),
    el("div.bar", parts.map(segment)),
    el("span.quiet", parts.map((each) => `${each.count} ${each.verdict}`).join(", ")),
  ]));
}

function offer(select, values) {
  const present = [...select.options].map((option) => option.value);
  for (const value of values) if (!present.includes(value)) select.append(el("option", { value }, value));
}

export async function showActivity() {
  const form = byId("filters");
  const request = ++latestRequest;
  const found = await api(`activity?${new URLSearchParams(new FormData(form))}`);
  if (request !== latestRequest) return;
  offer(form.elements.guard, found.guards);
  offer(form.elements.client, found.clients);
  drawChart(found.counts);
  const shown = found.records.length;
  byId("total").textContent = shown < found.total ? `The last ${shown} of ${found.total} calls` : `${shown} call${shown === 1 ? "" : "s"}`;
  // Rows that stay are left in place, so that they keep the focus and stay open.
  const ids = new Set(found.records.map((record) => record.id));
  for (const [id, row] of rows) if (!ids.has(id)) { row.remove(); rows.delete(id); }
  let previous = null;
  for (const record of found.records) {
    if (!rows.has(record.id)) {
      rows.set(record.id, rowView(record));
      byId("rows").insertBefore(rows.get(record.id), previous ? previous.nextSibling : byId("rows").firstChild);
    }
    previous = rows.get(record.id);
  }
  byId("rows").hidden = !shown;
}
