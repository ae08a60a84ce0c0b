// Everything on the page is built here, from text nodes, so nothing that an agent wrote can become markup.

const INVISIBLE = /([^\P{C}\t\n]|[\u2028\u2029])/u;

function textNodes(text) {
  return String(text).split(INVISIBLE).map((piece, index) => {
    if (index % 2 === 0) return piece;
    const mark = document.createElement("mark");
    mark.textContent = `U+${piece.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}`;
    return mark;
  });
}

export const hasInvisible = (text) => INVISIBLE.test(text);

/** An element from "tag.class.class", optional properties, and children. Null and false children are left out. */
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.className = classes.join(" ");
  if (children[0]?.constructor === Object) Object.assign(element, children.shift());
  for (const child of children.flat(Infinity)) {
    if (child instanceof Node) element.append(child);
    else if (child != null && child !== false) textNodes(child).forEach((node) => element.append(node));
  }
  return element;
}

export const byId = (id) => document.getElementById(id);

export function tag(word) {
  const element = el("span.tag", word);
  element.dataset.kind = word;
  return element;
}

export const withCode = (text) => text.split("`").map((piece, index) => (index % 2 ? el("code", piece) : piece));

export const counted = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;

export const nameOf = (path) => path.split("/").pop() || path;

/** A time of day with its date. The year is shown only if it is not this one. */
export function timeView(when) {
  const date = new Date(when);
  const year = date.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  const text = date.toLocaleString([], { year, month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
  return el("time.quiet", { dateTime: date.toISOString(), title: date.toLocaleString() }, text);
}

export function findingList(findings) {
  const stressed = (reason) => reason.split(/(It can(?:not)? be undone)/).map((piece, index) => (index % 2 ? el("strong", piece) : withCode(piece)));
  return el("ul.findings", findings.map((finding) => el("li",
    tag(finding.observed ? "observed" : finding.granted ? "granted" : finding.verdict),
    el("div", el("div", stressed(finding.reason ?? "")), el("div.quiet", finding.guard, finding.step && [" · ", el("code", finding.step)])),
  )));
}

export function diffView(diff) {
  const kinds = { "+": "added", "-": "removed", "@": "quiet", "[": "quiet", "=": "file" };
  return el("pre.diff", { tabIndex: 0 }, diff.split("\n").map((line) => el(`span.${kinds[line[0]] ?? "same"}`, `${line}\n`)));
}

export const result = (text, isFailure = false) => el(isFailure ? "p.result.failure" : "p.result", { role: "status" }, withCode(text));

/** Show what came of a click right after the part of the page that was clicked, in place of the last such message. */
export function sayAfter(element, text, isFailure = false) {
  if (element.nextElementSibling?.matches(".result")) element.nextElementSibling.remove();
  const message = result(text, isFailure);
  element.after(message);
  message.scrollIntoView({ block: "nearest" });
  return message;
}

/** A button for something that must not happen by accident. The second click of a double click does not count. */
export function deliberate(selector, label, action) {
  return el(`${selector}.deliberate`, { type: "button", onclick: (event) => event.detail <= 1 && action(event.currentTarget) }, label);
}

export function offer(select, values, labelOf = (value) => value) {
  const present = [...select.options].map((option) => option.value);
  for (const value of values) if (!present.includes(value)) select.append(el("option", { value }, labelOf(value)));
}
