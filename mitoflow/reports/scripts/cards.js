// An object with its surroundings, cut from its field's picture.
import { colourOf } from "./data.js";
import { detailOf } from "./details.js";
import { element } from "./dom.js";
import {
  boxOf,
  boxOfMark,
  drawMark,
  drawOutline,
  drawPoints,
  drawScaleBar,
  isPointed,
  look,
  shown,
} from "./painting.js";
import { drawLayers, hasOriginals, keptLayers, originalLayer, planeNear } from "./pictures.js";

const LARGE = 200; // px of canvas, from which the original is worth its request
const drawings = new WeakMap();

/** A canvas of this size on the screen, with the screen's own pixels. */
export function newCanvas(width, height, label) {
  const [wide, high] = [width, height].map((side) => Math.round(side * devicePixelRatio));
  const canvas = element("canvas", { width: wide, height: high, role: "img", ariaLabel: label });
  canvas.style.width = `${width}px`;
  return canvas;
}

export const marksOf = (detail, object) =>
  detail.marks.filter((mark) => object.place !== null && mark.owner === object.place + 1);

/** Whether there is a picture of it. Few of a movie's frames are kept. */
export function canShow({ view }, object) {
  if (!view || view.unplaced || object.x === null) return false;
  return !(view.frames || (view.painted && object.frame !== null)) || hasOriginals(view);
}

/** All cards have one scale, unless `whole` asks that a large object fit. */
function windowAround(detail, object, marks, whole) {
  const boxes = [boxOf(detail, object), ...marks.map(boxOfMark)];
  const [left, top] = ["left", "top"].map((edge) => Math.min(...boxes.map((box) => box[edge])));
  const [right, bottom] = ["right", "bottom"].map((edge) =>
    Math.max(...boxes.map((box) => box[edge])),
  );
  const side = Math.max(
    object.field.cardSide,
    whole ? 1.2 * Math.max(right - left, bottom - top) : 0,
  );
  return [(left + right - side) / 2, (top + bottom - side) / 2, side, side];
}

/**
 * Options: `outline` (a colour, or false), `marks`, `whole`, `scaleBar`, `plane`, and `window`.
 * Resolves to whether there was a picture.
 */
export async function drawCard(canvas, object, options = {}) {
  const { outline = shown.outlines && colourOf(object.call), marks = shown.outlines } = options;
  const drawing = Symbol();
  drawings.set(canvas, drawing);
  const { field, frame } = object;
  const detail = await detailOf(field);
  if (!canShow(detail, object)) return false;
  const { view } = detail;
  const belonging = marksOf(detail, object).filter(boxOfMark);
  // A blinded picture must not give a mark away by where it is centred.
  const framed = options.marks === false ? [] : belonging.filter((mark) => isPointed(field, mark));
  const window = options.window ?? windowAround(detail, object, framed, options.whole);
  const zoom = canvas.width / devicePixelRatio / window[2];
  const plane = options.plane ?? planeNear(view, frame);
  const layers = view.frames ? [] : keptLayers(view, plane, window, Infinity);
  if (hasOriginals(view) && (view.frames || canvas.width >= LARGE * devicePixelRatio)) {
    layers.push(originalLayer(field, view, plane, frame, window));
  }
  while (drawings.get(canvas) === drawing) {
    const context = look(canvas, window);
    const awaited = drawLayers(context, layers);
    context.globalAlpha = 0.75;
    if (outline && !view.painted && !isWhole(view, field))
      drawOutline(context, detail, object, zoom, outline);
    context.globalAlpha = 1;
    for (const mark of marks ? belonging : []) drawMark(context, field, mark, zoom);
    if (marks) drawPoints(context, field, zoom);
    if (options.scaleBar) drawScaleBar(context, window, zoom, view.pixel_size);
    if (!awaited.length) break;
    await Promise.race(awaited);
  }
  canvas.classList.add("drawn");
  return true;
}

/** A crop of one cell needs no ring to say which is meant. */
const isWhole = (view, field) => Math.max(...view.shape) <= field.cardSide;
