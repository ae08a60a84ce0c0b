// A click must answer only the card that was read. So an answered card keeps its place for a moment, and whenever cards
// appear or move, their buttons are switched off until the person has had time to see that.

import { api } from "./api.js";
import { byId, counted, deliberate, diffView, el, findingList, hasInvisible, nameOf, result, sayAfter } from "./dom.js";

const SHOWN_BY_THE_DIFF = ["content", "old_string", "new_string"];
const LASTING = { session: "For this session", always: "Always" };
const KEEPS_PLACE_MS = 1200;
const SETTLE_MS = 600;
const cards = new Map();
const closed = new Set();

/** Call this when anything may have moved. Only a card whose buttons are in a new place is affected. */
export function holdMovedCards() {
  for (const view of cards.values()) {
    const place = view.offsetParent ? view.querySelector(".actions").getBoundingClientRect().top + scrollY : null;
    if (view.place !== undefined && Math.abs(place - view.place) < 1) continue;
    view.place = place;
    view.hold(true);
    clearTimeout(view.timer);
    view.timer = setTimeout(() => view.hold(view.isSending), SETTLE_MS);
  }
}

function close(id, text) {
  const view = cards.get(id);
  const note = el("div.panel.answered", { tabIndex: -1 }, el("code", view.subject), result(text));
  const hadFocus = view.contains(document.activeElement) || view.isSending;
  note.style.minHeight = `${view.offsetHeight}px`;
  view.replaceWith(note);
  if (hadFocus) note.focus({ preventScroll: true });
  cards.delete(id);
  closed.add(id);
  setTimeout(() => { note.style.minHeight = ""; holdMovedCards(); }, KEEPS_PLACE_MS);
}

export function clearAnswered() {
  for (const note of document.querySelectorAll(".answered")) note.remove();
}

function fieldView(field, inputs, isInDiff) {
  const text = String(field.value);
  const rows = Math.min(text.replace(/\n$/, "").split("\n").length + Math.floor(text.length / 110), 14);
  const input = el("textarea", { value: text, rows, spellcheck: false, ariaLabel: field.name });
  inputs.set(field.name, { input, initial: input.value });
  const wasChanged = field.original !== null && field.original !== field.value;
  const parts = [
    wasChanged && [el("h3", `${field.name}, originally`), el("pre", String(field.original))],
    !isInDiff && el("h3", wasChanged ? `${field.name}, proposed` : field.name),
    input,
    hasInvisible(text.replaceAll("\r\n", "\n")) && [el("h3", "It holds characters that a text box hides"), el("pre", text)],
  ];
  return isInDiff ? el("details", el("summary", `Edit ${field.name}`), parts) : el("div", parts);
}

function cardView({ id, card }) {
  const inputs = new Map();
  const note = el("input", { placeholder: "A note for the agent (optional)", ariaLabel: "Note" });
  const changed = () => [...inputs].filter(([, { input, initial }]) => input.value !== initial);
  const send = async (action, scope) => {
    const fields = Object.fromEntries(changed().map(([name, { input }]) => [name, input.value]));
    view.hold(view.isSending = true);
    try {
      close(id, (await api("answer", { id, action, scope, fields, note: note.value })).message);
    } catch (error) {
      view.hold(view.isSending = false);
      sayAfter(actions, error.message, true);
    }
  };
  const once = card.offer?.length ? "Accept once" : "Accept";
  const accept = deliberate("button.accept", once, () => send("accept"));
  const lasting = Object.entries(card.offer?.length ? LASTING : {}).map(([scope, label]) => deliberate("button", label, () => send("accept", scope)));
  const decline = deliberate("button.decline", "Decline", () => send("decline"));
  const actions = el("div.actions", accept, lasting, decline, note);
  const isInDiff = (field) => Boolean(card.diff) && SHOWN_BY_THE_DIFF.includes(field.name);
  const view = el("article.panel.item", { tabIndex: 0 },
    el("div.heading", el("h2", card.title), el("span.state")),
    el("p", el("strong", nameOf(card.project)), el("span.quiet", ` · ${card.client} · ${card.cwd}`)),
    card.instructions && el("pre", card.instructions),
    findingList(card.findings),
    card.stakes && el("p", card.stakes),
    card.phase === "output" && [el("h3", "The output of"), el("pre", card.subject)],
    card.fields.filter((field) => !isInDiff(field)).map((field) => fieldView(field, inputs, false)),
    card.diff && [el("h3", "changes"), diffView(card.diff)],
    card.fields.filter(isInDiff).map((field) => fieldView(field, inputs, true)),
    lasting.length > 0 && [el("h3", "A yes for this session, or for always, covers"), card.offer.map((each) => el("p", el("code", each.text)))],
    actions,
  );
  view.subject = card.subject || card.tool;
  view.hold = (isHeld) => { for (const button of [accept, ...lasting, decline]) button.disabled = Boolean(isHeld); };
  view.oninput = () => {
    accept.textContent = changed().length ? "Accept with changes" : once;
    for (const button of lasting) button.hidden = changed().length > 0;
  };
  view.onkeydown = (event) => {
    // Only the card that has the focus listens, and a new card never takes it, so no stray key approves anything.
    if (event.target !== view || event.repeat || event.ctrlKey || event.metaKey || event.altKey || view.isSending) return;
    const action = { a: () => send("accept"), d: () => send("decline"), e: () => view.querySelector("textarea")?.focus() }[event.key];
    if (action) { event.preventDefault(); action(); }
  };
  return view;
}

export async function showQuestions() {
  const entries = (await api("questions")).filter((entry) => !closed.has(entry.id));
  for (const [id, view] of cards) {
    if (!view.isSending && !entries.some((entry) => entry.id === id)) close(id, "This was answered elsewhere, or is no longer asked.");
  }
  for (const entry of entries) {
    // New cards go last, so that nothing moves under the pointer and half-made edits stay.
    if (!cards.has(entry.id)) cards.set(entry.id, byId("cards").appendChild(cardView(entry)));
    const state = cards.get(entry.id).querySelector(".state");
    const time = new Date(entry.asked * 1000).toLocaleTimeString();
    state.textContent = entry.is_waiting ? "Waiting for you" : `Refused at ${time}; a yes lets one retry through`;
    state.classList.toggle("waiting", entry.is_waiting);
  }
  holdMovedCards();
  byId("no-questions").hidden = entries.length > 0;
  byId("waiting").hidden = !entries.length;
  byId("waiting").firstChild.textContent = `${counted(entries.length, "question")} for you.`;
  Object.assign(byId("badge"), { hidden: !entries.length, textContent: entries.length });
  document.title = entries.length ? `(${entries.length}) mcp-augment` : "mcp-augment";
}
