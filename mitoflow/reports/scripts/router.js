// The part of the address after # names the view, so Back, reloading and bookmarks all work.
import { element } from "./dom.js";
import { emit } from "./events.js";
import { focus, stepThrough } from "./focus.js";

const SCOPES = ["condition", "well", "search"];
const views = new Map();
let resultsScrolledTo = 0;

/** `draw` gets the address's parts, and returns a node. */
export function addView(name, draw) {
  views.set(name, draw);
}

export const address = (parts) => `#${new URLSearchParams(parts)}`;
export const link = (parts, ...content) => element("a", { href: address(parts) }, ...content);
export const partsOf = ({ hash }) => Object.fromEntries(new URLSearchParams(hash.slice(1)));
export const currentParts = () => partsOf(location);

export function go(parts, { replace = false } = {}) {
  if (replace) location.replace(address(parts));
  else location.hash = address(parts);
}

/** Note a view's state in the address without drawing it again. */
export function remember(parts) {
  const merged = Object.entries({ ...currentParts(), ...parts });
  try {
    history.replaceState(null, "", address(merged.filter(([, value]) => value !== null)));
  } catch {
    // A browser refuses this when a key is held down, and the next note makes up for it.
  }
}

function viewName(parts) {
  if (views.has(parts.view)) return parts.view;
  if ("field" in parts) return "field";
  return SCOPES.some((scope) => scope in parts) ? "explore" : "results";
}

export function showView() {
  const parts = currentParts();
  const name = viewName(parts);
  const [results, holder] = ["results", "view"].map((id) => document.getElementById(id));
  if (!results.hidden) resultsScrolledTo = scrollY;
  holder.replaceChildren();
  stepThrough(() => []);
  focus(null);
  results.hidden = name !== "results";
  document.body.dataset.view = name;
  const node = views.get(name)?.(parts);
  if (node) holder.append(node);
  const section = !node && document.getElementById(location.hash.slice(1));
  if (section) section.scrollIntoView();
  else scrollTo(0, node ? 0 : resultsScrolledTo);
  const tab = node ? `#view=${name === "field" ? "fields" : name}` : "#top";
  for (const each of document.querySelectorAll("header nav a")) {
    each.ariaCurrent = each.hash === tab ? "page" : null;
  }
  emit("view", { name });
}
