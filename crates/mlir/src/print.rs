//! Writes a module as text.

use std::io::{self, Write};

use litemill_ir::ops::Terminator;
use litemill_ir::{
    Attr, Attrs, Block, Dim, ElementType, Function, Graph, Loc, Module, Node, Quantization, Type, Value, attrs,
};
use litemill_tensor::{Bytes, DType, Scalar, Tensor};

use crate::spelling;

/// A constant with more elements is written in hexadecimal.
const MAX_LISTED: usize = 100;

#[derive(Clone, Copy, Default)]
pub struct Style {
    /// Whether types show their symbolic sizes, which other tools would take for a foreign encoding.
    pub symbols: bool,
    /// Whether every op is in the generic form.
    pub generic: bool,
}

pub fn print(module: &Module, style: Style, out: &mut dyn Write) -> io::Result<()> {
    let mut printer = Printer { out, style, names: Vec::new(), next: [0, 0] };
    printer.text("module ")?;
    let mut attrs = module.attrs.clone();
    if let Some(Attr::String(name)) = attrs.remove(spelling::NAME) {
        printer.list(["@", " "], [&*String::from_utf8_lossy(&name)], Printer::name)?;
    }
    printer.attributes(&attrs)?;
    printer.text("{\n")?;
    for variable in &module.variables {
        write!(printer.out, "  \"{}\"() ", spelling::VARIABLE)?;
        printer.dict(&attrs! { name: variable.name, type: variable.ty, value: variable.initial })?;
        printer.text(" : () -> ()\n")?;
    }
    module.functions.iter().try_for_each(|function| printer.function(function))?;
    printer.text("}\n")
}

/// A dictionary, with its braces.
pub(crate) fn spell(attrs: &Attrs) -> Vec<u8> {
    let mut text = Vec::new();
    let mut printer = Printer { out: &mut text, style: Style::default(), names: Vec::new(), next: [0, 0] };
    printer.dict(attrs).expect("a vector grows");
    text
}

#[derive(Clone, Copy)]
enum Name {
    Argument(u32),
    Result(u32),
    Part(u32, u32),
}

struct Printer<'w> {
    out: &'w mut dyn Write,
    style: Style,
    names: Vec<Name>,
    /// The numbers of the next argument and the next result.
    next: [u32; 2],
}

impl Printer<'_> {
    fn text(&mut self, text: &str) -> io::Result<()> {
        self.out.write_all(text.as_bytes())
    }

    fn list<T>(
        &mut self,
        [open, close]: [&str; 2],
        items: impl IntoIterator<Item = T>,
        mut item: impl FnMut(&mut Self, T) -> io::Result<()>,
    ) -> io::Result<()> {
        self.text(open)?;
        for (index, next) in items.into_iter().enumerate() {
            self.text(if index > 0 { ", " } else { "" })?;
            item(self, next)?;
        }
        self.text(close)
    }

    fn function(&mut self, function: &Function) -> io::Result<()> {
        let graph = &function.graph;
        (self.names, self.next) = (vec![Name::Result(0); graph.value_count()], [0, 0]);
        self.text(if function.signature.is_some() { "  func.func @" } else { "  func.func private @" })?;
        self.name(&function.name)?;
        let mut attrs = spelling::with_signature(function);
        let [of_arguments, of_results] = [spelling::ARGUMENT_ATTRS, spelling::RESULT_ATTRS]
            .map(|name| attrs.remove(name).and_then(|each| each.read::<Vec<Attr>>(name).ok()).unwrap_or_default());
        self.arguments(graph, Graph::ENTRY, &of_arguments)?;
        let count = function.output_types().len();
        if count > 0 {
            let brackets = if count == 1 && of_results.is_empty() { [" -> ", ""] } else { [" -> (", ")"] };
            self.list(brackets, function.output_types().enumerate(), |p, (i, ty)| p.annotated(ty, of_results.get(i)))?;
        }
        self.text(" ")?;
        self.attributes(&attrs)?;
        self.text("{\n")?;
        graph.nodes(Graph::ENTRY).try_for_each(|node| self.node(graph, node, 4))?;
        self.text("  }\n")
    }

    fn arguments(&mut self, graph: &Graph, block: Block, attrs: &[Attr]) -> io::Result<()> {
        self.list(["(", ")"], graph[block].arguments().iter().enumerate(), |p, (index, &argument)| {
            p.names[argument.index()] = Name::Argument(p.next[0]);
            p.next[0] += 1;
            p.value(argument)?;
            p.text(": ")?;
            p.annotated(&graph[argument].ty, attrs.get(index))
        })
    }

    fn annotated(&mut self, ty: &Type, attrs: Option<&Attr>) -> io::Result<()> {
        self.ty(ty)?;
        match attrs {
            Some(Attr::Dict(attrs)) if !attrs.is_empty() => self.list([" ", ""], [attrs], Self::dict),
            _ => Ok(()),
        }
    }

    fn node(&mut self, graph: &Graph, node: Node, indent: usize) -> io::Result<()> {
        let data = &graph[node];
        write!(self.out, "{:indent$}", "")?;
        let (number, count) = (self.next[1], data.results().len());
        for (index, result) in (0..).zip(data.results()) {
            self.names[result.index()] = if count == 1 { Name::Result(number) } else { Name::Part(number, index) };
        }
        self.next[1] += u32::from(count > 0);
        match count {
            0 => (),
            1 => write!(self.out, "%{number} = ")?,
            _ => write!(self.out, "%{number}:{count} = ")?,
        }
        if data.op == Terminator::Return.into() {
            self.text("return")?;
            if !data.operands().is_empty() {
                self.list([" ", " : "], data.operands(), |p, &operand| p.value(operand))?;
                self.list(["", ""], data.operands(), |p, &operand| p.ty(&graph[operand].ty))?;
            }
            return self.text("\n");
        }
        self.string(data.op.name().as_bytes())?;
        self.list(["(", ")"], data.operands(), |p, &operand| p.value(operand))?;
        if !data.regions().is_empty() {
            self.list([" (", ")"], data.regions(), |p, &region| p.region(graph, region, indent))?;
        }
        let attrs = data.op.attrs();
        if !attrs.is_empty() {
            self.text(" ")?;
            self.dict(&attrs)?;
        }
        self.list([" : (", ") -> "], data.operands(), |p, &operand| p.ty(&graph[operand].ty))?;
        self.result_types(graph, data.results())?;
        if let Loc::Name(name) = &data.loc {
            self.list([" loc(", ")"], [name], |p, name| p.string(name.as_bytes()))?;
        }
        self.text("\n")
    }

    fn region(&mut self, graph: &Graph, block: Block, indent: usize) -> io::Result<()> {
        self.text("{\n")?;
        if !graph[block].arguments().is_empty() {
            write!(self.out, "{:indent$}^bb0", "")?;
            self.arguments(graph, block, &[])?;
            self.text(":\n")?;
        }
        graph.nodes(block).try_for_each(|node| self.node(graph, node, indent + 2))?;
        write!(self.out, "{:indent$}}}", "")
    }

    fn value(&mut self, value: Value) -> io::Result<()> {
        match self.names[value.index()] {
            Name::Argument(number) => write!(self.out, "%arg{number}"),
            Name::Result(number) => write!(self.out, "%{number}"),
            Name::Part(number, index) => write!(self.out, "%{number}#{index}"),
        }
    }

    fn result_types(&mut self, graph: &Graph, results: &[Value]) -> io::Result<()> {
        let brackets = if results.len() == 1 { ["", ""] } else { ["(", ")"] };
        self.list(brackets, results, |p, &result| p.ty(&graph[result].ty))
    }

    fn ty(&mut self, ty: &Type) -> io::Result<()> {
        match ty {
            Type::Bare(ElementType::Plain(dtype)) => self.text(spelling::dtype(*dtype)),
            Type::Bare(ElementType::Opaque(text)) => self.text(text),
            Type::Bare(ElementType::Holding(name, held)) => {
                self.list([&format!("{name}<"), ">"], held.iter(), Self::ty)
            }
            Type::Bare(ElementType::Quantized(quantization)) => self.quantization(quantization),
            Type::Tuple(parts) => self.list(["tuple<", ">"], parts.iter(), Self::ty),
            Type::Handle => self.text(spelling::HANDLE),
            Type::Tensor(element, shape) => {
                self.text("tensor<")?;
                self.shape(shape.as_deref())?;
                self.text(if shape.as_ref().is_some_and(|shape| shape.is_empty()) { "" } else { "x" })?;
                self.ty(&Type::Bare(element.clone()))?;
                if ty.dims().any(|dim| dim.as_bound().is_some()) {
                    write!(self.out, ", {}", spelling::BOUNDS)?;
                    self.list(["<", ">"], ty.dims(), |p, dim| {
                        p.shape(Some(&[dim.as_bound().map_or(Dim::Unknown, Dim::Const)]))
                    })?;
                } else if self.style.symbols && ty.dims().any(|dim| matches!(dim, Dim::Sum(_))) {
                    let dynamic = ty.dims().filter(|dim| dim.as_const().is_none());
                    self.list([", \"", "\""], dynamic, |p, dim| write!(p.out, "{dim:#}"))?;
                }
                self.text(">")
            }
        }
    }

    fn quantization(&mut self, quantization: &Quantization) -> io::Result<()> {
        let Quantization { storage, expressed, range, axis, scales, zero_points } = quantization;
        write!(self.out, "{}<{}{}", spelling::QUANTIZED, if storage.is_signed() { 'i' } else { 'u' }, storage.bits())?;
        if *range != Quantization::full_range(*storage) {
            write!(self.out, "<{}:{}>", range[0], range[1])?;
        }
        write!(self.out, ":{}", spelling::dtype(*expressed))?;
        axis.iter().try_for_each(|axis| write!(self.out, ":{axis}"))?;
        let brackets = if axis.is_some() { [", {", "}>"] } else { [", ", ">"] };
        self.list(brackets, scales.iter().zip(zero_points), |p, (scale, &zero_point)| {
            p.float(scale.0, DType::F64)?;
            if zero_point == 0 { Ok(()) } else { write!(p.out, ":{zero_point}") }
        })
    }

    fn shape(&mut self, shape: Option<&[Dim]>) -> io::Result<()> {
        let Some(shape) = shape else { return self.text("*") };
        for (axis, dim) in shape.iter().enumerate() {
            self.text(if axis > 0 { "x" } else { "" })?;
            match dim {
                Dim::Const(size) => write!(self.out, "{size}")?,
                _ => self.text("?")?,
            }
        }
        Ok(())
    }

    fn attributes(&mut self, attrs: &Attrs) -> io::Result<()> {
        if attrs.is_empty() { Ok(()) } else { self.list(["attributes ", " "], [attrs], Self::dict) }
    }

    fn dict(&mut self, attrs: &Attrs) -> io::Result<()> {
        self.entries(["{", "}"], attrs)
    }

    fn entries(&mut self, brackets: [&str; 2], attrs: &Attrs) -> io::Result<()> {
        self.list(brackets, attrs.iter(), |p, (name, attr)| {
            p.name(name)?;
            if *attr == Attr::Unit { Ok(()) } else { p.list([" = ", ""], [attr], Self::attr) }
        })
    }

    fn attr(&mut self, attr: &Attr) -> io::Result<()> {
        match attr {
            Attr::Unit => self.text("unit"),
            Attr::Bool(value) => write!(self.out, "{value}"),
            Attr::Int(value, DType::I64) => write!(self.out, "{value}"),
            Attr::Int(value, dtype) => write!(self.out, "{value} : {}", spelling::dtype(*dtype)),
            Attr::Float(value, dtype) => {
                self.float(value.0, *dtype)?;
                write!(self.out, " : {}", spelling::dtype(*dtype))
            }
            Attr::String(bytes) => self.string(bytes),
            Attr::Type(ty) => self.ty(ty),
            Attr::Shape(shape) => {
                self.text(spelling::SHAPE)?;
                self.list(["<", ">"], [shape.as_deref()], Self::shape)
            }
            Attr::Tensor(tensor) => {
                self.list(["dense<", "> : "], [tensor], Self::elements)?;
                self.ty(&Type::of(tensor))
            }
            Attr::Function(name) => self.list(["@", ""], [name.as_str()], Self::name),
            Attr::FunctionWith(name, attrs) => {
                self.list(["#tf_type.func<@", ", "], [name.as_str()], Self::name)?;
                self.list(["", ">"], [attrs], Self::dict)
            }
            Attr::Typed(pair) => self.attr(&pair.0).and_then(|()| self.list([" : ", ""], [&pair.1], Self::ty)),
            Attr::Array(items) => self.list(["[", "]"], items.iter(), Self::attr),
            Attr::Dict(attrs) => self.dict(attrs),
            Attr::DenseArray(numbers) => {
                write!(self.out, "array<{}", spelling::dtype(numbers.dtype()))?;
                let brackets = [if numbers.is_empty() { "" } else { ": " }, ">"];
                self.list(brackets, 0..numbers.len(), |p, i| p.number(numbers.get(i), numbers.dtype()))
            }
            Attr::Keyword(kind, word) => write!(self.out, "#{} {word}>", kind.replacen('.', "<", 1)),
            Attr::Record(name, fields) => self.entries([&format!("#{name}<"), ">"], fields),
            Attr::Opaque(text) => self.text(text),
        }
    }

    fn elements(&mut self, tensor: &Tensor) -> io::Result<()> {
        if tensor.is_empty() {
            return Ok(());
        }
        if let Some(value) = tensor.splat() {
            return self.number(value, tensor.dtype());
        }
        if tensor.len() <= MAX_LISTED || matches!(tensor.dtype(), DType::Bool | DType::String) {
            return self.nested(tensor, &tensor.string_values(), 0, 0);
        }
        self.text("\"0x")?;
        tensor.pieces(1 << 20).iter().try_for_each(|piece| self.text(&hex::encode_upper(piece.to_bytes())))?;
        self.text("\"")
    }

    fn nested(&mut self, tensor: &Tensor, strings: &[Bytes], axis: usize, outer: usize) -> io::Result<()> {
        match (tensor.shape().get(axis), strings.get(outer)) {
            (Some(&size), _) => {
                self.list(["[", "]"], 0..size, |p, i| p.nested(tensor, strings, axis + 1, outer * size + i))
            }
            (None, Some(string)) => self.string(string),
            (None, None) => self.number(tensor.get(outer), tensor.dtype()),
        }
    }

    fn number(&mut self, value: Scalar, dtype: DType) -> io::Result<()> {
        match value {
            Scalar::Int(value) if dtype == DType::Bool => write!(self.out, "{}", value != 0),
            Scalar::Int(value) => write!(self.out, "{value}"),
            Scalar::UInt(value) => write!(self.out, "{value}"),
            Scalar::Float(value) => self.float(value, dtype),
            Scalar::Complex(value) => {
                self.list(["(", ")"], [value.re, value.im], |p, part| p.float(part, dtype.real()))
            }
        }
    }

    /// MLIR wants a point in every float, and has only bits for those that are not finite.
    fn float(&mut self, value: f64, dtype: DType) -> io::Result<()> {
        if !value.is_finite() {
            let bits: Vec<u8> = Tensor::scalar(dtype, value).to_bytes().iter().rev().copied().collect();
            return write!(self.out, "0x{}", hex::encode_upper(bits));
        }
        let text = if dtype == DType::F64 { format!("{value:?}") } else { format!("{:?}", value as f32) };
        self.text(&if text.contains('.') { text } else { text.replace('e', ".0e") })
    }

    fn name(&mut self, name: &str) -> io::Result<()> {
        let bare =
            name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') && name.bytes().all(spelling::is_word);
        if bare { self.text(name) } else { self.string(name.as_bytes()) }
    }

    fn string(&mut self, bytes: &[u8]) -> io::Result<()> {
        let is_escaped = |byte: &u8| !matches!(byte, b' '..=b'~') || matches!(byte, b'"' | b'\\');
        self.text("\"")?;
        for run in bytes.split_inclusive(is_escaped) {
            match run.split_last().filter(|(last, _)| is_escaped(last)) {
                Some((last, plain)) => self.out.write_all(plain).and_then(|()| write!(self.out, "\\{last:02X}"))?,
                None => self.out.write_all(run)?,
            }
        }
        self.text("\"")
    }
}
