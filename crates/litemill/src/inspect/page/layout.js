// A layered layout, after Sugiyama, with the positions of Brandes and Köpf.

const GAP = { x: 22, y: 26, lane: 12 };
const ORDERING_SWEEPS = 8;

/**
 * Places boxes `{ width, height, sources }`, each of which comes after its sources, by setting their centres `x` and
 * `y`. Gives the size of the whole, and the edges `{ from, to, path }`.
 */
function layOut(boxes) {
  const [layers, routes] = makeLayers(boxes);
  order(layers);
  const width = placeAcross(layers);
  let height = 0;
  for (const layer of layers) {
    const depth = layer.reduce((most, cell) => Math.max(most, cell.box?.height ?? 0), 0);
    for (const cell of layer) {
      Object.assign(cell, { top: height, bottom: height + depth });
      if (cell.box) Object.assign(cell.box, { x: cell.x, y: height + depth / 2 });
    }
    height += depth + GAP.y;
  }
  const edges = routes.map(([from, to, last]) => ({ from: from.box, to: to.box, path: trace(from, to, last) }));
  return { width, height: Math.max(0, height - GAP.y), edges };
}

/** Gives each box a cell in a layer. The long edges from one box share a lane: an empty cell in each layer. */
function makeLayers(boxes) {
  const cell = (box, rank) => ({ box, rank, width: box?.width ?? 0, weight: 0, above: [], below: [], users: [] });
  const cells = new Map();
  for (const box of boxes) {
    const own = cell(
      box,
      box.sources.reduce((rank, source) => Math.max(rank, cells.get(source).rank + 1), 0),
    );
    for (const source of box.sources) cells.get(source).users.push(own);
    cells.set(box, own);
  }
  // A box sinks to its first user if that makes no lane longer.
  for (const own of [...cells.values()].reverse()) {
    const first = own.users.reduce((rank, user) => Math.min(rank, user.rank), Infinity);
    const goesFurther = (source) => source.light || cells.get(source).users.some((user) => user.rank > own.rank);
    if (own.users.length && own.box.sources.every(goesFurther)) own.rank = first - 1;
  }
  const [layers, routes] = [[], []];
  const add = (own) => (layers[own.rank] ??= []).push(own);
  const link = (above, below) => {
    above.below.push(below);
    below.above.push(above);
  };
  for (const own of cells.values()) {
    let last = own;
    add(own);
    for (const user of own.users.sort((a, b) => a.rank - b.rank)) {
      while (last.rank < user.rank - 1) {
        const next = cell(null, last.rank + 1);
        add(next);
        link(last, next);
        last = next;
      }
      link(last, user);
      routes.push([own, user, last]);
    }
  }
  return [layers.filter(Boolean), routes];
}

/** Sorts each layer by where its neighbours are, down and up in turn, and keeps the order with the fewest crossings. */
function order(layers) {
  const number = (layer) => layer.forEach((cell, index) => (cell.index = index));
  layers.forEach(number);
  let best = { crossings: Infinity };
  for (let sweep = 0; sweep < ORDERING_SWEEPS && best.crossings > 0; sweep++) {
    const side = sweep % 2 ? "below" : "above";
    for (const layer of sweep % 2 ? layers.toReversed() : layers) {
      const centre = (cell) => cell[side].reduce((sum, other) => sum + other.index, 0) / cell[side].length;
      const moving = layer
        .filter((cell) => cell[side].length)
        .sort((a, b) => centre(b) - centre(a) || b.index - a.index);
      layer.forEach((cell, index) => (layer[index] = cell[side].length ? moving.pop() : cell));
      number(layer);
    }
    const crossings = layers.reduce((sum, layer) => sum + crossingsBelow(layer), 0);
    if (crossings < best.crossings) best = { crossings, layers: layers.map((layer) => [...layer]) };
  }
  best.layers.forEach((layer, rank) => number((layers[rank] = layer)));
}

/** Counts the steps of an insertion sort of the edges' lower ends. */
function crossingsBelow(layer) {
  const ends = [];
  let crossings = 0;
  for (const end of layer.flatMap((cell) => cell.below.map((other) => other.index).sort((a, b) => a - b))) {
    const place = ends.findLastIndex((other) => other <= end) + 1;
    crossings += ends.length - place;
    ends.splice(place, 0, end);
  }
  return crossings;
}

/** Sets each cell's `x` between those that it gets when the graph is packed to the left and to the right. */
function placeAcross(layers) {
  const cells = layers.flat();
  weigh(cells, "above");
  weigh(cells.toReversed(), "below");
  const trials = [];
  for (const side of ["above", "below"]) {
    for (const sign of [1, -1]) {
      const rows = (side === "above" ? layers : layers.toReversed()).map((row) => (sign > 0 ? row : row.toReversed()));
      const x = pack(rows, align(rows, side, sign));
      trials.push({ sign, xs: cells.map((cell) => sign * x(cell)) });
    }
  }
  const extent = (xs, sign) => cells.reduce((most, cell, i) => Math.max(most, sign * xs[i] + cell.width / 2), 0);
  const narrowest = Math.min(...trials.map(({ xs, sign }) => extent(xs, sign)));
  cells.forEach((cell, i) => {
    const sorted = trials.map(({ xs, sign }) => xs[i] + (sign > 0 ? 0 : narrowest)).sort((a, b) => a - b);
    cell.x = (sorted[1] + sorted[2]) / 2;
  });
  const left = cells.reduce((least, cell) => Math.min(least, cell.x - cell.width / 2), Infinity);
  for (const cell of cells) cell.x -= left;
  return extent(
    cells.map((cell) => cell.x),
    1,
  );
}

/** Adds to each cell's weight the most boxes on a path from it to one side. The heaviest cells are the spine. */
function weigh(cells, side) {
  const lengths = new Map();
  for (const cell of cells) {
    const length = cell[side].reduce((most, other) => Math.max(most, lengths.get(other)), 0);
    lengths.set(cell, length + (cell.box ? 1 : 0));
    cell.weight += length + (cell.box ? 0.5 : 0);
  }
}

function heaviest(cells) {
  const weight = cells.reduce((most, cell) => Math.max(most, cell.weight), 0);
  return cells.filter((cell) => cell.weight === weight);
}

/**
 * Stacks cells into columns that do not cross. Lanes go first, so that they run straight. Two other cells join only if
 * neither has a heavier neighbour, or else each side branch would push all that follows a step to the side.
 */
function align(rows, side, sign) {
  const columns = new Map();
  const place = (cell) => sign * cell.index;
  for (const row of rows) {
    const laneEnd = (cell) => cell[side].find((other) => !other.box);
    const lanes = row.filter((cell) => !cell.box && laneEnd(cell));
    let [taken, nextLane] = [-Infinity, 0];
    for (const cell of row) {
      const isLane = cell === lanes[nextLane];
      if (isLane) nextLane++;
      const limit = isLane || nextLane === lanes.length ? Infinity : place(laneEnd(lanes[nextLane]));
      const isMutual = (other) =>
        other[side === "above" ? "below" : "above"].every(({ weight }) => weight <= cell.weight);
      const all = isLane
        ? [laneEnd(cell)]
        : heaviest(cell[side])
            .filter(isMutual)
            .sort((a, b) => place(a) - place(b));
      const middle = [all[(all.length - 1) >> 1], all[all.length >> 1]];
      const partner = middle.find((other) => other && taken < place(other) && place(other) < limit);
      if (partner) taken = place(partner);
      columns.set(cell, columns.get(partner) ?? { x: 0, before: 0, after: [] });
    }
  }
  return columns;
}

/** Puts each column as far to one side as those before it allow. */
function pack(rows, columns) {
  for (const row of rows) {
    row.forEach((cell, i) => {
      const column = columns.get(cell);
      column.x = Math.max(column.x, cell.width / 2);
      if (i === 0) return;
      const gap = cell.box || row[i - 1].box ? GAP.x : GAP.lane;
      columns.get(row[i - 1]).after.push([column, (row[i - 1].width + cell.width) / 2 + gap]);
      column.before++;
    });
  }
  const ready = [...new Set(columns.values())].filter((column) => column.before === 0);
  for (const column of ready) {
    for (const [next, distance] of column.after) {
      next.x = Math.max(next.x, column.x + distance);
      if (--next.before === 0) ready.push(next);
    }
  }
  return (cell) => columns.get(cell).x;
}

/** The path of an edge whose last cell before `to` is `last`. It bends only between layers, where no box is. */
function trace(from, to, last) {
  const cells = [];
  for (let cell = last; cell !== from; cell = cell.above[0]) cells.push(cell);
  // An edge meets a box on the side that it comes from.
  const port = (cell, other) =>
    cell.x + Math.max(-0.3, Math.min(0.3, (other.x - cell.x) / 900)) * Math.min(cell.width, 160);
  const stops = [...cells.reverse(), { ...to, x: port(to, last) }];
  let previous = { ...from, x: port(from, stops[0]) };
  let path = `M${previous.x},${from.box.y + from.box.height / 2}`;
  for (const stop of stops) {
    const middle = (previous.bottom + stop.top) / 2;
    if (stop.x !== previous.x)
      path += `V${previous.bottom}C${previous.x},${middle} ${stop.x},${middle} ${stop.x},${stop.top}`;
    previous = stop;
  }
  return `${path}V${to.box.y - to.box.height / 2}m-3,-5l3,5l3,-5`;
}
