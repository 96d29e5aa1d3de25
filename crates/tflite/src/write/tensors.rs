//! Writes the tensors of a subgraph, from their types and the notes on them.

use litemill_ir::{Attr, Attrs, Dim, Loc, Quantization, Result, Type, attrs, ensure, error};
use litemill_tensor::Tensor;

use super::model::Writer;
use super::subgraphs::{Subgraph, constant};
use super::tables::{Owner, Table};
use crate::dialect::{INPUT_NOTES, OUTPUT_NOTES, notes};
use crate::schema::{TENSOR, type_code};

impl Writer<'_> {
    /// A tensor is named as in the file that it came from, or else by its signature, or else after its node.
    pub fn add_tensors(&mut self, subgraph: &Subgraph) -> Result<()> {
        let (function, graph) = (subgraph.function, &subgraph.function.graph);
        let mut all = Vec::from_iter(subgraph.tensors.iter().map(|&value| {
            let mut own = match graph[value].node().map(|node| &graph[node].loc) {
                Some(Loc::Name(name)) => attrs! { name: *name },
                _ => attrs! { name: Attr::String("".into()) },
            };
            own.extend(notes(graph, value));
            own
        }));
        let signature = function.signature.clone().unwrap_or_default();
        let ends =
            [(&subgraph.inputs, signature.inputs, INPUT_NOTES), (&subgraph.outputs, signature.outputs, OUTPUT_NOTES)];
        for (tensors, names, key) in ends.into_iter().filter(|_| subgraph.is_body) {
            let given = function
                .attrs
                .get(key)
                .unwrap_or_else(|_| Vec::from_iter(names.iter().map(|name| attrs! { name: *name })));
            for (&tensor, notes) in tensors.iter().zip(given) {
                all.get_mut(tensor as usize)
                    .ok_or_else(|| error!("'{}' has an end that is no tensor", function.name))?
                    .extend(notes);
            }
        }
        self.tensors = vec![None; all.len()];
        for (index, (&value, notes)) in subgraph.tensors.iter().zip(all).enumerate() {
            let loc = Loc::Name(notes.get("name")?);
            let table = self.tensor(&graph[value].ty, constant(graph, value), notes);
            self.tensors[index] = Some(table.map_err(|error| error.at(&loc))?);
        }
        Ok(())
    }

    /// Adds a tensor after those of the values, and gives its position.
    pub fn extra_tensor(&mut self, ty: &Type, value: Option<Tensor>, notes: Attrs) -> Result<usize> {
        let table = self.tensor(ty, value, notes)?;
        self.tensors.push(Some(table));
        Ok(self.tensors.len() - 1)
    }

    fn tensor(&mut self, ty: &Type, value: Option<Tensor>, mut fields: Attrs) -> Result<Table> {
        let code = if let Type::Tensor(element, _) = ty { type_code(element) } else { None };
        fields.set("type", code.ok_or_else(|| error!("a tensor of LiteRT cannot be {ty}"))?);
        fields.set("has_rank", ty.shape().is_some());
        let defaults: Vec<i64> = fields.get("shape").unwrap_or_default();
        let sizes = |dynamic: &dyn Fn(usize) -> i64| {
            let size = |(axis, dim): (usize, &Dim)| i32::try_from(dim.as_const().unwrap_or_else(|| dynamic(axis)));
            let sizes = ty.dims().enumerate().map(size).collect::<Result<Vec<_>, _>>();
            sizes.map(Tensor::vector).map_err(|_| error!("{ty} has an axis too long for LiteRT"))
        };
        fields.set("shape", sizes(&|axis| defaults.get(axis).copied().unwrap_or(1))?);
        if ty.dims().any(|dim| dim.as_const().is_none()) {
            fields.set("shape_signature", sizes(&|_| -1)?);
        }
        if let Some(own) = ty.quantization() {
            let mut all: Attrs = fields.get("quantization").unwrap_or_default();
            all.extend(quantization(own));
            fields.set("quantization", all);
        }
        if let Some(value) = value {
            let fits = fields.find("sparsity").is_some() || ty.is_compatible(&Type::of(&value));
            ensure!(fits, "a constant of {ty} cannot hold {}", Type::of(&value));
            fields.set("buffer", self.buffers.add(&value) as usize);
        }
        let cells = self.cells(TENSOR, &fields, &Owner::default())?;
        Ok(self.table(cells))
    }
}

fn quantization(own: &Quantization) -> Attrs {
    attrs! {
        scale: Tensor::vector(own.scales.iter().map(|scale| scale.0 as f32)),
        zero_point: Tensor::vector(own.zero_points.iter().copied()),
        quantized_dimension: own.axis.unwrap_or_default(),
    }
}
