import { run } from "../data.js";
import { on } from "../events.js";
import { useOriginals } from "../pictures.js";
import { addView, link } from "../router.js";
import { addAt, setAdding } from "./actions.js";
import { ask, server } from "./api.js";
import { auditView } from "./audit_view.js";
import { startBar } from "./bar.js";
import { checkView } from "./check_view.js";
import { fillControls } from "./controls.js";
import { historyView } from "./history_view.js";
import { startKeyboard } from "./keyboard.js";
import { refresh } from "./log.js";
import { startSync } from "./sync.js";

export async function start() {
  const mayBeServed = location.hostname === "127.0.0.1";
  server.present = mayBeServed && Boolean(await ask("state").catch(() => null));
  refresh();
  fillControls();
  startKeyboard();
  startBar();
  addView("decisions", historyView);
  on("point", addAt);
  on("view", () => {
    setAdding(false);
    document.body.classList.remove("blinded");
  });
  if (server.present) startServed();
  else addEventListener("storage", () => refresh()); // another tab has decided
}

function startServed() {
  useOriginals(({ field, frame, ...window }) => {
    const query = new URLSearchParams({ field: field.name, frame: frame ?? "", ...window });
    return `api/image?${query}`;
  });
  addView("check", checkView);
  const tabs = document.getElementById("review-nav");
  tabs.append(link({ view: "check" }, "Check"));
  if (run.review.auditable) {
    addView("audit", auditView);
    tabs.append(link({ view: "audit" }, "Audit"));
  }
  startSync();
}
