//! StableHLO's attributes that have members, such as dimension numbers.

use litemill_ir::{Attr, AttrValue, Attrs, ElementType, Result, Type, bail, ensure, error};
use litemill_mlir::bytecode::{Code, Entry};
use litemill_mlir::spelling;

use super::fields::{Field, Kind::*, fields};
use crate::{read_conv_axes, spell_conv_axes};

pub struct Structure {
    pub name: &'static str,
    /// In the order in which bytecode holds them.
    pub members: &'static [Field],
}

macro_rules! structures {
    ($($(#[$doc:meta])* $constant:ident = $name:literal { $($members:tt)* })*) => {
        $($(#[$doc])* pub const $constant: Structure = Structure { name: $name, members: fields!($($members)*) };)*
    };
}

structures! {
    GATHER = "gather" {
        offset_dims: Axes, collapsed_slice_dims: Axes, operand_batching_dims: Axes [2..],
        start_indices_batching_dims: Axes [2..], start_index_map: Axes, index_vector_dim: Int(0)
    }
    SCATTER = "scatter" {
        update_window_dims: Axes, inserted_window_dims: Axes, input_batching_dims: Axes [2..],
        scatter_indices_batching_dims: Axes [2..], scatter_dims_to_operand_dims: Axes, index_vector_dim: Int(0)
    }
    DOT = "dot" {
        lhs_batching_dimensions: Axes, rhs_batching_dimensions: Axes, lhs_contracting_dimensions: Axes,
        rhs_contracting_dimensions: Axes
    }
    CONV = "conv" {
        input_batch_dimension: Int(0), input_feature_dimension: Int(0), input_spatial_dimensions: Axes,
        kernel_input_feature_dimension: Int(0), kernel_output_feature_dimension: Int(0),
        kernel_spatial_dimensions: Axes, output_batch_dimension: Int(0), output_feature_dimension: Int(0),
        output_spatial_dimensions: Axes
    }
    ALGORITHM = "dot_algorithm" {
        lhs_precision_type: TypeOrNone, rhs_precision_type: TypeOrNone, accumulation_type: TypeOrNone,
        lhs_component_count: IntOrNone, rhs_component_count: IntOrNone, num_primitive_operations: IntOrNone,
        allow_imprecise_accumulation: FlagOrNone
    }
    ACCURACY = "result_accuracy" { atol: Float, rtol: Float, ulps: Int(0), mode: Mode }
    ALIAS = "output_operand_alias" { output_tuple_indices: Axes, operand_index: Int(0), operand_tuple_indices: Axes }
    CHANNEL = "channel_handle" { handle: Int(0), type: Int(0) }
    /// A collective op's channel, whose type no version stores.
    GROUP_CHANNEL = "channel_handle" { handle: Int(0), type: Int(0) [0..0] }
}

impl Structure {
    /// Each member, in order: the one given or else its default, with a list as an array.
    fn complete(&self, given: &Attrs) -> impl Iterator<Item = Result<(&'static str, Attr)>> {
        self.members.iter().map(|member @ &Field { name, kind, .. }| {
            let value = given.find(name).cloned().or_else(|| member.default(0)).unwrap_or(Attr::Unit);
            Ok((name, if let Axes = kind { value.read::<Vec<i64>>(name)?.to_attr() } else { value }))
        })
    }

    /// The attribute that has these members.
    pub fn assemble(&self, dialect: &str, given: &Attrs) -> Result<Attr> {
        let (name, members) = (format!("{dialect}.{}", self.name), self.complete(given).collect::<Result<Vec<_>>>()?);
        let named = || members.iter().map(|(name, value)| ((*name).into(), value.clone()));
        match self.name {
            "conv" => spell_conv_axes(dialect, &named().collect()),
            "gather" | "scatter" | "dot" => {
                Ok(Attr::Record(name.into(), named().filter(|(_, value)| *value != Attr::Array([].into())).collect()))
            }
            _ => {
                let spelled = members.iter().map(|(name, value)| Ok(format!("{name} = {}", spell(value, name)?)));
                Ok(Attr::Opaque(format!("#{name}<{}>", spelled.collect::<Result<Vec<_>>>()?.join(", ")).into()))
            }
        }
    }

    /// The members of an attribute, if it is this structure.
    pub fn take_apart(&self, attr: &Attr) -> Result<Attrs> {
        let name = format!("stablehlo.{}", self.name);
        let members = match attr {
            _ if self.name == "conv" => return read_conv_axes(attr),
            Attr::Record(own, members) => Some(members.clone()).filter(|_| *own == name),
            Attr::Opaque(text) => text
                .strip_prefix(&format!("#{name}<"))
                .and_then(|rest| litemill_mlir::parse_attrs(&format!("{{{}}}", rest.strip_suffix('>')?)).ok()),
            _ => None,
        };
        members.ok_or_else(|| error!("expected #{name}"))
    }

    /// Reads the members that bytecode holds. Older plain bytecode lacks those that came with a second version.
    pub fn decode(&self, dialect: &str, entry: &Entry) -> Result<Attr> {
        let members = |version| {
            let (mut entry, mut members) = (*entry, Attrs::default());
            for member in self.members.iter().filter(|member| member.is_in(version)) {
                let value = match member.kind {
                    Axes => entry.list(|entry| entry.signed())?.to_attr(),
                    Float => entry.float()?.to_attr(),
                    TypeOrNone => entry.ty()?.to_attr(),
                    FlagOrNone => (entry.byte()? != 0).to_attr(),
                    Mode => entry.attr()?.unwrap_or(Attr::Unit),
                    _ => entry.signed()?.to_attr(),
                };
                members.set(member.name, value);
            }
            ensure!(entry.is_empty(), "#{dialect}.{} has unknown members", self.name);
            Ok(members)
        };
        self.assemble(dialect, &members(2).or_else(|error: litemill_ir::Error| members(1).or(Err(error)))?)
    }

    /// Adds the members of a structure that `vhlo` keeps whole. `number` stores one that is an attribute itself.
    pub fn encode(&self, code: Code, given: &Attrs, mut number: impl FnMut(&Attr) -> Result<u64>) -> Result<Code> {
        self.complete(given).try_fold(code, |code, member| {
            Ok(match member? {
                (_, Attr::Int(value, _)) => code.signed(value),
                (_, Attr::Float(value, _)) => code.float(value.0),
                (name, list @ Attr::Array(_)) => code.list(list.read::<Vec<i64>>(name)?, Code::signed),
                (_, other) => code.varint(number(&other)?),
            })
        })
    }
}

fn spell(member: &Attr, name: &str) -> Result<String> {
    Ok(match member {
        Attr::Bool(value) => value.to_string(),
        Attr::Int(value, _) => value.to_string(),
        Attr::Float(value, _) => format!("{:.16e}", value.0),
        Attr::Array(_) => format!("{:?}", member.read::<Vec<i64>>(name)?),
        Attr::Type(Type::Bare(ElementType::Plain(dtype))) => spelling::dtype(*dtype).into(),
        Attr::Type(Type::Bare(ElementType::Opaque(text))) | Attr::Opaque(text) => text.to_string(),
        Attr::Keyword(kind, word) => format!("#{kind}<{word}>"),
        _ => bail!("the attribute '{name}' has a value of the wrong kind"),
    })
}
