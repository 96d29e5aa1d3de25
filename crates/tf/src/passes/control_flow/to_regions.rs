//! Gives each op that names functions a region that calls each.

use litemill_ir::{Attr, Graph, Loc, Module, Node, Place, Result, Type, Value, attrs, ensure, error};
use litemill_tensor::DType;
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::{Kind, PAIRS, Pair, Parts, remembered_name};
use crate::passes::{add, each_module, foreign, types_of};

/// The types that each function takes and gives.
type Interfaces = FxHashMap<SmolStr, (Vec<Type>, Vec<Type>)>;

pub fn control_flow_to_regions(module: &mut Module) -> Result<()> {
    each_module(module, &|module| {
        let interfaces = Interfaces::from_iter(module.functions.iter().map(|function| {
            let types = (function.input_types().cloned().collect(), function.output_types().cloned().collect());
            (function.name.clone(), types)
        }));
        for graph in module.functions.iter_mut().map(|function| &mut function.graph) {
            for node in graph.walk(Graph::ENTRY) {
                let name = graph[node].op.name().replacen("tf.Stateless", "tf.", 1);
                if let Some(pair) = PAIRS.iter().find(|pair| pair.functional == name) {
                    convert(graph, node, pair, &interfaces).map_err(|error| error.at(&graph[node].loc))?;
                }
            }
        }
        Ok(())
    })
}

fn convert(graph: &mut Graph, node: Node, pair: &Pair, interfaces: &Interfaces) -> Result<()> {
    let (old, loc) = (graph[node].op.attrs(), graph[node].loc.clone());
    ensure!(graph[node].regions().is_empty(), "{} cannot have regions", pair.functional);
    let mut attrs = pair.carry_over(graph[node].op.name(), &old);
    let mut operands = graph[node].operands().to_vec();
    let passed = match pair.kind {
        Kind::Branch { .. } if operands.is_empty() => return Err(error!("{} has no operands", pair.functional)),
        Kind::Branch { .. } => Some(operands.split_off(1)),
        Kind::Loop | Kind::Stages => None,
    };
    let callees: Vec<(&str, Attr)> = match pair.parts {
        Parts::Each(parts) => parts.iter().map(|&(key, word)| Ok((word, old.get(key)?))).collect::<Result<_>>()?,
        Parts::Listed(key, word) => old.get::<Vec<Attr>>(key)?.into_iter().map(|callee| (word, callee)).collect(),
    };

    let mut regions = Vec::new();
    for (index, (word, callee)) in callees.iter().enumerate() {
        let name = callee.function().ok_or_else(|| error!("the {word} of {} is no function", pair.functional))?;
        let (inputs, outputs) = interfaces.get(name).ok_or_else(|| error!("there is no function '{name}'"))?;
        let region = graph.add_block();
        let own_arguments = || inputs.iter().map(|ty| graph.add_argument(region, ty.clone())).collect();
        let (given, end) = (passed.clone().unwrap_or_else(own_arguments), Place::End(region));
        ensure!(given.len() == inputs.len(), "'{name}' takes {} arguments, not {}", inputs.len(), given.len());
        let arguments = given.into_iter().zip(inputs).map(|(value, ty)| cast(graph, end, value, ty, &loc));
        let arguments = arguments.collect::<Result<Vec<_>>>()?;
        let call = foreign("func.call", attrs! { callee: Attr::Function(name.clone()) });
        let mut results = add(graph, end, call, &arguments, outputs.clone(), &loc);
        if pair.kind == Kind::Loop && index == 0 {
            ensure!(results.len() == 1, "the test '{name}' must give one value, not {}", results.len());
            results[0] = to_bool(graph, end, results[0], &loc);
        }
        add(graph, end, foreign("tf.Yield", attrs! {}), &results, Vec::new(), &loc);
        regions.push(region);
    }
    if pair.kind == (Kind::Branch { is_tested: true }) {
        operands[0] = to_bool(graph, Place::Before(node), operands[0], &loc);
        for (word, name) in callees.iter().filter_map(|(word, callee)| Some((word, callee.function()?))) {
            attrs.set(remembered_name(word), name.clone());
        }
    }
    let results = types_of(graph, graph[node].results());
    let new = graph.add_node(Place::Before(node), foreign(pair.regional, attrs), &operands, results, &regions, loc);
    let values = graph[new].results().to_vec();
    graph.replace_node(node, &values);
    Ok(())
}

/// A call takes just the types that its function declares.
fn cast(graph: &mut Graph, place: Place, value: Value, ty: &Type, loc: &Loc) -> Result<Value> {
    let own = &graph[value].ty;
    if own == ty {
        return Ok(value);
    }
    let are_numbers = own.dtype().is_some() && ty.dtype().is_some();
    ensure!(!are_numbers || own.is_compatible(ty), "an operand is {own}, but the function takes {ty}");
    Ok(add(graph, place, foreign("tf.Cast", attrs! { Truncate: false }), &[value], vec![ty.clone()], loc)[0])
}

fn to_bool(graph: &mut Graph, place: Place, value: Value, loc: &Loc) -> Value {
    match Type::scalar(DType::Bool) {
        boolean if boolean == graph[value].ty => value,
        boolean => add(graph, place, foreign("tf.ToBool", attrs! {}), &[value], vec![boolean], loc)[0],
    }
}
