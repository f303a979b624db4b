// Galleries, a page at a time, and the decisions made in them. Users' text only ever enters
// the page as text nodes.
const data = JSON.parse(document.getElementById("data").textContent);
const SHOWN = 128;
const NAMING = ["field", data.noun, "replicate", "plate", "well"];
const keyOf = (row) => JSON.stringify(NAMING.map((name) => String(row[name] ?? "")));
const decisions = new Map(data.decisions.map((row) => [keyOf(row), row]));
const fingerprints = new Map(data.fields.map((field) => [field.name, field.fingerprint]));
const classes = data.classes.map(([name]) => name);
let unsaved = false;

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function decide(subject, decision) {
  if (decision) decisions.set(keyOf(subject), { ...subject, decision, fingerprint: fingerprints.get(subject.field) });
  else decisions.delete(keyOf(subject));
  unsaved = true;
  showCount();
}

function showCount() {
  document.getElementById("saving").hidden = !decisions.size && !unsaved;
  document.getElementById("decided").textContent = decisions.size;
}

function paged(container, entries, size, card) {
  const pages = Math.max(1, Math.ceil(entries.length / size));
  const show = (page) => {
    const turn = (text, to) =>
      element("button", { disabled: to < 0 || to >= pages, onclick: () => show(to) }, text);
    const pager = element("div", { className: "pager", hidden: pages === 1 });
    if (pages > 1) pager.append(turn("Previous", page - 1), `${page + 1} of ${pages}`, turn("Next", page + 1));
    const cards = entries.slice(page * size, (page + 1) * size).map(card);
    container.replaceChildren(pager, element("div", { className: "cards" }, ...cards));
  };
  show(0);
}

// A decision says where its object is, since numbers change when a field is analysed again.
function offerCalls(select, [field, number, original, x, y, frame]) {
  const subject = { field, [data.noun]: number, x, y, frame };
  select.append(...[...classes, "reject"].map((name) => element("option", {}, name)));
  select.value = decisions.get(keyOf(subject))?.decision ?? original;
  const mark = () => select.closest("figure").classList.toggle("changed", select.value !== original);
  select.onchange = () => decide(subject, mark() ? select.value : null);
  mark();
}

function thumbnailCard([fieldIndex, number, place, call, , x, y]) {
  const field = data.fields[fieldIndex];
  const thumb = element("div", { className: "thumb" });
  thumb.style.backgroundImage = `url("${field.sheet}")`;
  thumb.style.backgroundSize = `${data.sheetColumns * SHOWN}px auto`;
  thumb.style.backgroundPosition =
    `${-(place % data.sheetColumns) * SHOWN}px ${-Math.floor(place / data.sheetColumns) * SHOWN}px`;
  const select = element("select", { ariaLabel: "class" });
  const title = `${field.name}, ${data.noun} ${number}: ${field.group}`;
  const card = element("figure", { className: "card", title }, thumb,
    element("figcaption", {}, `${number} · ${field.name}`), select);
  offerCalls(select, [field.name, number, classes[call], x, y]);
  return card;
}

function fieldCard(field) {
  const subject = { field: field.name };
  const box = element("input", { type: "checkbox", checked: decisions.has(keyOf(subject)) });
  box.onchange = () => decide(subject, box.checked ? "reject" : null);
  const picture = field.overlay ? element("img", { src: field.overlay, alt: field.name }) : element("span");
  const card = element("figure", { className: "card" }, picture,
    element("figcaption", { title: field.name }, `${field.name} · ${field.group}`),
    element("label", {}, box, " reject"),
    element("span", { className: "flag" }, field.left_out ? ` (${field.left_out})` : ""));
  picture.onclick = () => card.classList.toggle("large");
  return card;
}

let shownClass = 0;
function showGalleries() {
  const wanted = document.getElementById("filter").value.toLowerCase();
  const fits = data.fields.map((field) => `${field.name} ${field.group}`.toLowerCase().includes(wanted));
  const ofClass = (index) => data.thumbnails.filter((item) => item[4] === index && fits[item[0]]);
  const tabs = data.classes.map(([name, colour], index) => {
    const tab = element("button", { ariaPressed: String(index === shownClass) }, `${name} (${ofClass(index).length})`);
    tab.style.borderColor = colour;
    tab.onclick = () => { shownClass = index; showGalleries(); };
    return tab;
  });
  document.getElementById("tabs").replaceChildren(...tabs);
  paged(document.getElementById("nuclei"), ofClass(shownClass), 32, thumbnailCard);
  paged(document.getElementById("fields"), data.fields.filter((_, index) => fits[index]), 6, fieldCard);
}

for (const cell of document.querySelectorAll("td[data-well]")) {
  const subject = { ...cell.dataset };
  cell.classList.toggle("rejected", decisions.has(keyOf(subject)));
  cell.onclick = () => decide(subject, cell.classList.toggle("rejected") ? "reject" : null);
}

document.getElementById("save").onclick = () => {
  const quoted = (value) => `"${String(value ?? "").replace(/^(?='*[=+\-@\t\r])/, "'").replaceAll('"', '""')}"`;
  const lines = [...decisions.values()].map((row) => data.columns.map((name) => quoted(row[name])).join(","));
  const file = new Blob(["\ufeff" + [data.columns.join(","), ...lines].join("\n") + "\n"], { type: "text/csv" });
  element("a", { href: URL.createObjectURL(file), download: "review.csv" }).click();
  unsaved = false;
};
window.onbeforeunload = (event) => { if (unsaved) event.preventDefault(); };
for (const select of document.querySelectorAll("select[data-object]")) {
  offerCalls(select, JSON.parse(select.dataset.object));
}
if (document.getElementById("nuclei")) {
  document.getElementById("filter").oninput = showGalleries;
  showGalleries();
} else {
  paged(document.getElementById("fields"), data.fields, 12, fieldCard);
}
showCount();
