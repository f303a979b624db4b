// The objects that would teach the model the most, first.
import { run } from "../data.js";
import { detailOf } from "../details.js";
import { button, element } from "../dom.js";
import { follow } from "../events.js";
import { focus, stepThrough } from "../focus.js";
import { galleryCard } from "../gallery_card.js";
import { inspector } from "../inspector.js";
import { showView } from "../router.js";
import { ask } from "./api.js";
import { objectOf } from "./rows.js";
import { sync } from "./sync.js";

const PAGE = run.hasStrips ? 6 : 24;
const AHEAD = 3;
const ABOUT =
  `The ${run.plural} with the most uncertain calls, from all ${run.unit}s and classes. ` +
  "They are the most useful for retraining.";
const BIAS = " For an unbiased frequency, use the audit instead.";

export function checkView() {
  const grid = element("div", { className: run.hasStrips ? "events" : "cards" }, "Ranking…");
  const place = element("span", { className: "quiet" });
  const heading = element("div", { className: "heading" }, element("h1", {}, "Check"), place);
  const about = element("p", {}, ABOUT, run.review.auditable && BIAS);
  const gallery = element("section", { id: "gallery" }, grid);
  const main = element("div", {}, heading, about, gallery, button("Rank the rest", showView));
  let [objects, cards] = [[], new Map()];

  follow(grid, "focus", (object) => {
    const index = objects.indexOf(object);
    if (index < 0) return;
    if (!cards.has(object)) {
      const first = index - (index % PAGE);
      cards = new Map(objects.slice(first, first + PAGE).map((each) => [each, galleryCard(each)]));
      grid.replaceChildren(...cards.values());
    }
    for (const [each, card] of cards) card.classList.toggle("focused", each === object);
    cards.get(object).scrollIntoView({ block: "nearest" });
    place.textContent = `${index + 1} of ${objects.length}`;
    for (const next of objects.slice(index + 1, index + AHEAD)) detailOf(next.field);
  });
  sync()
    .then(() => ask("instructive"))
    .then((ranked) => {
      if (!grid.isConnected) return;
      objects = ranked.map(({ field, number }) => objectOf({ field, number: String(number) }));
      objects = objects.filter(Boolean);
      grid.replaceChildren(objects.length ? "" : `Every ${run.noun} has been reviewed.`);
      stepThrough(() => objects);
      focus(objects[0]);
    })
    .catch((error) => grid.replaceChildren(`The ranking failed: ${error.message}`));
  return element("div", { className: "with-panel" }, main, inspector());
}
