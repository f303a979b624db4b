// Fields side by side, a page at a time.
import { newCanvas } from "./cards.js";
import { detailOf } from "./details.js";
import { element, pager, printable } from "./dom.js";
import { follow } from "./events.js";
import { keptLayers } from "./pictures.js";
import { link } from "./router.js";
import { drawScene, wholeWindow } from "./scene.js";
import { levelOf } from "./trail.js";

export function fieldCards(fields, { side, perPage, page = 0, turned = () => {} }) {
  const node = element("section", { id: "fields" });
  const named = fields.some((field) => field.group !== fields[0].group);
  const pages = Math.ceil(fields.length / perPage);
  const turnTo = (to) => {
    const cards = fields
      .slice(to * perPage, (to + 1) * perPage)
      .map((field) => fieldCard(field, side, named));
    const turner = pager(to, pages, (next) => {
      turnTo(next);
      turned(next);
    });
    node.replaceChildren(element("div", { className: "cards" }, ...cards), turner);
  };
  turnTo(page > 0 && page < pages ? Math.floor(page) : 0);
  return node;
}

function fieldCard(field, side, named) {
  const canvas = newCanvas(side, Math.round(0.75 * side), field.name);
  const caption = element("figcaption");
  const card = link({ field: field.name }, element("figure", {}, canvas, caption));
  Object.assign(card, {
    className: "field-card",
    title: printable(`${field.name}, ${field.group}`),
  });
  card.style.width = `${side}px`;
  const draw = async () => {
    card.classList.toggle("left-out", Boolean(field.leftOut));
    caption.replaceChildren(
      element("b", {}, field.name),
      element(
        "span",
        { className: field.leftOut ? "flag" : "" },
        field.leftOut || levelOf([field]),
      ),
      element("span", { className: "group" }, named && field.group),
    );
    const detail = await detailOf(field);
    canvas.hidden = !detail.view;
    if (!detail.view) return;
    const window = wholeWindow(detail.view.shape, canvas);
    const scene = { window, layers: keptLayers(detail.view, 0, window, 0) };
    const { awaited } = drawScene(canvas, field, detail, scene);
    if (awaited.length)
      await Promise.all(awaited).then(() => drawScene(canvas, field, detail, scene));
    canvas.classList.add("drawn");
  };
  draw();
  follow(card, "layers", draw);
  return follow(card, "changed", (change) => change.field === field && draw());
}
