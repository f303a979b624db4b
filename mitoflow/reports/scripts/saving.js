// Files and the clipboard.
import { button, element } from "./dom.js";

export function download(name, content) {
  const href = content instanceof Blob ? URL.createObjectURL(content) : content;
  element("a", { href, download: name }).click();
}

export function copyButton(text) {
  const made = button("Copy", async () => {
    made.textContent = await navigator.clipboard.writeText(text()).then(
      () => "Copied",
      () => "Copy failed",
    );
    setTimeout(() => Object.assign(made, { textContent: "Copy" }), 1500);
  });
  return made;
}

export function downloadPng(name, canvas) {
  canvas.toBlob((blob) => download(name, blob));
}
