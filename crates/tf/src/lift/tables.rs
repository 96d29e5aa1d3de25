//! Static hash tables. They are filled while converting, from constants or from the model's assets.

use std::path::{Component, Path};

use litemill_ir::Context;
use litemill_ir::recipes::order::search;
use litemill_tensor::{Bytes, kernels};
use smol_str::SmolStr;

use super::prelude::*;
use super::state::{handle, name_of};

/// Which part of a line a key or a value is, if not a column.
const WHOLE_LINE: i64 = -2;
const LINE_NUMBER: i64 = -1;

/// Sorts the entries by key. A key may come twice only with one value.
fn fill(n: &Node, table: Val, [keys, values]: [Tensor; 2]) -> Result<()> {
    ensure!(keys.rank() == 1 && keys.shape() == values.shape(), "a table needs a vector of keys and as many values");
    let (texts, numbers) = (keys.string_values(), keys.values::<i64>());
    let key = |i: &usize| texts.get(*i).ok_or(numbers[*i]);
    let mut order = Vec::from_iter(0..keys.len());
    order.sort_by_key(key);
    let differ = |pair: &[usize]| {
        key(&pair[0]) == key(&pair[1]) && values.slice(0, pair[0], 1, 1) != values.slice(0, pair[1], 1, 1)
    };
    ensure!(!order.windows(2).any(differ), "a key comes twice, with different values");
    order.dedup_by_key(|i| key(i));
    n.state.fill_table(
        name_of(table)?,
        [&keys, &values].map(|all| kernels::take(all, 1, order.iter().copied(), &[order.len()])),
    )
}

fn constants([keys, values]: [Val; 2]) -> Result<[Tensor; 2]> {
    keys.constant()
        .zip(values.constant())
        .map(Into::into)
        .ok_or_else(|| error!("the keys and the values must be constants"))
}

/// Only the model's own assets are read: a path from elsewhere would copy any file of this machine into the output.
fn read_asset(n: &Node, path: Val) -> Result<String> {
    let path = path
        .constant()
        .and_then(|path| path.string_values().pop())
        .ok_or_else(|| error!("the file's name is not a constant"))?;
    let (path, folder) =
        (String::from_utf8_lossy(&path).into_owned(), n.site.module().attrs.get::<SmolStr>(crate::read::ASSETS));
    let is_inside = Path::new(&path).components().all(|part| matches!(part, Component::Normal(_)));
    let folder = folder.ok().filter(|_| is_inside).ok_or_else(|| error!("'{path}' is not among the model's assets"))?;
    let file = Path::new(folder.as_str()).join(path);
    std::fs::read_to_string(&file).context(file.display())
}

fn read_column(n: &Node, lines: &[&str], index: i64, dtype: DType) -> Result<Tensor> {
    if index == LINE_NUMBER {
        let first = n.attr::<i64>("offset")?;
        return Ok(Tensor::vector((0..lines.len() as i64).map(|line| line.wrapping_add(first))).cast(dtype));
    }
    let delimiter: SmolStr = n.attr("delimiter")?;
    let fields = lines.iter().zip(1..).map(|(&line, number)| {
        let field = if index == WHOLE_LINE { Some(line) } else { line.split(delimiter.as_str()).nth(index as usize) };
        field.ok_or_else(|| error!("line {number} of the file has no column {index}"))
    });
    let fields = fields.collect::<Result<Vec<_>>>()?;
    fn numbers<T: litemill_tensor::Element + std::str::FromStr>(fields: &[&str]) -> Result<Tensor> {
        let parse =
            |field: &&str| field.trim().parse::<T>().map_err(|_| error!("'{field}' in the file is not a number"));
        Ok(Tensor::vector(fields.iter().map(parse).collect::<Result<Vec<_>>>()?))
    }
    match dtype {
        DType::String => Ok(Tensor::strings(
            &[fields.len()],
            fields.iter().map(|field| Bytes::copy_from_slice(field.as_bytes())).collect(),
        )),
        _ if dtype.is_float() => Ok(numbers::<f64>(&fields)?.cast(dtype)),
        _ => Ok(numbers::<i64>(&fields)?.cast(dtype)),
    }
}

fn find<'b>(n: &Node<'_, 'b>, table: Val<'b>, wanted: Val<'b>, default: Val<'b>) -> Result<Val<'b>> {
    let [keys, values] = n.state.table(&name_of(table)?)?;
    let (count, values) = (keys.len(), n.b.constant(values));
    if count == 0 {
        return Ok(default.broadcast(&wanted.shape()));
    }
    let position = if keys.dtype() == DType::String {
        wanted.apply(Lookup { keys }).cast(DType::I32)
    } else {
        let keys = n.b.constant(keys);
        let nearest = search(keys, wanted, Compare::Less)?.minimum(Dim::from(count - 1));
        keys.gather(nearest, 0).equal(wanted).select(nearest, -1)
    };
    Ok(match default.count() {
        Dim::Const(1) => n.b.concat(&[default.flatten(), values], 0).gather(position + 1, 0),
        _ => position.less(0).select(default, values.gather(position.maximum(0), 0)),
    })
}

lifts!(match op {
    Asset => |n, []| n.b.constant(n.attr("filename")?),
    HashTableV2 | HashTable => |n, []| {
        let table = handle(n)?;
        n.state.declare_table(name_of(table)?, [n.attr("key_dtype")?, n.attr("value_dtype")?]);
        table
    },
    LookupTableImportV2 | LookupTableImport | InitializeTableV2 | InitializeTable =>
        |n, [table, keys, values]| fill(n, table, constants([keys, values])?)?,
    InitializeTableFromTextFileV2 | InitializeTableFromTextFile => |n, [table, path]| {
        let (text, limit) = (read_asset(n, path)?, usize::try_from(n.attr::<i64>("vocab_size")?).ok());
        let lines = Vec::from_iter(text.lines().take(limit.unwrap_or(usize::MAX)));
        ensure!(limit.is_none_or(|limit| limit == lines.len()), "the file has only {} lines", lines.len());
        let [key, value] = n.state.table_types(&name_of(table)?)?;
        fill(
            n,
            table,
            [
                read_column(n, &lines, n.attr("key_index")?, key)?,
                read_column(n, &lines, n.attr("value_index")?, value)?,
            ],
        )?
    },
    LookupTableFindV2 | LookupTableFind => |n, [table, keys, default]| find(n, table, keys, default)?,
    // A vocabulary's one bucket for unknown words.
    StringToHashBucketFast => |n, [words]| {
        ensure!(n.attr::<i64>("num_buckets")? == 1, "LiteRT cannot hash strings into more than one bucket");
        n.b.zeros(DType::I64, &words.shape())
    },
    LookupTableSizeV2 | LookupTableSize =>
        |n, [table]| n.b.scalar(DType::I64, n.state.table(&name_of(table)?)?[0].len() as i64),
});
