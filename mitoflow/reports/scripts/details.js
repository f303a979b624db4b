// A field's view, outlines and evidence: from inside the page, or from the folder beside it.
import { embedded, run } from "./data.js";
import { element } from "./dom.js";
import { keepingRecent } from "./recent.js";
import { unpackShapes } from "./shapes.js";

const KEPT = 128;
const NOTHING = { view: null, details: {}, features: {}, marks: [], strips: [], heat: null };
const sidecars = new Map();
const excerpts = new Map();
globalThis.mitoflowDetails = {};

const isInside = (field) => document.getElementById(`detail-${field.index}`) !== null;

/** Never fails: without its folder, a field has `missing` set, and at most an excerpt. */
export const detailOf = keepingRecent(KEPT, load);

async function load(field) {
  const detail = embedded(`detail-${field.index}`) ?? (await fromSidecar(field)) ?? standIn(field);
  const packed = [detail.view?.outlines, detail.view?.marks];
  const [outlines, markShapes] = await Promise.all(packed.map(unpackShapes));
  const marks = detail.marks.map((mark, place) => ({ ...mark, shape: markShapes.get(place + 1) }));
  return { ...detail, outlines, marks };
}

async function fromSidecar(field) {
  const number = Math.floor(field.index / run.sidecars.fields);
  if (!sidecars.has(number)) {
    const loaded = new Promise((done) => {
      const src = `${run.sidecars.folder}/${number}.js`;
      document.head.append(element("script", { src, onload: done, onerror: done }));
    });
    sidecars.set(number, loaded);
  }
  await sidecars.get(number);
  return JSON.parse(globalThis.mitoflowDetails[field.index] ?? "null");
}

function excerptOf(field) {
  if (!excerpts.has(field)) excerpts.set(field, embedded(`excerpt-${field.index}`));
  return excerpts.get(field);
}

function standIn(field) {
  const excerpt = excerptOf(field);
  const planes = [{ source: excerpt?.source, window: excerpt?.window, tiles: [], frame: null }];
  return { ...NOTHING, missing: true, view: excerpt && { shape: excerpt.shape, planes } };
}

/** Whether the page was sent without the folder that holds some of its fields. */
export async function isAlone() {
  const outside = run.fields.find((field) => !isInside(field));
  return Boolean(outside && (await detailOf(outside)).missing);
}

/** The test of whether the page alone has a picture of an object of this field; or null. */
export function shownAlone(field) {
  if (isInside(field)) return () => true;
  if (!excerptOf(field)) return null;
  const [left, top, width, height] = excerptOf(field).window;
  const margin = field.cardSide / 4;
  return ({ x, y }) => Math.min(x - left, y - top, left + width - x, top + height - y) >= margin;
}
