//! The operands and settings between an op's name and its attributes.

use litemill_ir::{Attr, AttrValue, Attrs, ElementType, Result, Type, bail, error};
use litemill_mlir::{Cursor, Parsed, Parser};
use litemill_tensor::{DType, Tensor};

use super::keyword;

#[derive(Clone, Copy)]
pub struct Items<'n> {
    pub dialect: &'n str,
    pub op: &'n str,
}

impl Items<'_> {
    pub fn read(self, p: &mut Parser, parsed: &mut Parsed) -> Result<()> {
        let is_bracketed = p.eat("(");
        loop {
            let attrs = &mut parsed.attrs;
            match p.peek() {
                Some(b'%') => parsed.operands.push(p.operand()?),
                Some(b'"') if self.op == "composite" && attrs.is_empty() => {
                    attrs.set("name", p.string_attr()?);
                    continue;
                }
                Some(b'"') => attrs.set(if self.op == "trace" { "tag" } else { "msg" }, p.string_attr()?),
                Some(b'[') if self.op == "const_shape" => {
                    let sizes = Tensor::vector(p.integers()?);
                    let ty = Type::Tensor(ElementType::Opaque("index".into()), Type::of(&sizes).shape().cloned());
                    attrs.set("shape", Attr::Tensor(sizes).typed(ty))
                }
                Some(b'd') if self.dialect == "check" => attrs.set("value", p.attr()?),
                Some(b'a'..=b'z' | b'A'..=b'Z') => self.setting(p, attrs)?,
                _ => (),
            }
            match p.peek() {
                Some(b'[') => self.subscript(p, parsed)?,
                Some(b'<') if self.dialect == "sdy" => parsed.attrs.set("sharding", bracketed(p, "sdy.sharding")?),
                _ => (),
            }
            let goes_on = is_bracketed && p.eat(")") && self.op.contains("conv");
            if !goes_on && !p.eat(",") {
                return Ok(());
            }
        }
    }

    /// A list of integers as the dialect holds it.
    pub fn list(self, values: Vec<i64>) -> Attr {
        self.vector(Tensor::vector(values))
    }

    fn vector(self, values: Tensor) -> Attr {
        if self.dialect == "mhlo" { Attr::Tensor(values) } else { Attr::DenseArray(values) }
    }

    fn subscript(self, p: &mut Parser, parsed: &mut Parsed) -> Result<()> {
        p.expect("[")?;
        match self.op {
            "get_tuple_element" => parsed.attrs.set("index", i32::try_from(p.count()?).unwrap_or(i32::MAX)),
            "slice" => {
                let next = |c: &mut Cursor| if c.eat(":") { c.integer() } else { Ok(1) };
                let ranges =
                    p.list("]", |c| Ok([c.integer()?, c.expect(":").and_then(|()| c.integer())?, next(c)?]))?;
                for (index, name) in ["start_indices", "limit_indices", "strides"].into_iter().enumerate() {
                    parsed.attrs.set(name, self.list(ranges.iter().map(|range| range[index]).collect()));
                }
                return Ok(());
            }
            _ => parsed.operands.extend(p.operands()?),
        }
        p.expect("]")
    }

    /// `key = value`, or a word alone.
    fn setting(self, p: &mut Cursor, attrs: &mut Attrs) -> Result<()> {
        let (Items { dialect, op }, key) = (self, p.word());
        if !p.eat("=") {
            match (op, attrs.is_empty()) {
                ("compare", true) => attrs.set("comparison_direction", keyword(dialect, "comparison_direction", key)),
                ("compare", false) => attrs.set("compare_type", keyword(dialect, "comparison_type", key)),
                ("const_witness", _) => attrs.set("passing", key == "true"),
                _ => bail!("expected '=' after '{key}'"),
            }
            return Ok(());
        }
        let name = attribute_name(op, key);
        let value = match (key, p.peek()) {
            ("batching_dims" | "contracting_dims", _) => {
                let mut fields =
                    if let Some(Attr::Record(_, fields)) = attrs.remove(name) { fields } else { Attrs::default() };
                for side in ["lhs", "rhs"] {
                    fields.set(format!("{side}_{key}").replace("dims", "dimensions"), p.integers()?);
                    p.eat_word("x");
                }
                Attr::Record(format!("{dialect}.dot").into(), fields)
            }
            ("precision", _) => {
                p.expect("[")?;
                p.list("]", |c| Ok(keyword(dialect, "precision", c.word())))?.to_attr()
            }
            ("algorithm", Some(b'<')) => bracketed(p, &format!("{dialect}.dot_algorithm"))?,
            ("dim_numbers", _) => {
                let list = |c: &mut Cursor, before| c.expect(before).and_then(|()| c.skip_brackets("["));
                let body = p.spanned(|c| {
                    c.skip_brackets("[").and_then(|()| ["x", "->"].into_iter().try_for_each(|before| list(c, before)))
                })?;
                Attr::Opaque(format!("#{dialect}.conv<{}>", p.detached(body)?).into())
            }
            ("window", _) => return p.expect("{").and_then(|()| p.list("}", |c| self.setting(c, attrs))).map(drop),
            ("pad", _) => {
                p.expect("[")?;
                let amounts = p.list("]", Cursor::integers)?.concat();
                litemill_ir::ensure!(amounts.len() % 2 == 0, "the padding must come in pairs");
                Attr::Tensor(Tensor::new(&[amounts.len() / 2, 2], amounts))
            }
            ("reverse", _) => self.vector(Tensor::vector(p.integers()?).cast(DType::Bool)),
            ("format", _) => {
                let bits = p.word().strip_prefix('e').and_then(|bits| bits.split_once('m'));
                let bits = bits.and_then(|(e, m)| e.parse::<i32>().ok().zip(m.parse::<i32>().ok()));
                let (exponent, mantissa) = bits.ok_or_else(|| error!("expected a format such as e5m10"))?;
                attrs.set("exponent_bits", exponent);
                mantissa.to_attr()
            }
            (_, Some(b'[')) => self.list(p.integers()?),
            (_, Some(b'"')) => p.string_attr()?,
            (_, Some(b'A'..=b'Z')) => keyword(dialect, name, p.word()),
            _ => p.bare_number()?,
        };
        attrs.set(name, value);
        Ok(())
    }
}

fn attribute_name<'k>(op: &str, key: &'k str) -> &'k str {
    match (op, key) {
        ("broadcast_in_dim" | "dynamic_broadcast_in_dim", "dims") => "broadcast_dimensions",
        ("transpose", "dims") => "permutation",
        (_, "dims") => "dimensions",
        ("iota" | "dynamic_iota", "dim") => "iota_dimension",
        (_, "dim") => "dimension",
        ("broadcast", "sizes") => "broadcast_sizes",
        (_, "sizes") => "slice_sizes",
        ("rng_bit_generator", "algorithm") => "rng_algorithm",
        (_, "distribution") => "rng_distribution",
        (_, "low") => "edge_padding_low",
        (_, "high") => "edge_padding_high",
        (_, "interior") => "interior_padding",
        (_, "type") => "fft_type",
        (_, "length") => "fft_length",
        (_, "config") => "einsum_config",
        (_, "format") => "mantissa_bits",
        (_, "precision") => "precision_config",
        (_, "batching_dims" | "contracting_dims") => "dot_dimension_numbers",
        (_, "dim_numbers") => "dimension_numbers",
        (_, "stride") => "window_strides",
        (_, "pad") => "padding",
        (_, "lhs_dilate") => "lhs_dilation",
        (_, "rhs_dilate") => "rhs_dilation",
        (_, "reverse") => "window_reversal",
        (_, "iter") => "iteration",
        _ => key,
    }
}

/// An attribute of a dialect that is written without its name.
pub fn bracketed(p: &mut Cursor, name: &str) -> Result<Attr> {
    let body = p.spanned(|c| c.skip_brackets("<"))?;
    Ok(Attr::Opaque(format!("#{name}{}", p.detached(body)?).into()))
}
