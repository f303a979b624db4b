// Every figure can be saved: as SVG, whose text stays editable, or as PNG.
import { button, element } from "./dom.js";
import { download, downloadPng } from "./saving.js";

const DOTS_PER_PX = 300 / 96;

export function equipFigure(figure) {
  const name = figure.dataset.name.replace(/\.\w+$/, "");
  const [drawing, image] = ["svg", "img"].map((tag) => figure.querySelector(tag));
  const buttons = drawing
    ? [
        button("SVG", () =>
          download(`${name}.svg`, new Blob([textOf(drawing)], { type: "image/svg+xml" })),
        ),
        button("PNG", async () => downloadPng(`${name}.png`, await rasterised(drawing))),
      ]
    : [button("PNG", () => download(`${name}.png`, image.src))];
  figure.append(element("div", { className: "saving" }, ...buttons));
}

function textOf(drawing) {
  const copy = drawing.cloneNode(true);
  for (const anchor of copy.querySelectorAll("a")) anchor.replaceWith(...anchor.childNodes);
  return new XMLSerializer().serializeToString(copy);
}

async function rasterised(drawing) {
  const image = new Image();
  image.src = `data:image/svg+xml,${encodeURIComponent(textOf(drawing))}`;
  await image.decode();
  const [width, height] = [image.width, image.height].map((side) => Math.round(side * DOTS_PER_PX));
  const canvas = element("canvas", { width, height });
  canvas.getContext("2d").drawImage(image, 0, 0, width, height);
  return canvas;
}
