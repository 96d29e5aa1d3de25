//! The attribute that says which axis of a convolution is which: `#stablehlo.conv<[b, 0, f]x[0, i, o]->[b, 0, f]>`.

use litemill_ir::{Attr, Attrs, Result, error};

/// For the input, the filter and the output: the names of the two axes that have letters, and of the numbered rest.
const SIDES: [([(&str, &str); 2], &str); 3] = [
    ([("b", "input_batch_dimension"), ("f", "input_feature_dimension")], "input_spatial_dimensions"),
    ([("i", "kernel_input_feature_dimension"), ("o", "kernel_output_feature_dimension")], "kernel_spatial_dimensions"),
    ([("b", "output_batch_dimension"), ("f", "output_feature_dimension")], "output_spatial_dimensions"),
];

/// The nine fields of the attribute, named as in the specification.
pub fn read_conv_axes(attr: &Attr) -> Result<Attrs> {
    let invalid = || error!("the dimension numbers of the convolution are not valid");
    let Attr::Opaque(text) = attr else { return Err(invalid()) };
    let body = text.split_once('<').and_then(|(_, rest)| rest.strip_suffix('>')).ok_or_else(invalid)?;
    if let Some(fields) = body.trim_start().strip_prefix("raw") {
        return litemill_mlir::parse_attrs(&format!("{{{fields}}}")).map_err(|_| invalid());
    }
    let mut lists = body.split('[').skip(1).filter_map(|list| Some(list.split_once(']')?.0));
    let mut fields = Attrs::default();
    for (lettered, numbered) in SIDES {
        let labels = Vec::from_iter(lists.next().ok_or_else(invalid)?.split(',').map(str::trim));
        let axis = |label: &str| labels.iter().position(|own| *own == label).ok_or_else(invalid);
        for (letter, name) in lettered {
            fields.set(name, axis(letter)?);
        }
        fields.set(numbered, (0..labels.len() - 2).map(|i| axis(&i.to_string())).collect::<Result<Vec<_>>>()?);
    }
    Ok(fields)
}

/// The attribute that has these fields, in the dialect `stablehlo` or `mhlo`.
pub fn spell_conv_axes(dialect: &str, fields: &Attrs) -> Result<Attr> {
    let side = |(lettered, numbered): ([(&str, &str); 2], &str)| {
        let spatial = fields.get::<Vec<usize>>(numbered)?;
        let mut labels = Vec::from_iter(spatial.into_iter().enumerate().map(|(i, axis)| (axis, i.to_string())));
        for (letter, name) in lettered {
            labels.push((fields.get(name)?, letter.into()));
        }
        labels.sort();
        litemill_ir::ensure!(labels.iter().map(|(axis, _)| *axis).eq(0..labels.len()), "the axes are not distinct");
        Ok(Vec::from_iter(labels.into_iter().map(|(_, label)| label)).join(", "))
    };
    let [input, filter, output] = SIDES.map(side);
    Ok(Attr::Opaque(format!("#{dialect}.conv<[{}]x[{}]->[{}]>", input?, filter?, output?).into()))
}
