//! The rebuild that lifts the chosen ops and keeps the others.

use std::cell::RefCell;

use litemill_ir::{Effect, Loc, Op, Result, Site, Translate, Type, Val, Value, ensure};
use litemill_tensor::Tensor;
use rustc_hash::FxHashMap;

use super::boundaries::Boundaries;
use super::unranked::Suppositions;
use super::{Goal, Labels, Legalization, label};

type Values<'b> = Result<Vec<Val<'b>>>;

/// What becomes of the ops that are met.
#[derive(Clone)]
enum Scope {
    /// Each is lifted if it is chosen.
    Open,
    /// They are a part of the meaning of the op at this place, which is being lifted.
    Within(Loc),
    /// They are a part of the meaning of an op that is kept.
    Sealed,
}

pub struct Lifting<'a> {
    pass: &'a Legalization<'a>,
    kept: &'a Labels,
    scope: RefCell<Scope>,
    /// The values of the constants that are kept, which a lift may need to see.
    constants: RefCell<FxHashMap<Value, Tensor>>,
    /// The places of the ops whose results cannot have their declared types, or follow from such results.
    mistyped: RefCell<Labels>,
    boundaries: RefCell<Boundaries>,
    suppositions: RefCell<Suppositions>,
}

impl Translate for Lifting<'_> {
    fn translate<'b>(&self, site: &Site<'_, 'b>) -> Option<Result<Vec<Val<'b>>>> {
        let ((graph, node), scope) = (site.source(), self.scope.borrow().clone());
        if !std::ptr::eq(site.op, &graph[node].op) {
            // A lift has handed its node on to another.
            return self.pass.lifter.translate(site);
        }
        let is_chosen =
            || label(&graph[node].loc).is_some_and(|own| !self.kept.contains(&own)) && (self.pass.chooses)(graph, node);
        Some(match scope {
            Scope::Within(owner) => self.lift_within(site, owner),
            Scope::Open if is_chosen() && self.pass.goal == Goal::Remove => self.lift(site),
            Scope::Open if self.follows_mistyped(site) => self.keep(site),
            Scope::Open if is_chosen() => self.replace(site).or_else(|_| self.keep(site)),
            _ => self.keep(site),
        })
    }
}

impl<'a> Lifting<'a> {
    pub fn new(pass: &'a Legalization<'a>, kept: &'a Labels) -> Self {
        let (constants, mistyped, boundaries, suppositions) = Default::default();
        Lifting { pass, kept, scope: Scope::Open.into(), constants, mistyped, boundaries, suppositions }
    }

    pub fn finish(self) -> (Boundaries, Suppositions) {
        (self.boundaries.into_inner(), self.suppositions.into_inner())
    }

    /// A lift would build on the wrong sizes, so such a node stays.
    fn follows_mistyped(&self, site: &Site) -> bool {
        let ((graph, node), mut mistyped) = (site.source(), self.mistyped.borrow_mut());
        let makers = graph[node].operands().iter().filter_map(|&operand| graph[operand].node());
        let follows = makers.filter_map(|maker| label(&graph[maker].loc)).any(|maker| mistyped.contains(&maker));
        mistyped.extend(label(&graph[node].loc).filter(|_| follows));
        follows
    }

    /// Builds a node with `scope` for the ops inside it, unless those are ordinary code.
    fn inside<T>(&self, site: &Site, scope: Scope, build: impl FnOnce() -> T) -> T {
        if (self.pass.holds_code)(site.op) {
            return build();
        }
        let (outer, built) = (self.scope.replace(scope), build());
        self.scope.replace(outer);
        built
    }

    fn meaning<'b>(&self, site: &Site<'_, 'b>) -> Values<'b> {
        let known = |&x: &Val<'b>| self.constants.borrow().get(&x.id()).map_or(x, |own| site.b.constant(own.clone()));
        let operands = Vec::from_iter(site.operands.iter().map(known));
        let site = site.with_operands(&operands);
        self.pass.lifter.translate(&site).unwrap_or_else(|| site.repeat(&operands))
    }

    fn lift<'b>(&self, site: &Site<'_, 'b>) -> Values<'b> {
        let (graph, node) = site.source();
        self.inside(site, Scope::Within(graph[node].loc.clone()), || self.meaning(site))
    }

    fn lift_within<'b>(&self, site: &Site<'_, 'b>, owner: Loc) -> Values<'b> {
        site.b.set_loc(owner);
        ensure!(site.op.effect() == Effect::None, "it has an effect");
        self.meaning(site)
    }

    /// Lifts a node, if its results then are what the source says.
    fn replace<'b>(&self, site: &Site<'_, 'b>) -> Values<'b> {
        site.b.attempt(|| {
            // A rule may drop an operand whose axes are all of size 1, which would decide the rank of the result.
            let may_suppose = self.pass.target.is_lenient
                && (self.pass.goal != Goal::Improve || site.operands.iter().all(|x| x.ty().dims().count() == 0));
            let results = match may_suppose && Suppositions::are_needed(site) {
                true => Suppositions::lift(&self.suppositions, site, |site| self.lift(site)),
                false => self.lift(site),
            }?;
            ensure!(results.len() == site.declared().len(), "it has {} results", results.len());
            let (graph, node) = site.source();
            let checked = |(y, &old): (Val<'b>, &Value)| {
                let (ty, declared) = (y.ty(), &graph[old].ty);
                let agrees = ty.is_compatible(declared) && ty.quantization() == declared.quantization();
                let is_used = graph[old].users().len() > 0;
                let is_mistyped = is_used && ty.dtype() == declared.dtype() && !ty.is_compatible(declared);
                self.mistyped.borrow_mut().extend(label(&graph[node].loc).filter(|_| is_mistyped));
                ensure!(agrees || !is_used, "it gives {ty}");
                // Only a rule about the users can gain from sizes that the op does not give by itself.
                let has_successor = graph[old].users().any(|user| !graph[user].results().is_empty());
                let may_gain = self.pass.goal == Goal::Improve && self.pass.trusts_sizes && has_successor;
                Ok(if agrees && may_gain { with_declared_shape(y, declared).unwrap_or(y) } else { y })
            };
            results.into_iter().zip(graph[node].results()).map(checked).collect()
        })
    }

    fn keep<'b>(&self, site: &Site<'_, 'b>) -> Values<'b> {
        let (b, (graph, node)) = (site.b, site.source());
        let types = site.declared().map(Type::without_symbols).collect();
        let results = self.inside(site, Scope::Sealed, || site.keep(types))?;
        let new = b.graph();
        let copy = new.nodes_since(0).next_back();
        copy.inspect(|&copy| self.boundaries.borrow_mut().add(&new, copy, graph, node));
        drop(new);

        if let ([], [], [y], Effect::None) = (site.operands, graph[node].regions(), &results[..], site.op.effect()) {
            let lifted = b.attempt(|| self.meaning(site)).ok().and_then(|all| all.first()?.constant());
            let value = lifted.filter(|value| Type::of(value).is_compatible(&y.ty()));
            self.constants.borrow_mut().extend(value.map(|value| (y.id(), value)));
        }
        Ok(results)
    }
}

/// The op that computes `y` with a constant for its operand that is a shape, if only the declared type tells that.
fn with_declared_shape<'b>(y: Val<'b>, declared: &Type) -> Option<Val<'b>> {
    let (b, node) = (y.builder(), y.node().filter(|_| y.ty().static_shape().is_none())?);
    let (op, mut operands) = (b.graph()[node].op.clone(), b.operands(node));
    declared.static_shape().filter(|_| matches!(op, Op::Reshape(_) | Op::Broadcast(_) | Op::ConvTranspose(_)))?;
    *operands.last_mut()? = b.dims(declared.shape()?);
    b.attempt(|| b.emit_all(op, &operands)).ok()?.pop()
}
