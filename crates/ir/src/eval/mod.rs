//! Computing core ops, and whole functions, on tensors.

mod plan;

use std::cell::RefCell;

use litemill_tensor::kernels::Finish;
use litemill_tensor::{DType, Tensor};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use smol_str::SmolStr;

use self::plan::{Step, plan};
use crate::infer::Facts;
use crate::{
    Block, Builder, CoreOp, Dim, Function, Graph, Infer, Module, Node, Op, Result, Type, Value, ensure, error,
};

/// Computes an op whose results are known to have `types`.
pub(crate) fn run_kernel(op: &dyn CoreOp, operands: &[Tensor], types: &[Type]) -> Result<Vec<Tensor>> {
    compute(op, operands, &first_shape(types))
}

fn first_shape(types: &[Type]) -> Vec<usize> {
    types.first().and_then(Type::static_shape).unwrap_or_default()
}

fn compute(op: &dyn CoreOp, operands: &[Tensor], shape: &[usize]) -> Result<Vec<Tensor>> {
    op.eval(operands, shape).unwrap_or_else(|| {
        let b = Builder::eager();
        let operands: Vec<_> = operands.iter().map(|operand| b.constant(operand.clone())).collect();
        let unknown = || error!("{} cannot be evaluated", op.name());
        let results = b.attempt(|| op.decompose(&operands).ok_or_else(unknown)?)?;
        results.iter().map(|result| result.constant().ok_or_else(unknown)).collect()
    })
}

/// Operands that note which of them a type rule reads the elements of.
struct Consulted<'a>(&'a [Tensor], RefCell<Vec<(usize, Tensor)>>);

impl Facts for Consulted<'_> {
    fn integers(&self, operand: usize, _: usize, _: bool) -> Vec<Dim> {
        self.1.borrow_mut().push((operand, self.0[operand].clone()));
        self.0[operand].values::<i64>().iter().map(Dim::from).collect()
    }
}

/// What a type rule saw and answered. In a loop it mostly sees the same again, and costs more than a small kernel.
#[derive(Clone)]
struct Inferred {
    operands: Vec<(DType, SmallVec<[usize; 4]>)>,
    consulted: Vec<(usize, Tensor)>,
    shape: Vec<usize>,
}

impl Inferred {
    fn new(op: &dyn CoreOp, x: &[Tensor]) -> Result<Inferred> {
        let (types, facts) = (Vec::from_iter(x.iter().map(Type::of)), Consulted(x, RefCell::default()));
        let shape = first_shape(&op.infer(&Infer { operands: &types, regions: &[], facts: &facts })?);
        let operands = x.iter().map(|x| (x.dtype(), x.shape().into())).collect();
        Ok(Inferred { operands, consulted: facts.1.into_inner(), shape })
    }

    fn holds_for(&self, x: &[Tensor]) -> bool {
        self.operands.iter().zip(x).all(|((dtype, shape), x)| *dtype == x.dtype() && **shape == *x.shape())
            && self.consulted.iter().all(|(operand, seen)| seen.to_bytes() == x[*operand].to_bytes())
    }
}

/// Runs the functions of a module whose ops are all core, keeping its variables from call to call.
pub struct Evaluator {
    variables: FxHashMap<SmolStr, Tensor>,
    probes: FxHashMap<SmolStr, Vec<Tensor>>,
    /// Seeded alike in every evaluator.
    random: fastrand::Rng,
}

/// Sees a node with its operands and its results. It may replace the results, or stop the run with an error.
pub type Observer<'a> = dyn FnMut(Node, &[Tensor], &mut [Tensor]) -> Result<()> + 'a;

struct Call<'a, 'o> {
    graph: &'a Graph,
    steps: &'a [Step],
    state: &'a mut Evaluator,
    observer: Option<&'a mut Observer<'o>>,
    values: Vec<Option<Tensor>>,
    inferred: Vec<Option<Inferred>>,
}

impl Evaluator {
    pub fn new(module: &Module) -> Evaluator {
        let variables = module.variables.iter().map(|v| (v.name.clone(), v.initial.clone())).collect();
        Evaluator { variables, probes: FxHashMap::default(), random: fastrand::Rng::with_seed(0) }
    }

    pub fn variable(&self, name: &str) -> Option<&Tensor> {
        self.variables.get(name)
    }

    pub fn call(&mut self, function: &Function, inputs: Vec<Tensor>) -> Result<Vec<Tensor>> {
        self.start(function, inputs, None)
    }

    /// Calls `observer` after every node, in regions too, except those that only direct control.
    pub fn call_observed(
        &mut self,
        function: &Function,
        inputs: Vec<Tensor>,
        observer: &mut Observer,
    ) -> Result<Vec<Tensor>> {
        self.start(function, inputs, Some(observer))
    }

    fn start(
        &mut self,
        function: &Function,
        inputs: Vec<Tensor>,
        observer: Option<&mut Observer>,
    ) -> Result<Vec<Tensor>> {
        let expected = function.input_types();
        ensure!(expected.len() == inputs.len(), "expected {} inputs, but found {}", expected.len(), inputs.len());
        for (expected, found) in expected.zip(inputs.iter().map(Type::of)) {
            ensure!(expected.is_compatible(&found), "expected an input of type {expected}, but found {found}");
        }
        let (graph, steps) = (&function.graph, &plan(&function.graph, observer.is_none()));
        let (values, inferred) = (vec![None; graph.value_count()], vec![None; graph.node_count()]);
        Call { graph, steps, state: self, observer, values, inferred }.block(Graph::ENTRY, inputs)
    }
}

impl Call<'_, '_> {
    fn bind(&mut self, values: &[Value], tensors: Vec<Tensor>) {
        values.iter().zip(tensors).for_each(|(value, tensor)| self.values[value.index()] = Some(tensor));
    }

    fn block(&mut self, block: Block, arguments: Vec<Tensor>) -> Result<Vec<Tensor>> {
        let (graph, mut yielded) = (self.graph, Vec::new());
        self.bind(graph[block].arguments(), arguments);
        for node in graph.nodes(block) {
            let results = self.node(node).map_err(|error| error.at(&graph[node].loc))?;
            match graph[node].op {
                Op::Terminator(_) => yielded = results,
                _ => self.bind(graph[node].results(), results),
            }
            self.steps[node.index()].dying.iter().for_each(|value| self.values[value.index()] = None);
        }
        Ok(yielded)
    }

    fn node(&mut self, node: Node) -> Result<Vec<Tensor>> {
        let data = &self.graph[node];
        let operands: Option<Vec<_>> = data.operands().iter().map(|value| self.values[value.index()].clone()).collect();
        let mut operands = operands.ok_or_else(|| error!("an operand has no value"))?;
        let holds = |condition: &[Tensor]| condition[0].get(0).to::<u8>() != 0;
        match (&data.op, data.regions()) {
            (Op::If(_), &[yes, no]) => self.block(if holds(&operands) { yes } else { no }, Vec::new()),
            (Op::While(_), &[test, body]) => {
                while holds(&self.block(test, operands.clone())?) {
                    operands = self.block(body, operands)?;
                }
                Ok(operands)
            }
            (Op::Terminator(_), _) => Ok(operands),
            _ => {
                let Step { finish, passed_on, .. } = &self.steps[node.index()];
                let mut results = match passed_on {
                    Some(operand) => vec![operands[*operand].clone()],
                    None => self.apply(node, &operands, finish)?,
                };
                self.observer.as_mut().map_or(Ok(()), |observe| observe(node, &operands, &mut results))?;
                Ok(results)
            }
        }
    }

    fn apply(&mut self, node: Node, operands: &[Tensor], finish: &Finish) -> Result<Vec<Tensor>> {
        let Evaluator { variables, random, probes } = self.state;
        match &self.graph[node].op {
            Op::Const(constant) => Ok(vec![constant.value.clone()]),
            Op::Read(read) => {
                let value = variables.get(&read.variable);
                Ok(vec![value.ok_or_else(|| error!("there is no variable '{}'", read.variable))?.clone()])
            }
            Op::Probe(probe) => {
                probes.entry(probe.name.clone()).or_default().push(operands[0].clone());
                Ok(Vec::new())
            }
            Op::Recall(op) => {
                let value = probes.get(&op.probe).and_then(|values| values.get(op.index));
                Ok(vec![value.ok_or_else(|| error!("the probe '{}' has no value {}", op.probe, op.index))?.clone()])
            }
            Op::Write(write) => {
                variables.insert(write.variable.clone(), operands[0].clone());
                Ok(Vec::new())
            }
            op => {
                let core = op.core().ok_or_else(|| error!("{} cannot be evaluated", op.name()))?;
                let Inferred { shape, .. } = match &mut self.inferred[node.index()] {
                    Some(inferred) if inferred.holds_for(operands) => &*inferred,
                    stale => stale.insert(Inferred::new(core, operands)?),
                };
                match op {
                    Op::Random(op) => Ok(vec![op.draw(shape, random)]),
                    Op::MatMul(op) => Ok(vec![op.finished(operands, finish)]),
                    Op::Conv(op) => Ok(vec![op.finished(operands, shape, finish)]),
                    _ => compute(core, operands, shape),
                }
            }
        }
    }
}
