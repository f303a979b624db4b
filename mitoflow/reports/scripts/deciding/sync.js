// With a server: hand in the outbox, learn what other tabs did, and let the figures follow.
import { emit, on } from "../events.js";
import { markStale, refreshResults } from "../results.js";
import { ask, Refusal, server } from "./api.js";
import { refresh } from "./log.js";
import { discard, waiting } from "./outbox.js";

const INTERVAL = 1000; // ms
const STALE = "These results are being updated with your latest decisions.";
export const connection = { lost: false };
let known = {};
let shownBuild = null;
let turn = Promise.resolve();
let queued = false;
const isWatching = () => !document.getElementById("results").hidden;

/** One exchange at a time, in order. Resolves when all that is now waiting has been tried. */
export function sync() {
  if (queued) return turn;
  queued = true;
  turn = turn.then(async () => {
    queued = false;
    connection.lost = await exchange().then(
      () => false,
      () => true,
    );
    emit("synced");
  });
  return turn;
}

async function exchange() {
  const items = waiting();
  for (const item of items) {
    await ask(item.path, item.body).catch((error) => {
      if (!(error instanceof Refusal)) throw error;
      emit("refused", error.message);
    });
    discard(item);
  }
  const state = await ask(`state?logged=${known.logged}&watching=${isWatching()}`);
  if (state.history || items.length) refresh(state.history);
  if (state.server === known.server && state.maskBuilds !== known.maskBuilds) location.reload();
  known = state;
  server.user = state.user;
  await showFigures();
}

/** A large page is slow to fetch and parse, so that waits until its results are looked at. */
async function showFigures() {
  const build = `${known.server} ${known.builds}`;
  shownBuild ??= build;
  if (build !== shownBuild && isWatching()) {
    const page = await fetch("report.html", { cache: "no-store" });
    if (!page.ok) return;
    refreshResults(await page.text());
    shownBuild = build;
  }
  const behind = known.stale || build !== shownBuild;
  markStale(known.error ? `These results cannot be updated: ${known.error}` : behind && STALE);
}

export function startSync() {
  on("posted", sync);
  on("view", sync);
  setInterval(() => document.hidden || sync(), INTERVAL);
  return sync();
}
