// Elements. Nothing on the page is ever parsed as HTML.

const byID = (id) => document.getElementById(id);

/** Makes "tag.class.class". Attributes that start with "on" are listeners, and strings are shown as visible text. */
function el(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== undefined && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

/** Replaces an element's children. The focus stays on the control with the same data-key. */
function fill(element, ...children) {
  const key = element.contains(document.activeElement) && document.activeElement.dataset.key;
  element.replaceChildren();
  for (const child of children.flat(Infinity).filter(Boolean)) element.append(typeof child === "string" ? visible(child) : child);
  if (key) controlOf(key, element)?.focus();
  return element;
}

const controlOf = (key, within = document) => within.querySelector(`[data-key="${CSS.escape(key)}"]`);
const button = (label, onclick, attributes = {}) => el("button", { type: "button", onclick, ...attributes }, label);
const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** Options are [value, label]. A chosen value that they lack is added, so that it is not lost. */
function select(options, chosen, attributes) {
  const all = options.some(([value]) => value === chosen) ? options : [[chosen, chosen], ...options];
  return el("select", attributes, all.map(([value, label]) => el("option", { value, selected: value === chosen }, label)));
}

/** Asks before something is lost, and resolves to whether to go on. */
function confirmLoss(title, details, verb) {
  const dialog = byID("confirm");
  const cancel = button("Cancel", () => dialog.close(), { autofocus: true });
  fill(dialog, el("h2", { id: "confirm-title" }, title), details, el("p.buttons", {}, cancel, button(verb, () => dialog.close("yes"), { class: "danger" })));
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true }));
}
