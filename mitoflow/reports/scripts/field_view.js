// The view of one field: the viewer, its controls and the side panel.
import { colourOf, fieldNamed, objectsOf, run } from "./data.js";
import { detailOf } from "./details.js";
import { button, element, isTyping, menu, swatch } from "./dom.js";
import { follow } from "./events.js";
import { focus, stepThrough } from "./focus.js";
import { inspector } from "./inspector.js";
import { layerSwitch } from "./layer_switch.js";
import { hasOriginals } from "./pictures.js";
import { link, remember } from "./router.js";
import { downloadPng } from "./saving.js";
import { slot } from "./slots.js";
import { trail } from "./trail.js";
import { Viewer } from "./viewer.js";
import { minutesText, numberText, spaced } from "./words.js";

const KEYS = {
  "+": (viewer) => viewer.zoomBy(Math.SQRT2),
  "=": (viewer) => viewer.zoomBy(Math.SQRT2),
  "-": (viewer) => viewer.zoomBy(Math.SQRT1_2),
  0: (viewer) => viewer.fit(),
  "[": (viewer) => viewer.stepFrame(-1),
  "]": (viewer) => viewer.stepFrame(1),
};
let current = null;

addEventListener("keydown", (event) => {
  const free = !(isTyping(event) || event.ctrlKey || event.metaKey);
  if (free && current?.canvas.isConnected) KEYS[event.key]?.(current);
});

export function fieldView(parts) {
  const field = fieldNamed(parts.field);
  if (!field)
    return element(
      "p",
      { className: "notice" },
      `These results have no ${run.unit} “${parts.field}”.`,
    );
  const tools = element("div", { className: "tools" });
  const stage = element("div", { className: "stage" });
  const main = element("div", { className: "field" }, heading(field), tools, stage, legend(field));
  const node = element("div", { className: "with-panel" }, main, inspector());
  follow(node, "focus", (object) =>
    remember({ object: object?.field === field ? object.number : null }),
  );
  stepThrough(() => objectsOf(field));
  detailOf(field).then((detail) => {
    if (!node.isConnected) return;
    const chosen = objectsOf(field).find((object) => String(object.number) === parts.object);
    if (detail.missing)
      tools.before(
        element(
          "p",
          { className: "notice" },
          `The full image is in the results folder. Open the report from that folder to see it.`,
        ),
      );
    if (detail.view) {
      const controls = new Controls(tools, field, detail);
      current = controls.viewer;
      current.placeIn(stage);
      if (chosen && chosen.x !== null && !detail.view.unplaced) current.goTo(chosen);
    } else {
      stage.append(element("p", {}, "No image is available."));
    }
    tools.append(slot("field", field));
    focus(chosen);
  });
  return node;
}

function heading(field) {
  const turn = (text, by) => {
    const other = run.fields[field.index + by];
    return other && link({ field: other.name }, text);
  };
  const flag = element("span", { className: "flag" });
  const showFlag = () => flag.replaceChildren(field.leftOut && `excluded: ${field.leftOut}`);
  showFlag();
  return element(
    "div",
    { className: "heading" },
    trail(field.group, field.well),
    element("h1", {}, field.name),
    follow(flag, "changed", showFlag),
    element("span", { className: "pager" }, turn("‹ Previous", -1), turn("Next ›", 1)),
  );
}

function legend(field) {
  const node = element("p", { className: "legend" });
  const draw = () => {
    const counts = new Map(run.classes.map(({ name }) => [name, 0]));
    for (const { call } of objectsOf(field)) counts.set(call, (counts.get(call) ?? 0) + 1);
    const keys = [...counts]
      .filter(([, count]) => count)
      .map(([call, count]) =>
        element("span", {}, swatch(colourOf(call)), `${spaced(call)} ${numberText(count)}`),
      );
    node.replaceChildren(...keys, document.getElementById("fields-note").content.cloneNode(true));
  };
  draw();
  return follow(node, "changed", draw);
}

class Controls {
  constructor(tools, field, detail) {
    const { view } = detail;
    const viewer = new Viewer(field, detail, () => this.update());
    Object.assign(this, { viewer, view, zoom: element("span", { className: "zoom" }) });
    // A browser lets no script read a picture that it has loaded from another file.
    const sources = view.planes.flatMap((plane) => [plane, ...plane.tiles]);
    const saveable =
      location.protocol !== "file:" ||
      sources.every(({ source }) => document.getElementById(source));
    const controls = [
      button("−", () => KEYS["-"](viewer), { ariaLabel: "Zoom out", title: "Key: −" }),
      this.zoom,
      button("+", () => KEYS["+"](viewer), { ariaLabel: "Zoom in", title: "Key: +" }),
      button("Fit", () => viewer.fit(), { title: "Key: 0" }),
      button("1:1", () => viewer.zoomBy(1 / viewer.zoom)),
      !view.painted && layerSwitch("outlines"),
      !view.unplaced && layerSwitch("numbers"),
      view.frames ? this.frameSlider() : view.planes.length > 1 && this.channelMenu(),
      saveable &&
        button("PNG", () => downloadPng(`${field.name}.png`, viewer.canvas), {
          title: "Save this view",
        }),
    ];
    tools.append(...controls.filter(Boolean));
  }

  channelMenu() {
    const labels = { ...this.view.planes.map(({ label }) => label) };
    this.channels = menu("Channel", labels, 0, (plane) => this.viewer.showPlane(Number(plane)));
    return this.channels;
  }

  frameSlider() {
    const { viewer, view } = this;
    const every = hasOriginals(view);
    const max = (every ? view.frames : view.planes.length) - 1;
    this.slider = element("input", { type: "range", min: 0, max, ariaLabel: "Frame" });
    this.slider.oninput = () =>
      viewer[every ? "showFrame" : "showPlane"](this.slider.valueAsNumber);
    this.slider.onchange = () => this.slider.blur();
    this.time = element("span");
    const title = every
      ? "Keys: [ and ]"
      : "The report stores only a few frames; mitoflow review shows them all";
    return element("label", { className: "frames", title }, this.slider, this.time);
  }

  update() {
    const { zoom, frame, plane } = this.viewer;
    const { interval } = this.view;
    this.zoom.textContent = `${Math.round(100 * zoom)}%`;
    if (this.channels) this.channels.value = plane;
    if (!this.slider) return;
    this.slider.value = hasOriginals(this.view) ? frame : plane;
    this.time.textContent = `frame ${frame}${interval ? `, ${minutesText(frame, interval)}` : ""}`;
  }
}
