// Plate maps: shaded by the chosen measure, with the wells that are left out crossed.
import { wellAt } from "./data.js";
import { menu, printable } from "./dom.js";
import { follow } from "./events.js";
import { partsOf } from "./router.js";

export function equipPlates(section) {
  const measures = JSON.parse(section.dataset.measures);
  const wells = [...section.querySelectorAll("a.well")];
  const anchors = new Map(wells.map((anchor) => [anchor, wellAt(partsOf(anchor))]));
  const shade = (chosen) => {
    const { top, most, unit, scale } = measures[chosen];
    section.querySelector(".darkest").textContent = top;
    for (const [anchor, well] of anchors) {
      const value = JSON.parse(anchor.dataset.values)[chosen];
      const text = value === null ? "no value" : `${Number((scale * value).toPrecision(3))}${unit}`;
      anchor.style.setProperty("--shade", value / (most || 1));
      anchor.title = printable(`${well?.well}, ${well?.group}: ${text}`);
      anchor.ariaLabel = anchor.title;
    }
  };
  const cross = (changed) => {
    for (const [anchor, well] of anchors) {
      if (!well || (changed && changed !== well)) continue;
      anchor.classList.toggle(
        "left-out",
        well.fields.every((field) => field.leftOut),
      );
    }
  };
  const headings = { ...measures.map(({ heading }) => heading) };
  section.querySelector(".shading").replaceChildren(menu("Measure", headings, 0, shade));
  shade(0);
  cross(null);
  follow(section, "changed", ({ field, object }) => !object && field.well && cross(field.well));
}
