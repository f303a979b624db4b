// A field on a canvas: its picture, and over that its outlines, marks and numbers.
import { colourOf, objectsOf } from "./data.js";
import {
  boxOf,
  boxOfMark,
  drawMark,
  drawOutline,
  drawPoints,
  drawRing,
  drawText,
  isPointed,
  isWithin,
  look,
  shown,
} from "./painting.js";
import { drawLayers } from "./pictures.js";

const NEAR_FRAMES = 3; // an event further from the frame on the screen is drawn faintly
const SMALLEST_NUMBERED = 12; // screen px
const PIXELS_FROM_ZOOM = 3;

export const placedObjects = (field, view) =>
  view.unplaced ? [] : objectsOf(field).filter((object) => object.x !== null);

/** Returns the context, and the pictures that are still awaited. */
export function drawScene(canvas, field, detail, { window, layers, frame = null, chosen = null }) {
  const zoom = canvas.width / devicePixelRatio / window[2];
  const context = look(canvas, window);
  context.imageSmoothingEnabled = zoom < PIXELS_FROM_ZOOM;
  const awaited = drawLayers(context, layers);
  const { painted } = detail.view;
  for (const object of placedObjects(field, detail.view)) {
    const box = boxOf(detail, object);
    if (!isWithin(box, window)) continue;
    const far = frame !== null && Math.abs((object.frame ?? frame) - frame) > NEAR_FRAMES;
    context.globalAlpha = far ? 0.55 : 1;
    context.setLineDash(far ? [3 / zoom, 5 / zoom] : []);
    if (shown.outlines && (!painted || object.call !== object.original)) {
      drawOutline(context, detail, object, zoom);
    }
    context.setLineDash([]);
    context.globalAlpha = 1;
    if (shown.numbers && (box.right - box.left) * zoom >= SMALLEST_NUMBERED) {
      drawText(
        context,
        object.number,
        (box.left + box.right) / 2,
        box.top,
        zoom,
        colourOf(object.call),
      );
    }
  }
  for (const mark of shown.outlines && !painted ? detail.marks : []) {
    const box = boxOfMark(mark);
    const noticeable = zoom >= 1 || isPointed(field, mark);
    if (box && noticeable && isWithin(box, window)) drawMark(context, field, mark, zoom);
  }
  if (shown.outlines) drawPoints(context, field, zoom);
  if (chosen?.field === field && chosen.x !== null && !detail.view.unplaced) {
    const box = boxOf(detail, chosen);
    Object.assign(context, { strokeStyle: "#fff", lineWidth: 1.5 / zoom });
    drawRing(context, box, 0.25 * (box.right - box.left) + 6 / zoom);
  }
  return { context, awaited };
}

/** The window that shows all of an image of this (height, width) on the canvas. */
export function wholeWindow([height, width], canvas) {
  const scale = Math.min(canvas.width / width, canvas.height / height);
  const [wide, high] = [canvas.width / scale, canvas.height / scale];
  return [(width - wide) / 2, (height - high) / 2, wide, high];
}
