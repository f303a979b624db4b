// Every table of the results can be sorted, copied and saved.
import { button, element } from "./dom.js";
import { copyButton, download } from "./saving.js";

const NUMBER = /^[<>]? ?(-?[\d,]*\.?\d+)/;
const FORMULA = /^(?=[=+\-@])(?!-?[\d.,]+%?$)/; // a spreadsheet would run such a cell
const collator = new Intl.Collator("en", { numeric: true });

export function equipTable(table) {
  if (!table.tHead) return;
  for (const [column, heading] of [...table.tHead.rows[0].cells].entries()) {
    if (!heading.textContent.trim() || table.querySelector("tbody th")) continue;
    Object.assign(heading, { tabIndex: 0, onclick: () => sortBy(table, column) });
    heading.onkeydown = (event) => event.key === "Enter" && sortBy(table, column);
  }
  const tools = element(
    "div",
    { className: "saving" },
    copyButton(() => textOf(table, "\t")),
    button("CSV", () => {
      const file = new Blob([`\ufeff${textOf(table, ",")}`], { type: "text/csv" });
      download(`${table.id || "table"}.csv`, file);
    }),
  );
  (table.closest(".scroll") ?? table).after(tools);
}

function sortBy(table, column) {
  const headings = [...table.tHead.rows[0].cells];
  const direction = headings[column].ariaSort === "ascending" ? -1 : 1;
  for (const heading of headings) heading.ariaSort = null;
  headings[column].ariaSort = direction > 0 ? "ascending" : "descending";
  const [body] = table.tBodies;
  const keyed = [...(body?.rows ?? [])].map((row) => [keyOf(row.cells[column]), row]);
  keyed.sort(([a], [b]) => {
    if (a === "" || b === "") return (a === "") - (b === ""); // the empty go last, either way
    return (
      direction * (typeof a === "number" && typeof b === "number" ? a - b : collator.compare(a, b))
    );
  });
  for (const [, row] of keyed) body.append(row);
}

function keyOf(cell) {
  const text = cell?.textContent.trim() ?? "";
  const isWords = !cell?.cellIndex || cell.classList.contains("text");
  const written = !isWords && text.match(NUMBER)?.[1].replaceAll(",", "");
  return written ? Number(cell.dataset.value ?? written) : text;
}

function textOf(table, separator) {
  const written = (cell) => {
    const text = cell.textContent.replace(/\s+/g, " ").trim();
    const safe = /^\d[\d,]*$/.test(text) ? text.replaceAll(",", "") : text.replace(FORMULA, "'");
    return safe.includes(separator) || safe.includes('"')
      ? `"${safe.replaceAll('"', '""')}"`
      : safe;
  };
  return [...table.rows].map((row) => `${[...row.cells].map(written).join(separator)}\n`).join("");
}
