// Lists that change while they are being read, and lists that are too long for one page.

import { el } from "./dom.js";

const SETTLE_MS = 150;

/**
 * Make a container's children match the items. `make` gives an item's element, whose `update(item)` is called each time.
 * Elements that stay are kept, so they stay open and keep the focus. None moves or goes while a preview is open in the list.
 */
export function keepInStep(container, items, keyOf, make) {
  const isFrozen = Boolean(container.querySelector(".preview"));
  const old = new Map([...container.children].map((child) => [child.key, child]));
  const keys = new Set(items.map(keyOf));
  for (const [key, child] of old) if (!keys.has(key) && !child.querySelector(".preview")) child.remove();
  let previous = null;
  for (const item of items) {
    const child = old.get(keyOf(item)) ?? Object.assign(make(item), { key: keyOf(item) });
    const next = previous ? previous.nextSibling : container.firstChild;
    if (child !== next && !(isFrozen && child.parentNode)) container.insertBefore(child, next);
    child.update?.(item);
    previous = child;
  }
}

/**
 * One page of a list. `load(offset)` gives an object with `total` and `page_size`, and `show` draws it.
 * An answer that a later request has overtaken is dropped.
 */
export function paged(load, show, [back, on] = ["Previous", "Next"]) {
  let offset = 0, size = 0, latest = 0;
  const turnBy = (pages) => async () => {
    offset += pages * size;
    await refresh();
    view.previousElementSibling?.parentElement.scrollIntoView({ block: view.closest(".turn") ? "nearest" : "start" });
  };
  const [earlier, later, place] = [el("button", { onclick: turnBy(-1) }, back), el("button", { onclick: turnBy(1) }, on), el("span.quiet")];
  const view = el("div.pages", { hidden: true }, earlier, place, later);

  async function refresh() {
    const request = ++latest;
    const found = await load(offset);
    if (request !== latest) return;
    if (offset > 0 && offset >= found.total) return restart();
    size = found.page_size;
    show(found);
    view.hidden = found.total <= size;
    earlier.disabled = offset === 0;
    later.disabled = offset + size >= found.total;
    place.textContent = `${(offset + 1).toLocaleString()} to ${Math.min(offset + size, found.total).toLocaleString()} of ${found.total.toLocaleString()}`;
  }

  function restart() {
    offset = 0;
    return refresh();
  }

  return { view, refresh, restart };
}

/** Call `action` when the person has stopped typing in a form of filters. */
export function whenChanged(form, action) {
  let timer;
  form.onsubmit = (event) => event.preventDefault();
  form.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(action, SETTLE_MS);
  };
}

/** A line that opens to show more. `load` gives that, when it is first opened. `beside` is for buttons of its own. */
export function opener(selector, load) {
  const body = el("div.body", { hidden: true });
  const button = el("button.open.item", { ariaExpanded: false, onclick: () => toggle(body.hidden) });
  const beside = el("span.beside");
  const line = el("div.line", button, beside);
  let isLoaded = false;

  async function toggle(isOpen) {
    body.hidden = !isOpen;
    button.ariaExpanded = isOpen;
    if (!isOpen || isLoaded) return;
    try {
      isLoaded = true;
      body.replaceChildren(await load());
    } catch (error) {
      isLoaded = false;
      body.replaceChildren(el("p.result.failure", error.message));
    }
  }

  return Object.assign(el(selector, line, body), { parts: { button, beside, line, body }, toggle });
}
