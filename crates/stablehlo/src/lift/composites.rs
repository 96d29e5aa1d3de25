//! Composites: a name, and a function that says what it means. One that the core has whole is taken by its name.

use litemill_ir::Op;
use serde_json::Value as Json;

use super::prelude::*;

/// How far before the mark of an output that of its input is looked for.
const MAX_MARKED_OPS: usize = 1000;

pub fn lift<'b>(n: &Node<'_, 'b>, decomposition: &str) -> Values<'b> {
    // The attributes are one dictionary, which a custom call has inside another.
    let attrs = match n.find("composite_attributes").or_else(|| n.find("attributes")) {
        Some(Attr::Dict(attrs)) => attrs.clone(),
        _ => litemill_ir::Attrs::default(),
    };
    let name: SmolStr = n.attr("name")?;
    whole(&Node { name: &name, attrs: &attrs, ..*n }).map_or_else(|| n.site.call(decomposition, n.operands), Ok)
}

/// PyTorch's exporter leaves a composite's ops in place, and marks its input and its output with the same id.
pub fn marked<'b>(n: &Node<'_, 'b>) -> Option<Vec<Val<'b>>> {
    let (graph, node) = n.site.source();
    let mark = |node: litemill_ir::Node| match &graph[node].op {
        Op::Foreign(op) => serde_json::from_str::<Json>(&op.attrs.get::<SmolStr>("backend_config").ok()?).ok(),
        _ => None,
    };
    let own = mark(node).filter(|own| own["is_input"] == false)?;
    let earlier = std::iter::successors(graph[node].previous(), |&node| graph[node].previous());
    let input = earlier
        .take(MAX_MARKED_OPS)
        .find(|&node| mark(node).is_some_and(|other| other["id"] == own["id"] && other["is_input"] == true))?;
    let attrs = own["attr"]
        .as_object()
        .into_iter()
        .flatten()
        .filter_map(|(name, value)| Some((name.into(), attribute(value)?)));
    let operands = [n.site.rebuilt(*graph[input].results().first()?).ok()?];
    whole(&Node { name: own["name"].as_str()?, attrs: &attrs.collect(), operands: &operands, ..*n })
}

fn attribute(value: &Json) -> Option<Attr> {
    Some(match value {
        Json::Bool(value) => Attr::Bool(*value),
        Json::Number(value) => Attr::Int(value.as_i64()?, DType::I64),
        Json::String(text) => Attr::String(text.clone().into()),
        Json::Array(items) => Attr::Array(items.iter().map(attribute).collect::<Option<_>>()?),
        Json::Null | Json::Object(_) => return None,
    })
}

/// The composite as the core has it, if it has.
fn whole<'b>(n: &Node<'_, 'b>) -> Option<Vec<Val<'b>>> {
    let is_declared = |(y, ty): (&Val, &Type)| y.ty().is_compatible(ty);
    let results = n.b.attempt(|| by_name(n)).ok()?;
    (results.len() == n.site.declared().len() && results.iter().zip(n.site.declared()).all(is_declared))
        .then_some(results)
}

fn by_name<'b>(n: &Node<'_, 'b>) -> Values<'b> {
    Ok(vec![match (n.name, n.operands) {
        (name, operands) if name.starts_with("chlo.") => {
            return n.lift_as(name, operands).unwrap_or_else(|| bail!("unknown"));
        }
        ("aten.gelu.default" | "tfl.gelu", &[x]) => {
            let is_tanh = n.is("approximate", "tanh") || n.find("approximate") == Some(&Attr::Bool(true));
            x.apply(if is_tanh { Activation::GeluTanh } else { Activation::Gelu })
        }
        ("aten.hardswish.default", &[x]) => x.apply(Activation::HardSwish),
        ("aten.avg_pool2d.default", &[x]) => average_pool(n, x)?,
        ("odml.upsample_bilinear2d", &[x]) => {
            let align_corners = n.flag("align_corners")?;
            resize(n, x, Resize { nearest: false, align_corners, half_pixel_centers: !align_corners })?
        }
        ("tfl.resize_nearest_neighbor", &[x]) => {
            resize(n, x, Resize { nearest: true, align_corners: false, half_pixel_centers: true })?
        }
        // Their decompositions are placeholders, since PyTorch's generator cannot be exported.
        ("odml.random_uniform" | "odml.random_standard_normal", &[shape]) => {
            let shape = n.shape(0).unwrap_or_else(|_| shape.to_sizes());
            n.b.emit(Random { normal: n.name.ends_with("normal") }, &[n.b.dims(&shape)])
        }
        _ => bail!("unknown"),
    }])
}

fn resize<'b>(n: &Node<'_, 'b>, x: Val<'b>, op: Resize) -> Result<Val<'b>> {
    let (size, channels) =
        (n.attr::<Vec<Dim>>("size").or_else(|_| n.attr("output"))?, if n.attr_or("is_nchw_op", true)? { 1 } else { 3 });
    let x = x.move_axis(channels, 3);
    // JAX smooths as it shrinks, and the exporters do not agree on which pixel is nearest unless the ratio is whole.
    let grows = |(axis, size): (usize, &Dim)| {
        if op.nearest { size.floor_mod(x.dim(axis)) == Dim::ZERO } else { x.dim(axis).at_most(size) == Some(true) }
    };
    ensure!((1..).zip(&size).all(grows), "only the decomposition tells");
    Ok(x.binary(op, n.b.dims(&size)).move_axis(3, channels))
}

fn average_pool<'b>(n: &Node<'_, 'b>, x: Val<'b>) -> Result<Val<'b>> {
    ensure!(!n.flag("ceil_mode")? && n.attr::<i64>("divisor_override").is_err(), "only the decomposition tells");
    let (sizes, padding) =
        (n.axes("kernel_size")?, Padding::Explicit(n.axes("padding")?.iter().map(|&amount| [amount; 2]).collect()));
    let window = Window { strides: n.axes("stride")?, dilations: vec![1; sizes.len()], padding };
    let (pool, x) = (Pool { kind: Reduction::Mean, sizes, window }, x.move_axis(1, 3));
    pool.window.output(&x.shape(), &Vec::from_iter(pool.sizes.iter().map(Dim::from)))?;
    Ok(if n.flag("count_include_pad")? { pool.padded_mean(x) } else { x.apply(pool) }.move_axis(3, 1))
}
