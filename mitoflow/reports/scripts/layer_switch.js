import { element } from "./dom.js";
import { follow } from "./events.js";
import { shown, toggle } from "./painting.js";
import { capitalised } from "./words.js";

export const LAYER_KEYS = { outlines: "o", numbers: "l" };

export function layerSwitch(layer) {
  const box = element("input", {
    type: "checkbox",
    checked: shown[layer],
    onchange: () => toggle(layer),
  });
  follow(box, "layers", () => Object.assign(box, { checked: shown[layer] }));
  return element(
    "label",
    { title: `Key: ${LAYER_KEYS[layer].toUpperCase()}` },
    box,
    ` ${capitalised(layer)}`,
  );
}
