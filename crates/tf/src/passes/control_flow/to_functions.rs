//! Makes a function of each region of control flow, unless the region only calls one.

use litemill_ir::ops::Terminator;
use litemill_ir::{Attr, Attrs, Block, Function, Graph, Module, Node, Place, Result, Value, ValueMap, bail, ensure};
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::{SmolStr, format_smolstr};

use super::{Kind, PAIRS, Pair, Parts, remembered_name};
use crate::passes::{SEGMENTS, attr, each_module, foreign, inside_out, is_constant, made_by, segments, types_of};

pub fn control_flow_to_functions(module: &mut Module) -> Result<()> {
    each_module(module, &|module| {
        let symbols = module.ops.nodes(Graph::ENTRY).filter_map(|node| attr(&module.ops, node, "sym_name"));
        let symbols = symbols.filter_map(|name| name.read("sym_name").ok());
        let taken = module.functions.iter().map(|function| function.name.clone()).chain(symbols).collect();
        let mut outlined = Outlined { functions: Vec::new(), taken, counts: FxHashMap::default(), clashes: 0 };
        for graph in module.functions.iter_mut().map(|function| &mut function.graph) {
            for node in inside_out(graph, Graph::ENTRY) {
                if let Some(pair) = PAIRS.iter().find(|pair| pair.regional == graph[node].op.name()) {
                    convert(graph, node, pair, &mut outlined).map_err(|error| error.at(&graph[node].loc))?;
                }
            }
        }
        module.functions.splice(..0, outlined.functions.into_iter().rev());
        Ok(())
    })
}

/// The functions that are new, and what keeps their names apart.
struct Outlined {
    functions: Vec<Function>,
    taken: FxHashSet<SmolStr>,
    /// How many ops of each name had their regions outlined.
    counts: FxHashMap<&'static str, usize>,
    clashes: usize,
}

impl Outlined {
    fn stem(&mut self, op: &'static str) -> SmolStr {
        let count = self.counts.entry(op).or_default();
        match std::mem::replace(count, *count + 1) {
            0 => op.into(),
            earlier => format_smolstr!("{op}{earlier}"),
        }
    }

    fn add(&mut self, mut function: Function) -> SmolStr {
        let wanted = function.name.clone();
        while !self.taken.insert(function.name.clone()) {
            function.name = format_smolstr!("{wanted}_{}", self.clashes);
            self.clashes += 1;
        }
        self.functions.push_mut(function).name.clone()
    }
}

/// A region, and what its function takes and gives.
struct Part {
    region: Block,
    /// What the function takes after the region's own arguments.
    captured: Vec<Value>,
    results: Vec<Value>,
    /// A function that does the same, if there is one.
    existing: Option<SmolStr>,
}

fn convert(graph: &mut Graph, node: Node, pair: &Pair, outlined: &mut Outlined) -> Result<()> {
    check(graph, node, pair)?;
    let (regions, loc) = (graph[node].regions().to_vec(), graph[node].loc.clone());
    let mut attrs = pair.carry_over(pair.regional, &graph[node].op.attrs());
    attrs.set("_xla_propagate_compile_time_consts", true);
    let (mut operands, mut results) = (graph[node].operands().to_vec(), types_of(graph, graph[node].results()));
    let mut test = None;
    let parts = match pair.kind {
        Kind::Branch { is_tested } => {
            // The form with functions tests a value of any type.
            test = made_by(graph, operands[0], "tf.ToBool").filter(|&test| is_tested && is_unary(graph, test));
            operands = test.map_or(operands, |test| graph[test].operands().to_vec());
            let parts = branches(graph, &regions);
            operands.extend(&parts[0].captured);
            parts
        }
        Kind::Loop => {
            let parts = test_and_body(graph, [regions[0], regions[1]])?;
            operands.extend(&parts[0].captured);
            results.extend(types_of(graph, &parts[0].captured));
            parts
        }
        Kind::Stages => stages(graph, &regions, &mut operands, &mut attrs)?,
    };
    if results.len() != graph[node].results().len() {
        attrs.remove("_output_shapes");
    }

    let (mut stem, mut callees) = (None, Vec::new());
    for (index, part) in parts.into_iter().enumerate() {
        let word = match pair.parts {
            Parts::Each(parts) => parts[index].1.into(),
            Parts::Listed(_, word) => format!("{word}{index}"),
        };
        let remembered = attrs.remove(&remembered_name(&word)).and_then(|name| name.read::<SmolStr>(&word).ok());
        callees.push(Attr::Function(part.existing.clone().unwrap_or_else(|| {
            let name = remembered.filter(|name| !name.is_empty()).unwrap_or_else(|| {
                format_smolstr!("{}_{word}", stem.get_or_insert_with(|| outlined.stem(pair.regional)))
            });
            outlined.add(Function { name, graph: outline(graph, &part), loc: loc.clone(), ..Function::default() })
        })));
    }
    match pair.parts {
        Parts::Each(parts) => parts.iter().zip(callees).for_each(|(&(key, _), callee)| attrs.set(key, callee)),
        Parts::Listed(key, _) => attrs.set(key, callees),
    }
    let new = graph.add_node(Place::Before(node), foreign(pair.functional, attrs), &operands, results, &[], loc);
    let values = graph[new].results().to_vec();
    graph.replace_node(node, &values);
    test.filter(|&test| !graph.is_used(test)).into_iter().for_each(|test| graph.erase(test));
    Ok(())
}

/// What the conversion relies on.
fn check(graph: &Graph, node: Node, pair: &Pair) -> Result<()> {
    let (name, regions, operands) = (pair.regional, graph[node].regions(), graph[node].operands().len());
    let expected = if let Parts::Each(parts) = pair.parts { parts.len() } else { regions.len().max(1) };
    ensure!(regions.len() == expected, "{name} must have {expected} regions, not {}", regions.len());
    let yields = |&region: &Block| graph[region].last().is_some_and(|last| graph[last].op.name() == "tf.Yield");
    ensure!(regions.iter().all(yields), "each region of {name} must end in tf.Yield");
    let arguments = match pair.kind {
        Kind::Branch { .. } if operands != 1 => bail!("{name} takes one operand, not {operands}"),
        Kind::Branch { .. } => 0,
        Kind::Loop => operands,
        Kind::Stages => return Ok(()),
    };
    let takes_them = |&region: &Block| graph[region].arguments().len() == arguments;
    ensure!(regions.iter().all(takes_them), "each region of {name} must take {arguments} arguments");
    Ok(())
}

/// Every branch takes the same values, so existing functions serve only if all do.
fn branches(graph: &Graph, regions: &[Block]) -> Vec<Part> {
    let calls = Option::<Vec<_>>::from_iter(regions.iter().map(|&one| sole_call(graph, one, graph.yielded(one))));
    let calls = calls.filter(|calls| calls.iter().all(|(_, arguments)| *arguments == calls[0].1));
    let captured = calls.as_ref().map_or_else(|| variable_captures(graph, regions), |calls| calls[0].1.clone());
    let part = |(index, &region): (usize, &Block)| {
        let existing = calls.as_ref().map(|calls| calls[index].0.clone());
        Part { region, captured: captured.clone(), results: graph.yielded(region).to_vec(), existing }
    };
    regions.iter().enumerate().map(part).collect()
}

/// What a loop captures becomes more state, which its body passes on.
fn test_and_body(graph: &Graph, [test, body]: [Block; 2]) -> Result<Vec<Part>> {
    let Some((&condition, passed_on)) = graph.yielded(test).split_first() else { bail!("the test yields nothing") };
    let is_plain = passed_on.is_empty() || passed_on == graph[test].arguments();
    ensure!(is_plain, "a test that changes the loop's values cannot be a function");
    let captured = variable_captures(graph, &[test, body]);
    let (mut test, mut body) = (Part::new(graph, test, &captured), Part::new(graph, body, &captured));
    test.results = vec![condition];
    body.results.extend(&captured);
    test.find_existing(graph, true);
    body.find_existing(graph, false);
    Ok(vec![test, body])
}

/// What a stage captures joins its own list of operands.
fn stages(graph: &Graph, regions: &[Block], operands: &mut Vec<Value>, attrs: &mut Attrs) -> Result<Vec<Part>> {
    let mut sizes: Vec<usize> = attrs.get(SEGMENTS)?;
    let fits = sizes.len() == regions.len() && sizes.iter().sum::<usize>() == operands.len();
    ensure!(fits, "{SEGMENTS} is {sizes:?}, for {} regions and {} operands", regions.len(), operands.len());
    let (mut parts, mut end) = (Vec::new(), 0);
    for (&region, size) in regions.iter().zip(&mut sizes) {
        let part = parts.push_mut(Part::new(graph, region, &variable_captures(graph, &[region])));
        part.find_existing(graph, false);
        operands.splice(end + *size..end + *size, part.captured.iter().copied());
        *size += part.captured.len();
        end += *size;
    }
    attrs.set(SEGMENTS, segments(&sizes));
    Ok(parts)
}

impl Part {
    fn new(graph: &Graph, region: Block, captured: &[Value]) -> Part {
        Part { region, captured: captured.to_vec(), results: graph.yielded(region).to_vec(), existing: None }
    }

    fn arguments(&self, graph: &Graph) -> Vec<Value> {
        [graph[self.region].arguments(), &self.captured].concat()
    }

    /// The function of a test may give a value of any type.
    fn find_existing(&mut self, graph: &Graph, is_test: bool) {
        let to_bool = self.results.first().and_then(|&result| made_by(graph, result, "tf.ToBool"));
        let results = to_bool.filter(|_| is_test).map_or(&self.results[..], |node| graph[node].operands());
        let call = sole_call(graph, self.region, results);
        self.existing = call.filter(|(_, arguments)| *arguments == self.arguments(graph)).map(|(callee, _)| callee);
    }
}

/// The function whose call gives just `results`, and its arguments, if the region does no more but change their types.
fn sole_call(graph: &Graph, region: Block, results: &[Value]) -> Option<(SmolStr, Vec<Value>)> {
    let keeps_value = |node: Node| {
        let (data, ty) = (&graph[node], |value: Value| &graph[value].ty);
        data.op.name() == "tf.Cast"
            && is_unary(graph, node)
            && ty(data.operands()[0]).is_compatible(ty(data.results()[0]))
    };
    let is_last_test = |node: Node| graph[node].op.name() == "tf.ToBool" && graph[node].operands() == results;
    let mut others = graph.body(region).into_iter().filter(|&node| !keeps_value(node) && !is_last_test(node));
    let (Some(call), None) = (others.next(), others.next()) else { return None };
    let callee = attr(graph, call, "callee").filter(|_| graph[call].op.name() == "func.call")?.function()?;
    let uncast = |&argument: &Value| {
        let inner = |value: Value| graph[value].node().filter(|&node| graph[node].block() == Some(region));
        let earlier =
            |&value: &Value| inner(value).filter(|&node| keeps_value(node)).map(|node| graph[node].operands()[0]);
        let first = std::iter::successors(Some(argument), earlier).last()?;
        (inner(first).is_none() && graph[first].ty.is_compatible(&graph[argument].ty)).then_some(first)
    };
    let arguments = graph[call].operands().iter().map(uncast).collect::<Option<_>>()?;
    (graph[call].results() == results).then(|| (callee.clone(), arguments))
}

fn is_unary(graph: &Graph, node: Node) -> bool {
    (graph[node].operands().len(), graph[node].results().len(), graph[node].regions().len()) == (1, 1, 0)
}

fn constant_of(graph: &Graph, value: Value) -> Option<Node> {
    graph[value].node().filter(|&node| is_constant(graph, node))
}

fn variable_captures(graph: &Graph, regions: &[Block]) -> Vec<Value> {
    graph.captures(regions).into_iter().filter(|&value| constant_of(graph, value).is_none()).collect()
}

/// The body of a part's function, which has its own copy of each constant that the region captures.
fn outline(graph: &Graph, part: &Part) -> Graph {
    let (mut body, end) = (Graph::default(), Place::End(Graph::ENTRY));
    let argument = |value: Value| (value, body.add_argument(Graph::ENTRY, graph[value].ty.clone()));
    let mut map = ValueMap::from_iter(part.arguments(graph).into_iter().map(argument));
    let constants = graph.captures(&[part.region]).into_iter().filter_map(|value| constant_of(graph, value));
    body.copy_nodes(end, graph, &Vec::from_iter(constants.chain(graph.body(part.region))), &mut map);
    let results = Vec::from_iter(part.results.iter().map(|result| map[result]));
    let loc = graph[part.region].last().map(|last| graph[last].loc.clone()).unwrap_or_default();
    body.add_node(end, Terminator::Return.into(), &results, [], &[], loc);
    body
}
