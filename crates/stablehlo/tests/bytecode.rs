//! Damaged bytecode, and what jaxlib cannot check. `tests/test_bytecode.py` writes the samples.

use litemill_ir::{Attr, Function, Graph, Module, Op, Result, attrs};
use litemill_mlir::{Style, parse, print};
use litemill_stablehlo::{is_jax_export, read_bytecode, read_jax_export, write_artifact};
use litemill_tensor::{Bytes, Tensor};

const SAMPLES: [&[u8]; 5] = [
    include_bytes!("samples/oldest.mlirbc"),
    include_bytes!("samples/newest.mlirbc"),
    include_bytes!("samples/plain.mlirbc"),
    include_bytes!("samples/resource.mlirbc"),
    include_bytes!("samples/model.jax"),
];

fn read(bytes: impl Into<Bytes>) -> Result<Module> {
    let bytes = bytes.into();
    if is_jax_export(&bytes) { read_jax_export(bytes) } else { read_bytecode(bytes) }
}

fn write(module: &Module) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    write_artifact(module, &mut bytes).map(|()| bytes)
}

fn text(module: &Module) -> String {
    let mut text = Vec::new();
    print(module, Style { symbols: false, generic: false }, &[], &mut text).unwrap();
    String::from_utf8(text).unwrap()
}

fn failure<T>(result: Result<T>) -> String {
    result.err().expect("it must fail").to_string()
}

/// A module whose one op has this as its attribute `value`.
fn holding(value: Attr) -> Module {
    let op = r#"%0 = "stablehlo.constant"() : () -> tensor<f32>"#;
    let mut module = parse(&format!("func.func @main() {{\n{op}\nreturn\n}}"), &[litemill_stablehlo::SYNTAX]).unwrap();
    let graph = &mut module.functions[0].graph;
    let node = graph.nodes(Graph::ENTRY).next().unwrap();
    graph[node].op = Op::from_spelling("stablehlo.constant", attrs! { value: value }).unwrap();
    module
}

fn held(Function { graph, .. }: &Function) -> Tensor {
    graph[graph.nodes(Graph::ENTRY).next().unwrap()].op.attrs().get("value").unwrap()
}

#[test]
fn a_file_that_is_cut_short_is_an_error_with_a_place() {
    for sample in &SAMPLES[..4] {
        for length in 0..sample.len() {
            let message = failure(read(&sample[..length]));
            assert!(message.starts_with("at byte "), "{message}");
        }
    }
    // The last bytes of an export are fields that are not needed.
    let whole = text(&read(SAMPLES[4]).unwrap());
    for length in 0..SAMPLES[4].len() {
        assert!(read(&SAMPLES[4][..length]).ok().is_none_or(|module| text(&module) == whole), "{length} bytes");
    }
}

#[test]
fn a_damaged_file_is_an_error_or_a_module_that_can_be_used() {
    let mut random = fastrand::Rng::with_seed(1);
    for sample in SAMPLES {
        let mut refused = 0;
        for _ in 0..3000 {
            let mut bytes = sample.to_vec();
            for _ in 0..random.usize(1..4) {
                let byte = &mut bytes[random.usize(..sample.len())];
                *byte = [0, 0xff, random.u8(..), *byte ^ 1 << random.u8(..8)][random.usize(..4)];
            }
            match read(bytes) {
                Ok(module) => _ = (text(&module), write(&module)),
                Err(_) => refused += 1,
            }
        }
        assert!((1000..3000).contains(&refused), "{refused} were refused");
    }
}

#[test]
fn what_is_written_reads_back_the_same() {
    let mut module = read(SAMPLES[1]).unwrap();
    module.functions[0].signature.as_mut().unwrap().inputs[1] = "steps".into();
    assert_eq!(text(&read(write(&module).unwrap()).unwrap()), text(&module));
}

#[test]
fn a_constant_is_written_from_its_view_and_read_in_place() {
    let weights = Tensor::new(&[700, 900], (0..630_000).collect::<Vec<i32>>()).transpose(&[1, 0]);
    let file = Bytes::from(write(&holding(Attr::Tensor(weights.clone()))).unwrap());
    let constant = held(&read(file.clone()).unwrap().functions[0]);
    assert_eq!(constant, weights);
    assert!(file.as_ptr_range().contains(&constant.as_bytes().unwrap().as_ptr()));
}

#[test]
fn nesting_and_repetition_are_bounded() {
    let nest = |depth, width| (0..depth).fold(Attr::Bool(true), |inner, _| Attr::Array(vec![inner; width].into()));
    assert!(read(write(&holding(nest(100, 1))).unwrap()).is_ok());
    assert!(failure(read(write(&holding(nest(300, 1))).unwrap())).contains("nest more than 200 deep"));
    assert!(failure(read(write(&holding(nest(2, 1500))).unwrap())).contains("far more than it can hold"));
}

#[test]
fn an_op_of_another_dialect_is_not_written() {
    let module =
        parse("func.func @f() {\n\"chlo.erf\"() : () -> () loc(\"gelu\")\nreturn\n}", &[litemill_stablehlo::SYNTAX])
            .unwrap();
    assert_eq!(failure(write(&module)), "the function 'f': node 'gelu': a portable artifact cannot hold chlo.erf");
}
