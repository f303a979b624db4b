// What a key or a button does to the chosen object.
import { REJECTED, run } from "../data.js";
import { emit } from "../events.js";
import { focus, step } from "../focus.js";
import { setPicking } from "../viewer.js";
import { spaced } from "../words.js";
import { allInForce, decide, standing, undo } from "./log.js";
import { ADD, addsObjects, objectOf, REJECT, rowOn, takenBack } from "./rows.js";

const REACH = 0.7; // of a card's side: how far from its holder something can be added
const [SAME_PLACE, SAME_FRAMES] = [0.2, 3]; // of a card's side, and frames

export const decisionOn = (object) =>
  object.added && addsObjects
    ? allInForce().find((row) => row.decision === ADD && objectOf(row) === object)
    : standing(rowOn(object));

export function giveCall(object, call) {
  const addition = object.added && addsObjects && decisionOn(object);
  if (!step(1)) emit("finished");
  if (!addition) decide(rowOn(object, call));
  else if (call === REJECT) decide(takenBack(addition));
}

/** Agreeing is a decision too: it is counted as checked, and can be learnt from. */
export function agree(object) {
  const call = object.call === REJECTED ? REJECT : object.call;
  const isNew = !decisionOn(object) && run.review.confirmable.includes(call);
  if (isNew) giveCall(object, call);
  else if (!step(1)) emit("finished");
}

export function takeBack(object) {
  const row = decisionOn(object);
  if (row) decide(takenBack(row));
}

export function undoLast() {
  const row = undo();
  const object = row && objectOf(row);
  if (object) focus(object);
}

export const isAdding = () => document.body.classList.contains("picking");

export function setAdding(on) {
  setPicking(on && Boolean(run.review.addable) && document.body.dataset.view === "field");
  emit("adding");
}

const isSameEvent = (object, frame, distance) =>
  object &&
  object.call !== REJECTED &&
  Math.abs(object.frame - frame) <= SAME_FRAMES &&
  distance <= SAME_PLACE * object.field.cardSide;

export function addAt({ field, x, y, frame, object, distance }) {
  if (!addsObjects && !(object && distance <= REACH * field.cardSide)) {
    emit(
      "refused",
      `No ${run.noun} is close enough to be the parent of that ${run.review.addable}.`,
    );
  } else if (!addsObjects && !run.review.addedTo[object.call]) {
    emit("refused", `That ${run.noun} is not scored (${spaced(object.call)}); change its class.`);
  } else if (addsObjects && isSameEvent(object, frame, distance)) {
    emit("refused", `The ${run.noun} with number ${object.number} is there already.`);
  } else {
    const row = rowOn({ field, x, y, frame, number: addsObjects ? "" : object.number }, ADD);
    decide(row);
    setAdding(false);
    focus(objectOf(row));
  }
}
