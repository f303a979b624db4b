// The page shows what is in force: calls, additions, and fields that are left out.
import { addObject, REJECTED, removeObject, run, setCall, setLeftOut } from "../data.js";
import { emit } from "../events.js";
import {
  ADD,
  addsObjects,
  fieldsUnder,
  inForceOf,
  objectOf,
  placeOf,
  REJECT,
  rowOnWell,
  subjectOf,
} from "./rows.js";

const classOf = new Map([...run.review.calls, [REJECT, REJECTED]]);
const tabulated = inForceOf(run.review.history);
const objectKey = (row) => JSON.stringify([row.field, row.number]);
const changedInTables = new Set([...tabulated.values()].map(objectKey));

/** `changed` are the rows that have come into force, or gone out of it. */
export function mirror(changed, inForce) {
  const byField = Map.groupBy(inForce.values(), (row) => row.field);
  for (const row of changed) {
    for (const field of fieldsUnder(row)) {
      const rows = byField.get(field.name) ?? [];
      if (row.decision === ADD) mirrorAddition(field, row, rows, inForce);
      if (row.number) mirrorCall(row, rows);
      else if (row.decision === REJECT) mirrorRejection(field, rows, inForce);
    }
  }
}

function mirrorCall(row, rows) {
  const object = objectOf(row);
  if (!object) return;
  let call = (changedInTables.has(objectKey(row)) && object.original) || object.tabulated;
  const onIt = rows.filter(({ number }) => number === row.number);
  for (const { decision } of onIt) {
    if (decision === ADD) call = run.review.addedTo[call] ?? call;
    else call = classOf.get(decision) ?? (isClass(decision) ? decision : object.tabulated);
  }
  object.decided = onIt.length > 0;
  const isTabulated = (each) => tabulated.get(subjectOf(each))?.at === each.at;
  setCall(object, object.decided && onIt.every(isTabulated) ? object.tabulated : call);
}

const isClass = (call) => run.classes.some(({ name }) => name === call);

function mirrorAddition(field, row, rows, inForce) {
  if (addsObjects) {
    const [object, [x, y, frame]] = [objectOf(row), placeOf(row)];
    const isWanted = inForce.has(subjectOf(row));
    if (object && !isWanted) removeObject(object);
    if (isWanted && !object) addObject(field, { x, y, frame, call: run.review.calls[0][1] });
    return;
  }
  field.points = rows
    .filter((each) => each.decision === ADD && !tabulated.has(subjectOf(each)))
    .map(({ x, y }) => ({ x: Number(x), y: Number(y) }));
  emit("changed", { field });
}

function mirrorRejection(field, rows, inForce) {
  field.flaw ??= field.leftOut.endsWith("rejected in review") ? "" : field.leftOut;
  const byItself = rows.some((row) => row.decision === REJECT && !row.number);
  const withWell = field.well && inForce.has(subjectOf(rowOnWell(field.well)));
  const why = byItself ? "rejected in review" : withWell && "well rejected in review";
  setLeftOut(field, why || field.flaw);
}
