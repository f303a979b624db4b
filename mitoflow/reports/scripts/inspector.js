// The side panel: the chosen object large, what was measured of it, and why it got its call.
import { canShow, drawCard, marksOf, newCanvas } from "./cards.js";
import { colourOf, run } from "./data.js";
import { detailOf } from "./details.js";
import { element, swatch } from "./dom.js";
import { follow } from "./events.js";
import { channelTiles, featureRanges, heatMaps } from "./explanations.js";
import { focused, upcoming } from "./focus.js";
import { link } from "./router.js";
import { slot } from "./slots.js";
import { stripOf } from "./strips.js";
import { conditionLink } from "./trail.js";
import { capitalised, minutesText, numberText, spaced } from "./words.js";

const SIDE = 304;
const FRAME_SIDE = 100;

export function inspector() {
  const panel = element("aside", { id: "inspector" });
  const show = async () => {
    const object = focused();
    const parts = object ? describe(object, await detailOf(object.field)) : [hint()];
    if (object === focused()) panel.replaceChildren(...parts.filter(Boolean));
  };
  follow(panel, "focus", show);
  follow(panel, "layers", show);
  follow(panel, "changed", ({ object }) => object === focused() && show());
  show();
  return panel;
}

function hint() {
  return element(
    "p",
    { className: "quiet" },
    `Select a ${run.noun} to enlarge it. The arrow keys select the next one.`,
  );
}

export function callLabel(object) {
  return element("span", { className: "call" }, swatch(colourOf(object.call)), spaced(object.call));
}

function describe(object, detail) {
  const { field, number } = object;
  const canvas = canShow(detail, object) && newCanvas(SIDE, SIDE, `${run.noun} ${number}`);
  if (canvas)
    drawCard(canvas, object, { whole: true, scaleBar: true }).then(() => fetchAhead(object));
  const place = link({ field: field.name, object: number }, field.name);
  place.title = `Show it in its ${run.unit}`;
  return [
    element("h2", {}, `${capitalised(run.noun)} ${number}`, callLabel(object)),
    canvas,
    slot("object", object),
    element(
      "p",
      { className: "place" },
      "In ",
      place,
      " · ",
      conditionLink(field.group, field.group),
    ),
    run.hasStrips && later(stripOf(object, { side: FRAME_SIDE })),
    later(heatMaps(detail, object)),
    channelTiles(detail, object),
    featureRanges(detail, object),
    measurements(object, detail),
  ];
}

/** So that the next pictures are here before their keys are pressed. */
async function fetchAhead(object) {
  for (const next of object === focused() ? upcoming(2) : []) {
    await drawCard(newCanvas(SIDE, SIDE, ""), next, { whole: true });
  }
}

function later(awaited) {
  const holder = element("div");
  awaited.then((node) => holder.append(node ?? ""));
  return holder;
}

function measurements(object, detail) {
  const { frame, score, original, call, x, y } = object;
  const interval = detail.view?.interval;
  const rows = [
    ["Model’s call", object.added ? "missed" : original === call ? null : spaced(original)],
    ["Score", score?.toFixed(2)],
    ["Frame", frame !== null && interval ? `${frame} (${minutesText(frame, interval)})` : frame],
    ...Object.entries(detail.details).map(([label, values]) => [label, values[object.place]]),
    ...marksOf(detail, object).map(({ label }) => ["Nearby", label]),
    ["x, y (px)", x === null ? null : `${Math.round(x)}, ${Math.round(y)}`],
  ];
  const cells = rows
    .filter(([, value]) => (value ?? "") !== "")
    .flatMap(([label, value]) => [element("dt", {}, label), element("dd", {}, numberText(value))]);
  return element("dl", {}, ...cells);
}
