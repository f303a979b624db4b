// The orders in which a gallery lists objects. Each takes a list of objects for each field.

/** The first of each list, then the second of each, and so on. */
export function inTurn(lists) {
  const taken = [];
  let left = lists.filter((list) => list.length);
  for (let turn = 0; left.length; turn++) {
    for (const list of left) taken.push(list[turn]);
    left = left.filter((list) => list.length > turn + 1);
  }
  return taken;
}

/** From the middle outwards, since the first objects of a field lie along its top edge. */
function fromMiddle(list) {
  const middle = Math.floor(list.length / 2);
  return inTurn([list.slice(middle), list.slice(0, middle).reverse()]);
}

function spread(lists) {
  const byGroup = new Map();
  for (const list of lists.filter((list) => list.length)) {
    const { group } = list[0].field;
    if (!byGroup.has(group)) byGroup.set(group, []);
    byGroup.get(group).push(fromMiddle(list));
  }
  return inTurn([...byGroup.values()].map(inTurn));
}

export const ORDERS = {
  spread: { text: "Even sample", of: spread },
  lowest: {
    text: "Lowest score first",
    of: (lists) => lists.flat().sort((a, b) => (a.score ?? 2) - (b.score ?? 2)),
  },
  highest: {
    text: "Highest score first",
    of: (lists) => lists.flat().sort((a, b) => (b.score ?? -1) - (a.score ?? -1)),
  },
  listed: { text: "Table order", of: (lists) => lists.flat() },
};
