// The run, its fields and their objects, as they are shown. Nothing here stores a decision.
import { emit } from "./events.js";

export const REJECTED = "rejected";
const MISSED = "missed";
const UNKNOWN_COLOUR = "#8a9399";

export function embedded(id) {
  const text = document.getElementById(id)?.textContent;
  return text ? JSON.parse(text) : null;
}

export const run = embedded("run");
const colours = new Map(run.classes.map(({ name, colour }) => [name, colour]));
const fieldsByName = new Map();
const wellsByKey = new Map();
const objectsByField = new Map();
const wellKey = ({ well, plate, replicate }) =>
  JSON.stringify([well, plate ?? "", replicate ?? ""]);

for (const [index, field] of run.fields.entries()) {
  const { well, plate = "", replicate = "" } = field.design;
  const key = wellKey(field.design);
  if (well && !wellsByKey.has(key)) {
    const { group } = field;
    wellsByKey.set(key, { index: wellsByKey.size, well, plate, replicate, group, fields: [] });
  }
  Object.assign(field, { index, well: wellsByKey.get(key) ?? null });
  field.well?.fields.push(field);
  fieldsByName.set(field.name, field);
}
run.wells = [...wellsByKey.values()];

export const fieldNamed = (name) => fieldsByName.get(name);
export const wellAt = (place) => wellsByKey.get(wellKey(place));
export const colourOf = (call) => colours.get(call) ?? UNKNOWN_COLOUR;
export const idOf = (object) => `${object.field.name} #${object.number}`;

export function objectsOf(field) {
  if (!objectsByField.has(field)) {
    const columns = embedded(`objects-${field.index}`);
    columns.doubtful = new Set(columns.doubtful);
    objectsByField.set(
      field,
      columns.call.map((_, place) => objectAt(field, columns, place)),
    );
  }
  return objectsByField.get(field);
}

/** `place` is its row in the field's table, and `tabulated` the call that the tables have. */
function objectAt(field, columns, place) {
  const call = run.classes[columns.call[place]].name;
  const original = columns.original[place] ?? call;
  const percent = columns.score?.[place] ?? null;
  return {
    field,
    place,
    number: columns.number?.[place] ?? place + 1,
    x: columns.x?.[place] ?? null,
    y: columns.y?.[place] ?? null,
    frame: columns.frame?.[place] ?? null,
    score: percent === null ? null : percent / 100,
    original: original === MISSED ? null : original,
    added: original === MISSED,
    doubtful: columns.doubtful.has(place),
    tabulated: call,
    call,
  };
}

export function setCall(object, call) {
  const before = object.call;
  object.call = call;
  emit("changed", { field: object.field, object, before, after: call });
}

export function setLeftOut(field, reason) {
  field.leftOut = reason;
  emit("changed", { field });
}

export function addObject(field, { x, y, frame = null, call, number }) {
  const objects = objectsOf(field);
  const object = {
    field,
    place: null,
    x,
    y,
    frame,
    call,
    score: null,
    original: null,
    added: true,
  };
  object.number = number ?? objects.length + 1;
  objects.push(object);
  emit("changed", { field, object, before: null, after: call });
  return object;
}

export function removeObject(object) {
  const objects = objectsOf(object.field);
  if (!objects.includes(object)) return;
  objects.splice(objects.indexOf(object), 1);
  emit("changed", { field: object.field, object, before: object.call, after: null });
}
