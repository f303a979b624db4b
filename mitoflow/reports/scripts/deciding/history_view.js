// Every decision, with who made it and when. Each that is in force can be taken back.
import { run } from "../data.js";
import { button, element, pager } from "../dom.js";
import { follow } from "../events.js";
import { link } from "../router.js";
import { spaced } from "../words.js";
import { server } from "./api.js";
import { MERGING } from "./bar.js";
import { signature } from "./controls.js";
import { decide, history, standing } from "./log.js";
import { reviewer, setReviewer } from "./outbox.js";
import { ADD, isAddition, objectOf, REMOVE, takenBack, UNDO } from "./rows.js";

const PAGE = 50;
const WORDS = { [UNDO]: "reverted", [REMOVE]: "reverted", [ADD]: "added" };

export function nameBox() {
  const box = element("input", { type: "text", value: reviewer(), size: 16 });
  box.oninput = () => setReviewer(box.value.trim());
  box.onchange = () => box.blur();
  return element("label", {}, "Your name ", box);
}

function subjectLink(row) {
  const { field, number, well, plate, replicate } = row;
  if (!field) return link({ well, plate, replicate }, `well ${well} ${plate} ${replicate}`);
  const place = `${run.review.addable} at ${Math.round(row.x)}, ${Math.round(row.y)}`;
  const what = isAddition(row) ? place : number && `${run.noun} ${number}`;
  const parts = { field, object: objectOf(row)?.number ?? "" };
  return link(parts, what ? `${what} of ${field}` : `${run.unit} ${field}`);
}

function line(row) {
  const inForce = standing(row) === row;
  const cells = [
    subjectLink(row),
    WORDS[row.decision] ?? spaced(row.decision),
    signature(row),
    inForce && button("Revert", () => decide(takenBack(row))),
  ];
  const className = inForce ? "" : "quiet";
  return element("tr", { className }, ...cells.map((cell) => element("td", {}, cell)));
}

export function historyView() {
  const list = element("div");
  let shown = 0;
  const draw = (page) => {
    shown = page;
    const rows = history().reverse();
    const head = ["Subject", "Decision", "By", ""].map((text) => element("th", {}, text));
    const lines = rows.slice(page * PAGE, (page + 1) * PAGE).map(line);
    list.replaceChildren(
      pager(page, Math.ceil(rows.length / PAGE), draw),
      element("table", { id: "decisions" }, element("tr", {}, ...head), ...lines),
    );
  };
  draw(0);
  const how = server.present
    ? "Each decision is saved as soon as it is made."
    : `This browser keeps new decisions. To apply them, save review.csv and run: ${MERGING}`;
  return element(
    "div",
    { className: "reviewing" },
    element("div", { className: "heading" }, element("h1", {}, "Decisions"), nameBox()),
    element("p", {}, how),
    follow(list, "decided", () => draw(shown)),
  );
}
