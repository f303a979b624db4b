// An event's film strip, with the frame and the time under each picture.
import { newCanvas } from "./cards.js";
import { run } from "./data.js";
import { detailOf } from "./details.js";
import { element } from "./dom.js";
import { picture } from "./pictures.js";
import { counted, minutesText } from "./words.js";

/** Null if it has none. A `blinded` strip shows neither the stages nor the marked frames. */
export async function stripOf(object, { blinded = false, side = 62 } = {}) {
  const { strips, view } = await detailOf(object.field);
  const strip = strips[object.place];
  const image = strip && (await picture(strip.picture).loaded).image;
  if (!image) return null;
  const node = element("div", { className: "strip" });
  if (!strip.frames.length) {
    node.append(Object.assign(image.cloneNode(), { alt: "film strip" }));
    return node;
  }
  const kept = image.naturalWidth / strip.frames.length;
  const steps = strip.frames.slice(1).map((frame, place) => frame - strip.frames[place]);
  for (const [place, frame] of strip.frames.entries()) {
    if (steps[place - 1] > 1) node.append(gap(steps[place - 1] - 1));
    const canvas = newCanvas(side, side, `frame ${frame}`);
    const { width, height } = canvas;
    canvas.getContext("2d").drawImage(image, place * kept, 0, kept, kept, 0, 0, width, height);
    const time = view?.interval && element("small", {}, minutesText(frame, view.interval));
    const cell = element("div", { className: "frame" }, canvas, element("span", {}, frame, time));
    if (!blinded) {
      cell.classList.toggle("marked", strip.marked.includes(frame));
      cell.title = strip.stages[place] ?? "";
      canvas.style.borderBottom = cell.title && `5px solid ${run.legend[cell.title]}`;
    }
    node.append(cell);
  }
  return node;
}

function gap(skipped) {
  const title = `${counted(skipped, "frame")} not shown`;
  return element("div", { className: "gap", title }, "⋯", element("small", {}, `+${skipped}`));
}
