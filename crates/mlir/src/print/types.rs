//! Writes types.

use litemill_ir::{Dim, ElementType, Module, Quantization, Type};
use litemill_tensor::DType;

use super::Printer;
use crate::spelling;

impl Printer<'_> {
    pub fn ty(&mut self, ty: &Type) {
        match ty {
            Type::Bare(element) => self.element(element),
            Type::Tuple(parts) => self.list(["tuple<", ">"], parts.iter(), Self::ty),
            Type::Handle => self.text(spelling::HANDLE),
            Type::Tensor(element, shape) => self.tensor_type(element, shape.as_deref()),
        }
    }

    fn tensor_type(&mut self, element: &ElementType, shape: Option<&[Dim]>) {
        self.text("tensor<");
        self.shape(shape);
        if shape.is_none_or(|shape| !shape.is_empty()) {
            self.text("x");
        }
        self.element(element);
        if let Some(shape) = shape.filter(|shape| shape.iter().any(|dim| matches!(dim, Dim::Sum(_)))) {
            self.encoding(shape);
        }
        self.text(">");
    }

    fn encoding(&mut self, shape: &[Dim]) {
        if shape.iter().any(|dim| dim.as_bound().is_some()) {
            let is_mhlo = *self.has_mhlo_bounds.get_or_insert_with(|| is_in_mhlo(self.root));
            let brackets =
                if is_mhlo { [", #mhlo.type_extensions<bounds = [", "]>"] } else { [", #stablehlo.bounds<", ">"] };
            self.list(brackets, shape, |p, dim| p.size(dim.as_bound()));
        } else if self.style.symbols {
            let dynamic = shape.iter().filter(|dim| dim.as_const().is_none());
            self.list([", \"", "\""], dynamic, |p, dim| p.text(&format!("{dim:#}")));
        }
    }

    fn element(&mut self, element: &ElementType) {
        match element {
            ElementType::Plain(dtype) => self.text(spelling::dtype(*dtype)),
            ElementType::Quantized(quantization) => self.quantization(quantization),
            ElementType::Opaque(text) => self.text(text),
            ElementType::Holding(name, held) => {
                self.text(name);
                self.list(["<", ">"], held.iter(), Self::ty);
            }
        }
    }

    fn quantization(&mut self, quantization: &Quantization) {
        let Quantization { storage, expressed, range, axis, scales, zero_points } = quantization;
        self.text(spelling::QUANTIZED);
        self.text(if storage.is_signed() { "<i" } else { "<u" });
        self.integer(storage.bits());
        if *range != Quantization::full_range(*storage) {
            self.text(&format!("<{}:{}>", range[0], range[1]));
        }
        self.text(":");
        self.text(spelling::dtype(*expressed));
        axis.iter().for_each(|&axis| self.list([":", ""], [axis], Self::integer));
        let brackets = if axis.is_some() { [", {", "}>"] } else { [", ", ">"] };
        self.list(brackets, scales.iter().zip(zero_points), |p, (scale, &zero_point)| {
            p.float(scale.0, DType::F64);
            if zero_point != 0 {
                p.list([":", ""], [zero_point], Self::integer);
            }
        });
    }

    #[inline]
    pub(super) fn shape(&mut self, shape: Option<&[Dim]>) {
        let Some(shape) = shape else { return self.text("*") };
        for (axis, dim) in shape.iter().enumerate() {
            if axis > 0 {
                self.text("x");
            }
            self.size(dim.as_const());
        }
    }

    #[inline]
    fn size(&mut self, size: Option<i64>) {
        match size {
            Some(size) => self.integer(size),
            None => self.text("?"),
        }
    }

    pub(super) fn function_type<'t>(
        &mut self,
        inputs: impl Iterator<Item = &'t Type>,
        outputs: impl Iterator<Item = &'t Type> + Clone,
    ) {
        self.list(["(", ") -> "], inputs, Self::ty);
        if stands_alone(outputs.clone()) {
            self.list(["", ""], outputs, Self::ty)
        } else {
            self.list(["(", ")"], outputs, Self::ty)
        }
    }
}

/// Whether these results need no brackets: there is one, and it is not a function.
pub(super) fn stands_alone<'t>(mut results: impl Iterator<Item = &'t Type>) -> bool {
    let is_function = |ty: &Type| matches!(ty, Type::Bare(ElementType::Opaque(text)) if text.starts_with('('));
    results.next().is_some_and(|ty| !is_function(ty)) && results.next().is_none()
}

/// TensorFlow's parser knows `mhlo` only once it has met one of its ops, and always knows `stablehlo`.
fn is_in_mhlo(module: &Module) -> bool {
    let has = |prefixes: &[&str]| {
        let graphs = module.functions.iter().map(|function| &function.graph);
        let mut names = graphs.flat_map(|graph| graph.nodes_since(0).map(|node| graph[node].op.name()));
        names.any(|name| prefixes.iter().any(|prefix| name.starts_with(prefix)))
    };
    has(&["mhlo."]) && !has(&["stablehlo."])
}
