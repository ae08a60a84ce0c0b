import { api } from "./api.js";
import { byId, diffView, el, say } from "./dom.js";

const rows = new Map();

async function previewOf(step, close) {
  const plan = await api("undo/preview", { id: step.id });
  const confirm = async (event) => {
    event.target.disabled = true;
    try {
      say((await api("undo", { id: step.id, plan_hash: plan.plan_hash })).message);
    } catch (error) {
      say(error.message);
    }
    close();
  };
  const isForced = plan.conflicts.length > 0;
  return el("div.details",
    [...plan.conflicts, ...plan.notes].map((text) => el("p.notice", text)),
    plan.diff ? diffView(plan.diff) : el("p.quiet", "There is nothing in it left to change."),
    el("div.actions",
      el(isForced ? "button.decline" : "button.accept", { onclick: confirm }, isForced ? "Undo anyway" : "Make these changes"),
      el("button", { onclick: close }, "Cancel"),
    ),
  );
}

function rowView(step) {
  const close = () => row.querySelector(".details")?.remove();
  const open = async () => {
    try {
      const preview = await previewOf(step, close);
      close();
      row.append(preview);
    } catch (error) {
      say(error.message);
    }
  };
  const row = el("div.row", el("div.step",
    el("time.quiet", step.time.slice(5)),
    el("code.quiet", step.id),
    el("span", step.tool),
    el("code", { title: step.subject }, step.subject),
    el("span.quiet.outcome"),
    el("button.item", { onclick: open }, step.tool === "undo" ? "Redo" : "Undo"),
  ));
  return row;
}

export async function showHistory() {
  const found = await api("history");
  const ids = new Set(found.steps.map((step) => step.id));
  for (const [id, row] of rows) if (!ids.has(id)) { row.remove(); rows.delete(id); }
  let previous = null;
  for (const step of found.steps) {
    // Rows that stay are left in place, so that a diff being read stays open.
    if (!rows.has(step.id)) {
      rows.set(step.id, byId("steps").insertBefore(rowView(step), previous ? previous.nextSibling : byId("steps").firstChild));
    }
    previous = rows.get(step.id);
    previous.querySelector(".outcome").textContent = [step.summary, step.state].filter(Boolean).join(" · ");
    previous.querySelector("button").disabled = step.state === "undone";
  }
  byId("steps").hidden = !found.steps.length;
  byId("no-steps").hidden = found.steps.length > 0;
  const more = found.total > found.steps.length && `The last ${found.steps.length} of ${found.total} steps.`;
  byId("history-notes").replaceChildren(...[...found.notices, more].filter(Boolean).map((text) => el("p.notice", text)));
}
