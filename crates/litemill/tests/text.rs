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

#[test]
fn a_line_that_repeats_another_is_still_checked() {
    let lines = "%0 = \"a.b\"(%x) {c = \"%x\"} : (i1) -> i8\n%1 = \"a.b\"(%x) {c = \"%y\"} : (i1) -> i8\n\
                 %2 = \"a.b\"(%y) : (i1) -> i8 loc(\"one\")\n%3 = \"a.b\"(%x) : (i1) -> i8 loc(\"two\")\n\
                 %4 = \"a.b\"(%y) : (i1) -> i8\n{last} : (i1) -> i8";
    let function = |last: &str| {
        let lines = lines.replace("{last}", &format!("%5 = \"a.b\"({last})"));
        parse(&format!("func.func @f(%x: i1, %y: i1) {{\n{lines}\n%6 = \"a.c\"() : () -> i1\nreturn\n}}"), SYNTAX)
    };
    let printed = text(&function("%x").unwrap(), false);
    for line in
        ["{c = \"%y\"}", "%3 = \"a.b\"(%arg0) : (i1) -> i8 loc(\"two\")\n", "%4 = \"a.b\"(%arg1) : (i1) -> i8\n"]
    {
        assert!(printed.contains(line), "{printed}");
    }
    assert_eq!(function("%0").err().unwrap().to_string(), "line 7, column 1: an operand is int8, not bool");
}

#[test]
fn a_long_text_keeps_its_order_and_its_lines() {
    const COUNT: usize = 40_000;
    let function = |i| {
        format!("  func.func @f{i}() {{\n    \"a.b\"() <{{c = \"func.func @g()\"}}> : () -> ()\n    return\n  }}\n")
    };
    let source = format!("module {{\n{}}}\n", String::from_iter((0..COUNT).map(function)));
    let module = parse(&source, SYNTAX).unwrap();
    assert!(text(&module, false) == source);
    assert_eq!(module.functions[COUNT - 1].loc, Loc::Line { line: 4 * COUNT as u32 - 2, column: 3 });
    let error = parse(&source.replace("@f30000()", "@f30000(?)"), SYNTAX).err().unwrap();
    assert_eq!(error.loc, Loc::Line { line: 120_002, column: 21 });
}
