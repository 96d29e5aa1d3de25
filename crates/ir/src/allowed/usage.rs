//! What a check sees of a node.

use litemill_tensor::Tensor;
use rustc_hash::FxHashMap;

use crate::infer::{MAX_TRACKED, RegionType};
use crate::{Attr, Block, Dim, Foreign, Function, Graph, Node, Op, Result, Type, Value, ensure, error};

/// One use of a foreign op.
#[derive(Clone, Copy)]
pub struct Use<'a> {
    pub op: &'a Foreign,
    pub graph: &'a Graph,
    pub node: Node,
    /// Those of its module, by name.
    pub functions: &'a FxHashMap<&'a str, &'a Function>,
}

impl<'a> Use<'a> {
    /// Without its dialect.
    pub fn short_name(&self) -> &'a str {
        self.op.name.split_once('.').map_or(&self.op.name, |(_, op)| op)
    }

    pub fn types(&self, values: &'a [Value]) -> impl ExactSizeIterator<Item = &'a Type> + Clone + use<'a> {
        let graph = self.graph;
        values.iter().map(move |&value| &graph[value].ty)
    }

    pub fn operands(&self) -> impl ExactSizeIterator<Item = &'a Type> + Clone + use<'a> {
        self.types(self.graph[self.node].operands())
    }

    pub fn results(&self) -> impl ExactSizeIterator<Item = &'a Type> + Clone + use<'a> {
        self.types(self.graph[self.node].results())
    }

    pub fn regions(&self) -> &'a [Block] {
        self.graph[self.node].regions()
    }

    /// The value of an operand, if it is a constant that may hold sizes or axes.
    pub fn constant(&self, operand: usize) -> Option<&'a Tensor> {
        let value = &self.graph[*self.graph[self.node].operands().get(operand)?];
        let source = &self.graph[value.node().filter(|_| value.ty.dtype().is_some_and(|own| own.is_index()))?];
        let Op::Foreign(op) = &source.op else { return None };
        let is_constant = [".Const", ".constant", ".pseudo_const"].iter().any(|end| op.name.ends_with(end));
        match op.attrs.find("value").filter(|_| is_constant)? {
            Attr::Tensor(value) if value.dtype().is_index() && value.len() <= MAX_TRACKED => Some(value),
            _ => None,
        }
    }

    /// What the function that an attribute names takes and gives.
    pub fn callee(&self, attr: &Attr) -> Result<RegionType> {
        let name = attr.function().ok_or_else(|| error!("an attribute does not name a function"))?;
        let function = self.functions.get(name.as_str()).ok_or_else(|| error!("there is no function '{name}'"))?;
        Ok(RegionType::of(&function.graph, Graph::ENTRY))
    }

    /// The same of each region, all of which must end in an op of this name.
    pub fn region_types(&self, terminator: &str) -> Result<Vec<RegionType>> {
        let each = self.regions().iter().enumerate().map(|(index, &region)| {
            let last = self.graph[region].last().map(|last| &self.graph[last]);
            let unended = || error!("region {index} must end in {terminator}");
            match last {
                Some(last) if last.op.name() == terminator => Ok(RegionType::of(self.graph, region)),
                Some(last) => Err(unended().at(&last.loc)),
                None => Err(unended()),
            }
        });
        each.collect()
    }
}

/// Requires two lists of types to be as long, and alike in each place. Each comes with what the message calls it.
pub fn require_alike<'t>(
    (left, ours): (&str, impl IntoIterator<Item = &'t Type>),
    (right, theirs): (&str, impl IntoIterator<Item = &'t Type>),
    alike: impl Fn(&Type, &Type) -> bool,
) -> Result<()> {
    let (ours, theirs) = (Vec::from_iter(ours), Vec::from_iter(theirs));
    let agree = ours.len() == theirs.len() && ours.iter().zip(&theirs).all(|(a, b)| alike(a, b));
    ensure!(agree, "{left} are {}, but {right} are {}", listed(ours), listed(theirs));
    Ok(())
}

/// Requires the first operand and the first result to have as many elements.
pub fn require_same_count(op: &Use) -> Result<()> {
    let count = |ty: &Type| ty.shape()?.iter().product::<Dim>().as_size();
    let (Some(x), Some(y)) = (op.operands().next(), op.results().next()) else { return Ok(()) };
    ensure!(count(x).zip(count(y)).is_none_or(|(a, b)| a == b), "{x} does not have as many elements as {y}");
    Ok(())
}

/// As messages show some types.
pub fn listed<'t>(types: impl IntoIterator<Item = &'t Type>) -> Type {
    Type::Tuple(types.into_iter().cloned().collect())
}
