//! The files of `jax.export`: a FlatBuffer around a portable artifact, with the types of the function's inputs.

use litemill_ir::flatbuffer::Spot;
use litemill_ir::{Attr, Attrs, Context, Dim, Function, Graph, Loc, MAX_RANK, Module, Place, Result, Signature, Type};
use litemill_ir::{Effect, Foreign, attrs, ensure, error};
use litemill_mlir::bytecode::MAGIC;
use litemill_mlir::spelling::ARGUMENT_ATTRS;
use litemill_tensor::DType::{self, *};
use litemill_tensor::{Bytes, Tensor};

use crate::read_bytecode;

/// The fields of the root table.
const INPUTS: usize = 3;
const PLATFORMS: usize = 9;
const ARTIFACT: usize = 13;
const KEPT_INPUTS: usize = 15;
/// Newer files hold each type once, and an index into those for each input.
const TYPES: usize = 19;
const INPUT_TYPES: usize = 22;
/// The fields of a type.
const SHAPE: usize = 1;
const DTYPE: usize = 2;

/// By their codes. 22 is JAX's type for a gradient that cannot exist.
const DTYPES: [DType; 27] = [
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    F32,
    F64,
    C64,
    C128,
    BF16,
    I4,
    U4,
    F8E4M3B11FNUZ,
    F8E4M3FN,
    F8E4M3FNUZ,
    F8E5M2,
    F8E5M2FNUZ,
    Bool,
    F8E4M3,
    F8E3M4,
    F8E8M0FNU,
    F4E2M1FN,
];
/// The codes that follow are those of random keys, each so many `uint32`.
const KEY_SIZES: [i64; 3] = [2, 4, 4];

/// The format has no mark of its own, so this looks for the artifact in it.
pub fn is_jax_export(bytes: &[u8]) -> bool {
    Spot::root(bytes).and_then(artifact).is_ok_and(|artifact| artifact.starts_with(MAGIC))
}

/// Gives a module whose `main` takes the flattened inputs of the exported function, and computes as for the CPU.
pub fn read_jax_export(bytes: Bytes) -> Result<Module> {
    let root = Spot::root(&bytes)?;
    let mut module = read_bytecode(bytes.slice_ref(artifact(root)?)).context("the exported module")?;
    choose_platform(&mut module, &root.vector(PLATFORMS, 4, Spot::string)?);

    let types = root.vector(TYPES, 4, Ok)?;
    let mut inputs = root.vector(INPUT_TYPES, 4, |index| {
        types.get(index.number(4)?).copied().ok_or_else(|| error!("at byte {}: there is no such type", index.at))
    })?;
    if inputs.is_empty() {
        inputs = root.vector(INPUTS, 4, Ok)?;
    }
    let main = module.functions.iter_mut().find(|function| function.name == "main");
    let main = main.ok_or_else(|| error!("the exported module has no function 'main'"))?;
    restore_inputs(main, &inputs, &root.vector(KEPT_INPUTS, 2, |index| index.number(2))?)?;
    Ok(module)
}

/// If `main` serves several platforms, puts the CPU's position among them, or else 0, in place of its first argument.
pub fn choose_platform(module: &mut Module, platforms: &[impl AsRef<str>]) {
    let main = module.functions.iter_mut().find(|function| function.name == "main" && platforms.len() > 1);
    let Some(main) = main else { return };
    let graph = &mut main.graph;
    let (Some(&argument), Some(first)) = (graph[Graph::ENTRY].arguments().first(), graph.nodes(Graph::ENTRY).next())
    else {
        return;
    };
    let Some(dtype) = [I32, I64].into_iter().find(|&dtype| graph[argument].ty == Type::scalar(dtype)) else { return };
    let position = platforms.iter().position(|name| name.as_ref().eq_ignore_ascii_case("cpu")).unwrap_or(0);
    let attrs = attrs! { value: Tensor::scalar(dtype, position as i64) };
    let op = Foreign { name: "stablehlo.constant".into(), attrs, effect: Effect::Write }.into();
    let constant = graph.add_node(Place::Before(first), op, &[], [Type::scalar(dtype)], &[], Loc::Unknown);
    graph.replace_uses(argument, graph[constant].results()[0]);
    let rest = (1..graph[Graph::ENTRY].arguments().len()).map(Argument::Old).collect();
    set_arguments(main, rest);
}

/// Gives back to `main` the inputs that JAX left out since nothing uses them. Any tokens stay in front.
fn restore_inputs(main: &mut Function, inputs: &[Spot], kept: &[usize]) -> Result<()> {
    let fits = kept.is_sorted_by(|a, b| a < b) && kept.last().is_none_or(|&last| last < inputs.len());
    let tokens = main.input_types().len().checked_sub(kept.len()).filter(|_| fits);
    let tokens = tokens.ok_or_else(|| error!("'main' does not take the inputs that the file lists"))?;
    let inputs = inputs.iter().enumerate().map(|(index, input)| match kept.binary_search(&index) {
        Ok(position) => Ok(Argument::Old(tokens + position)),
        Err(_) => input_type(input.follow()?).map(Argument::New),
    });
    set_arguments(main, (0..tokens).map(Argument::Old).map(Ok).chain(inputs).collect::<Result<_>>()?);
    Ok(())
}

fn input_type(table: Spot) -> Result<Type> {
    let shape = table.vector(SHAPE, 4, Ok)?;
    ensure!(shape.len() < MAX_RANK, "at byte {}: an input has too many axes", table.at);
    let size = |size: Spot| Ok(size.string()?.parse::<u32>().map_or(Dim::Unknown, |size| Dim::Const(size.into())));
    let sizes = shape.into_iter().map(size).collect::<Result<Vec<_>>>()?;
    let code = table.field(DTYPE)?.map_or(Ok(0), |code| code.number(1))?;
    let key =
        || Some(Type::tensor(U32, sizes.iter().cloned().chain([Dim::Const(*KEY_SIZES.get(code - DTYPES.len())?)])));
    let ty = DTYPES.get(code).map(|&dtype| Type::tensor(dtype, sizes.clone())).or_else(key);
    ty.ok_or_else(|| error!("at byte {}: an input has the unknown type {code}", table.at))
}

enum Argument {
    Old(usize),
    New(Type),
}

/// Replaces a function's arguments, with their attributes. An old one that is not listed must be unused.
fn set_arguments(function: &mut Function, arguments: Vec<Argument>) {
    let graph = &mut function.graph;
    let old = graph[Graph::ENTRY].arguments().to_vec();
    graph.retain_arguments(Graph::ENTRY, &[]);
    let notes = function.attrs.get::<Vec<Attr>>(ARGUMENT_ATTRS).unwrap_or_default();
    let mut new_notes = vec![Attr::Dict(Attrs::default()); arguments.len()];
    for (argument, note) in arguments.into_iter().zip(&mut new_notes) {
        match argument {
            Argument::New(ty) => _ = graph.add_argument(Graph::ENTRY, ty),
            Argument::Old(index) => {
                let new = graph.add_argument(Graph::ENTRY, graph[old[index]].ty.clone());
                graph.replace_uses(old[index], new);
                if let Some(own) = notes.get(index) {
                    note.clone_from(own);
                }
            }
        }
    }
    if let Some(signature) = &mut function.signature {
        signature.inputs = Signature::numbered(new_notes.len(), 0).inputs;
    }
    if !notes.is_empty() {
        function.attrs.set(ARGUMENT_ATTRS, new_notes);
    }
}

fn artifact(root: Spot<'_>) -> Result<&[u8]> {
    root.field(ARTIFACT)?.ok_or_else(|| error!("the file holds no exported module"))?.contents(1)
}
