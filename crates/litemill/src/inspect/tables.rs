//! The report as tables, for a terminal.

use std::cmp::Reverse;
use std::fmt::{self, Formatter};

use indexmap::{IndexMap, IndexSet};

use super::{Counts, Operation, Port, Problem, Report, Role, Signature};
use crate::error::{Printable, bytes, count};

const COSTLIEST_OPS: usize = 5;
const MAX_REASONS: usize = 12;
const OPS_IN_A_LINE: usize = 6;
/// Converters join the names of all that they fuse.
const MAX_NAME_CHARS: usize = 60;

impl fmt::Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.signatures.iter().try_for_each(|signature| writeln!(f, "{signature}"))?;
        if !self.refused.is_empty() {
            problems(f, "litemill cannot convert", &self.refused)?;
        }
        if let Some(version) = &self.oldest_runtime {
            writeln!(f, "The oldest runtime that loads it is {version}.")?;
        }
        self.targets.iter().try_for_each(|(target, objections)| match objections.is_empty() {
            true => writeln!(f, "Target {target} takes every op."),
            false => problems(f, &format!("Target {target} does not take"), objections),
        })
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "Signature {}", Printable(self.names.join(", ")))?;
        let port = |side: &str, port: &Port| [side.into(), port.name.clone(), port.r#type.clone()];
        let inputs = self.inputs.iter().map(|input| port("input", input));
        table(f, b"<<<", inputs.chain(self.outputs.iter().map(|output| port("output", output))))?;

        writeln!(f)?;
        let formula = self.multiply_adds_formula.clone().unwrap_or_default();
        let peak_op = self.peak_op.map(|op| &self.ops[op]).map(|op| format!("at {} {}", op.op, short(&op.name)));
        let totals = [
            ("ops", grouped(self.ops.len() as u64), String::new()),
            ("parameters", grouped(self.parameters), bytes(self.parameter_bytes)),
            ("multiply-adds", grouped(self.cost.multiply_adds), formula),
            ("read and written", bytes(self.cost.bytes), String::new()),
            ("peak activations", bytes(self.peak_activation_bytes), peak_op.unwrap_or_default()),
        ];
        table(f, b"<><", totals.map(|(title, figure, note)| [title.into(), figure, note]))?;
        let mut assumed = Vec::from_iter(self.assumed.iter().map(|(name, value)| format!("{name} = {value}")));
        let open_loops = self.ops.iter().filter(|op| op.open_loop).count();
        assumed.extend((open_loops > 0).then(|| format!("one turn of {}", count(open_loops, "loop"))));
        if !assumed.is_empty() {
            let hint = if self.assumed.is_empty() { "" } else { " --input-shape sets the sizes." };
            writeln!(f, "  The counts assume {}.{hint}", Printable(assumed.join(", ")))?;
        }

        let storage = self.storage.iter().map(|group| {
            let role = if group.role == Role::Parameter { "parameters" } else { "activations" };
            [
                role.into(),
                group.format.clone(),
                grouped(group.tensors as u64),
                grouped(group.elements),
                bytes(group.bytes),
            ]
        });
        titled(f, b"<<>>>", ["Storage", "Format", "Tensors", "Elements", "Bytes"], storage)?;

        let row = |op: &str, cost: Counts, last: String| {
            let share = 100.0 * cost.multiply_adds as f64 / self.cost.multiply_adds as f64;
            let share = if cost.multiply_adds > 0 { format!("{share:.1}%") } else { String::new() };
            [op.into(), grouped(cost.multiply_adds), share, bytes(cost.bytes), last]
        };
        let types = self.op_types.iter().map(|all| row(&all.op, all.cost, grouped(all.count as u64)));
        titled(f, b"<>>>>", ["Op", "Multiply-adds", "Share", "Bytes", "Count"], types)?;
        let mut costliest: Vec<&Operation> = self.ops.iter().filter(|op| op.cost != Counts::default()).collect();
        costliest.sort_by_key(|op| Reverse(op.cost));
        let costliest = costliest.iter().take(COSTLIEST_OPS).map(|op| row(&op.op, op.cost, short(&op.name)));
        titled(f, b"<>>><", ["Costliest", "Multiply-adds", "Share", "Bytes", "Name"], costliest)
    }
}

fn problems(f: &mut Formatter<'_>, title: &str, problems: &[Problem]) -> fmt::Result {
    let mut groups: IndexMap<_, Vec<_>> = IndexMap::new();
    problems.iter().for_each(|problem| groups.entry(&problem.reason).or_default().push(problem));
    writeln!(f, "{title} {}:", count(problems.len(), "op"))?;
    for (reason, all) in groups.iter().take(MAX_REASONS) {
        let ops = Vec::from_iter(IndexSet::<&str>::from_iter(all.iter().map(|problem| problem.op.as_str())));
        let first = if all[0].name.is_empty() { String::new() } else { format!(", first at {}", short(&all[0].name)) };
        writeln!(f, "  {}", Printable(format_args!("{reason} ({}{first})", count(all.len(), "op"))))?;
        ops.chunks(OPS_IN_A_LINE).try_for_each(|ops| writeln!(f, "    {}", Printable(ops.join(", "))))?;
    }
    match groups.values().skip(MAX_REASONS).map(Vec::len).sum() {
        0 => Ok(()),
        rest => writeln!(f, "  and {rest} more, which --json lists"),
    }
}

fn titled<const N: usize>(
    f: &mut Formatter<'_>,
    sides: &[u8; N],
    titles: [&str; N],
    rows: impl ExactSizeIterator<Item = [String; N]>,
) -> fmt::Result {
    if rows.len() == 0 {
        return Ok(());
    }
    writeln!(f)?;
    table(f, sides, [titles.map(String::from)].into_iter().chain(rows))
}

/// `sides` has a `<` or a `>` for each column, as in a format string.
fn table<const N: usize>(
    f: &mut Formatter<'_>,
    sides: &[u8; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> fmt::Result {
    let rows = Vec::from_iter(rows.into_iter().map(|row| row.map(|cell| Printable(cell).to_string())));
    let widths: [usize; N] = std::array::from_fn(|i| rows.iter().map(|row| row[i].chars().count()).max().unwrap_or(0));
    rows.iter().try_for_each(|row| {
        let cells = row.iter().zip(widths).zip(sides).map(|((cell, width), side)| {
            let gap = " ".repeat(width - cell.chars().count());
            if *side == b'<' { format!("  {cell}{gap}") } else { format!("  {gap}{cell}") }
        });
        writeln!(f, "{}", String::from_iter(cells).trim_end())
    })
}

/// The end of a name, which tells most.
fn short(name: &str) -> String {
    match name.char_indices().rev().nth(MAX_NAME_CHARS) {
        Some((start, _)) => format!("...{}", &name[start..]),
        None => name.into(),
    }
}

/// `1,234,567`.
fn grouped(number: u64) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", grouped(number / 1000), number % 1000) }
}
