//! Gives each public function an interface that a device can call: tensors only.

use litemill_ir::{Attr, Attrs, Function, Graph, Loc, Module, Op, Place, Result, Signature, Type, Value, attrs};
use litemill_mlir::spelling::{ARGUMENT_ATTRS, RESULT_ATTRS};

/// Takes tuples apart, leaves tokens out, and makes sure that a quantized result says how it is quantized.
pub fn flatten_interfaces(module: &mut Module) -> Result<()> {
    let first =
        module.function("main").and_then(|main| main.attrs.get::<Vec<Attr>>(ARGUMENT_ATTRS).ok()?.into_iter().next());
    // Text does not say which platform is which. The function means the same on each.
    if matches!(first, Some(Attr::Dict(attrs)) if attrs.find("jax.global_constant") == Some(&Attr::String("_platform_index".into())))
    {
        crate::choose_platform(module, &["first", "others"]);
    }
    for function in module.functions.iter_mut().filter(|function| function.signature.is_some()) {
        function.attrs.remove(ARGUMENT_ATTRS);
        function.attrs.remove(RESULT_ATTRS);
        let is_nested = function
            .input_types()
            .chain(function.output_types())
            .any(|ty| matches!(ty, Type::Tuple(_)) || is_token(ty));
        if is_nested || function.output_types().any(|ty| ty.quantization().is_some()) {
            flatten(function)?;
        }
        if is_nested {
            let signature = Signature::numbered(function.input_types().len(), function.output_types().len());
            function.signature = Some(signature);
        }
    }
    Ok(())
}

fn is_token(ty: &Type) -> bool {
    matches!(ty, Type::Bare(element) if element.to_string().ends_with("hlo.token"))
}

fn flatten(function: &mut Function) -> Result<()> {
    let graph = &mut function.graph;
    let (Some(first), Some(last)) = (graph.nodes(Graph::ENTRY).next(), graph[Graph::ENTRY].last()) else {
        return Ok(());
    };
    let arguments = graph[Graph::ENTRY].arguments().to_vec();
    graph.retain_arguments(Graph::ENTRY, &[]);
    for argument in arguments {
        let ty = graph[argument].ty.clone();
        let whole = Editor { graph, place: Place::Before(first) }.input(ty)?;
        graph.replace_uses(argument, whole);
    }
    let mut leaves = Vec::new();
    for result in graph[last].operands().to_vec() {
        Editor { graph, place: Place::Before(last) }.output(result, &mut leaves)?;
    }
    graph.set_operands(last, &leaves);
    Ok(())
}

struct Editor<'g> {
    graph: &'g mut Graph,
    place: Place,
}

impl Editor<'_> {
    fn add(&mut self, name: &str, attrs: Attrs, operands: &[Value], ty: Type) -> Result<Value> {
        let node = self.graph.add_node(self.place, Op::from_spelling(name, attrs)?, operands, [ty], &[], Loc::Unknown);
        Ok(self.graph[node].results()[0])
    }

    fn input(&mut self, ty: Type) -> Result<Value> {
        match &ty {
            Type::Tuple(parts) => {
                let parts = parts.iter().map(|part| self.input(part.clone())).collect::<Result<Vec<_>>>()?;
                self.add("stablehlo.tuple", Attrs::default(), &parts, ty)
            }
            _ if is_token(&ty) => self.add("stablehlo.create_token", Attrs::default(), &[], ty),
            _ => Ok(self.graph.add_argument(Graph::ENTRY, ty)),
        }
    }

    fn output(&mut self, value: Value, leaves: &mut Vec<Value>) -> Result<()> {
        match self.graph[value].ty.clone() {
            Type::Tuple(parts) => {
                for (index, ty) in parts.iter().enumerate() {
                    let part =
                        self.add("stablehlo.get_tuple_element", attrs! { index: index }, &[value], ty.clone())?;
                    self.output(part, leaves)?;
                }
            }
            ty if is_token(&ty) => (),
            // Float32 holds every integer of fewer bits, so this changes none.
            ty if ty.quantization().is_some_and(|own| own.storage.bits() < 32) => {
                leaves.push(self.add("stablehlo.uniform_quantize", Attrs::default(), &[value], ty)?);
            }
            _ => leaves.push(value),
        }
        Ok(())
    }
}
