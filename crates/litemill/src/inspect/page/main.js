// What is shown, selected and found, and the controls that change it.

const report = JSON.parse(byId("report").textContent);

const KEY_HELP = [
  ["drag, wheel", "Pan"],
  ["Ctrl+wheel, +, -", "Zoom"],
  ["0", "Show all"],
  ["/", "Find"],
  ["Enter, Shift+Enter", "Next, previous match"],
  ["↑ ↓", "Source, user"],
  ["← →", "Previous, next op"],
  ["Space, double click", "Open or close regions"],
  ["Esc", "Back to this summary"],
];

/** The signature that is shown, with its boxes. */
let shown;

/** What keeps each op from being converted, or from running on a target. */
const problemsByName = Map.groupBy(
  [[undefined, report.refused], ...Object.entries(report.targets)].flatMap(([target, list]) =>
    list.map(({ op, name, reason }) => ({
      name,
      target,
      text: `${target ?? "litemill"} does not take ${op}: ${reason}`,
    })),
  ),
  (problem) => problem.name,
);

function problemsOf(op) {
  const all = (op.name && problemsByName.get(op.name)) || [];
  return [...new Map(all.map((problem) => [problem.text, problem])).values()];
}

function show() {
  const signature = report.signatures[byId("signature").selectedIndex];
  shown = { signature, ...makeBoxes(signature, problemsOf, byId("derived").checked), matches: [] };
  redraw();
  camera.fit();
  // A large model starts at its top, at a size that can be read.
  if (camera.zoom < 0.6) {
    const top = shown.body.reduce((top, box) => (box.y < top.y ? box : top));
    camera.move({
      x: camera.scene.width > byId("view").clientWidth ? top.x : camera.x,
      y: byId("view").clientHeight / 2 - 40,
      zoom: 1,
    });
  }
  select();
  find(byId("search").value);
}

function redraw() {
  camera.scene = draw(shown.body);
  replace(byId("scene"), camera.scene.group);
  paint();
}

/** Colours the boxes, the legend and the strip. */
function paint() {
  const { all, matches, selected } = shown;
  const metric = byId("metric").value;
  const isMarked = (box) => box.problems.some(({ target }) => !target || target === byId("target").value);
  const own = (box) => box.op?.[metric] ?? 0;
  const whole = (box) => box.regions.flat().reduce((sum, inner) => sum + whole(inner), own(box));
  const highest = all.reduce((most, box) => Math.max(most, own(box)), 1);
  const [bars, found] = [new Map(), new Set(matches)];
  const bar = (kind, box, from, to) =>
    bars.set(kind, `${bars.get(kind) ?? ""}M${from},${locate(box).y / camera.scene.height}H${to}`);
  for (const box of all) {
    const level = Math.min(HEATS, heat(box.open ? own(box) : whole(box), highest));
    const flags = {
      port: !box.op,
      derived: box.light,
      problem: isMarked(box),
      match: found.has(box),
      selected: box === selected,
    };
    box.element?.setAttribute(
      "class",
      ["node", `heat${level}`, ...Object.keys(flags).filter((flag) => flags[flag])].join(" "),
    );
    if (own(box) > 0) bar(`heat${heat(own(box), highest)}`, box, 0, 0.1 + (0.7 * own(box)) / highest);
    if (found.has(box)) bar("found", box, 0.85, 1);
  }
  replace(
    byId("bars"),
    [...bars].sort().map(([kind, d]) => svg("path", { class: kind, d })),
  );
  const limit = (level) => (level ? `≤ ${amount(metric, Math.ceil(highest / HEAT_STEP ** (HEATS - level)))}` : "0");
  const swatches = Array.from({ length: HEATS + 1 }, (_, level) =>
    html("span", { class: `heat${level}` }, limit(level)),
  );
  replace(byId("legend"), swatches, all.some(isMarked) && html("span", { class: "problem" }, "not taken"));
}

/** Shows a box's details, or with none, the summary. */
function select(box) {
  const closed = [];
  for (let outer = box?.parent; outer; outer = outer.parent) if (!outer.open) closed.push(outer);
  closed.forEach((outer) => (outer.open = true));
  if (closed.length) redraw();
  for (const [each, isOn] of [
    [shown.selected, false],
    [box, true],
  ]) {
    each?.element.classList.toggle("selected", isOn);
    for (const edge of each?.edges ?? []) {
      edge.classList.toggle("lit", isOn);
      // Edges share lanes, so it must be drawn last.
      edge.parentNode.append(edge);
    }
  }
  shown.selected = box;
  replace(byId("panel"), box ? details(box, shown) : summary(shown));
  byId("panel").scrollTop = 0;
  const [position, total] = [shown.matches.indexOf(box) + 1, shown.matches.length];
  byId("matches").value = position
    ? `${position} of ${total}`
    : byId("search").value.trim() && `${total || "none"} found`;
  if (box) camera.reveal(locate(box));
}

function toggle(box) {
  if (!box?.regions.length) return;
  box.open = !box.open;
  redraw();
  select(box);
}

/** Finds the boxes that have every word in their op, name or problems, or in the names and types of their tensors. */
function find(query) {
  const words = (byId("search").value = query).toLowerCase().split(/\s+/).filter(Boolean);
  const describe = (box) => {
    const tensors = [...box.outputs, ...box.inputs.filter((i) => !shown.makers.has(i))].map(
      (i) => shown.signature.tensors[i],
    );
    return [
      box.kind,
      box.name,
      box.note,
      ...box.problems.map(({ text }) => text),
      ...tensors.flatMap((tensor) => [tensor.name, tensor.type]),
    ]
      .join(" ")
      .toLowerCase();
  };
  const has = (box) => words.every((word) => (box.words ??= describe(box)).includes(word));
  // The whole name of an op finds that op alone.
  const exact = shown.all.filter((box) => box.kind === query);
  shown.matches = exact.length ? exact : shown.all.filter((box) => words.length && has(box));
  paint();
  select(shown.matches[0] ?? shown.selected);
}

/** Selects the box that is `step` places on in a list, going round. */
function advance(boxes, step) {
  const position = boxes.indexOf(shown.selected);
  if (boxes.length) select(boxes.at(position < 0 ? Math.min(step, 0) : (position + step) % boxes.length));
}

const along = (side) => select(shown.selected ? (shown.selected[side][0] ?? shown.selected) : shown.all[0]);
const KEYS = {
  "/": () => byId("search").select(),
  "+": () => camera.zoomBy(1.4),
  "=": () => camera.zoomBy(1.4),
  "-": () => camera.zoomBy(1 / 1.4),
  0: () => camera.fit(),
  " ": () => toggle(shown.selected),
  Enter: (event) => advance(shown.matches, event.shiftKey ? -1 : 1),
  Escape() {
    byId("view").focus();
    select();
  },
  ArrowUp: () => along("sources"),
  ArrowDown: () => along("users"),
  ArrowLeft: () => advance(shown.all, -1),
  ArrowRight: () => advance(shown.all, 1),
};

document.onkeydown = (event) => {
  const { key, target } = event;
  if (!KEYS[key] || event.ctrlKey || event.metaKey || event.altKey) return;
  const controlsThatNeedIt = { Enter: "button, select", " ": "button, select, input" }[key] ?? "#search, select";
  if (key !== "Escape" && target.matches(controlsThatNeedIt)) return;
  event.preventDefault();
  KEYS[key](event);
};

const boxAt = (event) => event.target.closest(".node")?.box;
follow(
  byId("view"),
  (now, last) => camera.pan(last.clientX - now.clientX, last.clientY - now.clientY),
  (event) => select(boxAt(event)),
);
byId("view").ondblclick = () => toggle(shown.selected);
byId("view").onwheel = (event) => {
  event.preventDefault();
  if (event.ctrlKey || event.metaKey) camera.zoomBy(2 ** Math.max(-0.5, Math.min(0.5, -event.deltaY / 100)), event);
  else camera.pan(event.deltaX, event.deltaY);
};

function jump(event) {
  const { top, height } = byId("strip").getBoundingClientRect();
  const y = ((event.clientY - top) / height) * camera.scene.height;
  const nearest = shown.body.reduce((best, box) => (Math.abs(box.y - y) < Math.abs(best.y - y) ? box : best), {
    y: Infinity,
  });
  camera.move({ y });
  if (camera.zoom >= FAR) camera.reveal({ x: nearest.x ?? camera.x, y });
}
follow(byId("strip"), jump, jump);

byId("search").oninput = (event) => find(event.target.value);
byId("next").onclick = () => advance(shown.matches, 1);
byId("previous").onclick = () => advance(shown.matches, -1);
byId("zoom-in").onclick = KEYS["+"];
byId("zoom-out").onclick = KEYS["-"];
byId("fit").onclick = KEYS[0];
byId("signature").onchange = byId("derived").onchange = show;
byId("metric").onchange = byId("target").onchange = () => {
  paint();
  select(shown.selected);
};
byId("theme").onclick = () => {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
};
window.onresize = () => camera.move({});

document.title = printable(report.model);
replace(byId("model"), report.model);
replace(
  byId("signature"),
  report.signatures.map((signature) => html("option", {}, signature.names.join(", "))),
);
byId("signature").hidden = report.signatures.length < 2;
replace(
  byId("target"),
  Object.keys(report.targets).map((target) => html("option", {}, target)),
);
byId("target").parentNode.hidden = !byId("target").length;
byId("metric").value = report.signatures.some((signature) => signature.multiply_adds > 0) ? "multiply_adds" : "bytes";
show();
