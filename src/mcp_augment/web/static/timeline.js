import { api } from "./api.js";
import { callRow } from "./calls.js";
import { byId, counted, diffView, el, nameOf, offer, tag, timeView } from "./dom.js";
import { keepInStep, opener, paged, whenChanged } from "./lists.js";
import { takeBackButton } from "./taking_back.js";

const form = byId("search");
const query = (route, fields) => api(`${route}?${new URLSearchParams(fields)}`);
const addressOf = ({ project, session, id }) => ({ project, session, id });
let opensFirst = true;

function fileRow(file, turn) {
  const load = async () => (file.why ? el("p", `Undo has no copy of it: ${file.why}.`)
    : diffView((await query("timeline/diff", { ...addressOf(turn()), name: file.name })).diff));
  const row = opener("div.row.file", load);
  const { button, beside, line } = row.parts;
  button.append(tag(file.kind), el("code.subject", file.name));
  const restore = takeBackButton("Restore", "rewind", { project: turn().project, point: turn().point, name: file.name }, line);
  beside.append(restore);
  row.update = () => { restore.hidden = Boolean(file.why) || !turn().point; };
  return row;
}

/** One of a prompt's lists, under its heading. It is hidden while it is empty. */
function listOf(title, list, turn, keyOf, make) {
  const rows = el("div.list");
  const load = (offset) => query("timeline/rows", { ...addressOf(turn()), list, offset, text: form.elements.text.value });
  const pages = paged(load, (found) => {
    view.hidden = !found.total;
    keepInStep(rows, found.rows, keyOf, make);
  });
  const view = el(`div.${list}`, el("h3", title), rows, pages.view);
  return { view, refresh: pages.refresh };
}

function turnView(first) {
  let turn = first, drawn, lists = [];
  const current = () => turn;
  const refreshLists = () => Promise.all(lists.map((list) => list.refresh()));
  const view = opener("div.row.turn", async () => {
    lists = [
      listOf("Stopped", "stopped", current, (record) => record.id, (record) => callRow(record, { withReason: true })),
      listOf("Files that changed", "files", current, (file) => `${file.name} ${file.kind} ${file.version}`, (file) => fileRow(file, current)),
      listOf(turn.client === "person" ? "What you did" : "Calls", "calls", current, (record) => record.id, (record) => callRow(record)),
    ];
    await refreshLists();
    return el("div.details", turn.calls ? lists.map((list) => list.view) : el("p.quiet", "The agent called no tool."));
  });
  const { button, beside, line, body } = view.parts;
  view.update = (latest) => {
    turn = latest;
    const isNews = drawn !== (drawn = JSON.stringify([turn, form.elements.text.value]));
    if (lists.length && (isNews || !body.hidden)) refreshLists().catch(() => {});
    if (!isNews) return;
    const noun = turn.client === "person" ? "action" : "call";
    const calls = turn.found === null || turn.found === turn.calls ? counted(turn.calls, noun) : `${turn.found} of ${counted(turn.calls, noun)}`;
    const untitled = turn.client === "person" ? "Your own actions" : "Calls with no known prompt";
    button.replaceChildren(
      timeView(turn.time),
      el(turn.prompt ? "span.prompt" : "span.prompt.quiet", turn.prompt || untitled),
      el("span.facts", el("span.quiet", calls), turn.stopped > 0 && el("span.stops", `${turn.stopped} stopped`),
        turn.summary && el("span", turn.summary), turn.state && el("span.quiet", turn.state)),
    );
    beside.replaceChildren(turn.point ? takeBackButton("Rewind", "rewind", { project: turn.project, point: turn.point }, line) : "");
  };
  return view;
}

function sessionView([first]) {
  const turns = el("div.list");
  const who = first.client === "person" ? "you" : `${first.client}, session ${first.session.slice(-6)}`;
  const heading = el("div.heading", el("h2", nameOf(first.project)), el("span", who), el("span.state", first.project));
  const view = el("section.panel.session", heading, turns);
  view.update = (prompts) => keepInStep(turns, prompts, (turn) => turn.id, turnView);
  return view;
}

function show(found) {
  const sessionOf = (turn) => JSON.stringify([turn.project, turn.session]);
  const sessions = new Map();
  for (const turn of found.prompts) sessions.set(sessionOf(turn), [...(sessions.get(sessionOf(turn)) ?? []), turn]);
  keepInStep(byId("sessions"), [...sessions.values()], ([first]) => sessionOf(first), sessionView);
  offer(form.elements.project, found.projects);
  const notes = [...found.notices, !found.is_complete && "Older calls are still being read."].filter(Boolean);
  byId("timeline-notes").replaceChildren(...notes.map((text) => el("p.notice", text)));
  Object.assign(byId("no-prompts"), {
    hidden: found.total > 0,
    textContent: form.elements.text.value ? "No prompt, command or file matches." : "Nothing yet. What your agents do appears here.",
  });
  if (opensFirst && found.total) byId("sessions").querySelector(".turn").toggle(true);
  opensFirst &&= !found.total;
}

const pages = paged((offset) => query("timeline", [...new FormData(form), ["offset", offset]]), show, ["Newer", "Older"]);
byId("timeline-pages").append(pages.view);
whenChanged(form, () => {
  opensFirst = true;
  return pages.restart();
});

export const showTimeline = pages.refresh;
