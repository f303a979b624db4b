const bus = new EventTarget();
const relayed = new Set();

export function on(name, handler) {
  bus.addEventListener(name, (event) => handler(event.detail));
}

export function emit(name, detail = null) {
  bus.dispatchEvent(new CustomEvent(name, { detail }));
}

/** Have `node` told of an event whenever it is in the page. Nothing keeps it alive afterwards. */
export function follow(node, name, handler) {
  node.classList.add(`follows-${name}`);
  node.addEventListener(`page:${name}`, (event) => handler(event.detail));
  if (!relayed.has(name)) {
    relayed.add(name);
    on(name, (detail) => {
      for (const follower of document.querySelectorAll(`.follows-${name}`)) {
        follower.dispatchEvent(new CustomEvent(`page:${name}`, { detail }));
      }
    });
  }
  return node;
}
