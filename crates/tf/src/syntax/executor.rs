//! The short forms of `tf_executor`: a graph, its islands, and the nodes of TF1's control flow.

use litemill_ir::{Attr, Attrs, Node, Result, Type, Value, attrs, ensure};
use litemill_mlir::spelling::{bare, is_bare};
use litemill_mlir::syntax::{Wrapper, has_only_operands, is_flat};
use litemill_mlir::{Parsed, Parser, Printer, Syntax};
use litemill_tensor::DType;

pub const SYNTAX: Syntax = Syntax { dialects: &["tf_executor"], read, write, result_names, properties };

const PREFIX: &str = "tf_executor.";
const CONTROL: &str = "!tf_executor.control";
const TOKEN: &str = "!tf_executor.token";
const FETCH: &str = "tf_executor.fetch";
const ISLAND: Wrapper = Wrapper { keyword: "wraps", terminator: "tf_executor.yield", control: CONTROL };

const OF_ENTER: [&str; 3] = ["frame_name", "parallel_iterations", "is_constant"];
const DEFAULT_ITERATIONS: i64 = 10;
const MAX_OUTPUTS: usize = 1 << 16;

fn result_names(name: &str) -> &'static [&'static str] {
    match &name[PREFIX.len()..] {
        "island" | "_SwitchN" => &["outputs_", "control_"],
        "Switch" => &["false_", "true_", "control_"],
        "Merge" => &["output_", "index_", "control_"],
        "NextIteration.Source" => &["output_", "token_", "control_"],
        "Enter" | "Exit" | "LoopCond" => &["output_", "control_"],
        "ControlTrigger" => &["control_"],
        _ => &[],
    }
}

fn properties(name: &str) -> Option<&'static [&'static str]> {
    Some(match &name[PREFIX.len()..] {
        "Enter" => &OF_ENTER,
        "_SwitchN" => &["num_outs"],
        _ => &[],
    })
}

/// The types of the operands and the results of a node of control flow, given that of its data. Any more operands
/// are control tokens.
fn implied_types(op: &str, data: &Type, outputs: usize) -> Option<(Vec<Type>, Vec<Type>)> {
    let (data, [flag, index]) = (|| data.clone(), [DType::Bool, DType::I32].map(Type::scalar));
    let (operands, results) = match op {
        "Switch" => (vec![data(), flag], vec![data(); 2]),
        "_SwitchN" => (vec![data(), index], vec![data(); outputs]),
        "Merge" => (vec![data(); 2], vec![data(), index]),
        "Enter" | "Exit" | "LoopCond" => (vec![data()], vec![data()]),
        "NextIteration.Source" => (vec![], vec![data(), bare(TOKEN)]),
        "NextIteration.Sink" => return Some((vec![bare(TOKEN), data()], vec![])),
        _ => return None,
    };
    Some((operands, [results, vec![bare(CONTROL)]].concat()))
}

fn read(p: &mut Parser, name: &str, _: usize) -> Option<Result<Parsed>> {
    Some(match name.strip_prefix(PREFIX)? {
        "graph" => graph(p),
        "island" => ISLAND.read(p),
        "fetch" | "yield" => p.terminator(),
        "ControlTrigger" => trigger(p),
        op => implied_types(op, &Type::Handle, 0).map(|_| flow(p, op))?,
    })
}

fn graph(p: &mut Parser) -> Result<Parsed> {
    let region = p.region_ending_in(FETCH, Vec::new())?;
    let fetched = p.graph.yielded(region).iter().map(|&value| p.graph[value].ty.clone());
    let results = fetched.take_while(|ty| !is_bare(ty, CONTROL)).collect();
    Ok(Parsed { attrs: p.optional_dict()?, results, regions: vec![region], ..Parsed::default() })
}

fn trigger(p: &mut Parser) -> Result<Parsed> {
    let operands = p.operands()?;
    p.require_all(&operands, &bare(CONTROL))?;
    Ok(Parsed { attrs: p.optional_dict()?, operands, results: vec![bare(CONTROL)], ..Parsed::default() })
}

/// `[%token] %operands [settings] : type {attributes}`, where the type is that of the data, or that of a function.
fn flow(p: &mut Parser, op: &str) -> Result<Parsed> {
    let mut operands = [p.optional_operands(["[", "]"])?, p.operands()?].concat();
    let (mut attrs, mut outputs) = (Attrs::default(), 0);
    if op == "Enter" {
        let frame = p.expect("frame").and_then(|()| p.string_attr())?;
        let iterations = if p.eat_word("parallel_iterations") { p.integer()? } else { DEFAULT_ITERATIONS };
        attrs = attrs! { frame_name: frame, parallel_iterations: iterations, is_constant: p.eat_word("constant") };
    } else if op == "_SwitchN" {
        outputs = p.expect("of").and_then(|()| p.count())?;
        ensure!(outputs <= MAX_OUTPUTS, "a switch cannot have {outputs} outputs");
        attrs.set("num_outs", outputs);
        operands.extend(p.optional_operands(["(", ")"])?);
    }
    p.expect(":")?;
    let (mut stated, results) = match p.peek() {
        Some(b'(') => p.function_type()?,
        _ => implied_types(op, &p.ty()?, outputs).unwrap_or_default(),
    };
    stated.resize(stated.len().max(operands.len()), bare(CONTROL));
    p.require_types(&operands, &stated)?;
    attrs.extend(p.optional_dict()?);
    Ok(Parsed { attrs, operands, results, ..Parsed::default() })
}

fn write(p: &mut Printer, node: Node) -> Option<()> {
    let (graph, data) = (p.graph, &p.graph[node]);
    let ty = |&value: &Value| &graph[value].ty;
    match data.op.name().strip_prefix(PREFIX)? {
        "island" => return ISLAND.write(p, node),
        "graph" => {
            let ([], &[region]) = (data.operands(), data.regions()) else { return None };
            let end = graph[region].last().filter(|&last| graph[last].op.name() == FETCH)?;
            let fetched = graph[end].operands().iter().map(ty).take_while(|ty| !is_bare(ty, CONTROL));
            fetched.eq(data.results().iter().map(ty)).then(|| p.text(" "))?;
            p.region(region, true);
        }
        "fetch" | "yield" => has_only_operands(p, node).map(|()| p.typed_operands(node))?,
        "ControlTrigger" => {
            let are_tokens = data.operands().iter().chain(data.results()).all(|value| is_bare(ty(value), CONTROL));
            is_flat(p, node).filter(|()| are_tokens && data.results().len() == 1)?;
            match data.operands() {
                // Or the names of the next op's results would be read as operands.
                [] if p.attrs_of(node).is_empty() => p.text(" {}"),
                [] => (),
                operands => p.values([" ", ""], operands),
            }
        }
        op => return write_flow(p, node, op),
    }
    p.other_attrs(node, &[]);
    Some(())
}

fn write_flow(p: &mut Printer, node: Node, op: &str) -> Option<()> {
    let (graph, operands, results) = (p.graph, p.graph[node].operands(), p.graph[node].results());
    let ty = |&value: &Value| &graph[value].ty;
    let (data, outputs) = (ty(results.first().or(operands.get(1))?), results.len().saturating_sub(1));
    let (taken, given) = is_flat(p, node).and(implied_types(op, data, outputs))?;
    let (inputs, tokens) = operands.split_at_checked(taken.len())?;
    let is_short = inputs.iter().map(ty).eq(&taken)
        && results.iter().map(ty).eq(&given)
        && tokens.iter().all(|token| is_bare(ty(token), CONTROL));
    (is_short || matches!(op, "Switch" | "Merge" | "Enter" | "LoopCond")).then_some(())?;
    match op {
        "Enter" => write_enter(p, node)?,
        "_SwitchN" => {
            p.attr_of(node, "num_outs").filter(|&count| *count == Attr::Int(outputs as i64, DType::I64))?;
            p.values([" ", " of "], inputs);
            p.integer(outputs);
            if !tokens.is_empty() {
                p.values([" (", ")"], tokens);
            }
        }
        "NextIteration.Source" => tokens.is_empty().then_some(())?,
        _ => {
            let (token, others) = operands.split_at(usize::from(op == "NextIteration.Sink"));
            token.iter().for_each(|&token| p.values([" [", "]"], &[token]));
            p.values([" ", ""], others);
        }
    }
    p.text(" : ");
    if is_short {
        p.ty(data)
    } else {
        p.signature(node)
    }
    p.other_attrs(node, properties(graph[node].op.name())?);
    Some(())
}

fn write_enter(p: &mut Printer, node: Node) -> Option<()> {
    let [Some(Attr::String(frame)), Some(&Attr::Int(iterations, DType::I64)), Some(&Attr::Bool(is_constant))] =
        OF_ENTER.map(|name| p.attr_of(node, name))
    else {
        return None;
    };
    p.values([" ", " frame "], p.graph[node].operands());
    p.string(frame);
    if iterations != DEFAULT_ITERATIONS {
        p.text(" parallel_iterations ");
        p.integer(iterations);
    }
    p.text(if is_constant { " constant" } else { "" });
    Some(())
}
