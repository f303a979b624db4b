// The keys that move about. Those that decide are in deciding/.
import { isTyping } from "./dom.js";
import { focused, step } from "./focus.js";
import { LAYER_KEYS } from "./layer_switch.js";
import { toggle } from "./painting.js";

const OUR_VIEWS = ["explore", "check", "fields", "field"];

function cardsInARow() {
  const cards = [...document.querySelectorAll("#gallery .card")];
  return cards.filter((card) => card.offsetTop === cards[0].offsetTop).length || 1;
}

const ANYWHERE = { "/": () => document.getElementById("search").focus() };
const IN_VIEWS = {
  ArrowRight: () => step(1),
  ArrowLeft: () => step(-1),
  ArrowDown: () => step(focused() ? cardsInARow() : 1),
  ArrowUp: () => step(-cardsInARow()),
  [LAYER_KEYS.outlines]: () => toggle("outlines"),
  [LAYER_KEYS.numbers]: () => toggle("numbers"),
};

export function startKeys() {
  addEventListener("keydown", (event) => {
    if (isTyping(event) || event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented)
      return;
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    const action =
      ANYWHERE[key] ?? (OUR_VIEWS.includes(document.body.dataset.view) && IN_VIEWS[key]);
    if (!action) return;
    event.preventDefault();
    action();
  });
}
