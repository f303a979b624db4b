/** `load`, with its answers kept for the `most` keys that were asked for last. */
export function keepingRecent(most, load) {
  const kept = new Map();
  return (key) => {
    const value = kept.get(key) ?? load(key);
    kept.delete(key);
    kept.set(key, value);
    if (kept.size > most) kept.delete(kept.keys().next().value);
    return value;
  };
}
