// Every decision that this page knows of: those in the results folder, and those on their way.
import { run } from "../data.js";
import { emit } from "../events.js";
import { mirror } from "./mirror.js";
import { discard, post, waiting } from "./outbox.js";
import { inForceOf, subjectOf, takenBack } from "./rows.js";

const PATH = "decisions";
const UNDOS = 200;
const identity = (row) => JSON.stringify([row.field, row.well, row.decision, row.at]);
const undos = [];
let stored = run.review.history;
let pending = [];
let inForce = new Map();

export const history = () => [...stored, ...pending].sort((a, b) => (a.at > b.at) - (a.at < b.at));
export const standing = (row) => inForce.get(subjectOf(row));
export const allInForce = () => [...inForce.values()];
export const pendingRows = () => pending;
export const canUndo = () => undos.length > 0;

/** Take in the outbox, and the folder's history if that is given. */
export function refresh(folderHistory = stored) {
  stored = folderHistory;
  const arrived = new Set(stored.map(identity));
  const items = waiting().filter(({ path }) => path === PATH);
  items.filter(({ body }) => arrived.has(identity(body))).forEach(discard);
  pending = items.map(({ body }) => body).filter((row) => !arrived.has(identity(row)));
  settle();
}

function settle() {
  const [before, after] = [inForce, inForceOf(history())];
  inForce = after;
  const differing = (these, those) =>
    [...these].filter(([subject, row]) => those.get(subject)?.at !== row.at).map(([, row]) => row);
  mirror([...differing(before, after), ...differing(after, before)], after);
  emit("decided");
}

function enter(row) {
  pending.push(post(PATH, row).body);
  settle();
  emit("posted");
}

export function decide(row) {
  undos.push(standing(row) ?? takenBack(row));
  undos.splice(0, undos.length - UNDOS);
  enter(row);
}

/** Put back what this tab's last decision replaced, and return that row. */
export function undo() {
  const row = undos.pop();
  if (row) enter(row);
  return row;
}
