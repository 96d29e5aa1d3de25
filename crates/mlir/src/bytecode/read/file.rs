//! Finds the sections of a file, and the items of its tables.

use litemill_ir::{Result, ensure};
use litemill_tensor::Bytes;
use smol_str::{SmolStr, format_smolstr};

use super::cursor::Cursor;
use crate::bytecode::{MAGIC, VERSION, section};

/// No name of a dialect or an op is longer, and each op holds a copy of its name.
const MAX_NAME: usize = 256;

/// An attribute or a type that is not decoded yet.
pub struct Encoded<'f> {
    pub dialect: SmolStr,
    pub data: Cursor<'f>,
    pub is_text: bool,
}

pub struct OpName {
    pub name: SmolStr,
    /// Whether the writer knew the op, and so stored its properties in the op's own way.
    pub is_registered: bool,
}

#[derive(Default)]
pub struct File<'f> {
    pub version: u64,
    pub strings: Vec<Cursor<'f>>,
    dialects: Vec<SmolStr>,
    pub op_names: Vec<OpName>,
    pub attrs: Vec<Encoded<'f>>,
    pub types: Vec<Encoded<'f>>,
    pub properties: Vec<Cursor<'f>>,
    pub resources: Vec<Cursor<'f>>,
}

impl<'f> File<'f> {
    /// Gives the tables, and the section that holds the ops.
    pub fn open(bytes: &'f Bytes) -> Result<(File<'f>, Cursor<'f>)> {
        let mut cursor = Cursor::new(bytes);
        ensure!(cursor.take(MAGIC.len() as u64)?.rest() == MAGIC, "this is not MLIR bytecode");
        let version = cursor.varint()?;
        ensure!(version <= VERSION, "the bytecode has version {version}, and the newest known is {VERSION}");
        // The producer's name.
        while cursor.byte()? != 0 {}
        let mut sections = [None; 128];
        while !cursor.is_empty() {
            let (id, data) = cursor.section()?;
            sections[usize::from(id)] = Some(data);
        }
        let find = |id: u8| {
            let missing = || cursor.error(format_args!("the file is cut short or damaged: it lacks section {id}"));
            sections[usize::from(id)].ok_or_else(missing)
        };

        let mut file = File { version, ..File::default() };
        file.read_strings(find(section::STRINGS)?)?;
        file.read_names(find(section::DIALECTS)?)?;
        file.read_entries(find(section::ENTRY_SIZES)?, find(section::ENTRIES)?)?;
        if let Ok(sizes) = find(section::RESOURCE_SIZES) {
            file.read_resources(sizes, find(section::RESOURCES)?)?;
        }
        if version >= 5 {
            let mut blobs = find(section::PROPERTIES)?;
            file.properties = (0..blobs.varint()?).map(|_| blobs.blob()).collect::<Result<_>>()?;
        }
        Ok((file, find(section::OPS)?))
    }

    fn read_strings(&mut self, mut data: Cursor<'f>) -> Result<()> {
        let lengths = (0..data.varint()?).map(|_| data.varint()).collect::<Result<Vec<_>>>()?;
        for length in lengths.into_iter().rev() {
            self.strings.push(data.take(length)?.take(length.saturating_sub(1))?);
        }
        Ok(())
    }

    /// Reads a name that has a flag since some version.
    fn name(&self, data: &mut Cursor<'f>, flagged_since: u64) -> Result<(&'f str, bool)> {
        let (index, flag) = data.flagged_if(self.version >= flagged_since, false)?;
        let name = Some(data.pick(&self.strings, index, "string")?.rest()).filter(|name| name.len() <= MAX_NAME);
        let name = name.and_then(|name| str::from_utf8(name).ok());
        Ok((name.ok_or_else(|| data.error("the name of a dialect or an op is not valid"))?, flag))
    }

    fn read_names(&mut self, mut data: Cursor<'f>) -> Result<()> {
        for _ in 0..data.varint()? {
            let (name, has_version) = self.name(&mut data, 1)?;
            self.dialects.push(name.into());
            if has_version {
                data.section()?;
            }
        }
        if self.version >= 4 {
            data.varint()?;
        }
        self.op_names = self.groups(data, |dialect, data| {
            let (name, is_registered) = self.name(data, 5)?;
            Ok(OpName { name: format_smolstr!("{dialect}.{name}"), is_registered })
        })?;
        Ok(())
    }

    fn read_entries(&mut self, mut sizes: Cursor<'f>, mut data: Cursor<'f>) -> Result<()> {
        let (attrs, types) = (sizes.varint()?, sizes.varint()?);
        self.attrs = self.groups(sizes, |dialect, sizes| {
            let (size, is_custom) = sizes.flagged()?;
            Ok(Encoded { dialect: dialect.clone(), data: data.take(size)?, is_text: !is_custom })
        })?;
        if attrs.checked_add(types) != Some(self.attrs.len() as u64) {
            return Err(sizes.error(format_args!("there are not {attrs} attributes and {types} types")));
        }
        self.types = self.attrs.split_off(attrs as usize);
        Ok(())
    }

    fn read_resources(&mut self, mut sizes: Cursor<'f>, mut data: Cursor<'f>) -> Result<()> {
        let mut resource = |sizes: &mut Cursor<'f>| {
            let (_key, size, _kind) = (sizes.varint()?, sizes.varint()?, sizes.byte()?);
            data.take(size)
        };
        // Those of the tool that wrote the file come first, and nothing refers to them.
        for _ in 0..sizes.varint()? {
            let (_key, count) = (sizes.varint()?, sizes.varint()?);
            (0..count).try_for_each(|_| resource(&mut sizes).map(drop))?;
        }
        self.resources = self.groups(sizes, |_, sizes| resource(sizes))?;
        Ok(())
    }

    /// Reads runs of items, each run of one dialect, to the end of a section.
    fn groups<T>(
        &self,
        mut data: Cursor<'f>,
        mut item: impl FnMut(&SmolStr, &mut Cursor<'f>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !data.is_empty() {
            let dialect = data.item(&self.dialects, "dialect")?;
            for _ in 0..data.varint()? {
                items.push(item(dialect, &mut data)?);
            }
        }
        Ok(items)
    }
}
