import { api } from "./api.js";
import { byId, deliberate, el, sayAfter, timeView } from "./dom.js";
import { keepInStep } from "./lists.js";

// A grant that is withdrawn keeps its row until the view is left, so that the next one does not slide under the pointer.
let shown = [];

function grantRow(grant) {
  const withdraw = deliberate("button", "Withdraw", async () => {
    withdraw.disabled = true;
    const done = await api("grants/withdraw", { id: grant.id }).catch((error) => error);
    withdraw.disabled = !(done instanceof Error);
    sayAfter(line, done.message ?? "Withdrawn. You will be asked again.", done instanceof Error);
  });
  const facts = [grant.reach, grant.project, grant.guard || "any guard"].filter(Boolean).join(" · ");
  const line = el("div.line.grant", el("div", el("code", grant.text), el("div.quiet", `${facts} · `, timeView(grant.time * 1000))), withdraw);
  withdraw.classList.add("item");
  return Object.assign(el("div.row", line), { update: ({ isGone }) => { withdraw.disabled ||= Boolean(isGone); } });
}

export function forgetWithdrawn() {
  shown = [];
}

export async function showGrants() {
  const grants = await api("grants");
  const isIn = (list) => (grant) => list.some((each) => each.id === grant.id);
  const kept = shown.map((grant) => ({ ...grant, isGone: !isIn(grants)(grant) }));
  shown = [...kept, ...grants.filter((grant) => !isIn(kept)(grant))];
  keepInStep(byId("grant-rows"), shown, (grant) => grant.id, grantRow);
  byId("grant-rows").hidden = !shown.length;
  byId("no-grants").hidden = shown.length > 0;
}
