// A label image as horizontal runs. Outlines follow the edges of its pixels exactly.
import { unpack } from "./packing.js";

export async function unpackShapes(packed) {
  if (!packed) return new Map();
  const steps = await unpack(packed);
  const count = packed.shape[1];
  const [ids, rows, starts, ends] = [0, 1, 2, 3].map((column) => {
    const values = Int32Array.from(steps.subarray(column * count, (column + 1) * count));
    for (let run = 1; run < count; run++) values[run] += values[run - 1];
    return values;
  });
  const shapes = new Map();
  for (let first = 0, last = 1; first < count; last++) {
    if (ids[last] === ids[first]) continue;
    shapes.set(ids[first], new Shape({ rows, starts, ends }, first, last));
    first = last;
  }
  return shapes;
}

class Shape {
  #path = null;

  constructor(runs, first, last) {
    Object.assign(this, { runs, first, last, left: Infinity, top: Infinity, right: 0, bottom: 0 });
    for (let run = first; run < last; run++) {
      this.left = Math.min(this.left, runs.starts[run]);
      this.right = Math.max(this.right, runs.ends[run]);
      this.top = Math.min(this.top, runs.rows[run]);
      this.bottom = Math.max(this.bottom, runs.rows[run] + 1);
    }
  }

  holds(x, y) {
    if (x < this.left || x >= this.right || y < this.top || y >= this.bottom) return false;
    const edges = this.#edgesByRow().get(Math.floor(y)) ?? [];
    return edges.filter((edge) => edge <= x).length % 2 === 1;
  }

  get path() {
    this.#path ??= this.#traced();
    return this.#path;
  }

  #edgesByRow() {
    const { rows, starts, ends } = this.runs;
    const edges = new Map();
    for (let run = this.first; run < this.last; run++) {
      if (!edges.has(rows[run])) edges.set(rows[run], []);
      edges.get(rows[run]).push(starts[run], ends[run]);
    }
    return edges;
  }

  #traced() {
    const edges = this.#edgesByRow();
    const path = new Path2D();
    for (let y = this.top; y <= this.bottom; y++) {
      const here = edges.get(y) ?? [];
      for (const x of here) {
        path.moveTo(x, y);
        path.lineTo(x, y + 1);
      }
      // Sorted together, two rows' edges pair up around the stretches that only one row covers.
      const both = [...here, ...(edges.get(y - 1) ?? [])].sort((a, b) => a - b);
      for (let pair = 0; pair < both.length; pair += 2) {
        if (both[pair] === both[pair + 1]) continue;
        path.moveTo(both[pair], y);
        path.lineTo(both[pair + 1], y);
      }
    }
    return path;
  }
}
