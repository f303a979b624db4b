// In the header: whether the decisions are safe, undo, and the file to save.
import { run } from "../data.js";
import { button, element } from "../dom.js";
import { on } from "../events.js";
import { markStale } from "../results.js";
import { link } from "../router.js";
import { download } from "../saving.js";
import { counted } from "../words.js";
import { undoLast } from "./actions.js";
import { server } from "./api.js";
import { keyButton } from "./keyboard.js";
import { allInForce, canUndo, pendingRows } from "./log.js";
import { isAtRisk, waiting } from "./outbox.js";
import { connection } from "./sync.js";

const SHOWN_FOR = 8000; // ms
export const MERGING = "mitoflow report RESULTS --review review.csv";

export function saveFile() {
  // The apostrophe keeps a spreadsheet from running a name as a formula.
  const quoted = (text) => `"${text.replace(/^(?='*[=+\-@\t\r])/, "'").replaceAll('"', '""')}"`;
  const { columns } = run.review;
  const header = columns.map((name) => (name === "number" ? run.noun : name));
  const rows = pendingRows().map((row) => columns.map((name) => quoted(row[name])));
  const lines = [header, ...rows].map((cells) => `${cells.join(",")}\n`);
  download("review.csv", new Blob(["\ufeff", ...lines], { type: "text/csv" }));
}

function safety() {
  if (!server.present) return pendingRows().length ? "kept in this browser" : "";
  if (connection.lost) return "server stopped";
  return waiting().length ? "saving…" : "saved";
}

function draw() {
  const [count, pending] = [allInForce().length, pendingRows().length];
  const status = element("span", { id: "safety", className: "quiet" }, safety());
  const title = `Then run: ${MERGING}`;
  const parts = [
    (count > 0 || pending > 0) && link({ view: "decisions" }, counted(count, "decision")),
    (count > 0 || server.present) && status,
    canUndo() && keyButton("Z", "Undo", undoLast),
    pending > 0 &&
      (!server.present || connection.lost) &&
      button("Save review.csv", saveFile, { id: "save", title }),
  ];
  document.getElementById("review-bar").replaceChildren(...parts.filter(Boolean));
  if (server.present) return;
  const behind = `These results do not yet include ${counted(pending, "decision")}.`;
  markStale(pending ? `${behind} Save review.csv, and run: ${MERGING}` : "");
}

function alertWith(text) {
  const node = document.getElementById("review-alert");
  Object.assign(node, { textContent: text, hidden: !text });
  setTimeout(() => {
    if (node.textContent === text && !connection.lost) node.hidden = true;
  }, SHOWN_FOR);
}

export function startBar() {
  let before = "";
  on("decided", draw);
  on("posted", draw);
  on("synced", () => {
    if (safety() !== document.getElementById("safety")?.textContent) draw();
    const now = connection.lost
      ? "The server is not responding. This browser keeps your decisions, and submits them when " +
        "you run mitoflow review again."
      : "";
    if (now !== before) alertWith(now);
    before = now;
  });
  on("refused", (cause) => alertWith(`Not done: ${cause}`));
  on("finished", () => alertWith(`That was the last ${run.noun} of this list.`));
  addEventListener("beforeunload", (event) => isAtRisk() && event.preventDefault());
  draw();
}
