//! Writes StableHLO as `vhlo`, for the oldest release that can hold it.

use std::io::Write;

use litemill_ir::{Attr, Attrs, Context, Dim, ElementType, Error, Module, Result, Type, bail, ensure, error};
use litemill_mlir::bytecode::{Code, Encode, Image, Stored, Tables};
use litemill_tensor::{DType, Tensor};
use smol_str::{SmolStr, format_smolstr};

use super::codes::{KEYWORDS, attr, simple_types, ty};
use super::fields::{Field, Kind, keyword};
use super::ops::Schema;
use super::structures::{ACCURACY, ALIAS};
use super::{Release, VHLO};

/// The release from which a custom call may have the typed interface, whose number is 4.
const TYPED_CALLS: Release = 3;

/// Writes a portable artifact for StableHLO 1.0.0, or for the first release since that has all that the module uses.
/// Nothing is written if the module is not StableHLO.
pub fn write_artifact(module: &Module, out: &mut dyn Write) -> Result<()> {
    let mut encoder = Encoder::default();
    loop {
        let target = encoder.release;
        let image = Image::new(module, &mut encoder)?;
        // Otherwise the ops that came before the need for a later release have versions that are too old for it.
        if encoder.release == target {
            return image.write(&format!("StableHLO_v1.{target}.0"), out).map_err(Error::new);
        }
    }
}

#[derive(Default)]
struct Encoder {
    tables: Tables,
    /// The oldest that has all that was encoded so far.
    release: Release,
}

impl Encode for Encoder {
    fn tables(&mut self) -> &mut Tables {
        &mut self.tables
    }

    fn ty(&mut self, ty: &Type) -> Result<u64> {
        let code = match ty {
            Type::Bare(element) => return self.element(element),
            Type::Tensor(element, None) => Code::new(ty::UNRANKED).varint(self.element(element)?),
            Type::Tensor(element, Some(shape)) => {
                let code = match shape.iter().any(|dim| dim.as_bound().is_some()) {
                    true => Code::new(ty::BOUNDED)
                        .varint(self.tables.attr(VHLO, Code::new(attr::BOUNDS).shape(shape, Dim::as_bound))),
                    false => Code::new(ty::RANKED),
                };
                code.shape(shape, Dim::as_const).varint(self.element(element)?)
            }
            Type::Tuple(_) => self.tuple(Code::new(ty::TUPLE), ty)?,
            Type::Handle => bail!("StableHLO has no type for {ty}"),
        };
        Ok(self.tables.ty(VHLO, code))
    }

    fn op(&mut self, name: &str, mut attrs: Attrs, regions: usize) -> Result<Stored> {
        let short = name.strip_prefix("stablehlo.").or(name.strip_prefix("func.")).filter(|short| !short.contains('.'));
        let found = short.and_then(|short| Some((short, Schema::of(short)?)));
        let (short, schema) = found.ok_or_else(|| error!("a portable artifact cannot hold {name}"))?;
        let flat = flatten(schema.fields, &mut attrs).context(name)?;
        if flat.find("api_version") == Some(&keyword("api_version", "4")) {
            self.require(TYPED_CALLS);
        }
        let holds_all = |&version: &usize| {
            let fields = schema.flat_fields(version);
            flat.iter().all(|(name, _)| fields.iter().any(|field| field.flat_name() == name))
                && (short, version, regions > 0) != ("composite", 1, true)
        };
        let oldest = schema.versions().find(holds_all).unwrap_or(1);
        self.require(schema.releases[oldest - 1]);
        let version = schema.releases.partition_point(|&release| release <= self.release);

        let window = ["input_spatial_dimensions", "window_dimensions"].iter().find_map(|name| flat.get(name).ok());
        let axes = window.as_ref().map_or(0, Tensor::len);
        let property = |field: &Field| {
            let value = flat.find(field.flat_name()).cloned().or_else(|| field.default(axes));
            let value = value.ok_or_else(|| error!("the attribute '{}' is missing", field.name))?;
            self.property(field.kind, &value).context(format_args!("the attribute '{}'", field.name))
        };
        let properties = schema.flat_fields(version).into_iter().map(property).collect::<Result<_>>().context(name)?;
        Ok(Stored { name: format_smolstr!("{VHLO}.{short}_v{version}"), properties, attrs: self.entries(&attrs)? })
    }
}

/// Takes out an op's own attributes, and gives those that are not defaults as `vhlo` holds them.
fn flatten(fields: &[Field], attrs: &mut Attrs) -> Result<Attrs> {
    let mut flat = Vec::new();
    for field in fields {
        let Some(attr) = attrs.remove(field.name) else { continue };
        if let Some(structure) = field.structure() {
            let mut members = structure.take_apart(&attr).context(format_args!("the attribute '{}'", field.name))?;
            flat.extend(
                flatten(structure.members, &mut members)?.iter().map(|(name, attr)| (name.clone(), attr.clone())),
            );
        } else if field.is_ever_stored() {
            let attr = Some(field.flatten(attr)).filter(|attr| !field.is_default(attr));
            flat.extend(attr.map(|attr| (field.flat_name().into(), attr)));
        }
    }
    Ok(flat.into_iter().collect())
}

impl Encoder {
    fn require(&mut self, release: Release) {
        self.release = self.release.max(release);
    }

    fn dtype(&mut self, dtype: DType) -> Result<u64> {
        self.element(&ElementType::Plain(dtype))
    }

    fn element(&mut self, element: &ElementType) -> Result<u64> {
        let code = match element {
            ElementType::Plain(dtype) if dtype.is_complex() => Code::new(ty::COMPLEX).varint(self.dtype(dtype.real())?),
            ElementType::Quantized(quantization) => {
                // The sign is a flag of its own.
                let storage = DType::integer(quantization.storage.bits(), true).unwrap_or(quantization.storage);
                let code = if quantization.axis.is_some() { ty::QUANTIZED_PER_AXIS } else { ty::QUANTIZED };
                Code::new(code).quantization(quantization, [self.dtype(storage)?, self.dtype(quantization.expressed)?])
            }
            _ => {
                let row = simple_types().find(|row| row.0 == *element);
                let (_, code, release) = row.ok_or_else(|| error!("StableHLO has no type for {element}"))?;
                self.require(release);
                Code::new(code)
            }
        };
        Ok(self.tables.ty(VHLO, code))
    }

    fn tuple(&mut self, code: Code, tuple: &Type) -> Result<Code> {
        let Type::Tuple(parts) = tuple else { bail!("expected a tuple, but found {tuple}") };
        Ok(code.list(parts.iter().map(|part| self.ty(part)).collect::<Result<Vec<_>>>()?, Code::varint))
    }

    fn property(&mut self, kind: Kind, value: &Attr) -> Result<u64> {
        let code = match (kind, value) {
            (Kind::Signature, Attr::Type(Type::Tuple(sides))) => {
                let function = sides.iter().try_fold(Code::new(ty::FUNCTION), |code, side| self.tuple(code, side))?;
                Code::new(attr::TYPE).varint(self.tables.ty(VHLO, function))
            }
            (Kind::Layouts, Attr::Array(layouts)) => {
                let layouts = layouts.iter().map(|layout| match layout {
                    Attr::Tensor(order) => self.indices(order),
                    other => self.attr(other),
                });
                Code::new(attr::ARRAY).list(layouts.collect::<Result<Vec<_>>>()?, Code::varint)
            }
            _ => return self.attr(value),
        };
        Ok(self.tables.attr(VHLO, code))
    }

    /// An attribute whose name has a dialect is a note that any tool may drop, and is dropped if `vhlo` lacks its kind.
    fn entries(&mut self, attrs: &Attrs) -> Result<Vec<(SmolStr, u64)>> {
        let entries = attrs.iter().filter_map(|(name, attr)| match self.attr(attr) {
            Err(_) if name.contains('.') => None,
            number => Some(number.map(|number| (name.clone(), number)).context(format_args!("the attribute '{name}'"))),
        });
        entries.collect()
    }

    fn string(&mut self, string: &[u8]) -> u64 {
        let code = Code::new(attr::STRING).varint(self.tables.string(string));
        self.tables.attr(VHLO, code)
    }

    fn tensor(&mut self, element: ElementType, tensor: &Tensor) -> Result<u64> {
        let ty = self.ty(&Type::Tensor(element, Type::of(tensor).shape().cloned()))?;
        Ok(self.tables.attr(VHLO, Code::new(attr::TENSOR).varint(ty).elements(tensor)))
    }

    fn indices(&mut self, indices: &Tensor) -> Result<u64> {
        ensure!(indices.dtype().is_index(), "indices cannot be {}", indices.dtype());
        self.tensor(ElementType::Opaque("index".into()), &indices.cast(DType::I64))
    }

    fn attr(&mut self, value: &Attr) -> Result<u64> {
        let code = match value {
            Attr::Unit => Code::new(attr::BOOL).varint(1),
            Attr::Bool(value) => Code::new(attr::BOOL).varint((*value).into()),
            &Attr::Int(value, dtype) => Code::new(attr::INT).varint(self.dtype(dtype)?).number(value.into(), dtype),
            &Attr::Float(value, dtype) => {
                Code::new(attr::FLOAT).varint(self.dtype(dtype)?).number(value.0.into(), dtype)
            }
            Attr::String(string) => return Ok(self.string(string)),
            Attr::Function(name) => return Ok(self.string(name.as_bytes())),
            Attr::Type(ty) => Code::new(attr::TYPE).varint(self.ty(ty)?),
            Attr::Tensor(tensor) | Attr::DenseArray(tensor) => {
                return self.tensor(ElementType::Plain(tensor.dtype()), tensor);
            }
            Attr::Typed(pair) if let (Attr::Tensor(tensor), Type::Tensor(element, _)) = &**pair => {
                return self.tensor(element.clone(), tensor);
            }
            Attr::Typed(pair) => return self.attr(&pair.0),
            Attr::Array(items) => {
                let items = items.iter().map(|item| self.attr(item)).collect::<Result<Vec<_>>>()?;
                Code::new(attr::ARRAY).list(items, Code::varint)
            }
            Attr::Dict(attrs) => {
                let entries = self.entries(attrs)?;
                Code::new(attr::DICT)
                    .list(entries, |code, (name, value)| code.varints(&[self.string(name.as_bytes()), value]))
            }
            Attr::Keyword(kind, word) => {
                let row = KEYWORDS.iter().find(|row| kind.strip_prefix("stablehlo.") == Some(row.kind));
                let found = row.and_then(|row| row.code(VHLO).zip(row.words.iter().position(|own| own == word)));
                let (code, number) = found.ok_or_else(|| error!("StableHLO has no {kind} {word}"))?;
                Code::new(code).varint(number as u64)
            }
            _ => return self.spelled(value),
        };
        Ok(self.tables.attr(VHLO, code))
    }

    /// The attributes that are held as their text.
    fn spelled(&mut self, value: &Attr) -> Result<u64> {
        for (code, structure) in [(attr::ALIAS, ALIAS), (attr::ACCURACY, ACCURACY)] {
            if let Ok(members) = structure.take_apart(value) {
                let code = structure.encode(Code::new(code), &members, |member| self.attr(member))?;
                return Ok(self.tables.attr(VHLO, code));
            }
        }
        let Attr::Opaque(text) = value else { bail!("a portable artifact cannot hold an attribute of this kind") };
        let parts = text.strip_prefix('#').and_then(|rest| rest.strip_suffix('>')?.split_once('<'));
        let (kind, word) = parts.ok_or_else(|| error!("a portable artifact cannot hold {text}"))?;
        self.attr(&Attr::Keyword(kind.into(), word.into()))
    }
}
