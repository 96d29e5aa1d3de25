//! Tells what a new list or a variable holds from how it is used, which inference from operands cannot.

use litemill_ir::{Block, ElementType, Graph, Module, Node, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::lift::is_lifted;

/// The types of the other values must have been inferred. Says whether any type has changed.
pub fn refine_holders(module: &mut Module) -> bool {
    let mut has_changed = false;
    for graph in module.functions.iter_mut().filter(|own| !own.has_blocks()).map(|function| &mut function.graph) {
        let nodes = graph.walk(Graph::ENTRY);
        let parents = nodes.iter().flat_map(|&node| graph[node].regions().iter().map(move |&region| (region, node)));
        let (parents, places) = (parents.collect(), nodes.iter().copied().zip(0..).collect());
        for node in nodes {
            let &[holder] = graph[node].results() else { continue };
            let held = match graph[node].op.name() {
                "tf.EmptyTensorList" | "tf.TensorListReserve" => written(graph, holder, &parents),
                "tf.VarHandleOp" => assigned(graph, holder, &places),
                _ => None,
            };
            if let Some(ty) = held.and_then(|held| holding(&graph[holder].ty, held)) {
                has_changed |= std::mem::replace(&mut graph[holder].ty, ty) != graph[holder].ty;
            }
        }
    }
    has_changed
}

fn holding(ty: &Type, held: Type) -> Option<Type> {
    ty.meet(&Type::Tensor(ElementType::Holding(ty.element_name()?.into(), [held].into()), None))
}

fn join_all(mut types: impl Iterator<Item = Type>) -> Option<Type> {
    let first = types.next()?;
    types.try_fold(first, |all, one| all.join(&one).ok())
}

/// What the elements have in common, in all lists that are made of this one.
fn written(graph: &Graph, list: Value, parents: &FxHashMap<Block, Node>) -> Option<Type> {
    let (mut pending, mut seen, mut elements) = (vec![list], FxHashSet::default(), Vec::new());
    while let Some(list) = pending.pop() {
        for user in graph[list].users() {
            let (data, op) = (&graph[user], graph[user].op.name().trim_start_matches("tf."));
            let positions = (0..data.operands().len()).filter(|&index| data.operands()[index] == list);
            let same_places = |node: Node| positions.filter_map(move |index| graph[node].results().get(index));
            let later: Vec<&Value> = match op {
                "While" | "WhileRegion" | "IdentityN" => same_places(user).collect(),
                "Yield" | "tf_executor.yield" | "tf_device.return" => {
                    same_places(*parents.get(&data.block()?)?).collect()
                }
                _ if is_lifted(op) && data.op.attrs().functions().is_empty() => {
                    let is_list = |value: &&Value| graph[**value].ty.element_name() == graph[list].ty.element_name();
                    data.results().iter().filter(is_list).collect()
                }
                _ => return None,
            };
            let writes =
                ["SetItem", "PushBack", "ExistingList", "While", "WhileRegion"].iter().any(|end| op.ends_with(end));
            for &later in later.into_iter().filter(|&&later| seen.insert(later)) {
                if writes {
                    elements.push(graph[later].ty.element()?.held().first()?.clone());
                }
                pending.push(later);
            }
        }
    }
    join_all(elements.into_iter())
}

/// What all values have in common that can be seen through a variable's handle.
fn assigned(graph: &Graph, handle: Value, places: &FxHashMap<Node, usize>) -> Option<Type> {
    let mut users = Vec::from_iter(graph[handle].users());
    users.sort_by_key(|user| places[user]);
    let (mut is_assigned, mut types) = (false, Vec::new());
    for user in users.into_iter().map(|user| &graph[user]) {
        match (user.op.name(), user.operands(), user.results()) {
            ("tf.AssignVariableOp", &[_, value], _) => {
                is_assigned |= user.block() == graph[graph[handle].node()?].block();
                types.push(graph[value].ty.clone());
            }
            ("tf.ReadVariableOp", _, &[value]) => types.extend((!is_assigned).then(|| graph[value].ty.clone())),
            _ => return None,
        }
    }
    join_all(types.into_iter())
}
