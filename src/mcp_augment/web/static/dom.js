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

export function findingList(findings) {
  return el("ul.findings", findings.map((finding) => el("li",
    tag(finding.observed ? "observed" : finding.verdict),
    el("div", el("div", finding.reason), el("div.quiet", finding.guard, finding.step && [" · ", el("code", finding.step)])),
  )));
}

export function diffView(diff) {
  const kinds = { "+": "added", "-": "removed", "@": "quiet", "[": "quiet", "=": "file" };
  return el("pre.diff", diff.split("\n").map((line) => el(`span.${kinds[line[0]] ?? "same"}`, `${line}\n`)));
}

export function say(text) {
  byId("message").replaceChildren(el("span", text));
  byId("message").hidden = !text;
}
