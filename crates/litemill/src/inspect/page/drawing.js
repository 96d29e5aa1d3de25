// A signature as boxes, and the boxes as SVG. A constant gets no box: its users' details show it.

const BOX = { height: 42, padding: 14, letters: 30 };
const HEATS = 5;
/** How many times costlier each colour is than the one before. */
const HEAT_STEP = 4;

/** Makes a box for each op, argument and output. Gives those of the body, and all of them in order. */
function makeBoxes(signature, problems, withDerived) {
  const [all, makers] = [[], new Map()];
  const add = (box, parent, inputs, outputs) => {
    Object.assign(box, { parent, inputs, outputs, sources: [], users: [], regions: [] });
    for (const tensor of inputs.filter((tensor) => makers.has(tensor))) connect(makers.get(tensor), box);
    for (const tensor of outputs) makers.set(tensor, box);
    all.push(box);
    return box;
  };
  // A tensor from outside a region enters by the op that holds the region.
  const connect = (source, box) => {
    while (box && box.parent !== source.parent) box = box.parent;
    if (!box || box === source || box.sources.includes(source)) return;
    box.sources.push(source);
    source.users.push(box);
  };
  const isDrawn = (box) => box.kind !== "Argument" || box.users.length > 0;
  const port = (kind, name, tensor) => ({
    kind,
    title: name,
    name,
    note: signature.tensors[tensor].type,
    problems: [],
  });
  const fillRegion = (region, parent) => {
    const argument = (i) => port(parent ? "Argument" : "Input", signature.tensors[i].name, i);
    const boxes = region.arguments.map((tensor) => add(argument(tensor), parent, [], [tensor]));
    for (const op of region.ops.map((index) => signature.ops[index])) {
      const results = op.outputs.map((tensor) => signature.tensors[tensor]);
      const box = { op, kind: op.op, name: op.name, title: op.op.replace(/^[^.]*\./, ""), problems: problems(op) };
      box.note = results.length ? shapeOf(results[0]) + (results.length > 1 ? ", …" : "") : "";
      box.light = results.length > 0 && !op.regions.length && results.every((tensor) => tensor.role === "derived");
      if (box.light && !withDerived) continue;
      boxes.push(add(box, parent, op.inputs, op.outputs));
      box.regions = op.regions.map((inner) => fillRegion(inner, box));
      // The region of a reduction or a sort is not worth its room.
      box.open = op.regions.some((inner) => inner.ops.length > 3);
    }
    const name = (i) => (parent ? `result ${i}` : signature.outputs[i].name);
    region.results.forEach((tensor, i) => {
      // What a region only passes on needs no box.
      if (parent && (makers.get(tensor)?.parent !== parent || !makers.get(tensor).op)) return;
      boxes.push(add(port(parent ? "Result" : "Output", name(i), tensor), parent, [tensor], []));
    });
    return boxes.filter(isDrawn);
  };
  const body = fillRegion(signature.body, undefined);
  return { body, all: all.filter(isDrawn), makers };
}

function ruler(font) {
  const context = Object.assign(document.createElement("canvas").getContext("2d"), { font });
  return (text) => context.measureText(printable(text)).width;
}

const [titleWidth, noteWidth] = [ruler("600 13px system-ui"), ruler("10.5px monospace")];

/** Lays boxes out and draws them, with the regions of those that are open. Gives the group and its size. */
function draw(boxes) {
  for (const box of boxes) {
    const marker = box.regions.length ? (box.open ? "▾ " : "▸ ") : "";
    const [title, note] = [marker + clip(box.title, BOX.letters), clip(box.note, BOX.letters)];
    const inner = box.open ? box.regions.map(draw) : [];
    const framed = (size) => size + 2 * BOX.padding;
    const across = inner.reduce((sum, region) => sum + framed(region.width) + BOX.padding, BOX.padding);
    const down = inner.reduce((most, region) => Math.max(most, framed(region.height) + BOX.padding), 0);
    const label = Math.max(titleWidth(title), noteWidth(note), 56);
    Object.assign(box, { width: Math.ceil(Math.max(framed(label), across)), height: BOX.height + down, edges: [] });

    const [width, height] = [box.width, box.height];
    const text = (attributes, words) => svg("text", { x: width / 2, ...attributes }, words);
    box.element = svg(
      "g",
      {},
      svg("rect", { width, height }),
      text({ y: note ? 18 : 26 }, title),
      text({ y: 33, class: "note" }, note),
    );
    box.element.box = box;
    let x = (width - across) / 2 + BOX.padding;
    for (const region of inner) {
      const frame = { class: "region", x, y: BOX.height, width: framed(region.width), height: down - BOX.padding };
      region.group.setAttribute("transform", `translate(${x + BOX.padding},${BOX.height + BOX.padding})`);
      box.element.append(svg("rect", frame), region.group);
      for (const child of region.boxes) child.shift = x + BOX.padding;
      x += frame.width + BOX.padding;
    }
  }
  const { width, height, edges } = layOut(boxes);
  const paths = edges.map(({ from, to, path }) => {
    const element = svg("path", { class: "edge", d: path });
    from.edges.push(element);
    to.edges.push(element);
    return element;
  });
  for (const box of boxes) {
    box.element.setAttribute("transform", `translate(${box.x - box.width / 2},${box.y - box.height / 2})`);
  }
  return {
    boxes,
    width,
    height,
    group: svg(
      "g",
      {},
      svg("g", {}, paths),
      boxes.map((box) => box.element),
    ),
  };
}

/** The middle of a box's label in the scene, or of the closed op that hides it. */
function locate(box) {
  const own = { x: box.x, y: box.y - (box.height - BOX.height) / 2 };
  if (!box.parent) return own;
  const outer = locate(box.parent);
  if (!box.parent.open) return outer;
  return { x: outer.x - box.parent.width / 2 + box.shift + own.x, y: outer.y + BOX.height / 2 + BOX.padding + own.y };
}

/** From 0 for no cost to `HEATS` for nearly the highest. */
function heat(cost, highest) {
  return cost > 0 ? Math.max(1, HEATS - Math.floor(Math.log(highest / cost) / Math.log(HEAT_STEP))) : 0;
}
