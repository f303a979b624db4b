// The evidence behind a figure: a condition, a well, what a search found, or everything.
import { run, wellAt } from "./data.js";
import { element } from "./dom.js";
import { fieldCards } from "./field_cards.js";
import { gallery } from "./gallery.js";
import { inspector } from "./inspector.js";
import { layerSwitch } from "./layer_switch.js";
import { inTurn } from "./orders.js";
import { partsOf, remember } from "./router.js";
import { fieldsMatching } from "./search.js";
import { slot } from "./slots.js";
import { conditionLink, inBrief, levelOf, trail, wellLink, wellName } from "./trail.js";
import { capitalised } from "./words.js";

const FIRST_CHIPS = 12;
const byGroup = (fields) => Map.groupBy(fields, (field) => field.group);

function scopeOf(parts) {
  if ("well" in parts) {
    const well = wellAt(parts);
    return {
      title: `Well ${wellName(parts)}`,
      fields: well?.fields ?? [],
      well,
      group: well?.group,
    };
  }
  if ("condition" in parts) {
    const fields = byGroup(run.fields).get(parts.condition) ?? fieldsMatching(parts.condition);
    return { title: parts.condition, fields, group: parts.condition };
  }
  if ("search" in parts)
    return { title: `“${parts.search}”`, fields: fieldsMatching(parts.search) };
  return { title: capitalised(run.plural), fields: run.fields, everything: true };
}

export function exploreView(parts) {
  const { title, fields, well, group, everything } = scopeOf(parts);
  const brief = element(
    "span",
    { className: "quiet" },
    fields.length ? inBrief(fields) : "No matches.",
  );
  const heading = element(
    "div",
    { className: "heading" },
    !everything && trail(well?.group),
    element("h1", {}, title),
    brief,
    well && slot("well", well),
  );
  if (!fields.length) return heading;
  const main = element(
    "div",
    {},
    heading,
    !well && group && findingOf(group),
    !everything && !well && chips(fields, group),
    !everything && fieldCards(fields, { side: 150, perPage: 6 }),
    gallery(inOrderOfGroups(fields), parts),
  );
  return element("div", { className: "with-panel" }, main, inspector());
}

export function fieldsView(parts) {
  const groups = [...byGroup(inOrderOfGroups(run.fields)).values()];
  const turned = (page) => remember({ page: page + 1 });
  return element(
    "div",
    { className: "wide" },
    element(
      "div",
      { className: "heading" },
      element("h1", {}, `${capitalised(run.unit)}s`),
      element("span", { className: "quiet" }, inBrief(run.fields)),
      element("span", { className: "tools" }, layerSwitch("outlines")),
    ),
    fieldCards(inTurn(groups), {
      side: 300,
      perPage: 12,
      page: Number(parts.page ?? 1) - 1,
      turned,
    }),
  );
}

function inOrderOfGroups(fields) {
  const groups = byGroup(fields);
  return run.groups.flatMap((group) => groups.get(group) ?? []);
}

function findingOf(group) {
  const findings = [...document.querySelectorAll("#findings .finding")];
  const finding = findings.find((each) => partsOf(each.querySelector("a")).condition === group);
  return finding?.querySelector(".sentences").cloneNode(true);
}

/** The conditions that a search has found, or else the wells. */
function chips(fields, group) {
  const groups = [...byGroup(inOrderOfGroups(fields))];
  const wells = [...new Set(fields.map((field) => field.well))].filter(Boolean);
  const conditionChips = group
    ? []
    : groups.map(([name, members]) => chip(conditionLink(name, name), members));
  const wellChips =
    groups.length > 1 ? [] : wells.map((well) => chip(wellLink(well, wellName(well)), well.fields));
  const all = [...conditionChips, ...wellChips];
  const rest = all.slice(FIRST_CHIPS);
  const more =
    rest.length > 0 &&
    element("details", {}, element("summary", {}, `${rest.length} more`), ...rest);
  return element("div", { className: "chips" }, ...all.slice(0, FIRST_CHIPS), more);
}

function chip(anchor, fields) {
  const level = element("b", {}, levelOf(fields) || "no value");
  anchor.append(" ", level);
  return anchor;
}
