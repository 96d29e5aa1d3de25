//! Reads `vhlo` as the current StableHLO, and `stablehlo`, `mhlo` and `chlo` as themselves.

use litemill_ir::{Attr, Attrs, ElementType, Module, Result, Type, bail, error};
use litemill_mlir::bytecode::{self, Decode, Entry};
use litemill_tensor::Bytes;
use smol_str::{SmolStr, format_smolstr};

use super::VHLO;
use super::codes::{KEYWORDS, attr, simple_types, ty};
use super::fields::{Field, Kind};
use super::ops::Schema;
use super::structures::{ACCURACY, ALGORITHM, ALIAS, CHANNEL, CONV, DOT, GATHER, SCATTER};

/// Reads a portable artifact or plain bytecode. The constants of the module are views of `bytes`.
pub fn read_bytecode(bytes: Bytes) -> Result<Module> {
    bytecode::read(&bytes, &Dialects)
}

struct Dialects;

impl Decode for Dialects {
    fn attr(&self, dialect: &str, entry: &mut Entry) -> Result<Option<Attr>> {
        let (code, shown) = (entry.varint()?, if dialect == VHLO { "stablehlo" } else { dialect });
        if let Some(keywords) = KEYWORDS.iter().find(|keywords| keywords.code(dialect) == Some(code)) {
            let (kind, word) =
                (format_smolstr!("{shown}.{}", keywords.kind), entry.item(keywords.words, keywords.kind)?);
            let is_dotted = kind.starts_with("mhlo.rng");
            let dotted = || Attr::Opaque(format_smolstr!("#{kind}<{word}>"));
            return Ok(Some(if is_dotted { dotted() } else { Attr::Keyword(kind, (*word).into()) }));
        }
        Ok(Some(match (dialect, code) {
            (VHLO, attr::ARRAY) => return entry.array(),
            (VHLO, attr::BOOL) => Attr::Bool(entry.varint()? != 0),
            (VHLO, attr::DICT) => entry.dict()?,
            (VHLO, attr::FLOAT | attr::INT) => return entry.number(),
            (VHLO, attr::STRING) => Attr::String(entry.string()?),
            (VHLO, attr::TENSOR) => entry.constant()?,
            (VHLO, attr::TYPE) => Attr::Type(entry.ty()?),
            (VHLO, attr::BOUNDS) | ("stablehlo" | "mhlo", 13) => Attr::Shape(Some(entry.shape()?)),
            (VHLO, attr::ALIAS) | ("stablehlo", 14) | ("mhlo", 16) => ALIAS.decode(shown, entry)?,
            (VHLO, attr::ACCURACY) | ("stablehlo", 17) | ("mhlo", 18) => ACCURACY.decode(shown, entry)?,
            ("stablehlo" | "mhlo", 1) => CHANNEL.decode(shown, entry)?,
            ("stablehlo" | "mhlo", 4) => CONV.decode(shown, entry)?,
            ("stablehlo" | "mhlo", 5) => DOT.decode(shown, entry)?,
            ("stablehlo" | "mhlo", 7) => GATHER.decode(shown, entry)?,
            ("stablehlo" | "mhlo", 11) => SCATTER.decode(shown, entry)?,
            ("stablehlo", 15) => ALGORITHM.decode(shown, entry)?,
            _ => return Ok(None),
        }))
    }

    fn ty(&self, dialect: &str, entry: &mut Entry) -> Result<Option<Type>> {
        Ok(Some(match (dialect, entry.varint()?) {
            ("stablehlo" | "mhlo", 0) => Type::Bare(ElementType::Opaque(format_smolstr!("!{dialect}.token"))),
            (VHLO, ty::COMPLEX) => entry.complex()?,
            (VHLO, ty::FUNCTION) => entry.function_type()?,
            (VHLO, ty::RANKED) => entry.ranked()?,
            (VHLO, ty::BOUNDED) => entry.encoded()?,
            (VHLO, ty::UNRANKED) => entry.unranked()?,
            (VHLO, ty::TUPLE) => entry.tuple()?,
            (VHLO, code @ (ty::QUANTIZED | ty::QUANTIZED_PER_AXIS)) => entry.quantized(code != ty::QUANTIZED)?,
            (VHLO, ty::BUFFER | ty::FUTURE) => bail!("buffers (memref) and futures are not supported"),
            (VHLO, code) => return Ok(simple_types().find(|row| row.1 == code).map(|row| Type::Bare(row.0))),
            _ => return Ok(None),
        }))
    }

    fn properties(&self, op: &str, entry: &mut Entry) -> Option<Result<Attrs>> {
        let schema = match op.split_once('.')? {
            (VHLO, name) => {
                let (_, schema, version) = versioned(name)?;
                let layout = schema.flat_fields(version).into_iter().map(|field| (field.flat_name(), false));
                return Some(entry.properties([layout.collect()]));
            }
            ("stablehlo" | "mhlo", name) => Schema::of(op).or_else(|| Schema::of(name))?,
            ("sdy", _) => return Some(Ok(Attrs::default())),
            _ => Schema::of(op)?,
        };
        Some(entry.properties(schema.versions().rev().map(|version| {
            let fields = schema.fields.iter().filter(|field| field.is_in(version));
            fields.map(|field| (field.name, field.is_optional())).collect()
        })))
    }

    fn op(&self, stored: &SmolStr, attrs: &mut Attrs) -> Result<Option<SmolStr>> {
        let Some(name) = stored.strip_prefix("vhlo.") else {
            // These only say where values lie, in attributes that are not decoded.
            let is_placement = matches!(stored.as_str(), "sdy.mesh" | "sdy.sharding_constraint" | "sdy.reshard");
            return Ok((!is_placement).then(|| stored.clone()));
        };
        let unknown = || error!("this op is newer than StableHLO 1.20; serialize the model for an older version");
        let (name, schema, _) = versioned(name).ok_or_else(unknown)?;
        raise(schema.fields, attrs)?;
        let dialect = if matches!(name, "func" | "call") { "func" } else { "stablehlo" };
        Ok(Some(format_smolstr!("{dialect}.{name}")))
    }
}

/// Splits a name such as `gather_v2`.
fn versioned(name: &str) -> Option<(&str, &'static Schema, usize)> {
    let (name, version) = name.rsplit_once("_v")?;
    let (schema, version) = (Schema::of(name)?, version.parse().ok()?);
    schema.versions().contains(&version).then_some((name, schema, version))
}

/// Turns the attributes of an op of `vhlo` into StableHLO's.
fn raise(fields: &[Field], attrs: &mut Attrs) -> Result<()> {
    // An op has the layouts of both its operands and its results, or of neither.
    let is_layouts = |field: &Field| matches!(field.kind, Kind::Layouts);
    let is_given = |field: &Field| attrs.find(field.name).is_some_and(|flat| !field.is_default(flat));
    let has_layouts = fields.iter().any(|field| is_layouts(field) && is_given(field));
    let take = |attrs: &mut Attrs, field: &Field| {
        let flat = attrs.remove(field.flat_name());
        let kept = flat.filter(|flat| !field.is_default(flat) || has_layouts && is_layouts(field));
        kept.map(|flat| Ok((field.name.into(), field.raise(flat)?)))
    };
    for field in fields {
        if let Some(structure) = field.structure() {
            let members: Attrs =
                structure.members.iter().filter_map(|member| take(attrs, member)).collect::<Result<_>>()?;
            if !members.is_empty() || !field.is_optional() {
                attrs.set(field.name, structure.assemble("stablehlo", &members)?);
            }
        } else if let Some((name, attr)) = take(attrs, field).transpose()? {
            attrs.set(name, attr);
        }
    }
    Ok(())
}
