// Any word of a field's name or design finds it; several words must all be found.
import { fieldNamed, run } from "./data.js";
import { on } from "./events.js";
import { currentParts, go } from "./router.js";

const PAUSE = 200; // ms after the last key
const texts = new Map();

/** "10 uM" finds "10 µM", and "resume" finds "Résumé". */
const plain = (text) =>
  text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().replaceAll("μ", "u");

function textOf(field) {
  if (!texts.has(field)) {
    const design = Object.entries(field.design)
      .filter(([, value]) => value)
      .flat();
    texts.set(field, plain([field.name, field.group, field.leftOut, ...design].join(" ")));
  }
  return texts.get(field);
}

/** Whole words if any field has them, so that "1 µM" does not also find 10 µM on plate 1. */
export function fieldsMatching(query) {
  const words = plain(query).split(/\s+/).filter(Boolean);
  const tests = [
    (text) => ` ${text} `.includes(` ${words.join(" ")} `),
    (text) => words.every((word) => ` ${text} `.includes(` ${word} `)),
    (text) => words.every((word) => text.includes(word)),
  ];
  const found = tests.map((test) => run.fields.filter((field) => test(textOf(field))));
  const exact = /\d/.test(query) && found.find((fields) => fields.length);
  return exact || found.at(-1);
}

export function startSearch() {
  const input = document.getElementById("search");
  let timer = null;
  const search = () => {
    clearTimeout(timer);
    const [, name, object] = input.value.trim().match(/^(.+) #(\S+)$/) ?? [];
    const replace = "search" in currentParts();
    if (fieldNamed(name)) go({ field: name, object });
    else go(input.value.trim() ? { search: input.value } : {}, { replace });
  };
  input.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(search, PAUSE);
  };
  input.onkeydown = (event) => {
    if (event.key === "Enter") search();
    if (event.key === "Enter" || event.key === "Escape") input.blur();
  };
  on("view", () => {
    if (document.activeElement !== input) input.value = currentParts().search ?? "";
  });
}
