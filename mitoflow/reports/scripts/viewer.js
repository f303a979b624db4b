// A field that can be zoomed to its pixels, and whose every object can be chosen.
import { element } from "./dom.js";
import { emit, follow } from "./events.js";
import { focus, focused } from "./focus.js";
import { watchGestures } from "./gestures.js";
import { boxOf, boxOfMark, drawScaleBar, shapeOf } from "./painting.js";
import { hasOriginals, keptLayers, originalLayer, planeNear } from "./pictures.js";
import { drawScene, placedObjects, wholeWindow } from "./scene.js";

const MOST_ZOOM = 40;
const MARGIN = 24; // screen px that may show beyond the image's edge
const REACH = 12; // screen px from an object within which a click chooses it
const CHOSEN_SIDE = 170; // screen px of an object's surroundings, when the viewer goes to it
let picking = false;

/** While it is on, a click emits "point" and chooses nothing. */
export function setPicking(on) {
  picking = on;
  document.body.classList.toggle("picking", on);
}

export class Viewer {
  /** `report` is told whenever the zoom, the plane or the frame has changed. */
  constructor(field, detail, report) {
    const { view } = detail;
    Object.assign(this, { field, detail, view, report, plane: 0, frame: view.planes[0].frame });
    Object.assign(this, { zoom: null, centre: null, complete: [], fitted: true });
    this.canvas = element("canvas", { id: "viewer", role: "img", ariaLabel: field.name });
    watchGestures(this.canvas, {
      pan: (x, y) => this.moveTo([this.centre[0] - x / this.zoom, this.centre[1] - y / this.zoom]),
      zoom: (factor, place) => this.zoomBy(factor, place),
      click: (place) => this.click(this.inImage(place)),
    });
    follow(this.canvas, "focus", (object) => this.reveal(object));
    for (const name of ["changed", "layers"]) follow(this.canvas, name, () => this.redraw());
  }

  placeIn(holder) {
    holder.append(this.canvas);
    const resize = () => {
      if (!holder.clientWidth) return;
      this.size = [holder.clientWidth, holder.clientHeight];
      [this.canvas.width, this.canvas.height] = this.size.map((side) => side * devicePixelRatio);
      if (this.fitted) this.fit();
      this.draw();
    };
    resize();
    new ResizeObserver(resize).observe(holder);
  }

  get window() {
    const [width, height] = this.size.map((side) => side / this.zoom);
    return [this.centre[0] - width / 2, this.centre[1] - height / 2, width, height];
  }

  get wholeZoom() {
    return this.size[0] / wholeWindow(this.view.shape, this.canvas)[2];
  }

  inImage([x, y]) {
    const [left, top] = this.window;
    return [left + x / this.zoom, top + y / this.zoom];
  }

  fit() {
    this.zoom = this.wholeZoom;
    this.moveTo([this.view.shape[1] / 2, this.view.shape[0] / 2]);
    this.fitted = true;
  }

  moveTo([x, y]) {
    const [height, width] = this.view.shape;
    const within = (at, length, axis) => {
      const half = Math.min(length / 2, (this.size[axis] / 2 - MARGIN) / this.zoom);
      return Math.max(half, Math.min(length - half, at));
    };
    this.centre = [within(x, width, 0), within(y, height, 1)];
    this.fitted = false;
    this.redraw();
  }

  zoomBy(factor, place = this.size.map((side) => side / 2)) {
    const held = this.inImage(place);
    this.zoom = Math.max(Math.min(1, this.wholeZoom), Math.min(MOST_ZOOM, this.zoom * factor));
    this.moveTo(held.map((at, axis) => at - (place[axis] - this.size[axis] / 2) / this.zoom));
  }

  showPlane(plane) {
    Object.assign(this, { plane, frame: this.view.planes[plane].frame });
    this.redraw();
  }

  /** Without the originals, the nearest frame that was kept. */
  showFrame(frame) {
    this.showPlane(planeNear(this.view, frame));
    if (hasOriginals(this.view)) this.frame = Math.max(0, Math.min(this.view.frames - 1, frame));
  }

  stepFrame(by) {
    if (this.view.frames && hasOriginals(this.view)) this.showFrame(this.frame + by);
    else if (this.view.planes[this.plane + by]) this.showPlane(this.plane + by);
  }

  goTo(object) {
    this.zoom = Math.max(this.zoom, CHOSEN_SIDE / this.field.cardSide);
    if (this.zoom > this.wholeZoom) this.moveTo([object.x, object.y]);
  }

  reveal(object) {
    if (object?.field === this.field && object.x !== null && !this.view.unplaced) {
      if (this.view.frames && object.frame !== null) this.showFrame(object.frame);
      const [left, top, width, height] = this.window;
      const box = boxOf(this.detail, object);
      const seen =
        box.left >= left &&
        box.top >= top &&
        box.right <= left + width &&
        box.bottom <= top + height;
      if (!seen && !this.fitted) this.moveTo([object.x, object.y]);
    }
    this.redraw();
  }

  click([x, y]) {
    const { field, detail, frame } = this;
    const objects = placedObjects(field, this.view);
    const gap = (box) =>
      Math.hypot(
        Math.max(box.left - x, x - box.right, 0),
        Math.max(box.top - y, y - box.bottom, 0),
      );
    const apart = (object) =>
      shapeOf(detail, object)?.holds(x, y) ? 0 : Math.hypot(object.x - x, object.y - y);
    // Events of a movie may lie on one another, and then the one nearest in time is meant.
    const cost = (object) => apart(object) + Math.abs((object.frame ?? 0) - (frame ?? 0));
    const nearest = (some) =>
      some.reduce((best, each) => (best && cost(best) <= cost(each) ? best : each), null);
    const object = nearest(objects.filter((each) => gap(boxOf(detail, each)) * this.zoom <= REACH));
    if (picking) {
      const near = object ?? nearest(objects);
      const distance = near ? apart(near) : Infinity;
      const inside = x >= 0 && y >= 0 && x < this.view.shape[1] && y < this.view.shape[0];
      if (inside)
        emit("point", { field, x: Math.floor(x), y: Math.floor(y), frame, object: near, distance });
      return;
    }
    const mark = detail.marks.find(
      (each) => boxOfMark(each) && gap(boxOfMark(each)) * this.zoom <= 4,
    );
    focus(objects.find((each) => each.place === mark?.owner - 1) ?? object);
  }

  layers() {
    const { field, view, plane, frame } = this;
    const kept = keptLayers(view, plane, this.window, this.zoom);
    if (!hasOriginals(view)) return kept;
    const windows = (view.planes[plane].tiles.length ? kept.slice(1) : kept).map(
      ({ window }) => window,
    );
    const originals = windows.map((window) => originalLayer(field, view, plane, frame, window));
    // Until another frame has arrived, the last one stays, and not a kept one of another time.
    const under = frame === view.planes[plane].frame ? kept : this.complete;
    return [...under.slice(0, kept.length * 2), ...originals];
  }

  redraw() {
    cancelAnimationFrame(this.request);
    this.request = requestAnimationFrame(() => this.draw());
  }

  draw() {
    const { canvas, field, detail, window, frame } = this;
    const layers = this.layers();
    const { context, awaited } = drawScene(canvas, field, detail, {
      window,
      layers,
      frame,
      chosen: focused(),
    });
    if (!this.view.unplaced) drawScaleBar(context, window, this.zoom, this.view.pixel_size);
    if (awaited.length) Promise.race(awaited).then(() => this.redraw());
    else this.complete = layers.slice(-1);
    canvas.classList.toggle("drawn", !awaited.length);
    this.report(this);
  }
}
