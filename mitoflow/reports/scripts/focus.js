// The chosen object, and its place in the list that is on the screen.
import { emit } from "./events.js";

let chosen = null;
let listed = () => [];

export const focused = () => chosen;

export function focus(object) {
  chosen = object ?? null;
  emit("focus", chosen);
}

/** A view says what `step` walks through. */
export function stepThrough(list) {
  listed = list;
}

export function upcoming(count) {
  const objects = listed();
  const next = objects.indexOf(chosen) + 1;
  return objects.slice(next, next + count);
}

/** Returns whether there was another object that way. */
export function step(by) {
  const objects = listed();
  const place = objects.indexOf(chosen);
  const next = objects[place < 0 ? 0 : place + by];
  if (next) focus(next);
  return Boolean(next);
}
