// Why a cell got its call: where the network looked, or its features beside each class's range.
import { drawCard, newCanvas } from "./cards.js";
import { colourOf, run } from "./data.js";
import { element, swatch } from "./dom.js";
import { unpack } from "./packing.js";
import { numberText, spaced } from "./words.js";

const FIRST_FEATURES = 6;
// biome-ignore format: one colour, from cold to hot
const HEAT = [[0, 0, 4], [87, 16, 110], [188, 55, 84], [249, 142, 9], [252, 255, 164]];

const tileSide = (count) => (count > 2 ? 98 : 149);

function tile(canvas, caption) {
  return element("figure", {}, canvas, element("figcaption", {}, caption));
}

export function channelTiles({ view }, object) {
  if (!view || view.frames || view.planes.length < 2) return null;
  const side = tileSide(view.planes.length);
  const tiles = view.planes.map(({ label }, plane) => {
    const canvas = newCanvas(side, side, label);
    drawCard(canvas, object, { plane, outline: false });
    return tile(canvas, label);
  });
  return element("div", { className: "tiles" }, ...tiles);
}

export async function heatMaps({ heat }, object) {
  if (!heat || object.place === null || object.place >= heat.values.shape[0]) return null;
  heat.unpacked ??= unpack(heat.values);
  const [, count, rows, columns] = heat.values.shape;
  const size = rows * columns;
  const values = (await heat.unpacked)
    .subarray(object.place * count * size)
    .subarray(0, count * size);
  if (!values.some(Boolean)) return null;
  const window = [
    object.x + 0.5 - heat.side / 2,
    object.y + 0.5 - heat.side / 2,
    heat.side,
    heat.side,
  ];
  const tiles = heat.names.map(async (name, place) => {
    const canvas = newCanvas(tileSide(count), tileSide(count), `Grad-CAM for ${name}`);
    await drawCard(canvas, object, { window, outline: false });
    const context = canvas.getContext("2d");
    context.globalAlpha = 0.55;
    context.drawImage(
      coloured(values.subarray(place * size, (place + 1) * size), columns),
      ...window,
    );
    return tile(canvas, `for ${spaced(name)}`);
  });
  return element(
    "section",
    { className: "heat" },
    element("h3", {}, "Grad-CAM: the evidence for each class"),
    element("div", { className: "tiles" }, ...(await Promise.all(tiles))),
  );
}

function coloured(values, width) {
  const pixels = new ImageData(width, values.length / width);
  for (const [place, value] of values.entries()) {
    const along = (value / 256) * (HEAT.length - 1);
    const [from, to] = HEAT.slice(Math.floor(along));
    pixels.data.set(
      [...from.map((low, part) => low + (to[part] - low) * (along % 1)), 255],
      4 * place,
    );
  }
  const canvas = element("canvas", { width, height: pixels.height });
  canvas.getContext("2d").putImageData(pixels, 0, 0);
  return canvas;
}

export function featureRanges({ features }, object) {
  const known = run.ranges.filter(([name]) => typeof features[name]?.[object.place] === "number");
  if (!known.length) return null;
  const rows = known.map(([name, ranges]) =>
    featureRow(name, features[name][object.place], ranges),
  );
  const key = Object.keys(known[0][1]).map((name) =>
    element("span", {}, swatch(colourOf(name)), name),
  );
  const others = rows.slice(FIRST_FEATURES);
  return element(
    "section",
    { className: "features" },
    element("h3", {}, `This ${run.noun} compared with each class’s range`),
    element("p", { className: "legend" }, ...key),
    ...rows.slice(0, FIRST_FEATURES),
    others.length > 0 &&
      element("details", {}, element("summary", {}, `${others.length} more`), ...others),
  );
}

function featureRow(name, value, ranges) {
  const ends = [value, ...Object.values(ranges).flat()];
  const [least, most] = [Math.min(...ends), Math.max(...ends)];
  const along = (at) => `${(100 * (at - least)) / (most - least || 1)}%`;
  const bars = Object.entries(ranges).map(([call, [low, median, high]]) => {
    const title = `${call}: ${numberText(low)} to ${numberText(high)}, median ${numberText(median)}`;
    const bar = element("div", { className: "range", title });
    const width = along(least + high - low);
    Object.assign(bar.style, { marginLeft: along(low), width, background: colourOf(call) });
    bar.style.setProperty("--median", `${(100 * (median - low)) / (high - low || 1)}%`);
    return bar;
  });
  const line = element("div", { className: "value" });
  line.style.left = along(value);
  const label = element(
    "p",
    {},
    element("span", {}, spaced(name)),
    element("b", {}, numberText(value)),
  );
  return element(
    "div",
    { className: "feature" },
    label,
    element("div", { className: "ranges" }, ...bars, line),
  );
}
