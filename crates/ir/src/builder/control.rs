//! Building branches and loops from closures.

use super::{Builder, Val};
use crate::ops::{If, Terminator, While};
use crate::{Block, Effect, Op, Place, Result, Type, ensure};

impl Builder {
    /// Fills a new block, which is left without its last node.
    pub fn region<'b, T>(
        &'b self,
        arguments: &[Type],
        build: impl FnOnce(&[Val<'b>]) -> Result<T>,
    ) -> Result<(Block, T)> {
        let block = self.edit(|graph| graph.add_block());
        let add = |ty: &Type| {
            let mut graph = self.graph.borrow_mut();
            let argument = graph.add_argument(block, ty.clone());
            self.symbols.borrow_mut().name_unknowns(argument, &mut graph[argument].ty);
            self.val(argument)
        };
        let arguments: Vec<Val> = arguments.iter().map(add).collect();
        let (outer, loc) = (self.place.replace(Place::End(block)), self.loc.borrow().clone());
        let built = build(&arguments);
        self.place.set(outer);
        self.set_loc(loc);
        self.check()?;
        Ok((block, built?))
    }

    fn close(&self, block: Block, results: &[Val]) -> Block {
        let outer = self.place.replace(Place::End(block));
        self.append(Terminator::Yield.into(), results, Vec::new(), &[]);
        self.place.set(outer);
        block
    }

    /// Forgets the sizes that need a value from after the first `count`: those of a region, seen from outside.
    pub fn outside(&self, ty: &Type, count: usize) -> Type {
        self.symbols.borrow().restrict(ty, |origin| origin.index() < count)
    }

    fn emit_with_regions(
        &self,
        op: Op,
        operands: &[Val],
        regions: &[Block],
        outer_values: usize,
    ) -> Result<Vec<Val<'_>>> {
        let types = self.infer(&op, operands, regions)?.iter().map(|ty| self.outside(ty, outer_values)).collect();
        Ok(self.results(self.append(op, operands, types, regions)))
    }

    /// Builds `if condition { yes } else { no }`. A constant condition leaves only its own side.
    pub fn branch<'b>(
        &'b self,
        condition: Val<'b>,
        yes: impl FnOnce() -> Result<Vec<Val<'b>>>,
        no: impl FnOnce() -> Result<Vec<Val<'b>>>,
    ) -> Result<Vec<Val<'b>>> {
        if let Some(known) = condition.splat() {
            return if known != 0.0 { yes() } else { no() };
        }
        let outer_values = self.graph().value_count();
        let ((first, yes), (second, no)) = (self.region(&[], |_| yes())?, self.region(&[], |_| no())?);
        ensure!(yes.len() == no.len(), "one branch has {} results and the other {}", yes.len(), no.len());
        let differing =
            |side: &[Val<'b>]| Vec::from_iter((0..side.len()).filter(|&i| yes[i] != no[i]).map(|i| side[i]));
        let regions = [self.close(first, &differing(&yes)), self.close(second, &differing(&no))];
        let mut results = self.emit_with_regions(If.into(), &[condition], &regions, outer_values)?.into_iter();
        Ok(yes.iter().zip(&no).flat_map(|(&yes, &no)| if yes == no { Some(yes) } else { results.next() }).collect())
    }

    /// Builds `while test(state) { state = body(state) }`.
    ///
    /// It first supposes that nothing changes, and builds again with less supposed until the body agrees. So a value
    /// that the loop only passes along stays a constant or a handle, and a size that stays the same stays known.
    pub fn while_loop<'b>(
        &'b self,
        initial: &[Val<'b>],
        test: impl Fn(&[Val<'b>]) -> Result<Val<'b>>,
        body: impl Fn(&[Val<'b>]) -> Result<Vec<Val<'b>>>,
    ) -> Result<Vec<Val<'b>>> {
        let (mark, outer_values) = (self.graph().node_count(), self.graph().value_count());
        // The type of each value that changes.
        let mut carried: Vec<Option<Type>> = vec![None; initial.len()];
        loop {
            let types: Vec<Type> = carried.iter().flatten().cloned().collect();
            let state = |changing: &[Val<'b>]| {
                let mut changing = changing.iter();
                let pick =
                    |(ty, initial): (&Option<Type>, _)| if ty.is_some() { changing.next() } else { Some(initial) };
                carried.iter().zip(initial).filter_map(pick).copied().collect::<Vec<_>>()
            };
            let (first, condition) = self.region(&types, |arguments| test(&state(arguments)))?;
            let writes = || self.graph().nodes(first).any(|node| self.graph().has_effect(node, Effect::Write));
            if condition.splat() == Some(0.0) && !writes() {
                self.erase_since(mark);
                return Ok(initial.to_vec());
            }
            let (second, next) = self.region(&types, |arguments| body(&state(arguments)))?;
            ensure!(next.len() == initial.len(), "a loop's body turns {} values into {}", initial.len(), next.len());

            let widen = |i: usize| match &carried[i] {
                None if is_same(initial[i], next[i]) => Ok(None),
                known => {
                    Ok(Some(self.outside(&known.clone().unwrap_or(initial[i].ty()).join(&next[i].ty())?, outer_values)))
                }
            };
            let widened = (0..initial.len()).map(widen).collect::<Result<Vec<_>>>()?;
            if widened == carried {
                let changing =
                    |all: &[Val<'b>]| Vec::from_iter((0..all.len()).filter(|&i| carried[i].is_some()).map(|i| all[i]));
                let regions = [self.close(first, &[condition]), self.close(second, &changing(&next))];
                return Ok(state(&self.emit_with_regions(While.into(), &changing(initial), &regions, outer_values)?));
            }
            self.erase_since(mark);
            carried = widened;
        }
    }

    /// Builds `for i in 0..count { state = body(i, state) }`, with an int32 counter.
    pub fn for_loop<'b>(
        &'b self,
        count: Val<'b>,
        initial: &[Val<'b>],
        body: impl Fn(Val<'b>, &[Val<'b>]) -> Result<Vec<Val<'b>>>,
    ) -> Result<Vec<Val<'b>>> {
        let step = |state: &[Val<'b>]| Ok([vec![state[0] + 1], body(state[0], &state[1..])?].concat());
        Ok(self.while_loop(&[&[self.dim(0)], initial].concat(), |state| Ok(state[0].less(count)), step)?.split_off(1))
    }
}

fn is_same(a: Val, b: Val) -> bool {
    a == b || a.constant().is_some_and(|a| b.constant() == Some(a))
}
