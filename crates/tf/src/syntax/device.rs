//! The short forms of `tf_device`.

use litemill_ir::{Attr, Node, Result, Value, attrs, ensure};
use litemill_mlir::spelling::{SEGMENTS, segments};
use litemill_mlir::syntax::{is_flat, write_return};
use litemill_mlir::{Parsed, Parser, Printer, Syntax};

pub const SYNTAX: Syntax = Syntax { write, properties, ..Syntax::reading(&["tf_device"], read) };

const RETURN: &str = "tf_device.return";
const MAX_RESULTS: usize = 1 << 20;

fn read(p: &mut Parser, name: &str, _: usize) -> Option<Result<Parsed>> {
    Some(match name {
        RETURN => p.terminator(),
        "tf_device.replicate" => replicate(p),
        "tf_device.remote_run" => remote_run(p, name),
        _ => transfer(p, peer_attribute(name)?),
    })
}

fn properties(name: &str) -> Option<&'static [&'static str]> {
    Some(match name {
        "tf_device.replicate" => &["devices", "n", SEGMENTS],
        "tf_device.remote_run" => &["callee", "host"],
        _ => peer_attribute(name).map(|_| &["dst_host", "key", "src_host"])?,
    })
}

/// The attribute that names the other end of a transfer between hosts.
fn peer_attribute(name: &str) -> Option<&'static str> {
    match name {
        "tf_device.send" => Some("dst_host"),
        "tf_device.receive" => Some("src_host"),
        _ => None,
    }
}

/// `[%sent] "key" "host" {attributes} : type`
fn transfer(p: &mut Parser, peer: &str) -> Result<Parsed> {
    let (operands, mut attrs) = (p.operands()?, attrs! { key: p.string_attr()? });
    attrs.set(peer, p.string_attr()?);
    attrs.extend(p.optional_dict()?);
    let ty = p.expect(":").and_then(|()| p.ty())?;
    p.require_all(&operands, &ty)?;
    Ok(Parsed { attrs, results: Vec::from_iter(operands.is_empty().then_some(ty)), operands, ..Parsed::default() })
}

/// `"host" @function(%arguments) {attributes} : types`
fn remote_run(p: &mut Parser, name: &str) -> Result<Parsed> {
    let attrs = attrs! { host: p.string_attr()?, callee: p.symbol_attr()? };
    p.generic_op(name, attrs)
}

/// `([%one, %other] as %replicated: type, %shared as %packed: type, ...) {attributes} {...}`
fn replicate(p: &mut Parser) -> Result<Parsed> {
    let input = |p: &mut Parser<'_, '_>| match p.peek() {
        Some(b'[') => p.optional_operands(["[", "]"]).map(|values| (false, values)),
        _ => p.operand().map(|value| (true, vec![value])),
    };
    let mut inputs = Vec::new();
    if p.eat("(") && !p.eat(")") {
        inputs = p.several(|p| Ok((input(p)?, p.expect("as").and_then(|()| p.argument())?.0)))?;
        p.expect(")")?;
    }
    // The operands and the arguments of the replicated inputs come first.
    inputs.sort_by_key(|((is_packed, _), _)| *is_packed);
    let (mut attrs, mut operands, mut arguments, mut counts) = (p.dict()?, Vec::new(), Vec::new(), [0, 0]);
    let replicas: usize = attrs.get("n")?;
    ensure!(replicas >= 2, "there must be at least 2 replicas, not {replicas}");
    for ((is_packed, values), argument) in inputs {
        ensure!(is_packed || values.len() == replicas, "an input has {} values for {replicas} replicas", values.len());
        p.require_all(&values, &argument.1)?;
        counts[usize::from(is_packed)] += values.len();
        operands.extend(values);
        arguments.push(argument);
    }
    if attrs.find(SEGMENTS).is_none() {
        attrs.set(SEGMENTS, segments(counts));
    }
    let region = p.region_ending_in(RETURN, arguments)?;
    let returned = p.graph.yielded(region);
    ensure!(returned.len() * replicas <= MAX_RESULTS, "{replicas} replicas have too many results");
    let results = returned.iter().flat_map(|&value| vec![p.graph[value].ty.clone(); replicas]).collect();
    Ok(Parsed { attrs, operands, results, regions: vec![region] })
}

fn write(p: &mut Printer, node: Node) -> Option<()> {
    let (graph, data) = (p.graph, &p.graph[node]);
    let string = |name| p.attr_of(node, name).filter(|attr| matches!(attr, Attr::String(_)));
    match data.op.name() {
        RETURN => return write_return(p, node),
        "tf_device.replicate" => return write_replicate(p, node),
        "tf_device.remote_run" => {
            let callee =
                is_flat(p, node).and(p.attr_of(node, "callee")).filter(|attr| matches!(attr, Attr::Function(_)))?;
            [string("host")?, callee].into_iter().for_each(|attr| p.list([" ", ""], [attr], Printer::attr));
            p.generic_tail(node, &["host", "callee"]);
        }
        name => {
            let peer = is_flat(p, node).and(peer_attribute(name))?;
            let ((&[value], [], "dst_host") | ([], &[value], "src_host")) = (data.operands(), data.results(), peer)
            else {
                return None;
            };
            let strings = [string("key")?, string(peer)?];
            data.operands().iter().for_each(|&sent| p.values([" ", ""], &[sent]));
            strings.into_iter().for_each(|attr| p.list([" ", ""], [attr], Printer::attr));
            p.other_attrs(node, &["key", peer]);
            p.list([" : ", ""], [&graph[value].ty], Printer::ty);
        }
    }
    Some(())
}

fn write_replicate(p: &mut Printer, node: Node) -> Option<()> {
    let (graph, data, attrs) = (p.graph, &p.graph[node], p.attrs_of(node));
    let (&[region], Ok(replicas @ 2..), Ok([first, _])) =
        (data.regions(), attrs.get("n"), attrs.get::<[usize; 2]>(SEGMENTS))
    else {
        return None;
    };
    let ty = |&value: &Value| &graph[value].ty;
    let (replicated, packed) = data.operands().split_at_checked(first).filter(|_| first % replicas == 0)?;
    let (inputs, arguments) =
        (Vec::from_iter(replicated.chunks(replicas).chain(packed.chunks(1))), graph[region].arguments());
    let end = graph[region].last().filter(|&last| graph[last].op.name() == RETURN)?;
    let returned = graph[end].operands().iter().flat_map(|value| std::iter::repeat_n(ty(value), replicas));
    let fits = inputs.len() == arguments.len()
        && inputs.iter().zip(arguments).all(|(values, argument)| values.iter().all(|value| ty(value) == ty(argument)));
    (fits && returned.eq(data.results().iter().map(ty))).then_some(())?;
    if !inputs.is_empty() {
        p.list(["(", ")"], inputs.into_iter().zip(arguments), |p, (values, &argument)| {
            p.values(if values.len() > 1 { ["[", "] as "] } else { ["", " as "] }, values);
            p.argument(argument);
        });
    }
    p.other_attrs(node, &[SEGMENTS]);
    p.text(" ");
    p.region(region, false);
    Some(())
}
