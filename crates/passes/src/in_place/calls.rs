//! Which functions name which.

use litemill_ir::{Graph, Module, Node, Op};
use rustc_hash::FxHashMap;

use super::facts::Within;

pub struct CallGraph {
    /// The nodes that name each function.
    pub users: Vec<Vec<Within<Node>>>,
    /// Each function after all that name it, but for those that a cycle reaches.
    pub callers_first: Vec<usize>,
    /// Those others.
    pub in_cycles: Vec<usize>,
}

impl CallGraph {
    pub fn of(module: &Module) -> CallGraph {
        let numbers = FxHashMap::from_iter(module.functions.iter().map(|function| &function.name).zip(0..));
        let count = module.functions.len();
        let (mut users, mut callees) = (vec![Vec::new(); count], vec![Vec::<usize>::new(); count]);
        for (caller, function) in module.functions.iter().enumerate() {
            for node in function.graph.walk(Graph::ENTRY) {
                let Op::Foreign(op) = &function.graph[node].op else { continue };
                for &callee in op.attrs.functions().into_iter().filter_map(|name| numbers.get(name)) {
                    users[callee].push((caller, node));
                    callees[caller].push(callee);
                }
            }
        }
        let mut waiting = Vec::from_iter(users.iter().map(Vec::len));
        let mut callers_first = Vec::from_iter((0..count).filter(|&number| waiting[number] == 0));
        let mut next = 0;
        while let Some(&caller) = callers_first.get(next) {
            for &callee in &callees[caller] {
                waiting[callee] -= 1;
                callers_first.extend((waiting[callee] == 0).then_some(callee));
            }
            next += 1;
        }
        CallGraph { users, callers_first, in_cycles: (0..count).filter(|&number| waiting[number] > 0).collect() }
    }
}
