//! Variables: which of them change, and the ops that read and write them.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use litemill_ir::{ElementType, Error, Loc, Module, Op, Refusal, Type, Variable};
use rustc_hash::FxHashMap;
use smol_str::{SmolStr, format_smolstr};

use super::indexing::{Update, scatter, scatter_rows};
use super::prelude::*;

/// What the functions of one module share while they are lifted.
#[derive(Default)]
pub struct State {
    variables: Mutex<FxHashMap<SmolStr, Variable>>,
    /// The variables that are not taken for constants.
    changing: BTreeSet<SmolStr>,
    written: Mutex<BTreeSet<SmolStr>>,
    /// What the elements that are pushed on each stack have in common.
    stack_elements: Mutex<FxHashMap<SmolStr, Type>>,
    table_types: Mutex<FxHashMap<SmolStr, [DType; 2]>>,
    /// The keys and the values of each table that the initializer filled.
    tables: Mutex<FxHashMap<SmolStr, [Tensor; 2]>>,
    /// While the initializer is lifted, its writes take effect at once.
    initializing: bool,
    failed_initializers: Mutex<Vec<Refusal>>,
    /// Whether only types are wanted, so that a value may be left unknown.
    pub is_for_types: bool,
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl State {
    pub fn new(module: &Module) -> State {
        let variables = module.variables.iter().map(|variable| (variable.name.clone(), variable.clone()));
        State { variables: Mutex::new(variables.collect()), ..State::default() }
    }

    /// Takes no variable for a constant.
    pub fn all_changing(self) -> State {
        let changing = lock(&self.variables).keys().cloned().collect();
        State { changing, ..self }
    }

    pub fn for_types(self) -> State {
        State { is_for_types: true, ..self }
    }

    pub fn initializing(&mut self, initializing: bool) -> &State {
        self.initializing = initializing;
        self
    }

    pub fn set_failed_initializers(&self, refusals: Vec<Refusal>) {
        *lock(&self.failed_initializers) = refusals;
    }

    /// Notes a core op that uses a variable, which therefore stays one.
    pub fn observe(&self, op: &Op) {
        if let Op::Read(Read { variable, .. }) | Op::Write(Write { variable }) = op {
            lock(&self.written).insert(variable.clone());
        }
    }

    /// Stops taking for constants the variables that were written, and says whether there were new ones.
    pub fn adopt_writes(&mut self) -> bool {
        let before = self.changing.len();
        self.changing.append(&mut lock(&self.written));
        self.changing.len() > before
    }

    pub fn into_written_variables(self) -> Vec<Variable> {
        self.changing.iter().filter_map(|name| lock(&self.variables).remove(name)).collect()
    }

    /// The error for something that should have been filled when the model was loaded.
    fn never_filled(&self, what: &str, name: &str) -> Error {
        let name = name.trim_start_matches(UNSAVED);
        match lock(&self.failed_initializers).first() {
            Some(Refusal { op, reason, loc }) => {
                error!("the {what} '{name}' has no value; its initializer has {op} at {loc}: {reason}")
            }
            None => error!("the {what} '{name}' has no value in the checkpoint, and nothing initializes it"),
        }
    }

    pub fn declare_variable(&self, name: SmolStr, ty: Type, initial: Tensor) {
        lock(&self.variables).insert(name.clone(), Variable { name, ty, initial });
    }

    /// The type of a stack's elements, widened to take one that is `pushed`.
    pub fn stack_element(&self, stack: SmolStr, pushed: Option<Type>) -> Result<Type> {
        let mut all = lock(&self.stack_elements);
        let joined = match (all.remove(&stack), pushed.as_ref().map(Type::without_symbols)) {
            (Some(known), Some(pushed)) => known.join(&pushed)?,
            (known, pushed) => known.or(pushed).ok_or_else(|| error!("nothing was pushed on the stack"))?,
        };
        Ok(all.entry(stack).or_insert(joined).clone())
    }

    pub fn declare_table(&self, name: SmolStr, types: [DType; 2]) {
        lock(&self.table_types).insert(name, types);
    }

    /// The types of a table's keys and values.
    pub fn table_types(&self, name: &str) -> Result<[DType; 2]> {
        lock(&self.table_types).get(name).copied().ok_or_else(|| error!("an operand is not a table"))
    }

    pub fn table(&self, name: &str) -> Result<[Tensor; 2]> {
        lock(&self.tables).get(name).cloned().ok_or_else(|| self.never_filled("table", name))
    }

    pub fn fill_table(&self, name: SmolStr, contents: [Tensor; 2]) -> Result<()> {
        ensure!(self.initializing, "a table can be filled only when the model is loaded");
        lock(&self.tables).insert(name, contents);
        Ok(())
    }

    fn variable(&self, name: &str) -> Result<Variable> {
        lock(&self.variables).get(name).cloned().ok_or_else(|| self.never_filled("variable", name))
    }
}

/// Keeps the name of a resource that the checkpoint lacks apart from the names of those that it has.
const UNSAVED: &str = "unsaved:";

pub fn handle<'b>(n: &Node<'_, 'b>) -> Result<Val<'b>> {
    if n.state.is_for_types {
        return n.unknown();
    }
    let (graph, node) = n.site.source();
    let name = match (n.attrs.get("variable"), n.attr_or("shared_name", SmolStr::default())?, &graph[node].loc) {
        (Ok(saved), ..) => saved,
        (_, shared, Loc::Name(own)) if shared.is_empty() => format_smolstr!("{UNSAVED}{own}"),
        (_, shared, _) => format_smolstr!("{UNSAVED}{shared}"),
    };
    Ok(n.b.emit(Handle { name }, &[]))
}

pub fn name_of(handle: Val) -> Result<SmolStr> {
    handle
        .def()
        .map(|(Handle { name }, [])| name)
        .ok_or_else(|| error!("which resource it uses is decided only at run time"))
}

pub fn read<'b>(n: &Node<'_, 'b>, handle: Val<'b>) -> Result<Val<'b>> {
    if n.state.is_for_types {
        return match (handle.ty().dtype(), handle.ty().element().map(ElementType::held)) {
            (Some(_), _) => Ok(handle),
            (_, Some([held])) => Ok(n.b.unknown(held.clone())),
            _ => Err(error!("what the variable holds is not known")),
        };
    }
    let Variable { name, ty, initial } = n.state.variable(&name_of(handle)?)?;
    Ok(if n.state.changing.contains(&name) {
        n.b.emit(Read { variable: name, ty }, &[])
    } else {
        n.b.constant(initial)
    })
}

/// Gives the handle, as TF1's assignments do.
pub fn write<'b>(n: &Node<'_, 'b>, handle: Val<'b>, value: Val<'b>) -> Result<Vec<Val<'b>>> {
    if n.state.is_for_types {
        return Ok(vec![handle; n.result_count()]);
    }
    let name = name_of(handle)?;
    if n.state.initializing {
        let initial = value.constant().ok_or_else(|| error!("the value is not a constant"))?;
        let declared = n.state.variable(&name).ok().map(|variable| variable.ty);
        n.state.declare_variable(
            name,
            declared.filter(|ty| ty.is_compatible(&value.ty())).unwrap_or(value.ty()),
            initial,
        );
    } else {
        let ty = n.state.variable(&name)?.ty;
        ensure!(ty.is_compatible(&value.ty()), "the variable '{name}' is {ty}, but is given {}", value.ty());
        lock(&n.state.written).insert(name.clone());
        n.b.emit_all(Write { variable: name }, &[value])?;
    }
    Ok(vec![handle; n.result_count()])
}

pub fn change<'b>(
    n: &Node<'_, 'b>,
    handle: Val<'b>,
    new: impl FnOnce(Val<'b>) -> Result<Val<'b>>,
) -> Result<Vec<Val<'b>>> {
    write(n, handle, new(read(n, handle)?)?)
}

lifts!(match op {
    VarHandleOp | VariableV2 | Variable => |n, []| handle(n)?,
    ReadVariableOp => |n, [handle]| read(n, handle)?,
    VariableShape => |n, [handle]| super::creation::shape_of(read(n, handle)?, n.dtype(0)?),
    VarIsInitializedOp | IsVariableInitialized =>
        |n, [handle]| n.b.scalar(DType::Bool, n.state.is_for_types || n.state.variable(&name_of(handle)?).is_ok()),
    DisableCopyOnRead => |_, [_]| (),
    AssignVariableOp | Assign => |n, [handle, value]| write(n, handle, value)?,
    AssignAddVariableOp | AssignAdd => |n, [handle, value]| change(n, handle, |old| Ok(old + value))?,
    AssignSubVariableOp | AssignSub => |n, [handle, value]| change(n, handle, |old| Ok(old - value))?,
    ResourceGather => |n, [handle, indices]| {
        let batch_dims = super::indexing::batch_dims(n, indices)?;
        read(n, handle)?.binary(Gather { axis: batch_dims, batch_dims }, super::indexing::index(indices))
    },
    ResourceGatherNd => |n, [handle, indices]| read(n, handle)?.binary(GatherNd, super::indexing::index(indices)),
    ResourceScatterUpdate
    | ResourceScatterAdd
    | ResourceScatterSub
    | ResourceScatterMul
    | ResourceScatterMin
    | ResourceScatterMax
    | ScatterUpdate
    | ScatterAdd
    | ScatterSub => |n, [handle, indices, updates]| {
        change(n, handle, |old| scatter_rows(old, indices, updates, Update::of(n.name)))?
    },
    ResourceScatterNdUpdate
    | ResourceScatterNdAdd
    | ResourceScatterNdSub
    | ResourceScatterNdMin
    | ResourceScatterNdMax => |n, [handle, indices, updates]| {
        change(n, handle, |old| Ok(scatter(old, indices, updates, Update::of(n.name))))?
    },
    ResourceStridedSliceAssign => |n, [handle, begin, end, strides, value]| {
        change(n, handle, |old| {
            super::slicing::Strided::new(n, &old.shape(), [begin, end, strides])?.assign(old, value)
        })?
    },

    ResourceApplyGradientDescent | ApplyGradientDescent =>
        |n, [weight, rate, gradient]| change(n, weight, |old| Ok(old - gradient * rate))?,
    ResourceApplyMomentum => |n, [weight, sum, rate, gradient, momentum]| {
        let new = read(n, sum)? * momentum + gradient;
        write(n, sum, new)?;
        let step = if n.flag("use_nesterov")? { gradient + new * momentum } else { new };
        change(n, weight, |old| Ok(old - step * rate))?
    },
    ResourceApplyKerasMomentum => |n, [weight, sum, rate, gradient, momentum]| {
        let new = read(n, sum)? * momentum - gradient * rate;
        write(n, sum, new)?;
        let step = if n.flag("use_nesterov")? { new * momentum - gradient * rate } else { new };
        change(n, weight, |old| Ok(old + step))?
    },
    ResourceApplyAdam => |n, [weight, first, second, power1, power2, rate, beta1, beta2, epsilon, gradient]| {
        let average = |handle, sample, beta| {
            let old = read(n, handle)?;
            let new = old + (sample - old) * (1.0 - beta);
            write(n, handle, new).map(|_| new)
        };
        let (mean, square) = (average(first, gradient, beta1)?, average(second, gradient.square(), beta2)?);
        let direction = if n.flag("use_nesterov")? { gradient * (1.0 - beta1) + mean * beta1 } else { mean };
        let rate = rate * (1.0 - power2).sqrt() / (1.0 - power1);
        change(n, weight, |old| Ok(old - direction * rate / (square.sqrt() + epsilon)))?
    },
});
