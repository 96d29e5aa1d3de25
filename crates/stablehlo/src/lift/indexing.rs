//! Gathering and scattering.

use litemill_ir::recipes::indexing::{Windows, as_positions, clamped_slice};

use super::combiner::Combiner;
use super::prelude::*;

/// The dimension numbers, which a gather and a scatter have other names for.
fn windows(n: &Node, names: [&str; 5]) -> Result<Windows> {
    let [offsets, collapsed, own, theirs, indexed] = names.map(|name| n.axes(name));
    let vector = n.attr_or("index_vector_dim", 0)?;
    Ok(Windows { offsets: offsets?, collapsed: collapsed?, batching: [own?, theirs?], indexed: indexed?, vector })
}

fn gather<'b>(n: &Node, x: Val<'b>, starts: Val<'b>, sizes: &[Dim]) -> Result<Val<'b>> {
    let names = [
        "offset_dims",
        "collapsed_slice_dims",
        "operand_batching_dims",
        "start_indices_batching_dims",
        "start_index_map",
    ];
    windows(n, names)?.gather(x, starts, sizes)
}

/// As in XLA, a window that does not lie wholly inside is left out.
fn scatter<'b>(n: &Node<'_, 'b>, inputs: &[Val<'b>], starts: Val<'b>, updates: &[Val<'b>]) -> Values<'b> {
    let names = [
        "update_window_dims",
        "inserted_window_dims",
        "input_batching_dims",
        "scatter_indices_batching_dims",
        "scatter_dims_to_operand_dims",
    ];
    let (windows, combiner) = (windows(n, names)?, Combiner::Region(n, 0));
    let (inputs, updates) = (combiner.promote(inputs)?, combiner.promote(updates)?);
    let (shape, sizes) = (inputs[0].shape(), windows.sizes(inputs[0].rank(), updates[0]));
    if inputs[0].count() == Dim::ZERO || updates[0].count() == Dim::ZERO {
        return Ok(inputs);
    }
    let found = windows.locate(&shape, starts, &sizes)?;
    if found.is_inside.count() == Dim::ONE && updates[0].count() == sizes.iter().product() {
        let mut corner = vec![Dim::ZERO; shape.len()];
        for (&axis, start) in windows.indexed.iter().zip(as_positions(starts).to_dims()) {
            corner[axis] = start.smaller(&shape[axis] - &sizes[axis]).larger(0);
        }
        let new = Vec::from_iter(updates.iter().map(|update| update.reshape(&sizes)));
        return update_box(combiner, &inputs, &corner, found.is_inside.reshape(&[]), &new);
    }
    let tables = Vec::from_iter(inputs.iter().map(|&x| found.table(x, 0)));
    let (is_inside, listed) =
        (found.is_inside.broadcast(&found.rows.shape()), updates.iter().map(|&update| found.listed(update)));
    let tables = scatter_rows(combiner, &tables, found.rows.flatten(), is_inside.flatten(), &Vec::from_iter(listed))?;
    Ok(tables.into_iter().map(|table| found.untabled(table, &shape)).collect())
}

/// Combines one box of each tensor with its update, if `applies`.
fn update_box<'b>(
    combiner: Combiner<'_, 'b>,
    inputs: &[Val<'b>],
    corner: &[Dim],
    applies: Val<'b>,
    updates: &[Val<'b>],
) -> Values<'b> {
    let (b, sizes) = (applies.builder(), updates[0].shape());
    let old = Vec::from_iter(inputs.iter().map(|&x| clamped_slice(x, corner, &sizes)));
    let new = combiner.apply(&old, updates)?;
    Ok((0..inputs.len())
        .map(|i| b.emit(UpdateSlice, &[inputs[i], applies.select(new[i], old[i]), b.dims(corner)]))
        .collect())
}

/// Combines each update for which `applies` is true with its row of the tables. An update may be smaller than a row.
pub fn scatter_rows<'b>(
    combiner: Combiner<'_, 'b>,
    tables: &[Val<'b>],
    rows: Val<'b>,
    applies: Val<'b>,
    updates: &[Val<'b>],
) -> Values<'b> {
    let (b, table, origin) = (rows.builder(), tables[0], vec![Dim::ZERO; tables[0].rank()]);
    let Some(combine) = combiner.kind() else {
        return b.for_loop(b.dim(rows.count()), tables, |index, tables| {
            let corner = [&[rows.gather(index, 0).to_dim()], &origin[1..]].concat();
            let updates = Vec::from_iter(updates.iter().map(|update| update.gather(index.expand(0), 0)));
            update_box(combiner, tables, &corner, applies.gather(index, 0), &updates)
        });
    };
    let (count, part) = (table.dim(0), table.slice(&origin, &updates[0].shape_with(0, table.dim(0))));
    let scatter = |part, rows: Val<'b>| b.emit(Scatter { combine }, &[part, updates[0], rows.expand(1)]);
    let updated = match applies.splat() {
        Some(1.0) => scatter(part, rows),
        // What is left out goes to one more row.
        _ => scatter(part.pad_axis(0, 0, 1, 0), applies.select(rows, &count)).narrow(0, 0, count),
    };
    Ok(vec![if part.shape() == table.shape() {
        updated
    } else {
        b.emit(UpdateSlice, &[table, updated, b.dims(&origin)])
    }])
}

lifts!(match op {
    gather => |n, [x, starts]| gather(n, x, starts, &n.attr::<Vec<Dim>>("slice_sizes")?)?,
    dynamic_gather => |n, [x, starts, sizes]| gather(n, x, starts, &sizes.to_sizes())?,
    torch_index_select => |n, [x, indices]| {
        let (axis, batch_dims) = (x.axis(n.attr("dim")?)?, n.attr("batch_dims")?);
        x.binary(Gather { axis, batch_dims }, as_positions(indices).minimum(x.dim(axis) - 1).maximum(0))
    },
    scatter => |n, [ref operands @ ..]| {
        ensure!(operands.len() > 1 && operands.len() % 2 == 1, "it cannot have {} operands", operands.len());
        let (inputs, rest) = operands.split_at(operands.len() / 2);
        scatter(n, inputs, rest[0], &rest[1..])?
    },
});
