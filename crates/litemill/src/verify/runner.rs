//! Calls the signatures of one model in turn, within a budget of work.

use std::fmt;

use litemill_ir::{Cost, Dim, Error, Evaluator, Function, Graph, Module, Node, Observer, Op, Symbol, Type, error};
use litemill_stablehlo::INITIAL_STATE;
use litemill_tensor::Tensor;
use litemill_tf::DEFAULT_SIGNATURE;

use super::{Call, Named};

/// What all calls to one model may take: a few seconds.
const MAX_MULTIPLY_ADDS: i64 = 100_000_000_000;
const MAX_BYTES: i64 = 20_000_000_000;
const MAX_STEPS: i64 = 2_000_000;
/// What one tensor that is computed may take.
const MAX_TENSOR_BYTES: i64 = 1 << 30;

pub enum Stop {
    Budget,
    Failed(Error),
    /// All results were empty or NaN.
    Unsuited,
}

pub struct Runner<'m> {
    module: &'m Module,
    evaluator: Evaluator,
    /// What StableHLO's functions take and return last, in the place of variables.
    state: Vec<Tensor>,
    spent: Work,
}

#[derive(Clone, Copy, Default)]
struct Work {
    multiply_adds: i64,
    bytes: i64,
    steps: i64,
}

impl Work {
    /// What only data decides counts for nothing.
    fn add(&mut self, cost: Cost, value: impl Fn(&Dim) -> Dim) {
        let [multiply_adds, bytes] =
            [cost.multiply_adds, cost.bytes].map(|count| value(&count).as_const().unwrap_or(0));
        (self.multiply_adds, self.bytes) =
            (self.multiply_adds.saturating_add(multiply_adds), self.bytes.saturating_add(bytes));
        self.steps += 1;
    }

    /// What is counted for a call that fails. As a rule it does so early.
    fn toward(self, whole: Work) -> Work {
        let part = |before: i64, after: i64| before + (after - before) / 8;
        Work {
            multiply_adds: part(self.multiply_adds, whole.multiply_adds),
            bytes: part(self.bytes, whole.bytes),
            ..whole
        }
    }

    fn is_over(self) -> bool {
        self.multiply_adds > MAX_MULTIPLY_ADDS || self.bytes > MAX_BYTES || self.steps > MAX_STEPS
    }
}

/// The function that a signature's name calls. StableHLO renames one to be its default.
pub fn function<'m>(module: &'m Module, signature: &str) -> Option<&'m Function> {
    let named = |wanted: &str| module.functions.iter().find(|function| function.names().any(|name| name == wanted));
    let mut entries = module.entries().map(|(function, _)| function);
    named(signature)
        .or_else(|| named(DEFAULT_SIGNATURE))
        .or_else(|| entries.next().filter(|_| entries.next().is_none()))
}

impl<'m> Runner<'m> {
    pub fn new(module: &'m Module) -> Self {
        let mut evaluator = Evaluator::new(module);
        let initial = module.function(INITIAL_STATE).and_then(|function| evaluator.call(function, Vec::new()).ok());
        Runner { module, evaluator, state: initial.unwrap_or_default(), spent: Work::default() }
    }

    /// Puts the model's state back to what these calls leave it as.
    pub fn restore(&mut self, calls: &[Call]) -> Result<(), Stop> {
        if self.module.variables.is_empty() && self.state.is_empty() {
            return Ok(());
        }
        *self = Runner { spent: self.spent, ..Runner::new(self.module) };
        calls.iter().try_for_each(|call| self.call(&call.signature, &call.inputs, None).map(drop))
    }

    pub fn call(&mut self, signature: &str, inputs: &Named, observer: Option<&mut Observer>) -> Result<Named, Stop> {
        let function = function(self.module, signature);
        let (function, names) = function
            .and_then(|function| Some((function, function.signature.as_ref()?)))
            .ok_or_else(|| Stop::Failed(error!("there is no signature '{signature}'")))?;
        let own = &names.inputs[..names.inputs.len().saturating_sub(self.state.len())];
        let arguments = super::compare::in_order(own, inputs)
            .ok_or_else(|| Stop::Failed(error!("it takes {} inputs, not {}", own.len(), inputs.len())))?;
        let arguments = [arguments, self.state.clone()].concat();
        let mut results = self.evaluate(function, arguments, observer)?;
        self.state = results.split_off(results.len().saturating_sub(self.state.len()));
        Ok(names.outputs.iter().cloned().zip(results).collect())
    }

    fn evaluate(
        &mut self,
        function: &Function,
        arguments: Vec<Tensor>,
        mut observer: Option<&mut Observer>,
    ) -> Result<Vec<Tensor>, Stop> {
        let (graph, mut estimate) = (&function.graph, self.spent);
        let sizes = Vec::from_iter(function.input_types().zip(&arguments).flat_map(|(ty, x)| ty.dims().zip(x.shape())));
        let size = |symbol: &Symbol| {
            sizes
                .iter()
                .find(|(dim, _)| dim.as_symbol() == Some(symbol))
                .map_or(Dim::Unknown, |(_, size)| (*size).into())
        };
        let (nodes, mut is_open) = (graph.walk(Graph::ENTRY), false);
        for &node in nodes.iter().filter(|&&node| !matches!(graph[node].op, Op::Const(_))) {
            let bytes = graph[node]
                .results()
                .iter()
                .map(|&result| graph[result].ty.bytes())
                .sum::<Dim>()
                .substitute(&size)
                .as_const();
            estimate.add(Cost::of_node(graph, node), |count| count.substitute(&size));
            is_open |= bytes.is_none() || matches!(graph[node].op, Op::While(_) | Op::Random(_));
            if estimate.is_over() || bytes > Some(MAX_TENSOR_BYTES) {
                return Err(Stop::Budget);
            }
        }
        if !is_open && observer.is_none() {
            let results = self.evaluator.call(function, arguments).map_err(Stop::Failed);
            self.spent = if results.is_ok() { estimate } else { self.spent.toward(estimate) };
            return results;
        }
        let spent = &mut self.spent;
        let mut meter = |node: Node, operands: &[Tensor], results: &mut [Tensor]| {
            let types = |tensors: &[Tensor]| Vec::from_iter(tensors.iter().map(Type::of));
            spent.add(Cost::of(&graph[node].op, &types(operands), &types(results)), Dim::clone);
            litemill_ir::ensure!(!spent.is_over(), "the budget is spent");
            // Both models get the same numbers, even if one of them draws fewer times.
            if let (Op::Random(op), [drawn]) = (&graph[node].op, &mut *results) {
                *drawn = op.draw(drawn.shape(), &mut fastrand::Rng::with_seed(drawn.len() as u64));
            }
            observer.as_mut().map_or(Ok(()), |observe| observe(node, operands, results))
        };
        let results = self.evaluator.call_observed(function, arguments, &mut meter);
        results.map_err(|error| if self.spent.is_over() { Stop::Budget } else { Stop::Failed(error) })
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Stop::Budget => f.write_str("it would take more than the budget of work"),
            Stop::Failed(error) => write!(f, "the source stops on every input that was tried, as at {error}"),
            Stop::Unsuited => f.write_str("the source gives only NaN or nothing for every input that was tried"),
        }
    }
}
