export const spaced = (name) => name.replaceAll("_", " ");
export const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

export function numberText(value) {
  if (typeof value !== "number") return typeof value === "boolean" ? (value ? "yes" : "no") : value;
  const digits =
    Math.abs(value) < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 };
  return value.toLocaleString("en", digits);
}

export function counted(count, singular, plural = `${singular}s`) {
  return `${count.toLocaleString("en")} ${count === 1 ? singular : plural}`;
}

export const minutesText = (frame, interval) => `${numberText(frame * interval)} min`;
