// Undo, redo, rewind and restore. Each shows a preview under its button, and says there what came of it.

import { api } from "./api.js";
import { deliberate, diffView, el, sayAfter, withCode } from "./dom.js";

const OPPOSITES = { Undo: "Redo", Redo: "Undo", Rewind: "Redo", Restore: "Redo" };

/** A button for `verb`. `route` and `given` say what it takes back, and `line` is the element that the preview follows. */
export function takeBackButton(verb, route, given, line) {
  return el("button", { onclick: (event) => preview(verb, route, given, line, event.currentTarget) }, verb);
}

async function preview(verb, route, given, line, button) {
  let plan;
  try {
    plan = await api(`${route}/preview`, given);
  } catch (error) {
    sayAfter(line, error.message, true);
    return;
  }
  const close = () => { view.remove(); (button.isConnected ? button : line.querySelector("button")).focus({ preventScroll: true }); };
  const confirm = async (clicked) => {
    clicked.disabled = true;
    const done = await api(route, { ...given, plan_hash: plan.plan_hash }).catch((error) => error);
    view.remove();
    const message = sayAfter(line, done.message, done instanceof Error);
    if (done.id) message.append(" ", takeBackButton(OPPOSITES[verb], "undo", { project: given.project, id: done.id }, line));
    Object.assign(message, { tabIndex: -1 }).focus({ preventScroll: true });
  };
  const isForced = plan.conflicts.length > 0;
  const view = el("div.preview", { tabIndex: -1, onkeydown: (event) => { if (event.key === "Escape") close(); } },
    el("h3", `${verb} makes these changes`),
    plan.diff ? diffView(plan.diff) : el("p.quiet", "There is nothing in it left to change."),
    plan.notes.map((text) => el("p.notice", withCode(text))),
    plan.conflicts.map((text) => el("p.notice.conflict", text)),
    el("div.actions",
      deliberate(isForced ? "button.decline" : "button.accept", isForced ? `${verb} anyway` : "Make these changes", confirm),
      el("button", { onclick: close }, "Cancel"),
      isForced && el("span.quiet", "What that overwrites is kept first, so it can be taken back too."),
    ),
  );
  // With one preview at a time, no click can land on the wrong one.
  document.querySelector(".preview")?.remove();
  if (line.nextElementSibling?.matches(".result")) line.nextElementSibling.remove();
  line.after(view);
  view.focus({ preventScroll: true });
  view.scrollIntoView({ block: "nearest" });
}
