// Dragging, pinching, the wheel and clicks on a canvas, in its own screen px.
const STILL = 4; // px that a click may move

export function watchGestures(canvas, { pan, zoom, click }) {
  const pointers = new Map();
  let travelled = 0;
  const placeOf = (event) => {
    const { left, top } = canvas.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  };
  const spanOf = ([first, second]) => Math.hypot(first[0] - second[0], first[1] - second[1]);

  canvas.onpointerdown = (event) => {
    if (event.button) return;
    if (!pointers.size) travelled = 0;
    pointers.set(event.pointerId, placeOf(event));
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    const [before, now] = [pointers.get(event.pointerId), placeOf(event)];
    if (!before) return;
    const span = pointers.size === 2 && spanOf([...pointers.values()]);
    pointers.set(event.pointerId, now);
    travelled += spanOf([before, now]);
    if (span) zoom(spanOf([...pointers.values()]) / span, now);
    else if (travelled > STILL) pan(now[0] - before[0], now[1] - before[1]);
  };
  canvas.onpointerup = (event) => {
    if (pointers.delete(event.pointerId) && travelled <= STILL) click(placeOf(event));
  };
  canvas.onpointercancel = (event) => pointers.delete(event.pointerId);
  canvas.ondblclick = (event) => zoom(2, placeOf(event));
  const onWheel = (event) => {
    event.preventDefault();
    zoom(2 ** (-Math.max(-120, Math.min(120, event.deltaY)) / 240), placeOf(event));
  };
  canvas.addEventListener("wheel", onWheel, { passive: false });
}
