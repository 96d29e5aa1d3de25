//! Reads types.

use litemill_ir::{Dim, ElementType, MAX_RANK, Result, Shape, Symbol, Type};
use litemill_tensor::DType;

use super::cursor::Cursor;
use crate::spelling;

impl Cursor<'_> {
    pub fn ty(&mut self) -> Result<Type> {
        if self.eat("tensor<") {
            return self.tensor_type();
        }
        Ok(match self.element_type()? {
            ElementType::Opaque(name) if name == spelling::HANDLE => Type::Handle,
            ElementType::Opaque(name) if self.aliases.contains_key(name.as_str()) => {
                self.aliases[name.as_str()].clone()
            }
            element => Type::Bare(element),
        })
    }

    fn element_type(&mut self) -> Result<ElementType> {
        let text = self.verbatim("a type")?;
        let plain = DType::ALL.iter().copied().find(|&dtype| spelling::dtype(dtype) == text);
        Ok(plain.map_or_else(|| ElementType::Opaque(text.into()), ElementType::Plain))
    }

    fn tensor_type(&mut self) -> Result<Type> {
        let mut ty = match self.shape()? {
            None => self.expect("x").and_then(|()| Ok(Type::Tensor(self.element_type()?, None)))?,
            shape => Type::Tensor(self.element_type()?, shape),
        };
        if self.eat(",") {
            let mut named = self.symbolic_sizes()?.into_iter();
            if named.len() != ty.dims().filter(|dim| **dim == Dim::Unknown).count() {
                return Err(self.error("there must be one symbolic size for each '?'"));
            }
            ty = ty.map_dims(|_, dim| dim.as_const().map(Dim::Const).or_else(|| named.next()).unwrap_or(Dim::Unknown));
        }
        self.expect(">")?;
        Ok(ty)
    }

    fn symbolic_sizes(&mut self) -> Result<Vec<Dim>> {
        let start = self.loc();
        Dim::parse_list(&String::from_utf8_lossy(&self.string()?), |name| Symbol::size(name))
            .map_err(|error| error.at(&start))
    }

    /// `*`, or sizes that each may end in an `x`.
    pub fn shape(&mut self) -> Result<Option<Shape>> {
        if self.eat("*") {
            return Ok(None);
        }
        let mut sizes = Vec::new();
        while let Some(first @ (b'0'..=b'9' | b'?')) = self.peek() {
            sizes.push(if first == b'?' && self.eat("?") { Dim::Unknown } else { self.count()?.into() });
            self.eat("x");
        }
        if sizes.len() > MAX_RANK {
            return Err(self.error(format_args!("a tensor cannot have more than {MAX_RANK} axes")));
        }
        Ok(Some(sizes.into()))
    }

    pub fn result_types(&mut self) -> Result<Vec<Type>> {
        if self.eat("(") { self.list(")", Self::ty) } else { Ok(vec![self.ty()?]) }
    }

    pub fn function_type(&mut self) -> Result<(Vec<Type>, Vec<Type>)> {
        self.expect("(")?;
        let operands = self.list(")", Self::ty)?;
        self.expect("->")?;
        Ok((operands, self.result_types()?))
    }
}
