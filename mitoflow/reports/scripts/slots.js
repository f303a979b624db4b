// Places in the views that other modules fill, as with the buttons of a review.
import { element } from "./dom.js";
import { follow } from "./events.js";

const fillers = new Map();

export function fill(name, filler) {
  fillers.set(name, filler);
}

export function slot(name, subject) {
  const node = element("div", { className: `slot slot-${name}` });
  const draw = () => node.replaceChildren(fillers.get(name)?.(subject) ?? "");
  draw();
  return follow(node, "changed", draw);
}
