//! Reads a `.tflite` file as the `tfl` dialect. Constants are views of the file.

mod subgraph;
mod tables;
mod tensors;

use std::cell::{Cell, RefCell};

use indexmap::IndexSet;
use litemill_ir::flatbuffer::Spot;
use litemill_ir::{Attr, Attrs, Context, Function, Module, Result, Signature, ensure, error};
use litemill_tensor::Bytes;
use smol_str::{SmolStr, format_smolstr};

use crate::dialect::*;
use crate::{archive, schema};
use subgraph::Subgraph;

/// Tables may share their parts, so a small file could describe a huge model. This much is read for each of its bytes.
const WORK_PER_BYTE: usize = 16;
const FREE_WORK: usize = 1 << 22;

/// Metadata about the positions of tensors and operators, which do not stay as they are.
const POSITIONAL_METADATA: [&str; 4] =
    ["OfflineMemoryAllocation", "model_control_dependencies", "debug_metadata", "buffer_location"];

pub fn is_tflite(bytes: &[u8]) -> bool {
    bytes.get(4..8) == Some(schema::IDENTIFIER.as_bytes())
}

struct File<'f> {
    bytes: &'f Bytes,
    codes: Vec<Spot<'f>>,
    subgraphs: Vec<Spot<'f>>,
    buffers: Vec<Spot<'f>>,
    work_left: Cell<usize>,
    /// Whether each subgraph has become a function or a region.
    is_read: Vec<Cell<bool>>,
    /// The subgraphs that become private functions.
    called: RefCell<IndexSet<usize>>,
}

/// Each signature is a public function, and so is the first subgraph. A subgraph that control flow runs is a region.
pub fn read(bytes: Bytes) -> Result<Module> {
    ensure!(is_tflite(&bytes), "this is not a .tflite file");
    let root = Spot::root(&bytes)?;
    let version = root.scalar(0, 4)?;
    ensure!(version == schema::VERSION as usize, "the version of its schema is {version}, not {}", schema::VERSION);
    let tables = |slot, what| root.vector(slot, 4, Spot::follow).context(what);
    let subgraphs = tables(2, "the subgraphs")?;
    let file = File {
        bytes: &bytes,
        codes: tables(1, "the operator codes")?,
        buffers: tables(4, "the buffers")?,
        work_left: (FREE_WORK + WORK_PER_BYTE * bytes.len()).into(),
        is_read: vec![false.into(); subgraphs.len()],
        subgraphs,
        called: RefCell::default(),
    };
    let mut functions = file.entries(&tables(7, "the signatures")?)?;
    let (public, mut unread) = (functions.len(), 0..file.subgraphs.len());
    loop {
        let called = file.called.borrow().get_index(functions.len() - public).copied();
        let Some(index) = called.or_else(|| unread.find(|&index| !file.is_read[index].get())) else { break };
        functions.push(Function { name: file.call(index)?, ..file.function(index, &[])?.0 });
    }
    let attrs = file.attrs(root, &tables(6, "the metadata")?).context("the metadata")?;
    let mut names = IndexSet::new();
    let repeated = functions.iter().find(|function| !names.insert(&function.name));
    repeated.map_or(Ok(()), |function| Err(error!("two signatures are named '{}'", function.name)))?;
    Ok(Module { attrs, functions, ..Module::default() })
}

/// The item at a position that the file gives.
fn item<T: Copy>(items: &[T], index: usize, what: &str) -> Result<T> {
    items.get(index).copied().ok_or_else(|| error!("there is no {what} {}, of {}", index as i32, items.len()))
}

/// A name in a signature, and the position of its tensor.
type Port = (SmolStr, usize);

impl<'f> File<'f> {
    fn spend(&self, work: usize) -> Result<()> {
        let left = self.work_left.get().checked_sub(work);
        self.work_left.set(left.ok_or_else(|| error!("the file repeats its parts too often"))?);
        Ok(())
    }

    /// A table's field that is a vector, as its bytes.
    fn contents(&self, table: Spot<'f>, slot: usize, width: usize) -> Result<Bytes> {
        table.field(slot)?.map_or(Ok(Bytes::new()), |field| Ok(self.bytes.slice_ref(field.contents(width)?)))
    }

    fn name(&self, table: Spot<'f>, slot: usize) -> Result<SmolStr> {
        let bytes = self.contents(table, slot, 1)?;
        self.spend(bytes.len()).map(|()| String::from_utf8_lossy(&bytes).into())
    }

    fn list<T>(&self, table: Spot<'f>, slot: usize, item: impl Fn(Spot<'f>) -> Result<T>) -> Result<Vec<T>> {
        self.spend(self.contents(table, slot, 4)?.len())?;
        table.vector(slot, 4, item)
    }

    /// The bytes outside the FlatBuffer that a table gives as an offset and, in the next slot, a size.
    fn outside(&self, table: Spot<'f>, slot: usize) -> Result<Option<Bytes>> {
        let (offset, size) = (table.scalar(slot, 8)?, table.scalar(slot + 1, 8)?);
        let beyond = || error!("its {size} bytes at {offset} are beyond the end of the file, which is cut short");
        let range = (offset > 1).then(|| self.bytes.get(offset..offset.saturating_add(size)).ok_or_else(beyond));
        Ok(range.transpose()?.map(|range| self.bytes.slice_ref(range)))
    }

    fn buffer(&self, index: usize) -> Result<Bytes> {
        if index == 0 && self.buffers.is_empty() {
            return Ok(Bytes::new());
        }
        let table = item(&self.buffers, index, "buffer")?;
        let data = self.outside(table, 1).transpose().unwrap_or_else(|| self.contents(table, 0, 1));
        data.context(format_args!("buffer {index}"))
    }

    /// The name of the private function that a subgraph will be.
    fn call(&self, index: usize) -> Result<SmolStr> {
        item(&self.subgraphs, index, "subgraph")?;
        self.called.borrow_mut().insert(index);
        Ok(format_smolstr!("subgraph.{index}"))
    }

    fn entries(&self, signatures: &[Spot<'f>]) -> Result<Vec<Function>> {
        let mut entries: Vec<(usize, Function)> = Vec::new();
        for (number, &table) in signatures.iter().enumerate() {
            let port = |entry: Spot<'f>| Ok((self.name(entry.follow()?, 0)?, entry.follow()?.scalar(1, 4)?));
            let parts = || -> Result<_> {
                Ok((
                    self.name(table, 2)?,
                    table.scalar(4, 4)?,
                    [self.list(table, 0, port)?, self.list(table, 1, port)?],
                ))
            };
            let (name, index, ports) = parts().context(format_args!("signature {number}"))?;
            let (function, names) = self.function(index, &ports)?;
            self.spend(entries.len())?;
            let mut twins =
                entries.iter_mut().filter(|(own, _)| *own == index).flat_map(|(_, twin)| &mut twin.signature);
            match twins.find(|twin| twin.inputs == names.inputs && twin.outputs == names.outputs) {
                Some(twin) => twin.aliases.push(name),
                None => entries.push((index, Function { name, signature: Some(names), ..function })),
            }
        }
        if entries.iter().all(|(index, _)| *index != 0) {
            let (mut function, names) = self.function(0, &[])?;
            function.attrs.set(NO_SIGNATURE, Attr::Unit);
            let name = if entries.is_empty() { "serving_default" } else { "subgraph.first" }.into();
            entries.push((0, Function { name, signature: Some(names), ..function }));
        }
        entries.sort_by_key(|(index, _)| *index);
        Ok(entries.into_iter().map(|(_, function)| function).collect())
    }

    /// A function without a name, and the names of its inputs and outputs: those of `ports`, or else of the tensors.
    fn function(&self, index: usize, ports: &[Vec<Port>]) -> Result<(Function, Signature)> {
        Subgraph::new(self, index, 0)
            .and_then(|subgraph| subgraph.function(ports))
            .context(format_args!("subgraph {index}"))
    }

    fn attrs(&self, root: Spot<'f>, metadata: &[Spot<'f>]) -> Result<Attrs> {
        let entry = |&table: &Spot<'f>| Ok((self.name(table, 0)?, Attr::String(self.buffer(table.scalar(1, 4)?)?)));
        let mut metadata = metadata.iter().map(entry).collect::<Result<Attrs>>()?;
        POSITIONAL_METADATA.iter().for_each(|name| drop(metadata.remove(name)));
        let mut attrs = Attrs::default();
        attrs.set(SCHEMA_VERSION, schema::VERSION);
        attrs.set(DESCRIPTION, self.contents(root, 3, 1)?);
        attrs.set(METADATA, metadata);
        archive::placed(self.bytes, 0).into_iter().for_each(|files| attrs.set(APPENDED_FILES, Bytes::from(files)));
        Ok(attrs)
    }
}
