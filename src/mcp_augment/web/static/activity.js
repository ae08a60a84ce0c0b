import { api } from "./api.js";
import { callRow } from "./calls.js";
import { byId, counted, el, offer } from "./dom.js";
import { keepInStep, paged, whenChanged } from "./lists.js";

const MAX_BARS = 8;
const form = byId("filters");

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

function show(found) {
  const withProject = form.elements.projects.value === "all";
  offer(form.elements.guard, found.guards);
  offer(form.elements.client, found.clients);
  drawChart(found.counts);
  const own = found.by_person ? ` and ${counted(found.by_person, "action")} of yours` : "";
  byId("total").textContent = counted(found.total - found.by_person, "call") + own;
  keepInStep(byId("rows"), found.records, (record) => `${record.id} ${withProject}`, (record) => callRow(record, { withProject }));
  byId("rows").hidden = !found.total;
}

const pages = paged((offset) => api(`activity?${new URLSearchParams([...new FormData(form), ["offset", offset]])}`), show, ["Newer", "Older"]);
byId("activity-pages").append(pages.view);
whenChanged(form, pages.restart);

export const showActivity = pages.refresh;
