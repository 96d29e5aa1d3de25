//! The short forms of `tfl`: its binary ops, and the node that orders effects.

use litemill_ir::{Attrs, Node, Result};
use litemill_mlir::syntax::{Wrapper, is_flat};
use litemill_mlir::{Parsed, Parser, Printer, Syntax};

pub const SYNTAX: Syntax = Syntax {
    dialects: &["tfl"],
    read,
    write,
    result_names: |name| if name == CONTROL_NODE { &["outputs_", "control_"] } else { &[] },
    properties,
};

const CONTROL_NODE: &str = "tfl.control_node";
const CONTROLS: Wrapper = Wrapper { keyword: "controls", terminator: "tfl.yield", control: "!tfl.control" };

/// Only the binary ops that have a short form are known here.
fn properties(name: &str) -> Option<&'static [&'static str]> {
    Some(match name.strip_prefix("tfl.")? {
        "add" | "sub" | "mul" | "div" => &["fused_activation_function"],
        "floor_div" | "pow" | "squared_difference" | "logical_and" | "logical_or" => &[],
        "less" | "less_equal" | "greater" | "greater_equal" | "not_equal" => &[],
        _ => return None,
    })
}

fn read(p: &mut Parser, name: &str, _: usize) -> Option<Result<Parsed>> {
    Some(match p.peek() {
        _ if name == CONTROL_NODE => CONTROLS.read(p),
        Some(b'(') => p.generic_op(name, Attrs::default()),
        Some(b'%') => of_one_type(p),
        _ => return None,
    })
}

/// `%a, %b {attributes} : type`
fn of_one_type(p: &mut Parser) -> Result<Parsed> {
    let (operands, attrs, ty) = (p.operands()?, p.optional_dict()?, p.expect(":").and_then(|()| p.ty())?);
    p.require_all(&operands, &ty).map(|()| Parsed { attrs, operands, results: vec![ty], ..Parsed::default() })
}

fn write(p: &mut Printer, node: Node) -> Option<()> {
    let (graph, data) = (p.graph, &p.graph[node]);
    if data.op.name() == CONTROL_NODE {
        return CONTROLS.write(p, node);
    }
    properties(data.op.name()).and(is_flat(p, node))?;
    let (operands @ [_, _], &[result]) = (data.operands(), data.results()) else { return None };
    if operands.iter().all(|&operand| graph[operand].ty == graph[result].ty) {
        p.values([" ", ""], operands);
        p.other_attrs(node, &[]);
        p.list([" : ", ""], [&graph[result].ty], Printer::ty);
    } else {
        p.generic_tail(node, &[]);
    }
    Some(())
}
