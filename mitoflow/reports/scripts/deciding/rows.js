// A decision is a row, as in review.csv. The last on each subject is in force.
import { fieldNamed, objectsOf, run, wellAt } from "../data.js";

export const [REJECT, UNDO, ADD, REMOVE] = ["reject", "undo", "add", "remove"];
export const addsObjects = run.review.addable === run.noun;
export const isAddition = (row) => row.decision === ADD || row.decision === REMOVE;
export const placeOf = ({ x, y, frame }) => [x, y, frame].map((at) => Number(at ?? ""));
export const takenBack = (row) => ({ ...row, decision: isAddition(row) ? REMOVE : UNDO });

function row(given) {
  return Object.fromEntries(run.review.columns.map((name) => [name, String(given[name] ?? "")]));
}

export function rowOn({ field, number, x, y, frame }, decision) {
  return row({ field: field.name, fingerprint: field.fingerprint, number, x, y, frame, decision });
}

export function rowOnWell({ well, plate, replicate, fields }, decision) {
  const fingerprint = fields.map((field) => field.fingerprint).join(" ");
  return row({ well, plate, replicate, fingerprint, decision });
}

export function subjectOf(row) {
  if (!row.field) return JSON.stringify([row.well, row.plate, row.replicate]);
  return JSON.stringify([row.field, isAddition(row) ? placeOf(row) : row.number]);
}

export function fieldsUnder(row) {
  return row.field ? [fieldNamed(row.field)].filter(Boolean) : (wellAt(row)?.fields ?? []);
}

export function objectOf(row) {
  const objects = row.field && fieldNamed(row.field) ? objectsOf(fieldNamed(row.field)) : [];
  if (!(isAddition(row) && addsObjects)) {
    return objects.find((object) => String(object.number) === row.number);
  }
  const place = placeOf(row);
  const isThere = (object) => placeOf(object).every((at, axis) => Math.abs(at - place[axis]) < 1);
  return objects.find((object) => object.added && isThere(object));
}

/** By subject, the oldest first. */
export function inForceOf(history) {
  const latest = new Map();
  for (const row of history) {
    const subject = subjectOf(row);
    latest.delete(subject);
    if (row.decision !== UNDO && row.decision !== REMOVE) latest.set(subject, row);
  }
  return latest;
}
