//! The lifts as they run when only types are wanted: a resource, a list or a reference may then be known by its type.

use litemill_ir::allowed::Kind;
use litemill_ir::{Builder, ElementType, Graph, Module, Supposing, Translate, Type, Value};

use super::Lifter;
use super::list::{Dense, Form, List, list_type};
use super::prelude::*;
use super::state::State;
use crate::allowed::kind;

impl<T: Translate> Lifter<T> {
    /// What it builds may have values in it that nothing computes.
    pub fn for_types(module: &Module, others: T) -> impl Supposing + use<T> {
        Lifter { state: State::new(module).all_changing().for_types(), others }
    }
}

impl<T: Translate> Supposing for Lifter<T> {
    fn suppose<'b>(&self, b: &'b Builder, ty: &Type) -> Val<'b> {
        match (referent(ty), element_of_list(ty)) {
            (Some(referent), _) => b.unknown(referent),
            (_, Some((dtype, shape))) => List::Dense(Dense::unknown(b, dtype, shape)).bundle(),
            _ => b.unknown(ty.clone()),
        }
    }

    fn declared(&self, graph: &Graph, value: Value) -> Type {
        let (ty, op) = (&graph[value].ty, graph[value].node().map_or("", |node| graph[node].op.name()));
        let is_handle = ty.dtype().is_none();
        let shape: &[usize] = match op.trim_start_matches("tf.") {
            "TensorArrayV3" | "StackV2" | "HashTable" if is_handle => &[2],
            "TensorArrayV3" | "TensorArrayWriteV3" | "TensorArrayScatterV3" | "TensorArraySplitV3" => &[],
            "TensorArraySizeV3" | "TensorListLength" | "LookupTableSize" | "LookupTableSizeV2" | "ToBool" => &[],
            "VarHandleOp" | "HashTableV2" => &[],
            op if is_handle && (op.contains("TensorList") && !op.ends_with("Batch") || op.ends_with("Dataset")) => &[],
            _ => return ty.clone(),
        };
        let fixed = ty.element().map(|own| Type::Tensor(own.clone(), Some(shape.iter().map(Dim::from).collect())));
        fixed.and_then(|fixed| ty.meet(&fixed)).unwrap_or_else(|| ty.clone())
    }

    fn type_of(&self, x: Val) -> Type {
        if let Form::Dense(element) = Form::of(x) { list_type(Some(element.without_symbols())) } else { x.ty() }
    }

    fn sharpen<'b>(&self, x: Val<'b>, ty: &Type) -> Val<'b> {
        let (own, list) = (self.type_of(x), List::of(x));
        let is_as_precise =
            own.shape() == ty.shape() && own.element().map(ElementType::held) == ty.element().map(ElementType::held);
        match list {
            Ok(unwritten @ List::Unwritten(_)) if !is_as_precise => unwritten.bundle_as(ty.clone()),
            Err(_) if referent(&own).is_some() || element_of_list(ty).is_some() => self.suppose(x.builder(), ty),
            _ if is_as_precise => x,
            _ => self.suppose(x.builder(), ty),
        }
    }
}

fn element_of_list(ty: &Type) -> Option<(DType, &[Dim])> {
    let is_list = ty.element_name() == list_type(None).element_name() && ty.dims().next().is_none();
    let [element] = ty.element().filter(|_| is_list)?.held() else { return None };
    element.ranked().ok().map(|(dtype, shape)| (dtype, &shape[..]))
}

/// What a reference of TF1 refers to.
fn referent(ty: &Type) -> Option<Type> {
    let Kind::Plain(dtype) = kind(ty.element().filter(|element| element.is_reference())?) else { return None };
    Some(Type::Tensor(ElementType::Plain(dtype), ty.shape().cloned()))
}
