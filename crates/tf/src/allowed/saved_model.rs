//! What a module must be to stand for a SavedModel: which functions are exported, and where their arguments come from.

use litemill_ir::{Attr, Attrs, Foreign, Function, Graph, Loc, Module, Op, Result, Type, bail, ensure, error};
use litemill_mlir::spelling::{ARGUMENT_ATTRS, RESULT_ATTRS};
use litemill_tensor::DType;
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

const SEMANTICS: &str = "tf_saved_model.semantics";
const UNDER_CONSTRUCTION: &str = "tf_saved_model.under_construction";
const EXPORTED_NAMES: &str = "tf_saved_model.exported_names";
const INITIALIZER_TYPE: &str = "tf_saved_model.initializer_type";
const INDEX_PATH: &str = "tf_saved_model.index_path";
const BOUND_INPUT: &str = "tf_saved_model.bound_input";
const GLOBAL: &str = "tf_saved_model.global_tensor";
const INITIALIZER: &str = "tf_saved_model.session_initializer";

/// Checks a module and those in it, if they have the attribute that asks for it.
pub fn check_saved_model(module: &Module) -> Result<()> {
    if module.attrs.find(SEMANTICS).is_some() {
        Checker::new(module).check()?;
    }
    module.modules.iter().try_for_each(check_saved_model)
}

struct Checker<'a> {
    module: &'a Module,
    functions: FxHashMap<&'a str, &'a Function>,
    /// The ops outside the functions, by their names.
    symbols: FxHashMap<SmolStr, &'a Foreign>,
    /// The exported names, and the kinds of initializer, that were seen so far.
    taken: FxHashSet<(&'static str, SmolStr)>,
}

fn foreign_ops(graph: &Graph) -> impl Iterator<Item = (&Foreign, &Loc)> {
    graph.nodes_since(0).filter_map(|node| match &graph[node].op {
        Op::Foreign(op) => Some((op, &graph[node].loc)),
        _ => None,
    })
}

fn exported_names(attrs: &Attrs) -> Result<Vec<SmolStr>> {
    attrs.find(EXPORTED_NAMES).map_or(Ok(Vec::new()), |names| names.read(EXPORTED_NAMES))
}

fn is_exported(function: &Function) -> bool {
    exported_names(&function.attrs).is_ok_and(|names| !names.is_empty())
}

impl<'a> Checker<'a> {
    fn new(module: &'a Module) -> Checker<'a> {
        let symbols = foreign_ops(&module.ops).filter_map(|(op, _)| Some((op.attrs.get("sym_name").ok()?, op)));
        Checker { module, functions: module.functions_by_name(), symbols: symbols.collect(), taken: Default::default() }
    }

    fn check(mut self) -> Result<()> {
        let place =
            |subject: String, loc| move |cause: litemill_ir::Error| error!("{subject}: {}", cause.message).at(loc);
        for (op, loc) in foreign_ops(&self.module.ops) {
            self.check_op(op).map_err(place(op.name.to_string(), loc))?;
        }
        for function in &self.module.functions {
            self.check_function(function).map_err(place(format!("@{}", function.name), &function.loc))?;
            for (op, loc) in foreign_ops(&function.graph) {
                self.check_callees(op).map_err(place(op.name.to_string(), loc))?;
            }
        }
        Ok(())
    }

    fn take(&mut self, what: &'static str, name: SmolStr) -> Result<()> {
        ensure!(self.taken.insert((what, name.clone())), "the {what} '{name}' comes twice");
        Ok(())
    }

    fn check_op(&mut self, op: &Foreign) -> Result<()> {
        let names = exported_names(&op.attrs)?;
        ensure!(names.is_empty() || op.name == GLOBAL, "only a function or a global tensor can be exported");
        names.into_iter().try_for_each(|name| self.take("exported name", name))?;
        if op.name == GLOBAL {
            let ty: Type = op.attrs.get("type")?;
            if let Some(Attr::Tensor(value)) = op.attrs.find("value") {
                ensure!(ty.has_shape_like(&Type::of(value)), "its type is {ty}, but it holds {}", Type::of(value));
            }
            let is_fixed = ty.static_shape().is_some() || op.attrs.find("is_mutable").is_some();
            ensure!(is_fixed, "it cannot change, so its type cannot be {ty}");
        } else if op.name == INITIALIZER {
            self.take("op", op.name.clone())?;
            for name in op.attrs.functions() {
                let Some(function) = self.functions.get(name.as_str()) else { bail!("there is no function '{name}'") };
                ensure!(function.output_types().len() == 0, "the initializer '{name}' cannot have results");
                let count = exported_names(&function.attrs)?.len();
                ensure!(count == 1, "the initializer '{name}' must have one exported name, not {count}");
            }
        }
        Ok(())
    }

    fn check_callees(&self, op: &Foreign) -> Result<()> {
        for callee in op.attrs.functions().into_iter().filter_map(|name| self.functions.get(name.as_str())) {
            ensure!(!is_exported(callee), "'{}' is exported, so it cannot be called", callee.name);
        }
        Ok(())
    }

    fn check_function(&mut self, function: &Function) -> Result<()> {
        exported_names(&function.attrs)?.into_iter().try_for_each(|name| self.take("exported name", name))?;
        if let Some(kind) = function.attrs.find(INITIALIZER_TYPE) {
            let kind: SmolStr = kind.read(INITIALIZER_TYPE)?;
            ensure!(kind == "restore_op" || kind == "init_op", "an initializer cannot be of the kind '{kind}'");
            self.take("kind of initializer", kind)?;
        }
        let each = |name: &str, count: usize| {
            let mut all: Vec<Attrs> = function.attrs.get(name).unwrap_or_default();
            all.resize(count, Attrs::default());
            all
        };
        let arguments = each(ARGUMENT_ATTRS, function.input_types().len());
        let results = each(RESULT_ATTRS, function.output_types().len());
        arguments.iter().chain(&results).try_for_each(check_names)?;
        if !is_exported(function) {
            ensure!(function.signature.is_none(), "it is not exported, so it must be private");
            let is_tied = |attrs: &Attrs| attrs.find(INDEX_PATH).or(attrs.find(BOUND_INPUT)).is_some();
            ensure!(!arguments.iter().any(is_tied), "it is not exported, so its arguments have no paths or bindings");
            return Ok(());
        }
        ensure!(function.signature.is_some(), "it is exported, so it must be public");
        let pathless = results.iter().position(|attrs| attrs.find(INDEX_PATH).is_none());
        pathless.map_or(Ok(()), |index| Err(error!("result {index} has no '{INDEX_PATH}'")))?;
        self.check_arguments(function, &arguments)
    }

    /// First come those that a caller gives, and then those that are bound to the module's own tensors.
    fn check_arguments(&self, function: &Function, arguments: &[Attrs]) -> Result<()> {
        let (mut bound, is_unfinished) = (FxHashSet::default(), self.module.attrs.find(UNDER_CONSTRUCTION).is_some());
        for (index, (attrs, ty)) in arguments.iter().zip(function.input_types()).enumerate() {
            if let Some(binding) = attrs.find(BOUND_INPUT) {
                let name = binding.function().ok_or_else(|| error!("argument {index} must be bound to a symbol"))?;
                let source = self.symbols.get(name).ok_or_else(|| error!("there is no global tensor '{name}'"))?;
                ensure!(bound.insert(name) || is_unfinished, "two arguments are bound to '{name}'");
                if source.name == GLOBAL {
                    let held = [source.attrs.get::<Type>("type")?];
                    let holds = matches!(ty, Type::Tensor(element, _) if element.held() == held);
                    ensure!(holds, "argument {index} is {ty}, but must be a resource that holds {}", held[0]);
                }
            } else if attrs.find(INDEX_PATH).is_some() {
                ensure!(bound.is_empty(), "argument {index} has a path, but comes after one that is bound");
            } else {
                let is_pending = is_unfinished && attrs.find("tf.resource_name").is_some();
                ensure!(is_pending, "argument {index} has neither '{INDEX_PATH}' nor '{BOUND_INPUT}'");
            }
        }
        Ok(())
    }
}

/// Of an argument or a result.
fn check_names(attrs: &Attrs) -> Result<()> {
    let is_step = |step: &Attr| matches!(step, Attr::String(_) | Attr::Int(_, DType::I64));
    for (name, attr) in attrs.iter().filter(|(name, _)| name.starts_with("tf_saved_model.") && *name != BOUND_INPUT) {
        ensure!(name == INDEX_PATH, "the attribute '{name}' has no meaning");
        ensure!(
            matches!(attr, Attr::Array(steps) if steps.iter().all(is_step)),
            "a path is a list of keys and indices"
        );
    }
    Ok(())
}
