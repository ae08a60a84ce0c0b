import { api } from "./api.js";
import { byId, diffView, el, findingList, hasInvisible, say } from "./dom.js";

const SHOWN_BY_THE_DIFF = ["content", "old_string", "new_string"];
const cards = new Map();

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
    try {
      say((await api("answer", { id, action, scope, fields, note: note.value })).message);
    } catch (error) {
      say(error.message);
    }
  };
  const accept = el("button.accept", { onclick: () => send("accept") }, "Accept");
  const decline = el("button.decline", { onclick: () => send("decline") }, "Decline");
  const lasting = Object.entries(card.offer?.length ? { session: "For this session", always: "Always" } : {})
    .map(([scope, label]) => el("button", { onclick: () => send("accept", scope) }, label));
  const isInDiff = (field) => Boolean(card.diff) && SHOWN_BY_THE_DIFF.includes(field.name);
  const view = el("article.panel.item", { tabIndex: 0 },
    el("div.heading", el("h2", card.title), el("span.state")),
    el("p.quiet", `${card.client} · ${card.cwd}`),
    card.instructions && el("pre", card.instructions),
    findingList(card.findings),
    card.phase === "output" && [el("h3", "The output of"), el("pre", card.subject)],
    card.fields.filter((field) => !isInDiff(field)).map((field) => fieldView(field, inputs, false)),
    card.diff && [el("h3", "changes"), diffView(card.diff)],
    card.fields.filter(isInDiff).map((field) => fieldView(field, inputs, true)),
    lasting.length > 0 && [el("h3", "A lasting yes covers"), el("pre", card.offer.map((each) => each.text).join("\n"))],
    el("div.actions", accept, lasting, decline, note),
  );
  view.oninput = () => { accept.textContent = changed().length ? "Accept with changes" : "Accept"; };
  view.onkeydown = (event) => {
    // Only the card that has the focus listens, and a new card never takes it, so no stray key approves anything.
    if (event.target !== view || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    const action = { a: () => accept.click(), d: () => decline.click(), e: () => view.querySelector("textarea")?.focus() }[event.key];
    if (action) { event.preventDefault(); action(); }
  };
  return view;
}

export async function showQuestions() {
  const entries = await api("questions");
  for (const [id, view] of cards) {
    if (!entries.some((entry) => entry.id === id)) { view.remove(); cards.delete(id); }
  }
  for (const entry of entries) {
    // New cards go last, so that nothing moves under the pointer and half-made edits stay.
    if (!cards.has(entry.id)) cards.set(entry.id, byId("cards").appendChild(cardView(entry)));
    const state = cards.get(entry.id).querySelector(".state");
    const time = new Date(entry.asked * 1000).toLocaleTimeString();
    state.textContent = entry.is_waiting ? "Waiting for you" : `Refused at ${time}; a yes lets one retry through`;
    state.classList.toggle("waiting", entry.is_waiting);
  }
  byId("no-questions").hidden = entries.length > 0;
  Object.assign(byId("badge"), { hidden: !entries.length, textContent: entries.length });
  document.title = entries.length ? `(${entries.length}) mcp-augment` : "mcp-augment";
}
