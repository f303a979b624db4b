// Starting an audit, or taking it up again.
import { run } from "../data.js";
import { button, element } from "../dom.js";
import { counted } from "../words.js";
import { ask } from "./api.js";
import { questions } from "./audit_questions.js";
import { nameBox } from "./history_view.js";
import { sync } from "./sync.js";

const ABOUT = [
  `You are shown ${run.plural} one at a time, sampled at random, without their condition or the ` +
    "model’s call. Uncertain calls are sampled more often, with known probabilities. Your " +
    "answers give the model’s sensitivity and false-positive rate on these images. " +
    "The report then shows corrected frequencies next to the automatic ones.",
  "Give at least 100 answers per condition. You can stop at any point and continue later. " +
    "Do not let the result decide when you stop. Answers do not change individual calls.",
];

export function auditView() {
  const node = element("div", { className: "reviewing" }, "Loading…");
  const failed = (error) => node.append(element("p", { className: "notice" }, error.message));
  const begin = (state) => node.replaceChildren(questions(state));
  const draw = (groups) => ask("audit", { groups }).then(begin, failed);
  sync()
    .then(() => ask("audit"))
    .then((state) => node.replaceChildren(...introduction(state, begin, draw)), failed);
  return node;
}

function introduction(state, begin, draw) {
  const { audit, answered, groups, controls } = state;
  const treated = groups.filter((group) => !controls.includes(group));
  const options = treated.map((group) => element("option", { value: group }, group));
  const list = element("select", { multiple: true, ariaLabel: "Conditions" }, ...options);
  const choosing =
    treated.length > 1 &&
    element("p", {}, "Select conditions to audit with their controls, or none for all.", list);
  const drawing = button(audit ? "Start a new audit" : "Start", () => {
    drawing.disabled = true;
    draw([...list.selectedOptions].map(({ value }) => value));
  });
  const replaces = "It replaces this one in the results.";
  const starting = audit
    ? [
        button(`Continue from ${counted(answered, "answer")}`, () => begin(state)),
        element("details", {}, element("summary", {}, "Start again"), replaces, choosing, drawing),
      ]
    : [choosing, drawing];
  return [
    element("div", { className: "heading" }, element("h1", {}, "Blinded audit"), nameBox()),
    ...ABOUT.map((text) => element("p", {}, text)),
    ...starting.filter(Boolean),
  ];
}
