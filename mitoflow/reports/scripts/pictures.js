// Pictures of fields: those that the results keep and, when the page is served, the originals.
import { keepingRecent } from "./recent.js";

const KEPT = 96;
const TILES_FROM_ZOOM = 0.35; // further out, a scan's overview is enough
let originalAt = null;

export function useOriginals(address) {
  originalAt = address;
}

export const hasOriginals = (view) => Boolean(originalAt && view && !view.painted);

/** `image` is set once `loaded` has settled, if there is such a picture. */
export const picture = keepingRecent(KEPT, startLoading);

function startLoading(source) {
  const image = new Image();
  const entry = { image: null, settled: false };
  entry.loaded = new Promise((done) => {
    image.onload = done;
    image.onerror = done;
  }).then(() => Object.assign(entry, { image: image.naturalWidth ? image : null, settled: true }));
  image.src = document.getElementById(source)?.textContent ?? source;
  return entry;
}

/** The kept pictures that cover the `visible` window, the coarsest first. */
export function keptLayers(view, plane, visible, zoom) {
  const { source, tiles, window = [0, 0, view.shape[1], view.shape[0]] } = view.planes[plane];
  const seen = zoom < TILES_FROM_ZOOM ? [] : tiles.filter((tile) => overlap(tile.window, visible));
  return [{ source, window }, ...seen];
}

export function originalLayer(field, view, plane, frame, [left, top, wide, high]) {
  const [x, y] = [Math.max(0, Math.floor(left)), Math.max(0, Math.floor(top))];
  const width = Math.min(view.shape[1], Math.ceil(left + wide)) - x;
  const height = Math.min(view.shape[0], Math.ceil(top + high)) - y;
  const source = originalAt({ field, plane, frame, x, y, width, height });
  return { source, window: [x, y, width, height] };
}

/** Of a movie's kept frames, the nearest. */
export function planeNear(view, frame) {
  const distances = view.planes.map((plane) => Math.abs((plane.frame ?? 0) - (frame ?? 0)));
  return distances.indexOf(Math.min(...distances));
}

/** Draws those that have arrived, in the image's coordinates. Returns those that are awaited. */
export function drawLayers(context, layers) {
  const entries = layers.map(({ source }) => picture(source));
  for (const [place, { image }] of entries.entries()) {
    if (image) context.drawImage(image, ...layers[place].window);
  }
  return entries.filter((entry) => !entry.settled).map((entry) => entry.loaded);
}

export function overlap([x, y, width, height], [left, top, wide, high]) {
  return x < left + wide && left < x + width && y < top + high && top < y + height;
}
