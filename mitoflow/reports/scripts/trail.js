// The way from the results to a condition, a well and a field.
import { run } from "./data.js";
import { element } from "./dom.js";
import { link } from "./router.js";
import { counted, numberText } from "./words.js";

export function wellName({ well, plate, replicate }) {
  return [well, plate && `plate ${plate}`, replicate && `replicate ${replicate}`]
    .filter(Boolean)
    .join(", ");
}

export const conditionLink = (group, ...content) => link({ condition: group }, ...content);

export const wellLink = ({ well, plate, replicate }, ...content) =>
  link({ well, plate, replicate }, ...content);

export function trail(group, well) {
  return element(
    "p",
    { className: "trail" },
    element("a", { href: "#" }, "Results"),
    group && conditionLink(group, group),
    well && wellLink(well, wellName(well)),
  );
}

/** The leading measure over those of the fields that count, as the tables have it. */
export function levelOf(fields) {
  const kept = fields.filter(({ leftOut, counts }) => !leftOut && counts[0] !== null);
  const [events, total] = [0, 1].map((part) =>
    kept.reduce((sum, { counts }) => sum + counts[part], 0),
  );
  if (!total) return "";
  return run.measure.per ? numberText(events / total) : `${((100 * events) / total).toFixed(2)}%`;
}

export function inBrief(fields) {
  const { heading, per } = run.measure;
  const leftOut = fields.filter((field) => field.leftOut).length;
  const level = levelOf(fields);
  return [
    counted(fields.length, run.unit) + (leftOut ? `, ${leftOut} excluded` : ""),
    level && `${heading}, pooled: ${level}${per && ` per ${per}`}`,
  ]
    .filter(Boolean)
    .join(" · ");
}
