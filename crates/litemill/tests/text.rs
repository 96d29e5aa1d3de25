//! MLIR text: its two forms agree, and a mistake is reported where it is.

use litemill::SYNTAX;
use litemill_ir::{Loc, Module};
use litemill_mlir::{Style, parse, print};

const SAMPLES: [&str; 5] = [
    include_str!("files/text.mlir"),
    include_str!("files/text-blocks.mlir"),
    include_str!("files/text-executor.mlir"),
    include_str!("files/text-module.mlir"),
    include_str!("files/text-tfl.mlir"),
];

fn text(module: &Module, generic: bool) -> String {
    let mut text = Vec::new();
    print(module, Style { symbols: true, generic }, SYNTAX, &mut text).unwrap();
    String::from_utf8(text).unwrap()
}

#[test]
fn either_form_gives_the_other() {
    for sample in SAMPLES {
        let module = parse(sample, SYNTAX).unwrap();
        let forms = [false, true].map(|generic| text(&module, generic));
        for form in &forms {
            let again = parse(form, SYNTAX).unwrap();
            assert_eq!([false, true].map(|generic| text(&again, generic)), forms);
        }
    }
}

#[test]
fn text_with_a_part_missing_is_printed_or_refused_with_a_place() {
    for sample in SAMPLES {
        for cut in 0..sample.len() {
            for damaged in [sample[..cut].to_owned(), [&sample[..cut], &sample[cut + 1..]].concat()] {
                match parse(&damaged, SYNTAX) {
                    Ok(module) => drop(parse(&text(&module, false), SYNTAX).expect(&damaged)),
                    Err(error) => assert_ne!(error.loc, Loc::Unknown, "{error}"),
                }
            }
        }
    }
}

#[test]
fn a_mistake_is_reported_at_its_line_and_column() {
    for (body, expected) in [
        ("\"a.b\"(%y) : (i1) -> ()", "line 2, column 7: %y is not defined"),
        ("\"a.b\"(%x) : (i8) -> ()", "line 2, column 1: an operand is bool, not int8"),
        ("\"a.b\"() : () -> tensor<2xfloat>", "line 2, column 26: expected a type, but found 'float>'"),
        ("\"a.b\"() {c = #d} : () -> ()", "line 2, column 14: #d is not defined"),
        ("\"a.b\"() {c = dense<[1,\n 300]> : tensor<2xi8>} : () -> ()", "line 3, column 2: '300' is not int8"),
        ("cf.br ^nowhere", "line 2, column 7: ^nowhere is not defined"),
        ("cf.br ^next(%x : i1)\n^next:", "line 2, column 1: the branch passes 1 values, but 0 are declared"),
        ("\"a.b\"(%y) : (i1) -> ()\n%y = \"a.c\"() : () -> i1", "line 2, column 1: an operand of a.b is not defined"),
        (
            "cf.cond_br %x, ^one, ^other\n^one:\n%y = \"a.c\"() : () -> i1\ncf.br ^other\n^other:\n\"a.b\"(%y) : (i1) -> ()",
            "line 7, column 1: an operand of a.b is not defined",
        ),
        ("call @g() : () -> ()", "line 2, column 1: there is no function 'g'"),
        ("%y = call @f(%x) : (i1) -> i8", "line 2, column 1: the call gives int8, but bool is declared"),
    ] {
        let source = format!("func.func @f(%x: i1) -> i1 {{\n{body}\nreturn %x : i1\n}}");
        let message = parse(&source, SYNTAX).err().expect(body).to_string();
        assert!(message.starts_with(expected), "{message}");
    }
}

#[test]
fn the_region_of_an_unknown_op_may_be_a_graph() {
    let source = "\"a.graph\"() ({\n%x = \"a.b\"(%y) : (i1) -> i1\n%y = \"a.c\"(%x) : (i1) -> i1\n}) : () -> ()";
    let module = parse(&format!("func.func @f() {{\n{source}\nreturn\n}}"), SYNTAX).unwrap();
    assert!(module.functions[0].has_blocks());
    assert!(text(&module, false).contains("%0 = \"a.b\"(%1) : (i1) -> i1\n      %1 = \"a.c\"(%0)"));
}
