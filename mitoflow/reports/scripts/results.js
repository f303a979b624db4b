// The results, which Python has written out: here they get their buttons.
import { fieldNamed } from "./data.js";
import { button, element } from "./dom.js";
import { equipFigure } from "./figures.js";
import { equipPlates } from "./plates.js";
import { copyButton, download } from "./saving.js";
import { equipTable } from "./tables.js";

export function equipResults() {
  const results = document.getElementById("results");
  results.querySelectorAll("table").forEach(equipTable);
  results.querySelectorAll("figure[data-name]").forEach(equipFigure);
  results.querySelectorAll("#plates").forEach(equipPlates);
  for (const id of ["findings", "methods"]) {
    const node = document.getElementById(id);
    const text = () => `${node.innerText.trim()}\n`;
    const save = () => download(`${id}.txt`, new Blob([text()], { type: "text/plain" }));
    node.after(
      element("div", { className: "saving" }, copyButton(text), button("Text file", save)),
    );
  }
}

/** Take the results from the text of a page that was written since this one. */
export function refreshResults(html) {
  const page = new DOMParser().parseFromString(html, "text/html");
  const [before, after] = [document, page].map((each) => each.getElementById("results"));
  after.hidden = before.hidden;
  before.replaceWith(after);
  for (const { name, counts } of JSON.parse(page.getElementById("run")?.textContent ?? "{}")
    .fields ?? []) {
    Object.assign(fieldNamed(name) ?? {}, { counts });
  }
  equipResults();
}

export function markStale(text) {
  Object.assign(document.getElementById("stale"), { textContent: text, hidden: !text });
}
