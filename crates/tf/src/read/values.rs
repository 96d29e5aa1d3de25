//! Types, shapes, tensors and attributes, from their messages.

use litemill_ir::{Attr, AttrValue, Attrs, Dim, ElementType, MAX_RANK, Result, Shape, Type, bail, ensure, error};
use litemill_tensor::{Bool, Bytes, DType, Element, Tensor, kernels};

use super::file::decode;
use super::proto::{self, DataType, attr_value::Value};

/// The most elements that a short list is filled up to by repeating its last.
const MAX_FILLED: usize = 1 << 28;

/// The type with TensorFlow's number `code`. A number above 100 is a reference to the one 100 below.
pub fn element_type(code: i32) -> ElementType {
    ElementType::Plain(match DataType::try_from(code % 100) {
        Ok(DataType::DtFloat) => DType::F32,
        Ok(DataType::DtDouble) => DType::F64,
        Ok(DataType::DtHalf) => DType::F16,
        Ok(DataType::DtBfloat16) => DType::BF16,
        Ok(DataType::DtInt8) => DType::I8,
        Ok(DataType::DtInt16) => DType::I16,
        Ok(DataType::DtInt32) => DType::I32,
        Ok(DataType::DtInt64) => DType::I64,
        Ok(DataType::DtUint8) => DType::U8,
        Ok(DataType::DtUint16) => DType::U16,
        Ok(DataType::DtUint32) => DType::U32,
        Ok(DataType::DtUint64) => DType::U64,
        Ok(DataType::DtComplex64) => DType::C64,
        Ok(DataType::DtComplex128) => DType::C128,
        Ok(DataType::DtBool) => DType::Bool,
        Ok(DataType::DtString) => DType::String,
        Ok(other) => {
            return ElementType::Opaque(format!("!tf_type.{}", other.as_str_name()[3..].to_lowercase()).into());
        }
        Err(_) => return ElementType::Opaque(format!("!tf_type.number_{code}").into()),
    })
}

pub fn shape(shape: &proto::Shape) -> Result<Option<Shape>> {
    ensure!(shape.dim.len() <= MAX_RANK, "a tensor cannot have more than {MAX_RANK} axes");
    let sizes = shape.dim.iter().map(|axis| if axis.size < 0 { Dim::Unknown } else { axis.size.into() });
    Ok((!shape.unknown_rank).then(|| sizes.collect()))
}

/// The type and the shape of a tensor that is stored.
pub fn layout(code: i32, sizes: Option<&proto::Shape>) -> Result<(DType, Vec<usize>)> {
    let ty = Type::Tensor(element_type(code), sizes.map_or(Ok(Some(Shape::default())), shape)?);
    let sized = ty.dtype().zip(ty.static_shape()).filter(|(dtype, shape)| Tensor::size_of(*dtype, shape).is_some());
    sized.ok_or_else(|| error!("a stored tensor cannot be {ty}"))
}

fn tensor(stored: proto::Tensor) -> Result<Tensor> {
    let (dtype, shape) = layout(stored.dtype, stored.tensor_shape.as_ref())?;
    if !stored.tensor_content.is_empty() {
        let size = stored.tensor_content.len();
        let tensor = Tensor::from_bytes(dtype, &shape, stored.tensor_content);
        return tensor.ok_or_else(|| error!("{size} bytes do not make a {dtype}{shape:?}"));
    }
    fn bits<T: Element>(dtype: DType, values: impl IntoIterator<Item = T>) -> Option<Tensor> {
        let bytes = Tensor::vector(values).to_bytes();
        Tensor::from_bytes(dtype, &[bytes.len() / dtype.size()], bytes)
    }
    let listed = match dtype {
        DType::F32 => bits(dtype, stored.float_val),
        DType::F64 => bits(dtype, stored.double_val),
        DType::I64 => bits(dtype, stored.int64_val),
        DType::U32 => bits(dtype, stored.uint32_val),
        DType::U64 => bits(dtype, stored.uint64_val),
        DType::C64 => bits(dtype, stored.scomplex_val),
        DType::C128 => bits(dtype, stored.dcomplex_val),
        DType::Bool => bits(dtype, stored.bool_val.into_iter().map(Bool::from)),
        DType::F16 | DType::BF16 => bits(dtype, stored.half_val.into_iter().map(|bits| bits as u16)),
        DType::String => Some(Tensor::strings(&[stored.string_val.len()], stored.string_val)),
        _ => Some(Tensor::vector(stored.int_val).cast(dtype)),
    };
    let listed = listed.ok_or_else(|| error!("a complex number lacks its imaginary part"))?;
    let (given, count) = (listed.len(), shape.iter().product());
    Ok(match given {
        _ if given >= count => listed.slice(0, 0, count, 1).reshape(&shape),
        0 => Tensor::scalar(dtype, 0).broadcast(&shape),
        1 => listed.reshape(&[]).broadcast(&shape),
        _ if count > MAX_FILLED => bail!("{given} listed values cannot fill more than {MAX_FILLED} elements"),
        _ => kernels::concat(&[listed.clone(), listed.slice(0, given - 1, 1, 1).broadcast(&[count - given])], 0)
            .reshape(&shape),
    })
}

fn attr(value: Value) -> Result<Attr> {
    Ok(match value {
        Value::S(text) => Attr::String(text),
        Value::I(number) => number.to_attr(),
        Value::F(number) => number.to_attr(),
        Value::B(flag) => flag.to_attr(),
        Value::Type(code) => Attr::Type(Type::Bare(element_type(code))),
        Value::Shape(sizes) => Attr::Shape(shape(&sizes)?),
        // A constant that cannot be held is no error until something needs it.
        Value::Tensor(stored) if matches!(element_type(stored.dtype), ElementType::Opaque(_)) => Attr::Unit,
        Value::Tensor(stored) => Attr::Tensor(tensor(stored)?),
        Value::Func(callee) => Attr::Function(callee.name.into()),
        Value::Placeholder(name) => bail!("it depends on the function's own attribute '{name}'"),
        Value::List(list) => {
            let items = (list.s.into_iter().map(Value::S))
                .chain(list.i.into_iter().map(Value::I))
                .chain(list.f.into_iter().map(Value::F))
                .chain(list.b.into_iter().map(Value::B))
                .chain(list.r#type.into_iter().map(Value::Type))
                .chain(list.shape.into_iter().map(Value::Shape))
                .chain(list.tensor.into_iter().map(Value::Tensor))
                .chain(list.func.into_iter().map(Value::Func));
            Attr::Array(items.map(attr).collect::<Result<_>>()?)
        }
    })
}

/// A node's attributes, without the hints, whose names start with an underscore.
pub fn attrs(node: &proto::Node) -> Result<Attrs> {
    let read = |key: &Bytes, value: &Bytes| {
        let value = decode::<proto::AttrValue>(value.clone())?.value.map_or(Ok(Attr::Unit), attr)?;
        Ok((String::from_utf8_lossy(key).into(), value))
    };
    node.attr.iter().filter(|entry| !entry.key.starts_with(b"_")).map(|entry| read(&entry.key, &entry.value)).collect()
}

/// The same, from the bytes of a node.
pub fn read_node_attrs(node: Bytes) -> Result<Attrs> {
    attrs(&decode(node)?)
}
