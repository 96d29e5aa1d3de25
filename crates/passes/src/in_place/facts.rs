//! Learns what is true of each value, by running the lifts of a function's ops and throwing away what they build.

use std::cell::{Cell, RefCell};

use litemill_ir::{
    Block, Dialects, Dim, Effect, ElementType, Fault, Function, Graph, Module, Node, Result, Role, Site, Supposing,
    Translate, Type, Val, Value, rebuild,
};
use litemill_tensor::Tensor;
use rustc_hash::{FxHashMap, FxHashSet};

use super::shortcuts;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Goal {
    /// Types, which are followed into every function and both sides of every branch.
    Types,
    /// Constants. Each function is taken on its own.
    Constants,
    /// Those, and the values that are the same as earlier ones.
    Shortcuts,
}

/// What holds every time that a value is computed.
#[derive(Clone)]
pub struct Fact {
    /// With bounds in place of symbols.
    pub ty: Type,
    pub constant: Option<Tensor>,
    /// The first value of the function that is the same. It may be in a region that has ended.
    pub same_as: Option<Value>,
}

/// A node, or a block, with the number of its function.
pub type Within<T> = (usize, T);

#[derive(Default)]
pub struct Facts {
    /// Only of values that were reached.
    pub values: FxHashMap<Within<Value>, Fact>,
    /// The regions and functions that each control op ran.
    pub ran: FxHashMap<Within<Node>, FxHashSet<Within<Block>>>,
    /// The control ops that are kept as they are declared, so that what they ran may also be given other values.
    pub failed: FxHashSet<Within<Node>>,
    /// An earlier value that would do as well as a node's first operand, if there is one.
    pub skips: FxHashMap<Within<Node>, Option<Value>>,
}

pub struct Observer<'a> {
    module: &'a Module,
    dialects: Dialects,
    lifts: &'a dyn Supposing,
    goal: Goal,
    numbers: FxHashMap<*const Graph, usize>,
    root: Cell<usize>,
    /// The control op whose lift is under way.
    holder: Cell<Option<Within<Node>>>,
    /// Some lifts run a region on other values than it declares, as a reduction's on whole tensors.
    is_muted: Cell<bool>,
    /// The first value of the root that each built one stands for.
    firsts: RefCell<FxHashMap<Value, Value>>,
    pub facts: RefCell<Facts>,
}

impl<'a> Observer<'a> {
    pub fn new(module: &'a Module, dialects: Dialects, lifts: &'a dyn Supposing, goal: Goal) -> Observer<'a> {
        let numbers = module.functions.iter().map(|function| &raw const function.graph).zip(0..).collect();
        let (root, holder, is_muted, firsts, facts) = Default::default();
        Observer { module, dialects, lifts, goal, numbers, root, holder, is_muted, firsts, facts }
    }

    /// Adds what holds when a function is given any values of the types that it declares.
    pub fn observe(&self, number: usize) -> Result<()> {
        let function = &self.module.functions[number];
        self.root.set(number);
        self.firsts.take();
        if function.has_blocks() { Ok(()) } else { rebuild(self.module, function, self).map(drop) }
    }

    /// The number of a function whose values are recorded now.
    fn number(&self, graph: &Graph) -> Option<usize> {
        let number = *self.numbers.get(&&raw const *graph).filter(|_| !self.is_muted.get())?;
        (self.goal == Goal::Types || number == self.root.get()).then_some(number)
    }

    fn lift<'b>(&self, site: &Site<'_, 'b>) -> Result<Vec<Val<'b>>> {
        site.b.attempt(|| site.lift(self.lifts))
    }

    fn control<'b>(&self, site: &Site<'_, 'b>, role: Role) -> Result<Vec<Val<'b>>> {
        let ((graph, node), mut operands) = (site.source(), site.operands.to_vec());
        let is_decided = role == Role::Branch && operands.first().is_some_and(|choice| choice.is_constant());
        match operands.first_mut() {
            // The types must suit the side that is not taken too.
            Some(choice) if role == Role::Branch && self.goal == Goal::Types => {
                *choice = site.b.unknown(Type::scalar(choice.ty().dtype().unwrap_or(litemill_tensor::DType::Bool)));
            }
            _ if self.goal != Goal::Types && graph[node].regions().is_empty() && !is_decided => return self.keep(site),
            _ => (),
        }
        let own = self.number(graph).map(|number| (number, node));
        // No cast can stand between two islands, so one whose result must keep its type casts what it yields.
        let mut users = graph[node].results().iter().flat_map(|&result| graph[result].users());
        if users.any(|user| self.dialects.role(&graph[user].op) == Role::Exact) {
            self.facts.borrow_mut().failed.extend(own);
            return self.keep(site);
        }
        let outer = self.holder.replace(own);
        let lifted = self.lift(&site.with_operands(&operands));
        self.holder.set(outer);
        let suits = |results: &Vec<Val>| {
            results
                .iter()
                .zip(site.declared())
                .all(|(y, ty)| y.ty().dtype().and(ty.dtype()).is_none() || y.ty().is_compatible(ty))
        };
        // Two sides that do not join have still been given just what the op has.
        if lifted.as_ref().map_or(role == Role::Scope || self.goal != Goal::Types, |results| !suits(results)) {
            self.facts.borrow_mut().failed.extend(own);
        }
        match lifted.ok().filter(suits) {
            // Data that leaves an island also carries the island's control edges.
            Some(results) if role == Role::Scope && self.goal != Goal::Types => Ok(self.hide(&results)),
            Some(results) => Ok(results),
            None => self.keep(site),
        }
    }

    fn plain<'b>(&self, site: &Site<'_, 'b>, role: Role) -> Result<Vec<Val<'b>>> {
        let was_muted = self.is_muted.replace(true);
        let lifted = self.lift(site).ok().or_else(|| self.suppose(site));
        self.is_muted.set(was_muted);
        let Some(results) = lifted else { return self.keep(site) };
        if site.op.effect() > Effect::None || role == Role::Mark && self.goal != Goal::Types {
            return Ok(self.hide(&results));
        }
        let ((graph, node), &[y]) = (site.source(), &results[..]) else { return Ok(results) };
        let Some(number) = self.number(graph).filter(|_| self.goal == Goal::Shortcuts) else { return Ok(results) };
        let best = shortcuts::simplest(y);
        let known = |producer| *self.facts.borrow().skips.get(&(number, producer))?;
        let skip = shortcuts::earlier_operand(site, best, known, |site| self.lift(site));
        self.facts.borrow_mut().skips.entry((number, node)).or_insert(skip).take_if(|old| Some(*old) != skip);
        Ok(vec![if best.is_constant() || self.firsts.borrow().contains_key(&best.id()) { best } else { y }])
    }

    /// The results of an op that does not lift on the operands as they are, but on any of their types, or of any rank.
    fn suppose<'b>(&self, site: &Site<'_, 'b>) -> Option<Vec<Val<'b>>> {
        let general = |&x: &Val<'b>| if x.ty().dtype().is_some() { x } else { self.any(x, &self.lifts.type_of(x)) };
        let operands = Vec::from_iter(site.operands.iter().map(general));
        let site = site.with_operands(&operands);
        let outcomes = site.suppose_ranks(|site| site.lift(self.lifts));
        // A rank is ruled out only if the op is wrong for it, not if its lift needs to know more.
        let is_settled = |outcome: &Result<_>| outcome.as_ref().err().is_none_or(|error| error.fault == Fault::Invalid);
        outcomes.iter().all(is_settled).then_some(())?;
        let types = outcomes.into_iter().flatten().reduce(|all, one| {
            all.iter().zip(&one).map(|(all, one)| all.join(one).unwrap_or_else(|_| all.without_shape())).collect()
        })?;
        Some(types.iter().map(|ty| self.lifts.suppose(site.b, ty)).collect())
    }

    fn any<'b>(&self, like: Val<'b>, ty: &Type) -> Val<'b> {
        self.lifts.suppose(like.builder(), ty)
    }

    /// Forgets all about tensors but their types.
    fn hide<'b>(&self, values: &[Val<'b>]) -> Vec<Val<'b>> {
        let is_kept = |x: Val| self.goal == Goal::Types && x.ty().dtype().is_none();
        values.iter().map(|&x| if is_kept(x) { x } else { self.any(x, &self.lifts.type_of(x)) }).collect()
    }

    fn keep<'b>(&self, site: &Site<'_, 'b>) -> Result<Vec<Val<'b>>> {
        let outer = self.holder.take();
        let kept = site.keep(site.declared().map(anonymous).collect());
        self.holder.set(outer);
        kept
    }

    /// Adds what the text declares to what the lifts found. Where the two disagree, the text is taken at its word.
    fn sharpen<'b>(&self, x: Val<'b>, declared: &Type) -> Val<'b> {
        let (found, declared) = (self.lifts.type_of(x), anonymous(declared));
        match declared.meet(&found) {
            Some(both) => self.lifts.sharpen(x, &both),
            None if declared.dtype().and(found.dtype()).is_some() => self.any(x, &declared),
            None if declared.dtype().is_none() && found.dtype().is_some() => self.any(x, &declared),
            // A lift may hold a value in a form of its own.
            None => x,
        }
    }
}

impl Translate for Observer<'_> {
    fn translate<'b>(&self, site: &Site<'_, 'b>) -> Option<Result<Vec<Val<'b>>>> {
        let role = self.dialects.role(site.op);
        Some(match () {
            () if site.is_delegated() => return self.lifts.translate(site),
            () if role.is_control() => self.control(site, role),
            () => self.plain(site, role),
        })
    }

    fn entered(&self, function: &Function, block: Block) {
        if let Some((holder, &number)) = self.holder.get().zip(self.numbers.get(&&raw const function.graph)) {
            self.facts.borrow_mut().ran.entry(holder).or_default().insert((number, block));
        }
    }

    fn bound<'b>(&self, function: &Function, old: Value, new: Val<'b>) -> Val<'b> {
        let Some(number) = self.number(&function.graph) else { return new };
        let declared = &self.lifts.declared(&function.graph, old);
        let disputed = disputed(declared, &self.lifts.type_of(new));
        let declared = disputed.as_ref().unwrap_or(declared);
        let new = if disputed.is_some() { self.any(new, declared) } else { self.sharpen(new, declared) };
        let ty = declared.meet(&self.lifts.type_of(new)).unwrap_or_else(|| declared.clone());
        let mut fact = Fact { ty: anonymous(&ty), constant: None, same_as: None };
        if self.goal != Goal::Types {
            fact.constant = new.constant();
            fact.same_as = Some(*self.firsts.borrow_mut().entry(new.id()).or_insert(old)).filter(|&first| first != old);
        }
        let mut facts = self.facts.borrow_mut();
        if let Some(known) = facts.values.remove(&(number, old)) {
            fact.ty = fact.ty.join(&known.ty).unwrap_or_else(|_| declared.clone());
            fact.constant.take_if(|own| known.constant.as_ref() != Some(own));
            fact.same_as.take_if(|own| known.same_as != Some(*own));
        }
        facts.values.insert((number, old), fact);
        new
    }
}

/// What is left of the type of a handle or a list, if the text and the lifts disagree on it. Either may be right: no
/// kernel looks at such a type, and programs are careless with it.
fn disputed(declared: &Type, found: &Type) -> Option<Type> {
    let name = declared.element_name().filter(|&name| Some(name) == found.element_name())?;
    declared.meet(found).is_none().then(|| Type::Tensor(ElementType::Opaque(name.into()), None))
}

/// Symbols mean something only to the builder that made them, but their bounds hold everywhere.
fn anonymous(ty: &Type) -> Type {
    ty.map_dims(|_, dim| match (dim.as_const(), dim.bounds().1) {
        (Some(size), _) => Dim::Const(size),
        (None, bound @ 0..litemill_ir::MAX_SIZE) => Dim::up_to(bound),
        _ => Dim::Unknown,
    })
}
