//! Reads a table as attributes, by its description.

use litemill_ir::flatbuffer::Spot;
use litemill_ir::{Attr, AttrValue, Attrs, Context, Result, Type, ensure, error};
use litemill_tensor::{Bytes, Tensor};

use super::item;
use super::subgraph::Subgraph;
use crate::schema::{Field, Fields, element_types};

/// What reading a table costs, in the bytes that it may take as attributes.
const TABLE_WORK: usize = 64;

pub fn element_type(code: usize) -> Result<litemill_ir::ElementType> {
    element_types().nth(code).ok_or_else(|| error!("the element type {code} is not known"))
}

impl<'f> Subgraph<'_, 'f> {
    /// A table that is missing reads as zeros, as it does in the runtime.
    pub(super) fn attrs(&self, table: Option<Spot<'f>>, fields: Fields) -> Result<Attrs> {
        let slots = table.map_or(Ok(0), Spot::slots)?;
        self.file.spend(TABLE_WORK + slots)?;
        let spot = |slot: usize| table.map_or(Ok(None), |table| table.field(slot));
        for slot in fields.len()..slots {
            ensure!(spot(slot)?.is_none(), "field {slot} is newer than the fields that are known");
        }
        let mut attrs = Attrs::default();
        for (slot, &(name, field)) in fields.iter().enumerate() {
            let kind = || table.map_or(Ok(0), |table| table.scalar(slot - 1, 1));
            let attr = match (field, spot(slot)?) {
                (Field::Maybe(Field::Flag), _) if table.is_none() => Ok(Some(Attr::Bool(false))),
                (Field::Maybe(_), None) => Ok(None),
                (Field::Maybe(Field::OneOf(tables)), spot) => {
                    self.attr(Field::Table(item(tables, kind()?.wrapping_sub(1), "kind of table")?), spot)
                }
                (Field::Maybe(&field) | field, spot) => self.attr(field, spot),
            };
            attr.context(name)?.into_iter().for_each(|attr| attrs.set(name, attr));
        }
        Ok(attrs)
    }

    fn attr(&self, field: Field, spot: Option<Spot<'f>>) -> Result<Option<Attr>> {
        let number = |width| spot.map_or(Ok(0), |spot| spot.number(width));
        let contents =
            |width| spot.map_or(Ok(Bytes::new()), |spot| Ok(self.file.bytes.slice_ref(spot.contents(width)?)));
        let choice = |choices, width| Ok(Attr::String(item(choices, number(width)?, "choice").map(Bytes::from)?));
        let attr: Result<Attr> = match field {
            Field::Unused
            | Field::Maybe(_)
            | Field::OneOf(_)
            | Field::ResultType
            | Field::Region(_)
            | Field::Regions => {
                return Ok(None);
            }
            Field::Byte => Ok((number(1)? as i32).to_attr()),
            Field::Step if spot.is_none() => Ok(1.to_attr()),
            Field::Int | Field::Step => Ok((number(4)? as i32).to_attr()),
            Field::Long => Ok((number(8)? as i64).to_attr()),
            Field::Float => Ok(f32::from_bits(number(4)? as u32).to_attr()),
            Field::Flag => Ok(Attr::Bool(number(1)? != 0)),
            Field::Text => contents(1).and_then(|text: Bytes| self.file.spend(text.len()).map(|()| Attr::String(text))),
            Field::Vector(dtype) => {
                let bytes: Bytes = contents(dtype.size())?;
                self.file.spend(bytes.len())?;
                return Ok(Tensor::from_bytes(dtype, &[bytes.len() / dtype.size()], bytes).map(Attr::DenseArray));
            }
            Field::Choice(choices) => choice(choices, 1),
            Field::WideChoice(choices) => choice(choices, 4),
            Field::ElementType => Ok(Attr::Type(Type::Bare(element_type(number(1)?)?))),
            Field::Function => self.file.call(number(4)?).map(Attr::Function),
            Field::Extra if number(4)? as i32 == -1 => Ok(Attr::Unit),
            Field::Extra => self.extra_tensor(number(4)?).map(Attr::Dict),
            Field::Table(fields) => self.attrs(spot.map(Spot::follow).transpose()?, fields).map(Attr::Dict),
            Field::List(&field) => {
                let (Some(spot), length) = (spot, contents(4)?.len()) else { return Ok(Some(Attr::Array([].into()))) };
                self.file.spend(length)?;
                let items = (0..length).step_by(4).map(|at| self.attr(field, Some(spot.follow()?.after(4 + at))));
                items.filter_map(Result::transpose).collect::<Result<_>>().map(Attr::Array)
            }
        };
        attr.map(Some)
    }
}
