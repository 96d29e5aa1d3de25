//! Calls, branches and loops, and the ops that only pass values on.

use std::cell::RefCell;

use litemill_ir::{Attr, Builder, Type};

use super::list::Form;
use super::prelude::*;

type Values<'b> = Result<Vec<Val<'b>>>;

/// Carries lists through a branch or a loop as their tensors.
///
/// How a list must be held shows only once the regions are built. So each result widens the forms, and if that changes
/// one, the construct is built again.
struct Carrier<'b> {
    b: &'b Builder,
    forms: RefCell<Vec<Form>>,
    outer_values: usize,
}

impl<'b> Carrier<'b> {
    fn run(b: &'b Builder, initial: &[Val<'b>], build: impl Fn(&Carrier<'b>) -> Values<'b>) -> Values<'b> {
        let forms = RefCell::new(initial.iter().map(|&value| Form::of(value)).collect());
        let carrier = Carrier { b, forms, outer_values: b.graph().value_count() };
        loop {
            let before = carrier.forms.borrow().clone();
            let built = b.attempt(|| build(&carrier));
            if built.is_ok() || *carrier.forms.borrow() == before {
                return built.map(|tensors| carrier.pack(&tensors));
            }
        }
    }

    fn unpack(&self, values: &[Val<'b>]) -> Values<'b> {
        let before = self.forms.borrow().clone();
        let own = values.iter().map(|&value| Form::of(value));
        let joined = own
            .enumerate()
            .map(|(i, form)| before.get(i).unwrap_or(&Form::Unwritten).join(&form, self.b, self.outer_values));
        let forms: Vec<Form> = joined.collect();
        ensure!(before.is_empty() || before.len() == forms.len(), "{} values meet {}", before.len(), forms.len());
        self.forms.replace(forms.clone());
        ensure!(before.is_empty() || before == forms, "a list changed its form");
        Ok(forms.iter().zip(values).map(|(form, &value)| form.unpack(value)).collect::<Result<Vec<_>>>()?.concat())
    }

    fn pack(&self, tensors: &[Val<'b>]) -> Vec<Val<'b>> {
        let mut tensors = tensors.iter().copied();
        self.forms.borrow().iter().filter_map(|form| form.pack(&mut tensors)).collect()
    }
}

fn branch<'b>(test: Val<'b>, yes: impl Fn() -> Values<'b>, no: impl Fn() -> Values<'b>) -> Values<'b> {
    match test.splat() {
        Some(known) => {
            if known != 0.0 {
                yes()
            } else {
                no()
            }
        }
        None => Carrier::run(test.builder(), &[], |lists| {
            lists.b.branch(test, || lists.unpack(&yes()?), || lists.unpack(&no()?))
        }),
    }
}

fn while_loop<'b>(
    n: &Node<'_, 'b>,
    initial: &[Val<'b>],
    test: impl Fn(&[Val<'b>]) -> Values<'b>,
    body: impl Fn(&[Val<'b>]) -> Values<'b>,
) -> Values<'b> {
    ensure!(initial.len() == n.result_count(), "it has {} operands but {} results", initial.len(), n.result_count());
    // The results that a loop declares are among the values that go round.
    let widened = |(&first, last): (&Val<'b>, &Type)| match first.ty().join(last) {
        Ok(both) if n.state.is_for_types && !first.ty().is_compatible(last) => n.b.unknown(both.without_symbols()),
        _ => first,
    };
    let initial = &Vec::from_iter(initial.iter().zip(n.site.declared()).map(widened));
    // In MLIR, a loop that has no word on its shapes keeps them.
    let keeps_shapes = ["shape_invariant", "output_shapes"].iter().all(|name| n.attrs.find(name).is_none());
    let kept = |(next, first): (Val<'b>, &Val<'b>)| match first.ty().without_symbols().meet(&next.ty()) {
        Some(both) if next.ty().dtype().is_some() && both.shape() != next.ty().shape() => n.b.unknown(both),
        _ => next,
    };
    let body = |state: &[Val<'b>]| match body(state)? {
        next if n.state.is_for_types && keeps_shapes => Ok(next.into_iter().zip(initial).map(kept).collect()),
        next => Ok::<_, litemill_ir::Error>(next),
    };
    Carrier::run(n.b, initial, |lists| {
        // The test may pass the state on, after its answer.
        let test = |state: &[Val<'b>]| {
            test(&lists.pack(state))?.first().copied().map(truth).ok_or_else(|| error!("the test has no result"))
        };
        n.b.while_loop(&lists.unpack(initial)?, test, |state| lists.unpack(&body(&lists.pack(state))?))
    })
}

/// TensorFlow takes a number for true if it is not zero, and a tensor of higher rank if it is not empty.
fn truth(x: Val) -> Val {
    match x.ty().shape().map(|shape| shape.len()) {
        None => x,
        Some(0) => x.cast(DType::Bool),
        Some(_) => x.builder().dim(x.count()).greater(0),
    }
}

/// Runs the branch that `index` names, or the last if it names none.
fn case<'b>(index: Val<'b>, first: usize, count: usize, run: &dyn Fn(usize) -> Values<'b>) -> Values<'b> {
    ensure!(first < count, "there are no branches");
    match first + 1 == count {
        true => run(first),
        false => branch(index.equal(first as i32), || run(first), || case(index, first + 1, count, run)),
    }
}

lifts!(match op {
    Identity
    | IdentityN
    | RefIdentity
    | Snapshot
    | StopGradient
    | PreventGradient
    | DeepCopy
    | GuaranteeConst
    | CheckNumerics
    | CheckNumericsV2
    | DebugGradientIdentity
    | XlaSharding
    | XlaOptimizationBarrier => |_, [ref all @ ..]| all.to_vec(),
    PlaceholderWithDefault => |n, [default]| if n.state.is_for_types { n.unknown()? } else { default },
    NoOp | Assert | PrintV2 | ControlTrigger => |_, [..]| (),
    Print => |_, [x, ..]| x,
    ToBool => |_, [x]| truth(x),

    PartitionedCall | StatefulPartitionedCall | LegacyCall =>
        |n, [ref arguments @ ..]| n.call(&n.attr("f")?, arguments)?,

    If | StatelessIf => |n, [test, ref arguments @ ..]| {
        let side = |name| n.call(&n.attr(name)?, arguments);
        branch(truth(test), || side("then_branch"), || side("else_branch"))?
    },
    IfRegion => |n, [test]| branch(truth(test), || n.site.region(0, &[]), || n.site.region(1, &[]))?,
    Case | StatelessCase => |n, [index, ref arguments @ ..]| {
        let branches: Vec<Attr> = n.attr("branches")?;
        case(index, 0, branches.len(), &|i| n.call(&branches[i], arguments))?
    },
    CaseRegion => |n, [index]| {
        let (graph, node) = n.site.source();
        case(index, 0, graph[node].regions().len(), &|i| n.site.region(i, &[]))?
    },
    While | StatelessWhile => |n, [ref initial @ ..]| {
        let (test, body) = (n.attr("cond")?, n.attr("body")?);
        while_loop(n, initial, |state| n.call(&test, state), |state| n.call(&body, state))?
    },
    WhileRegion => |n, [ref initial @ ..]| {
        while_loop(n, initial, |state| n.site.region(0, state), |state| n.site.region(1, state))?
    },
});
