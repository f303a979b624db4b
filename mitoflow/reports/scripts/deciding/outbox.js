// What was decided here and is not in the results folder yet. It outlasts a reload.
// Each item has a key of its own, so two tabs never write over each other.
import { run } from "../data.js";
import { server } from "./api.js";

const PREFIX = `mitoflow ${run.review.id} `;
const NAME = "mitoflow reviewer";
const unstored = new Map(); // where the browser refuses storage, or it is full
let lastTime = 0;

function withStorage(use) {
  try {
    return use(localStorage) ?? true;
  } catch {
    return null;
  }
}

export const reviewer = () => withStorage((storage) => storage.getItem(NAME) ?? "") || server.user;
export const setReviewer = (name) => withStorage((storage) => storage.setItem(NAME, name));
export const isAtRisk = () => unstored.size > 0;

/** `path` is where the server takes it. Returns the item, signed and dated. */
export function post(path, content) {
  lastTime = Math.max(Date.now(), lastTime + 1);
  const body = { ...content, by: reviewer(), at: new Date(lastTime).toISOString() };
  const item = { key: `${PREFIX}${body.at} ${Math.random()}`, path, body };
  const stored = withStorage((storage) => storage.setItem(item.key, JSON.stringify(item)));
  if (!stored) unstored.set(item.key, item);
  return item;
}

/** The oldest comes first. */
export function waiting() {
  const stored = withStorage((storage) =>
    Object.keys(storage)
      .filter((key) => key.startsWith(PREFIX))
      .map((key) => JSON.parse(storage.getItem(key))),
  );
  const items = [...(stored ?? []), ...unstored.values()].filter(Boolean);
  return items.sort((a, b) => (a.key < b.key ? -1 : 1));
}

export function discard({ key }) {
  unstored.delete(key);
  withStorage((storage) => storage.removeItem(key));
}
