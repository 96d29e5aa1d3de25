//! Writes a table from attributes, by its description.

use flatbuffers::{TableFinishedWIPOffset, UnionWIPOffset, WIPOffset};
use litemill_ir::{Attr, Attrs, Result, Type, error};
use litemill_tensor::{Bytes, Tensor};
use smol_str::SmolStr;

use super::model::Writer;
use crate::schema::{Field, Fields, type_code};

pub type Table = WIPOffset<TableFinishedWIPOffset>;

/// Where a table's field is described.
pub fn slot(field: usize) -> u16 {
    4 + 2 * field as u16
}

/// What a table holds in one field.
#[derive(Clone, Copy)]
pub enum Cell {
    Byte(u8),
    Word(u32),
    Long(i64),
    Offset(WIPOffset<UnionWIPOffset>),
}

impl<T> From<WIPOffset<T>> for Cell {
    fn from(offset: WIPOffset<T>) -> Cell {
        Cell::Offset(offset.as_union_value())
    }
}

impl From<usize> for Cell {
    fn from(number: usize) -> Cell {
        Cell::Word(number as u32)
    }
}

/// What the options of an operator tell of it, other than its attributes.
#[derive(Default)]
pub struct Owner<'a> {
    pub result: Option<&'a Type>,
    /// The subgraph of each region.
    pub regions: &'a [usize],
}

impl Writer<'_> {
    /// A table of these cells, each with its slot.
    pub fn table(&mut self, cells: impl IntoIterator<Item = (usize, Cell)>) -> Table {
        let (out, mut cells) = (&mut self.out, Vec::from_iter(cells));
        // The narrow ones go together, which needs the least padding.
        cells.sort_by_key(|(_, cell)| matches!(cell, Cell::Byte(_)));
        let table = out.start_table();
        for (field, cell) in cells {
            match cell {
                Cell::Byte(byte) => out.push_slot_always(slot(field), byte),
                Cell::Word(word) => out.push_slot_always(slot(field), word),
                Cell::Long(long) => out.push_slot_always(slot(field), long),
                Cell::Offset(offset) => out.push_slot_always(slot(field), offset),
            }
        }
        out.end_table(table)
    }

    /// Every field is written that must have an attribute, since the defaults of some are not usable.
    pub fn cells(&mut self, fields: Fields, attrs: &Attrs, owner: &Owner) -> Result<Vec<(usize, Cell)>> {
        let mut cells = Vec::new();
        for (index, &(name, field)) in fields.iter().enumerate() {
            let invalid = || error!("the attribute '{name}' has no value that the file can hold");
            let cell = match (field, attrs.find(name)) {
                (Field::Unused, _) | (Field::Maybe(_), None) => continue,
                (Field::ResultType, _) => owner.result.and_then(type_cell).ok_or_else(invalid)?,
                (Field::Region(region), _) => (*owner.regions.get(region).ok_or_else(invalid)?).into(),
                (Field::Regions, _) => {
                    self.out.create_vector_from_iter(owner.regions.iter().map(|&own| own as u32)).into()
                }
                (_, None) => return Err(error!("the attribute '{name}' is missing")),
                (Field::Maybe(Field::OneOf(tables)), Some(attr)) => {
                    let chosen = tables.get(attrs.get::<usize>(fields[index - 1].0)?.wrapping_sub(1));
                    self.cell(Field::Table(chosen.ok_or_else(invalid)?), name, attr)?.ok_or_else(invalid)?
                }
                (Field::Maybe(&field) | field, Some(attr)) => self.cell(field, name, attr)?.ok_or_else(invalid)?,
            };
            cells.push((index, cell));
        }
        Ok(cells)
    }

    fn cell(&mut self, field: Field, name: &str, attr: &Attr) -> Result<Option<Cell>> {
        let chosen =
            |choices: &[&str]| attr.read(name).map(|own: SmolStr| choices.iter().position(|choice| *choice == own));
        Ok(match (field, attr) {
            (Field::Byte, _) => u8::try_from(attr.read::<i32>(name)?).ok().map(Cell::Byte),
            (Field::Int | Field::Step, _) => Some(Cell::Word(attr.read::<i32>(name)? as u32)),
            (Field::Long, _) => Some(Cell::Long(attr.read(name)?)),
            (Field::Float, _) => Some(Cell::Word(attr.read::<f32>(name)?.to_bits())),
            (Field::Flag, _) => Some(Cell::Byte(attr.read::<bool>(name)?.into())),
            (Field::Text, _) => Some(self.text(&attr.read::<Bytes>(name)?)),
            (Field::Vector(dtype), Attr::DenseArray(numbers) | Attr::Tensor(numbers)) => {
                numbers.string_values().is_empty().then(|| self.numbers(&numbers.cast(dtype)))
            }
            (Field::Vector(dtype), _) => Some(self.numbers(&Tensor::vector(attr.read::<Vec<i64>>(name)?).cast(dtype))),
            (Field::Choice(choices), _) => chosen(choices)?.map(|position| Cell::Byte(position as u8)),
            (Field::WideChoice(choices), _) => chosen(choices)?.map(Cell::from),
            (Field::ElementType, Attr::Type(ty)) => type_cell(ty),
            (Field::Function, Attr::Function(callee)) => {
                self.module.functions.iter().position(|function| function.name == *callee).map(Cell::from)
            }
            (Field::Extra, Attr::Unit) => Some(Cell::Word(u32::MAX)),
            (Field::Extra, Attr::Dict(notes)) => {
                Some(self.extra_tensor(&notes.get("tensor_type")?, notes.get("value").ok(), notes.clone())?.into())
            }
            (Field::Table(fields), Attr::Dict(attrs)) => {
                let cells = self.cells(fields, attrs, &Owner::default())?;
                Some(self.table(cells).into())
            }
            (Field::List(&field), Attr::Array(items)) => {
                let cells =
                    items.iter().map(|item| self.cell(field, name, item)).collect::<Result<Option<Vec<_>>>>()?;
                cells.map(|cells| self.list(&cells))
            }
            _ => None,
        })
    }

    pub fn text(&mut self, bytes: &[u8]) -> Cell {
        self.out.create_byte_string(bytes).into()
    }

    fn numbers(&mut self, numbers: &Tensor) -> Cell {
        let bytes = numbers.to_bytes();
        match numbers.dtype().size() {
            1 => self.out.create_vector(&bytes).into(),
            2 => self.out.create_vector_from_iter(bytes.as_chunks().0.iter().map(|&x| u16::from_le_bytes(x))).into(),
            4 => self.out.create_vector_from_iter(bytes.as_chunks().0.iter().map(|&x| u32::from_le_bytes(x))).into(),
            _ => self.out.create_vector_from_iter(bytes.as_chunks().0.iter().map(|&x| u64::from_le_bytes(x))).into(),
        }
    }

    /// A vector of words or of offsets.
    fn list(&mut self, cells: &[Cell]) -> Cell {
        self.out.start_vector::<u32>(cells.len());
        for cell in cells.iter().rev() {
            match *cell {
                Cell::Offset(offset) => drop(self.out.push(offset)),
                Cell::Word(word) => drop(self.out.push(word)),
                Cell::Byte(_) | Cell::Long(_) => unreachable!("no list has such items"),
            }
        }
        self.out.end_vector::<u32>(cells.len()).into()
    }
}

fn type_cell(ty: &Type) -> Option<Cell> {
    let (Type::Tensor(element, _) | Type::Bare(element)) = ty else { return None };
    type_code(element).map(|code| Cell::Byte(code as u8))
}
