// One object in a gallery: its card, or its film strip.
import { drawCard, newCanvas } from "./cards.js";
import { colourOf, idOf, run } from "./data.js";
import { element, printable } from "./dom.js";
import { follow } from "./events.js";
import { focus } from "./focus.js";
import { callLabel } from "./inspector.js";
import { go } from "./router.js";
import { stripOf } from "./strips.js";

export const CARD = 112;

export function galleryCard(object) {
  const { field, number, score } = object;
  const picture = run.hasStrips ? element("div") : newCanvas(CARD, CARD, idOf(object));
  // Without a picture, only its id tells one card from the next.
  const named = run.groups.length > 1 && (run.hasStrips || field.cardSide);
  const caption = element("figcaption");
  const card = element("figure", { className: run.hasStrips ? "event" : "card" }, picture, caption);
  Object.assign(card, {
    title: printable(`${idOf(object)}, ${field.group}`),
    onclick: () => focus(object),
    ondblclick: () => go({ field: field.name, object: number }),
  });
  Object.assign(card.dataset, { field: field.name, number });

  const draw = async () => {
    card.dataset.call = object.call;
    card.classList.toggle("changed", object.call !== object.original);
    card.classList.toggle("decided", Boolean(object.decided));
    card.style.setProperty("--call", colourOf(object.call));
    const scored = score === null ? "" : `${run.hasStrips ? "score " : ""}${score.toFixed(2)}`;
    const parts = [
      run.hasStrips && element("b", {}, idOf(object)),
      callLabel(object),
      element("span", { className: "score" }, scored),
      element("span", { className: "group" }, named ? field.group : !run.hasStrips && idOf(object)),
    ];
    caption.replaceChildren(...parts.filter(Boolean));
    if (!run.hasStrips) picture.hidden = !(await drawCard(picture, object));
  };
  draw();
  if (run.hasStrips) stripOf(object).then((strip) => picture.append(strip ?? "No film strip"));
  follow(card, "layers", draw);
  return follow(card, "changed", (change) => change.object === object && draw());
}
