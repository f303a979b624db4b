// Every object of some fields, a call and a page at a time. The list on the screen stays as it is
// while calls change, so that nothing moves under the reviewer.
import { colourOf, objectsOf, run } from "./data.js";
import { isAlone, shownAlone } from "./details.js";
import { button, element, menu, pager, swatch } from "./dom.js";
import { follow } from "./events.js";
import { focus, focused, stepThrough } from "./focus.js";
import { CARD, galleryCard } from "./gallery_card.js";
import { layerSwitch } from "./layer_switch.js";
import { ORDERS } from "./orders.js";
import { scaleBar } from "./painting.js";
import { remember } from "./router.js";
import { numberText, spaced } from "./words.js";

const PAGE = run.hasStrips ? 12 : 40;
const DOUBTFUL = "*doubtful";
const ALONE = `This report was opened without its results folder. It shows only the ${run.plural} whose images are embedded in it.`;
const isDoubtful = (object) => object.doubtful;
let lastChosen = null; // Back returns to it

export function gallery(fields, parts) {
  const node = element("section", { id: "gallery" });
  isAlone().then((alone) => node.isConnected && new Gallery(node, fields, parts, alone));
  return node;
}

class Gallery {
  constructor(node, fields, parts, alone) {
    Object.assign(this, { fields, alone, counts: new Map(), cards: new Map(), page: 0 });
    for (const field of fields) {
      for (const object of objectsOf(field)) {
        this.count(object.call, 1);
        if (isDoubtful(object)) this.count(DOUBTFUL, 1);
      }
    }
    const present = run.classes.find(({ name }) => this.counts.get(name)) ?? run.classes[0];
    this.call = this.counts.has(parts.call) ? parts.call : present.name;
    const several = fields.some((field) => field.group !== fields[0].group);
    const usual = run.hasStrips && !several ? "highest" : "spread";
    this.order = Object.hasOwn(ORDERS, parts.order) ? parts.order : usual;
    this.tabs = element("div", { className: "tabs" });
    this.tools = element("div", { className: "tools" });
    this.grid = element("div", { className: run.hasStrips ? "events" : "cards" });
    const note = document.getElementById("gallery-note").content.cloneNode(true);
    node.append(this.tabs, this.tools, this.grid, note);
    if (alone) node.prepend(element("p", { className: "notice" }, ALONE));

    const inScope = new Set(fields);
    follow(node, "changed", ({ field, object, before, after }) => {
      if (!object || !inScope.has(field)) return;
      this.count(before, -1);
      this.count(after, 1);
      this.drawTabs();
    });
    follow(node, "focus", (object) => this.reveal(object));
    stepThrough(() => this.objects);
    this.list(Number(parts.page ?? 1) - 1);
  }

  count(call, more) {
    if (call) this.counts.set(call, (this.counts.get(call) ?? 0) + more);
  }

  list(page = 0) {
    const wanted = this.call === DOUBTFUL ? isDoubtful : ({ call }) => call === this.call;
    const lists = this.fields.map((field) => {
      const pictured = this.alone ? shownAlone(field) : () => true;
      return pictured ? objectsOf(field).filter((each) => wanted(each) && pictured(each)) : [];
    });
    this.objects = ORDERS[this.order].of(lists);
    this.pages = Math.ceil(this.objects.length / PAGE);
    this.drawTabs();
    const first = page > 0 && page < this.pages ? Math.floor(page) : 0;
    const objects = this.objects.slice(first * PAGE, (first + 1) * PAGE);
    this.turnTo(first, objects.includes(lastChosen) ? lastChosen : objects[0]);
  }

  choose(choice) {
    Object.assign(this, choice);
    lastChosen = null;
    this.list();
  }

  turnTo(page, chosen = this.objects[page * PAGE]) {
    this.page = page;
    const objects = this.objects.slice(page * PAGE, (page + 1) * PAGE);
    this.cards = new Map(objects.map((object) => [object, galleryCard(object)]));
    this.grid.replaceChildren(...this.cards.values());
    if (!objects.length) this.grid.append(element("p", { className: "quiet" }, "There are none."));
    this.drawTools();
    remember({ call: this.call, order: this.order, page: page + 1 });
    this.cards.get(chosen)?.classList.add("focused");
    if (chosen !== focused()) {
      this.staysPut = true;
      focus(chosen);
      this.staysPut = false;
    }
  }

  reveal(object) {
    lastChosen = object;
    const place = this.cards.has(object) ? -1 : this.objects.indexOf(object);
    if (place >= 0) this.turnTo(Math.floor(place / PAGE), object);
    for (const [each, card] of this.cards) card.classList.toggle("focused", each === object);
    if (!this.staysPut) this.cards.get(object)?.scrollIntoView({ block: "nearest" });
  }

  drawTabs() {
    const calls = new Set([...run.classes.map(({ name }) => name), ...this.counts.keys()]);
    calls.delete(DOUBTFUL);
    const tabs = [...calls, DOUBTFUL]
      .filter((call) => this.counts.get(call) || call === this.call)
      .map((call) => {
        const order = call === DOUBTFUL ? "lowest" : this.order;
        const tab = button("", () => this.choose({ call, order }));
        const count = element(
          "span",
          { className: "count" },
          numberText(this.counts.get(call) ?? 0),
        );
        if (call === DOUBTFUL)
          tab.title = "The calls that are most likely to be wrong, from all classes";
        tab.append(
          ...(call === DOUBTFUL ? ["uncertain"] : [swatch(colourOf(call)), spaced(call)]),
          " ",
          count,
        );
        tab.ariaPressed = String(call === this.call);
        return tab;
      });
    this.tabs.replaceChildren(...tabs);
  }

  drawTools() {
    const orders = Object.fromEntries(Object.entries(ORDERS).map(([key, { text }]) => [key, text]));
    const stages = Object.entries(run.legend).map(([name, colour]) =>
      element("span", {}, swatch(colour), name),
    );
    this.tools.replaceChildren(
      menu("Order", orders, this.order, (order) => this.choose({ order })),
      ...(run.hasStrips
        ? [element("span", { className: "legend" }, ...stages)]
        : [layerSwitch("outlines"), this.scale()]),
      pager(this.page, this.pages, (page) => this.turnTo(page)),
    );
  }

  scale() {
    const { cardSide } = this.fields.find((field) => field.cardSide) ?? {};
    if (!cardSide) return "";
    const { length, text } = scaleBar(
      0.6 * cardSide,
      run.cardMicrons && run.cardMicrons / cardSide,
    );
    const bar = element("span", { className: "bar" });
    bar.style.width = `${(CARD * length) / cardSide}px`;
    return element("span", { className: "scale", title: "All images have this scale" }, bar, text);
  }
}
