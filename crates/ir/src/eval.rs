//! Computing core ops, and whole functions, on tensors.

use litemill_tensor::Tensor;
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use crate::infer::Facts;
use crate::{
    Block, Builder, CoreOp, Dim, Function, Graph, Infer, Module, Node, Op, Result, Type, Value, ensure, error,
};

/// Computes an op whose results are known to have `types`.
pub(crate) fn run_kernel(op: &dyn CoreOp, operands: &[Tensor], types: &[Type]) -> Result<Vec<Tensor>> {
    let shape = types.first().and_then(Type::static_shape).unwrap_or_default();
    op.eval(operands, &shape).unwrap_or_else(|| {
        let b = Builder::eager();
        let operands: Vec<_> = operands.iter().map(|operand| b.constant(operand.clone())).collect();
        let unknown = || error!("{} cannot be evaluated", op.name());
        let results = b.attempt(|| op.decompose(&operands).ok_or_else(unknown)?)?;
        results.iter().map(|result| result.constant().ok_or_else(unknown)).collect()
    })
}

impl Facts for &[Tensor] {
    fn integers(&self, operand: usize, _: usize, _: bool) -> Vec<Dim> {
        self[operand].values::<i64>().iter().map(Dim::from).collect()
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
    state: &'a mut Evaluator,
    observer: Option<&'a mut Observer<'o>>,
    values: Vec<Option<Tensor>>,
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
        let graph = &function.graph;
        Call { graph, state: self, observer, values: vec![None; graph.value_count()] }.block(Graph::ENTRY, inputs)
    }
}

impl Call<'_, '_> {
    fn bind(&mut self, values: &[Value], tensors: Vec<Tensor>) {
        values.iter().zip(tensors).for_each(|(value, tensor)| self.values[value.index()] = Some(tensor));
    }

    fn read(&self, values: &[Value]) -> Result<Vec<Tensor>> {
        let tensors: Option<_> = values.iter().map(|value| self.values[value.index()].clone()).collect();
        tensors.ok_or_else(|| error!("an operand has no value"))
    }

    fn block(&mut self, block: Block, arguments: Vec<Tensor>) -> Result<Vec<Tensor>> {
        let graph = self.graph;
        self.bind(graph[block].arguments(), arguments);
        for node in graph.nodes(block) {
            let results = self.node(node).map_err(|error| error.at(&graph[node].loc))?;
            self.bind(graph[node].results(), results);
        }
        self.read(graph.yielded(block))
    }

    fn node(&mut self, node: Node) -> Result<Vec<Tensor>> {
        let data = &self.graph[node];
        let mut operands = self.read(data.operands())?;
        let holds = |condition: &[Tensor]| condition[0].get(0).to::<u8>() != 0;
        match (&data.op, data.regions()) {
            (Op::If(_), &[yes, no]) => self.block(if holds(&operands) { yes } else { no }, Vec::new()),
            (Op::While(_), &[test, body]) => {
                while holds(&self.block(test, operands.clone())?) {
                    operands = self.block(body, operands)?;
                }
                Ok(operands)
            }
            (Op::Terminator(_), _) => Ok(Vec::new()),
            (op, _) => {
                let mut results = self.state.apply(op, &operands)?;
                self.observer.as_mut().map_or(Ok(()), |observe| observe(node, &operands, &mut results))?;
                Ok(results)
            }
        }
    }
}

impl Evaluator {
    fn apply(&mut self, op: &Op, operands: &[Tensor]) -> Result<Vec<Tensor>> {
        match op {
            Op::Read(read) => {
                let value = self.variables.get(&read.variable);
                Ok(vec![value.ok_or_else(|| error!("there is no variable '{}'", read.variable))?.clone()])
            }
            Op::Probe(probe) => {
                self.probes.entry(probe.name.clone()).or_default().push(operands[0].clone());
                Ok(Vec::new())
            }
            Op::Recall(op) => {
                let value = self.probes.get(&op.probe).and_then(|values| values.get(op.index));
                Ok(vec![value.ok_or_else(|| error!("the probe '{}' has no value {}", op.probe, op.index))?.clone()])
            }
            Op::Write(write) => {
                self.variables.insert(write.variable.clone(), operands[0].clone());
                Ok(Vec::new())
            }
            _ => {
                let core = op.core().ok_or_else(|| error!("{} cannot be evaluated", op.name()))?;
                let types: Vec<Type> = operands.iter().map(Type::of).collect();
                let results = core.infer(&Infer { operands: &types, regions: &[], facts: &operands })?;
                match (op, results.first().and_then(Type::static_shape)) {
                    (Op::Random(op), Some(shape)) => Ok(vec![op.draw(&shape, &mut self.random)]),
                    _ => run_kernel(core, operands, &results),
                }
            }
        }
    }
}
