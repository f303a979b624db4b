// One key decides and moves on.
import { run } from "../data.js";
import { button, element, isTyping } from "../dom.js";
import { focused } from "../focus.js";
import { agree, giveCall, isAdding, setAdding, takeBack, undoLast } from "./actions.js";
import { REJECT } from "./rows.js";

export const MOST_KEYED = 9;

/** Null for what is typed into a box, held down, or meant for the browser. */
export function keyOf(event) {
  if (isTyping(event) || event.repeat || event.altKey) return null;
  // By its place on the keyboard, since some layouts have their digits under Shift.
  const key = event.code.match(/^(?:Digit|Numpad)([1-9])$/)?.[1] ?? event.key.toUpperCase();
  if (event.ctrlKey || event.metaKey) return key === "Z" && !event.shiftKey ? key : null;
  return key === " " ? "Space" : key;
}

export function keyButton(key, text, action, properties = {}) {
  const press = () => {
    made.blur();
    action();
  };
  const made = button("", press, properties);
  made.append(key ? element("kbd", {}, key) : "", " ", text);
  return made;
}

function actionFor(key, object) {
  const general = { Z: undoLast, A: () => setAdding(!isAdding()) };
  if (key === "ESCAPE" && isAdding()) return () => setAdding(false);
  if (!object) return general[key];
  const call = key === "X" ? REJECT : run.review.calls[Number(key) - 1]?.[0];
  if (call) return () => giveCall(object, call);
  return { ...general, Space: () => agree(object), U: () => takeBack(object) }[key];
}

export function startKeyboard() {
  addEventListener("keydown", (event) => {
    const key = document.body.dataset.view !== "audit" && keyOf(event);
    const action = key && actionFor(key, focused());
    if (!action) return;
    event.preventDefault();
    document.activeElement?.blur(); // or Space would press it too
    action();
  });
}
