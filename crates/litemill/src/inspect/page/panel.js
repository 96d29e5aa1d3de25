// The panel beside the graph: a summary of the signature, or the details of one box.

function row(label, value, note, action) {
  const parts = [html("span", {}, label), html("span", {}, value), note && html("small", {}, note)];
  return Object.assign(html(action ? "button" : "div", { class: "row" }, parts), { onclick: action });
}

/** Nothing, if it has no rows. */
const section = (title, rows) => rows.some(Boolean) && [html("h3", {}, title), rows];
const button = (label, onclick) => Object.assign(html("button", {}, label), { onclick });

function summary({ signature, all }) {
  const metric = byId("metric").value;
  const assumed = Object.entries(signature.assumed).map(([name, value]) => `${name} = ${value}`);
  if (signature.ops.some((op) => op.open_loop)) assumed.push("one turn of each loop whose length is not known");
  const peak = all.find((box) => box.op && box.op === signature.ops[signature.peak_op]);
  const ports = (kind) =>
    all.filter((box) => box.kind === kind).map((box) => row(box.name, box.note, "", () => select(box)));
  const problems = (list) =>
    [...Map.groupBy(list, (problem) => problem.reason)].map(([reason, same]) =>
      row(reason, counted(same.length, "op"), [...new Set(same.map(({ op }) => op))].join(", "), () => find(reason)),
    );
  return [
    html("h2", {}, signature.names.join(", ")),
    assumed.length > 0 && html("p", {}, `The counts assume ${assumed.join(", ")}.`),
    section("Totals", [
      row("Ops", grouped(signature.ops.length)),
      row("Parameters", grouped(signature.parameters)),
      row("Multiply-adds", grouped(signature.multiply_adds), signature.multiply_adds_formula),
      row("Read and written", scaled(signature.bytes, "B")),
      row("Peak activations", scaled(signature.peak_activation_bytes, "B"), "", peak && (() => select(peak))),
      report.oldest_runtime && row("Oldest runtime", report.oldest_runtime),
    ]),
    section("Inputs", ports("Input")),
    section("Outputs", ports("Output")),
    section(
      "Storage",
      signature.storage.map((group) => row(`${group.format} ${group.role}s`, scaled(group.bytes, "B"))),
    ),
    section("litemill cannot convert", problems(report.refused)),
    Object.entries(report.targets).map(([target, list]) =>
      section(`Target ${target}`, list.length ? problems(list) : [html("p", {}, "It takes every op.")]),
    ),
    section(
      "Ops",
      signature.op_types.map((type) =>
        row(`${type.op} × ${type.count}`, amount(metric, type[metric]), "", () => find(type.op)),
      ),
    ),
    section(
      "Keys",
      KEY_HELP.map(([keys, meaning]) => row(meaning, keys)),
    ),
  ];
}

function details(box, { signature, makers, all }) {
  const { op } = box;
  const cost = (metric, figure) => {
    const share = op[metric] / signature[metric];
    return share > 0 ? `${figure}  (${share < 0.001 ? "<0.1" : (100 * share).toFixed(1)}%)` : figure;
  };
  const input = (index) => {
    const [tensor, maker] = [signature.tensors[index], makers.get(index)];
    const note = [clip(tensor.name, 100), tensor.values].filter(Boolean).join(" = ");
    return row(maker?.title ?? tensor.role, tensor.type, note, maker && (() => select(maker)));
  };
  const output = (index) => row(scaled(signature.tensors[index].bytes, "B"), signature.tensors[index].type);
  const users = all.filter((other) => other.inputs.some((tensor) => box.outputs.includes(tensor)));
  return [
    button("Summary", () => select()),
    box.regions.length > 0 && button(box.open ? "Close" : "Open", () => toggle(box)),
    html("h2", {}, box.kind),
    html("p", {}, box.name),
    box.problems.map((problem) => html("p", { class: "problem" }, problem.text)),
    op &&
      section("Cost", [
        op.multiply_adds > 0 && row("Multiply-adds", cost("multiply_adds", grouped(op.multiply_adds))),
        row("Read and written", cost("bytes", scaled(op.bytes, "B"))),
        op.runs > 1 && row("Runs", counted(op.runs, "time")),
        op.open_loop && html("p", {}, "The length of the loop is not known, so one turn is counted."),
      ]),
    section("Inputs", box.inputs.map(input)),
    section("Outputs", box.outputs.map(output)),
    section(
      "Used by",
      users.map((user) => row(user.title, user.note, "", () => select(user))),
    ),
    section(
      "Attributes",
      Object.entries(op?.attributes ?? {}).map(([name, value]) => row(name, value)),
    ),
  ];
}
