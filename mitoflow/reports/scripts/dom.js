// Users' text only ever enters the page as text nodes.
const UNPRINTABLE = /[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;

export const printable = (text) => String(text).replace(UNPRINTABLE, " ");

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  const present = children.filter((child) => child || child === 0);
  made.append(...present.map((child) => (child instanceof Node ? child : printable(child))));
  return made;
}

export function button(text, onclick, properties = {}) {
  return element("button", { type: "button", onclick, ...properties }, text);
}

/** `choices` maps each value to its text. */
export function menu(label, choices, value, choose) {
  const options = Object.entries(choices).map(([key, text]) =>
    element("option", { value: key }, text),
  );
  const select = element("select", { ariaLabel: label }, ...options);
  select.value = value;
  select.onchange = () => {
    select.blur(); // the keys go back to the objects
    choose(select.value);
  };
  return select;
}

export function swatch(colour) {
  const made = element("span", { className: "swatch" });
  made.style.background = colour;
  return made;
}

export function pager(page, pages, turnTo) {
  const turn = (text, to) => button(text, () => turnTo(to), { disabled: to < 0 || to >= pages });
  const place = `${(page + 1).toLocaleString("en")} of ${pages.toLocaleString("en")}`;
  const properties = { className: "pager", hidden: pages < 2 };
  return element("span", properties, turn("Previous", page - 1), place, turn("Next", page + 1));
}

export function isTyping(event) {
  return event.target.matches?.("input:not([type=checkbox]), select, textarea") ?? false;
}
