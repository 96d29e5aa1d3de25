//! The shapes that the user gives a model's inputs.

use std::str::FromStr;

use litemill_ir::{
    Dim, Function, Graph, Loc, MAX_RANK, MAX_SIZE, Module, Refusal, Result, Symbol, Type, bail, ensure, error,
};

/// `NAME=1,128` or `NAME=b,t<=512`. Sizes with one name are equal, and `?` is any size.
#[derive(Clone, Debug)]
pub struct InputShape {
    pub input: String,
    pub sizes: Vec<Dim>,
}

impl FromStr for InputShape {
    type Err = litemill_ir::Error;

    fn from_str(text: &str) -> Result<InputShape> {
        let equals = text.match_indices('=').map(|(at, _)| at).rfind(|&at| !text[..at].ends_with('<'));
        let (input, sizes) =
            text.split_at(equals.ok_or_else(|| error!("expected NAME=SIZES, such as x=1,128 or x=b,t"))?);
        let any = |size: Dim| if size == Dim::Const(-1) { Dim::Unknown } else { size };
        let sizes = Vec::from_iter(
            Dim::parse_list(sizes[1..].trim_matches(['[', ']']), |name| Symbol::size(name))?.into_iter().map(any),
        );
        let is_valid = |size: &Dim| match size {
            Dim::Const(size) => (0..=MAX_SIZE).contains(size),
            _ => *size == Dim::Unknown || size.as_symbol().is_some_and(|symbol| symbol.name != "None"),
        };
        ensure!(
            sizes.len() <= MAX_RANK && sizes.iter().all(is_valid),
            "each size must be a number up to {MAX_SIZE}, a name or '?'"
        );
        Ok(InputShape { input: input.into(), sizes })
    }
}

/// Narrows the inputs of every signature that has them.
pub fn apply(module: &mut Module, shapes: &[InputShape]) -> Result<()> {
    let mut symbols = Vec::new();
    shapes.iter().flat_map(|shape| &shape.sizes).for_each(|size| size.collect_symbols(&mut symbols));
    // A bound needs saying only once.
    let tightest = |symbol: &Symbol| {
        let max = symbols.iter().filter(|other| other.name == symbol.name).map(|other| other.max).min();
        Symbol { max: max.unwrap_or(symbol.max), ..symbol.clone() }.into()
    };
    for InputShape { input, sizes } in shapes {
        let names =
            Vec::from_iter(module.entries().flat_map(|(_, signature)| &signature.inputs).map(|name| name.as_str()));
        ensure!(names.contains(&input.as_str()), "there is no input '{input}'; the inputs are: {}", names.join(", "));
        for function in &mut module.functions {
            let Some(index) =
                function.signature.iter().flat_map(|signature| &signature.inputs).position(|name| name == input)
            else {
                continue;
            };
            let argument = function.graph[Graph::ENTRY].arguments()[index];
            let declared = &mut function.graph[argument].ty;
            let fits = |own: &[Dim]| {
                own.len() == sizes.len()
                    && own.iter().zip(sizes).all(|(own, new)| own.as_const().is_none() || own == new)
            };
            match declared {
                Type::Tensor(_, shape) if shape.as_deref().is_none_or(fits) => {
                    *shape = Some(sizes.iter().map(|size| size.substitute(&tightest)).collect())
                }
                _ => bail!("the input '{input}' is {declared}, so it cannot have the shape {sizes:?}"),
            }
        }
    }
    Ok(())
}

/// Makes 1 of each open first size, for a target that has only fixed ones, and says whether there was any.
pub fn fix_batches(module: &mut Module) -> Result<bool> {
    let mut has_fixed = false;
    for function in &mut module.functions {
        let (Some(signature), graph) = (&function.signature, &mut function.graph) else { continue };
        for (name, input) in signature.inputs.iter().zip(graph[Graph::ENTRY].arguments().to_vec()) {
            let (declared, is_open) = (&graph[input].ty, |size: &Dim| size.as_const().is_none());
            let fixed =
                declared.map_dims(|axis, size| if axis == 0 && is_open(size) { Dim::ONE } else { size.clone() });
            let example = Vec::from_iter(fixed.dims().map(|size| size.as_const().unwrap_or(128).to_string())).join(",");
            ensure!(
                !fixed.dims().any(is_open),
                "the target needs fixed sizes, but the input '{name}' is {declared}; give them, as in --input-shape {name}={example}"
            );
            has_fixed |= std::mem::replace(&mut graph[input].ty, fixed) != graph[input].ty;
        }
    }
    Ok(has_fixed)
}

/// The inputs that no conversion can start from.
pub fn refusals(function: &Function) -> Vec<Refusal> {
    let names = function.signature.iter().flat_map(|signature| &signature.inputs);
    let refuse = |(name, ty): (&_, &Type)| {
        let reason = match (ty.dtype(), ty.shape()) {
            (None, _) => format!("it must be a tensor, but is {ty}"),
            (_, None) => format!("its rank is not known; give it one, as in --input-shape {name}=b,3"),
            _ => return None,
        };
        Some(Refusal { op: "the input".into(), reason, loc: Loc::Name(Clone::clone(name)) })
    };
    names.zip(function.input_types()).filter_map(refuse).collect()
}
