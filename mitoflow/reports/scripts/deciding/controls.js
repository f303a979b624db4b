// The buttons beside an object, a field and a well.
import { run } from "../data.js";
import { button, element } from "../dom.js";
import { follow } from "../events.js";
import { fill } from "../slots.js";
import { spaced } from "../words.js";
import { agree, decisionOn, giveCall, isAdding, setAdding, takeBack } from "./actions.js";
import { keyButton, MOST_KEYED } from "./keyboard.js";
import { allInForce, decide, standing } from "./log.js";
import { ADD, REJECT, rowOn, rowOnWell, takenBack } from "./rows.js";

export function signature({ by, at }) {
  const style = { dateStyle: "medium", timeStyle: "short" };
  return [by, at && new Date(at).toLocaleString("en-GB", style)].filter(Boolean).join(", ");
}

function objectControls(object) {
  const decision = decisionOn(object);
  const choice = (key, call) =>
    keyButton(key, spaced(call), () => giveCall(object, call), {
      ariaPressed: String(decision?.decision === call),
    });
  const calls = run.review.calls.map(([call], place) =>
    choice(place < MOST_KEYED && String(place + 1), call),
  );
  const additions = allInForce().filter(
    (row) =>
      row.decision === ADD && row.field === object.field.name && row.number === `${object.number}`,
  );
  const agreeing = keyButton("Space", "agree", () => agree(object));
  return element(
    "div",
    { className: "deciding" },
    element("div", { className: "choices" }, ...calls, choice("X", REJECT), agreeing),
    decision && made(`Reviewed: ${signature(decision)}`, "U", () => takeBack(object)),
    ...additions.map((row) =>
      made(`Added a ${run.review.addable}: ${signature(row)}`, "", () => decide(takenBack(row))),
    ),
  );
}

function made(text, key, takeItBack) {
  return element("p", { className: "quiet" }, text, " ", keyButton(key, "Revert", takeItBack));
}

function rejection(row, what) {
  const inForce = standing(row);
  const text = inForce ? `Restore this ${what}` : `Reject this ${what}`;
  const title = inForce ? signature(inForce) : "";
  return button(text, () => decide(inForce ? takenBack(row) : row), { title });
}

function addingButton() {
  const { addable } = run.review;
  const holder = element("span");
  const draw = () => {
    const text = isAdding() ? `Click on the ${addable}` : `Add a missed ${addable}`;
    const pressed = { ariaPressed: String(isAdding()) };
    holder.replaceChildren(keyButton("A", text, () => setAdding(!isAdding()), pressed));
  };
  draw();
  return follow(holder, "adding", draw);
}

function fieldControls(field) {
  const rejecting = rejection(rowOn({ field }, REJECT), run.unit);
  return element(
    "span",
    { className: "deciding" },
    run.review.addable && addingButton(),
    rejecting,
  );
}

export function fillControls() {
  fill("object", objectControls);
  fill("field", fieldControls);
  fill("well", (well) => rejection(rowOnWell(well, REJECT), "well"));
}
