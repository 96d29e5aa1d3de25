//! What a pass that leaves ops in their dialect must know of them, beside their lifts.

use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use litemill_tensor::Tensor;

use crate::ops::Const;
use crate::{
    Attrs, Block, Builder, Effect, ElementType, Foreign, Graph, Module, Op, Translate, Type, Val, Value, attrs,
};

pub struct Dialect {
    /// What the names of its ops start with, before the dot.
    pub names: &'static [&'static str],
    /// The role of an op, by its whole name, and the effect that it has apart from its regions and functions.
    pub classify: fn(&str) -> (Role, Effect),
    /// The op that gives its attribute `value`.
    pub constant: &'static str,
    /// The op that gives its operand a compatible type.
    pub cast: &'static str,
    /// Whether an operand may have any type that is compatible with the one that the op was written for.
    pub is_lenient: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Its lift, if it has one, says all that it does.
    Plain,
    /// Runs the function that this attribute names, on its operands.
    Call(&'static str),
    /// Runs one of its regions or functions, which its first operand chooses.
    Branch,
    /// Runs its regions or functions on the values that they declare, once or in a loop.
    Scope,
    /// Says more than its lift does, to a gradient or a device for one, so nothing may take its place.
    Mark,
    /// Needs its operands to have just the types that they have, as the back edge of a loop of TF1 does.
    Exact,
}

impl Role {
    /// Whether the op's lift runs its regions and functions just as they are written.
    pub fn is_control(self) -> bool {
        matches!(self, Role::Call(_) | Role::Branch | Role::Scope)
    }
}

/// Lifts that run only to learn types and constants. They may hold a value in a form of their own, as a list is held.
pub trait Supposing: Translate {
    /// A value of which only the type is known.
    fn suppose<'b>(&self, b: &'b Builder, ty: &Type) -> Val<'b>;

    /// The type of a value of the source, with the shape that its op always gives it, as a handle has.
    fn declared(&self, graph: &Graph, value: Value) -> Type;

    fn type_of(&self, x: Val) -> Type;

    /// The same value, once it is known to have a type that is at least as precise as its own.
    fn sharpen<'b>(&self, x: Val<'b>, ty: &Type) -> Val<'b>;
}

/// Also stands for every dialect that is not known.
static BUILTIN: Dialect = Dialect {
    names: &[],
    classify: |name| match name {
        "func.call" => (Role::Call("callee"), Effect::None),
        "func.constant" => (Role::Plain, Effect::None),
        _ => (Role::Plain, Effect::Write),
    },
    constant: "arith.constant",
    cast: "tensor.cast",
    is_lenient: false,
};

/// All the dialects that are known.
#[derive(Clone, Copy)]
pub struct Dialects(pub &'static [&'static [Dialect]]);

impl Dialects {
    pub fn of(self, op: &Op) -> &'static Dialect {
        let name = op.name().split('.').next().unwrap_or_default();
        self.0.iter().copied().flatten().find(|dialect| dialect.names.contains(&name)).unwrap_or(&BUILTIN)
    }

    pub fn role(self, op: &Op) -> Role {
        match op {
            Op::Foreign(own) => (self.of(op).classify)(&own.name).0,
            Op::If(_) => Role::Branch,
            Op::While(_) => Role::Scope,
            _ => Role::Plain,
        }
    }

    /// The function that an op does nothing but call.
    pub fn callee(self, op: &Op) -> Option<&SmolStr> {
        let (Op::Foreign(call), Role::Call(attribute)) = (op, self.role(op)) else { return None };
        call.attrs.find(attribute)?.function()
    }

    /// A constant in the dialect of another op.
    pub fn constant(self, like: &Op, value: Tensor) -> Op {
        match like.core() {
            Some(_) => Const { value }.into(),
            None => pure(self.of(like).constant, attrs! { value: value }),
        }
    }

    /// A cast between compatible types, likewise.
    pub fn cast(self, like: &Op) -> Op {
        pure(self.of(like).cast, Attrs::default())
    }

    /// Gives each foreign op its effect, with that of the functions that it names. As it is read, it has all.
    pub fn mark_effects(self, module: &mut Module) {
        let count = module.functions.len();
        let numbers: FxHashMap<SmolStr, usize> = module.functions.iter().map(|own| own.name.clone()).zip(0..).collect();
        let (mut effects, mut callers, mut calls) = (Vec::new(), vec![Vec::new(); count], Vec::new());
        for (caller, function) in module.functions.iter_mut().enumerate() {
            let graph = &mut function.graph;
            for node in graph.walk(Graph::ENTRY) {
                let classify = self.of(&graph[node].op).classify;
                // A reference of TF1 is read when it is used.
                let is_reference = |ty: &Type| ty.element().is_some_and(ElementType::is_reference);
                let reads = graph[node].operands().iter().any(|&operand| is_reference(&graph[operand].ty));
                let Op::Foreign(op) = &mut graph[node].op else { continue };
                op.effect = classify(&op.name).1.max(if reads { Effect::Read } else { Effect::None });
                for callee in Vec::from_iter(op.attrs.functions().into_iter().map(|name| numbers.get(name))) {
                    match callee {
                        Some(&callee) => {
                            callers[callee].push(caller);
                            calls.push((caller, node, callee));
                        }
                        None => op.effect = Effect::Write,
                    }
                }
            }
            effects.push(graph.effect_of(Graph::ENTRY));
        }
        let mut raised = Vec::from_iter(0..count);
        while let Some(callee) = raised.pop() {
            for &caller in &callers[callee] {
                if effects[caller] < effects[callee] {
                    effects[caller] = effects[callee];
                    raised.push(caller);
                }
            }
        }
        for (caller, node, callee) in calls {
            if let Op::Foreign(op) = &mut module.functions[caller].graph[node].op {
                op.effect = op.effect.max(effects[callee]);
            }
        }
    }
}

fn pure(name: &'static str, attrs: Attrs) -> Op {
    Foreign { name: SmolStr::new_static(name), attrs, effect: Effect::None }.into()
}

impl Graph {
    /// The strongest effect of a block's nodes, without the last.
    fn effect_of(&self, block: Block) -> Effect {
        let has =
            |effect| self.nodes(block).any(|node| self[block].last() != Some(node) && self.has_effect(node, effect));
        [Effect::Write, Effect::Read].into_iter().find(|&effect| has(effect)).unwrap_or(Effect::None)
    }
}
