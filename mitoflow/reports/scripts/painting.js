// What is drawn over a picture. The context is in the image's px, `zoom` screen px to each.
import { colourOf, objectsOf } from "./data.js";
import { emit } from "./events.js";
import { overlap } from "./pictures.js";

const SMALLEST_TRACED = 7; // screen px; a smaller object is a dot
const [RING, EVENT_RING] = [0.42, 0.25]; // of a card's side, around what has no outline
const POINT_COLOUR = "#ff2a2a";
const FONT = "system-ui, sans-serif";

export const shown = { outlines: true, numbers: false };

export function toggle(layer) {
  shown[layer] = !shown[layer];
  emit("layers");
}

/** Clears the canvas, and puts the `visible` window of the image on it. Returns the context. */
export function look(canvas, [left, top, width]) {
  const context = canvas.getContext("2d");
  const scale = canvas.width / width;
  context.resetTransform();
  context.fillStyle = "#000";
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.setTransform(scale, 0, 0, scale, -left * scale, -top * scale);
  context.imageSmoothingQuality = scale < 1 ? "medium" : "low";
  context.lineCap = "square";
  return context;
}

export const shapeOf = (detail, object) =>
  object.place === null ? undefined : detail.outlines.get(object.place + 1);

export function boxOf(detail, object) {
  const radius = (object.field.cardSide ?? 60) * (object.frame === null ? RING : EVENT_RING);
  return shapeOf(detail, object) ?? around(object.x + 0.5, object.y + 0.5, radius);
}

export const boxOfMark = ({ shape, centre }) => shape ?? (centre && around(...centre, 3));

function around(x, y, radius) {
  return { left: x - radius, top: y - radius, right: x + radius, bottom: y + radius };
}

export function isWithin({ left, top, right, bottom }, window) {
  return overlap([left, top, right - left, bottom - top], window);
}

export function drawRing(context, { left, top, right, bottom }, margin = 0) {
  const radius = Math.max(right - left, bottom - top) / 2 + margin;
  context.beginPath();
  context.arc((left + right) / 2, (top + bottom) / 2, radius, 0, 2 * Math.PI);
  context.stroke();
}

/** A colour that was chosen for white paper is lightened, to show on a dark picture. */
function onDark(colour) {
  const [red, green, blue] = [1, 3, 5].map((at) => Number.parseInt(colour.slice(at, at + 2), 16));
  const isDark = 0.3 * red + 0.59 * green + 0.11 * blue < 110;
  return isDark ? `rgb(${[red, green, blue].map((part) => 90 + 0.8 * part).join(" ")})` : colour;
}

export function drawOutline(context, detail, object, zoom, colour = colourOf(object.call)) {
  const shape = shapeOf(detail, object);
  Object.assign(context, { strokeStyle: onDark(colour), fillStyle: onDark(colour) });
  context.lineWidth = (shape ? 1 : 2) / zoom;
  if (!shape) drawRing(context, boxOf(detail, object));
  else if ((shape.right - shape.left) * zoom >= SMALLEST_TRACED) context.stroke(shape.path);
  else context.fillRect(object.x - 1 / zoom, object.y - 1 / zoom, 2 / zoom, 2 / zoom);
}

/** Whether it decided its owner's call, and that call still stands. */
export function isPointed(field, mark) {
  const owner = objectsOf(field)[mark.owner - 1];
  return mark.pointed && owner?.call === owner?.tabulated;
}

/** A ring stands clear of a small thing, so that it hides none of it. */
export function drawMark(context, field, mark, zoom) {
  const pointed = isPointed(field, mark);
  Object.assign(context, { strokeStyle: mark.colour, lineWidth: (pointed ? 1.6 : 1) / zoom });
  context.setLineDash(pointed ? [] : [2 / zoom, 4 / zoom]);
  drawRing(context, boxOfMark(mark), 4 / zoom);
  context.setLineDash([]);
}

/** What a reviewer has pointed at since the page was written. */
export function drawPoints(context, field, zoom) {
  Object.assign(context, { strokeStyle: POINT_COLOUR, lineWidth: 1.6 / zoom });
  for (const { x, y } of field.points ?? [])
    drawRing(context, around(x + 0.5, y + 0.5, 3), 4 / zoom);
}

export function drawText(context, text, x, y, zoom, colour = "#fff") {
  context.save();
  context.translate(x, y);
  context.scale(1 / zoom, 1 / zoom);
  Object.assign(context, { font: `11px ${FONT}`, textAlign: "center", lineJoin: "round" });
  Object.assign(context, { fillStyle: onDark(colour), strokeStyle: "#000", lineWidth: 3 });
  context.strokeText(text, 0, -4);
  context.fillText(text, 0, -4);
  context.restore();
}

/** A round length of at most `most` px of the image, in µm if their size is known. */
export function scaleBar(most, pixelSize) {
  const limit = most * (pixelSize || 1);
  const power = 10 ** Math.floor(Math.log10(limit));
  const amount = Number((power * [5, 2, 1].find((step) => step * power <= limit)).toPrecision(1));
  return { length: amount / (pixelSize || 1), text: `${amount} ${pixelSize ? "µm" : "px"}` };
}

export function drawScaleBar(context, [left, top, width, height], zoom, pixelSize) {
  const { length, text } = scaleBar(Math.min(width / 4, 140 / zoom), pixelSize);
  const [x, y] = [left + width - length - 16 / zoom, top + height - 14 / zoom];
  const wide = Math.max(length, 40 / zoom) + 10 / zoom;
  context.fillStyle = "#000";
  context.fillRect(x + (length - wide) / 2, y - 17 / zoom, wide, 25 / zoom);
  context.fillStyle = "#fff";
  context.fillRect(x, y, length, 3 / zoom);
  drawText(context, text, x + length / 2, y - 1 / zoom, zoom);
}
