// One picture and one question at a time. The server never says where a picture is from.
import { run } from "../data.js";
import { element } from "../dom.js";
import { emit, follow } from "../events.js";
import { link } from "../router.js";
import { counted, spaced } from "../words.js";
import { keyButton, keyOf, MOST_KEYED } from "./keyboard.js";
import { post } from "./outbox.js";
import { REJECT } from "./rows.js";

const AHEAD = 6;

addEventListener("keydown", (event) => {
  const key = document.getElementById("audit") && keyOf(event);
  if (key) emit("audit-key", { key, event });
});

export function questions(state) {
  document.body.classList.add("blinded");
  return new Questions(state).node;
}

class Questions {
  constructor({ audit, answered, waiting, choices, channels }) {
    Object.assign(this, { audit, answered, waiting, place: 0, pictures: new Map() });
    const offered = choices.map((call, place) => [place < MOST_KEYED && `${place + 1}`, call]);
    const actions = [
      ...offered.map(([key, call]) => [key, spaced(call), () => this.answer(call)]),
      ["X", "cannot be scored", () => this.answer(REJECT)],
      ["Z", "back", () => this.back()],
    ];
    this.stage = element("div", { className: "audit-stage" });
    this.progress = element("span", { id: "audit-progress" });
    const question = run.hasStrips
      ? `How does this ${run.noun} end?`
      : `What is the ${run.noun} in the middle?`;
    const caption = run.hasStrips
      ? "Frames are in order. A gap marks skipped frames."
      : channels.length > 1 && `From the left: ${channels.join(", ")}.`;
    this.node = element(
      "div",
      { id: "audit", className: "deciding" },
      element("h1", {}, question),
      this.stage,
      element("p", { className: "quiet" }, caption),
      element("div", { className: "choices" }, ...actions.map((each) => keyButton(...each))),
      element("p", {}, this.progress, this.brightness(), link({}, "Stop, and see the results")),
    );
    follow(this.node, "audit-key", ({ key, event }) => {
      const action = actions.find(([each]) => each === key);
      if (action) event.preventDefault();
      action?.[2]();
    });
    this.show();
  }

  brightness() {
    const slider = element("input", { type: "range", min: 0.5, max: 3, step: 0.1, value: 1 });
    slider.oninput = () => this.stage.style.setProperty("--brightness", slider.value);
    slider.onchange = () => slider.blur();
    return element("label", {}, "Brightness ", slider);
  }

  path(place) {
    return `audit/${this.audit}/${this.waiting[place]}`;
  }

  picture(place) {
    if (!this.pictures.has(place)) {
      const image = element("img", { src: `api/${this.path(place)}`, alt: run.noun });
      this.pictures.set(place, image);
    }
    return this.pictures.get(place);
  }

  async show() {
    const { place, waiting } = this;
    this.ready = false;
    this.progress.textContent = counted(this.answered + place, "answer");
    this.stage.replaceChildren();
    if (place === waiting.length) return this.stage.append("You have scored the whole sample.");
    const image = this.picture(place);
    for (let next = place + 1; next < Math.min(place + AHEAD, waiting.length); next++) {
      this.picture(next);
    }
    this.pictures.delete(place - AHEAD);
    const arrived = await image.decode().then(
      () => true,
      () => false,
    );
    if (place !== this.place) return;
    if (!arrived) return this.explain(place);
    this.stage.classList.toggle("single", image.naturalWidth === image.naturalHeight);
    this.stage.replaceChildren(image);
    this.ready = true;
  }

  async explain(place) {
    this.pictures.clear();
    const { error = "the server did not answer" } = await fetch(`api/${this.path(place)}`)
      .then((response) => response.json())
      .catch(() => ({}));
    const again = keyButton("", "Try again", () => this.show());
    this.stage.replaceChildren(element("p", {}, `The image cannot be shown: ${error}. `, again));
  }

  /** Only of a picture that is on the screen. */
  answer(answer) {
    if (this.ready) this.send(this.place++, answer);
  }

  back() {
    if (this.place > 0) this.send(--this.place, "");
  }

  send(place, answer) {
    post(this.path(place), { answer });
    this.show();
    emit("posted");
  }
}
