//! The attributes of each op, in each of its versions.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::Release;
use super::fields::{Field, Kind::*, fields};
use super::structures::{ALGORITHM, CHANNEL, CONV, DOT, GATHER, GROUP_CHANNEL, SCATTER};

pub struct Schema {
    names: &'static str,
    /// The release that brought each version of the op.
    pub releases: &'static [Release],
    /// In the order of their names.
    pub fields: &'static [Field],
}

/// A row is some ops, the releases of their versions if not just 1.0, and their attributes.
macro_rules! schemas {
    ($($names:literal $([$($release:literal),*])? { $($fields:tt)* })*) => {
        &[$(Schema {
            names: $names,
            releases: [$([$($release),*].as_slice(),)? &[0]][0],
            fields: fields!($($fields)*),
        }),*]
    };
}

/// `mhlo` shares these rows. A name with a dialect has no version in `vhlo`.
const SCHEMAS: &[Schema] = schemas! {
    "abs add after_all and atan2 bitcast_convert case ceil clamp complex convert count_leading_zeros create_token \
     divide dynamic_pad dynamic_reshape dynamic_update_slice floor if imag is_finite maximum minimum multiply negate \
     not optimization_barrier or partition_id popcnt power real real_dynamic_slice remainder replica_id reshape \
     return round_nearest_afz round_nearest_even select shift_left shift_right_arithmetic shift_right_logical sign \
     subtract tuple uniform_dequantize uniform_quantize while xor" {}
    "cbrt cosine exponential_minus_one log log_plus_one logistic rsqrt sine sqrt tanh" [0, 10] {
        result_accuracy: Accuracy [2..]
    }
    "exponential" [0, 9] { result_accuracy: Accuracy [2..] }
    "tan" [4, 10] { result_accuracy: Accuracy [2..] }
    "compare" { compare_type: Comparison, comparison_direction: Plain }
    "reduce_precision" { exponent_bits: Plain, mantissa_bits: Plain }

    "func" { arg_attrs: Items, function_type: Signature, res_attrs: Items, sym_name: Plain, sym_visibility: Text }
    "call" { callee: Symbol }
    "composite" [0, 14] { composite_attributes: Entries, decomposition: Symbol, name: Plain, version: Int(0) }
    "custom_call" [0, 18] {
        api_version: Api, backend_config: Text, call_target_name: Plain, called_computations: Symbols,
        has_side_effect: Flag, operand_layouts: Layouts, output_operand_aliases: Items, result_layouts: Layouts,
        result_tilings: Items [2..]
    }

    "constant arith.constant chlo.constant chlo.constant_like" { value: Plain }
    "iota dynamic_iota" { iota_dimension: Plain }
    "rng" { rng_distribution: Plain }
    "rng_bit_generator" { rng_algorithm: Plain }

    "broadcast" { broadcast_sizes: List }
    "broadcast_in_dim" { broadcast_dimensions: List }
    "dynamic_broadcast_in_dim" {
        broadcast_dimensions: List, known_expanding_dimensions: Axes, known_nonexpanding_dimensions: Axes
    }
    "concatenate get_dimension_size set_dimension_size" { dimension: Plain }
    "map reduce reverse" { dimensions: List }
    "transpose" { permutation: List }
    "slice" { limit_indices: List, start_indices: List, strides: List }
    "dynamic_slice" { slice_sizes: List }
    "pad" { edge_padding_high: List, edge_padding_low: List, interior_padding: List }
    "get_tuple_element" { index: Plain }
    "sort" { dimension: Int(-1), is_stable: Flag }

    "gather" [0, 1] { dimension_numbers: Struct(&GATHER), indices_are_sorted: Flag, slice_sizes: List }
    "dynamic_gather" [0, 1] { dimension_numbers: Struct(&GATHER), indices_are_sorted: Flag }
    "scatter" [0, 1] { indices_are_sorted: Flag, scatter_dimension_numbers: Struct(&SCATTER), unique_indices: Flag }
    "torch_index_select" { batch_dims: Plain, dim: Plain }

    "dot" { precision_config: Precision }
    "dot_general" [0, 6] {
        algorithm: Extra(&ALGORITHM) [2..], dot_dimension_numbers: Struct(&DOT), precision_config: Precision
    }
    "einsum unary_einsum" { einsum_config: Plain }
    "cholesky" { lower: Flag }
    "triangular_solve" { left_side: Plain, lower: Plain, transpose_a: Plain, unit_diagonal: Plain }
    "fft" { fft_length: List, fft_type: Plain }
    "batch_norm_grad batch_norm_inference batch_norm_training" { epsilon: Plain, feature_index: Plain }

    "convolution" {
        batch_group_count: Plain, dimension_numbers: Struct(&CONV), feature_group_count: Plain, lhs_dilation: Ones,
        padding: Padding, precision_config: Precision, rhs_dilation: Ones, window_reversal: Reversal,
        window_strides: Ones
    }
    "dynamic_conv" [0, 0] {
        batch_group_count: Plain, dimension_numbers: Struct(&CONV), feature_group_count: Plain, lhs_dilation: Ones,
        padding: Obsolete [1..2], precision_config: Precision, rhs_dilation: Ones, window_reversal: Reversal,
        window_strides: Ones
    }
    "reduce_window" {
        base_dilations: Ones, padding: Padding, window_dilations: Ones, window_dimensions: List, window_strides: Ones
    }
    "select_and_scatter" { padding: Padding, window_dimensions: Window, window_strides: Ones }

    // The second versions of these three differ in taking many operands, so only they are written.
    "all_gather" [5, 5] {
        all_gather_dim: Plain, channel_handle: Extra(&GROUP_CHANNEL), replica_groups: Plain,
        use_global_device_ids: Mark
    }
    "all_reduce" [5, 5] { channel_handle: Extra(&GROUP_CHANNEL), replica_groups: Plain, use_global_device_ids: Mark }
    "all_to_all" [5, 5] {
        channel_handle: Extra(&GROUP_CHANNEL), concat_dimension: Plain, replica_groups: Plain, split_count: Plain,
        split_dimension: Plain
    }
    "collective_broadcast" [0, 20] {
        channel_handle: Extra(&GROUP_CHANNEL), has_dynamic_root: Mark [2..], replica_groups: Plain
    }
    "collective_permute" { channel_handle: Extra(&GROUP_CHANNEL), source_target_pairs: Plain }
    "collective_reduce" [19] {
        channel_handle: Extra(&GROUP_CHANNEL), has_dynamic_root: Mark, replica_groups: Plain,
        use_global_device_ids: Mark
    }
    "reduce_scatter" {
        channel_handle: Extra(&GROUP_CHANNEL), replica_groups: Plain, scatter_dimension: Plain,
        use_global_device_ids: Mark
    }
    "cross-replica-sum" { replica_groups: Plain }
    "recv send" [0, 12] { channel_handle: Struct(&CHANNEL), is_host_transfer: Flag, source_target_pairs: Pairs [2..] }
    "infeed" { infeed_config: Text, layout: Items }
    "outfeed" { outfeed_config: Text }

    "chlo.broadcast_add chlo.broadcast_and chlo.broadcast_atan2 chlo.broadcast_complex chlo.broadcast_divide \
     chlo.broadcast_maximum chlo.broadcast_minimum chlo.broadcast_multiply chlo.broadcast_next_after \
     chlo.broadcast_or chlo.broadcast_polygamma chlo.broadcast_power chlo.broadcast_remainder \
     chlo.broadcast_shift_left chlo.broadcast_shift_right_arithmetic chlo.broadcast_shift_right_logical \
     chlo.broadcast_subtract chlo.broadcast_xor chlo.broadcast_zeta" { broadcast_dimensions: Axes }
    "chlo.broadcast_compare" { broadcast_dimensions: Axes, compare_type: Comparison, comparison_direction: Plain }
    "chlo.ragged_dot" { precision_config: Precision, ragged_dot_dimension_numbers: Plain }
    "chlo.top_k" [0, 0] { is_stable: Flag [2..], k: Plain }
    "mhlo.copy" { cross_program_prefetch_index: Int(0) }
    "mhlo.topk" [0, 0] { is_stable: Flag [2..], k: Plain, largest: Flag }
    "mhlo.custom_call" [0, 0] {
        api_version: Api, backend_config: Text, call_target_name: Plain, called_computations: Symbols,
        custom_call_schedule: Int(0), has_side_effect: Flag, operand_layouts: Layouts, output_operand_aliases: Items,
        result_layouts: Layouts, result_tilings: Items [2..]
    }
};

impl Schema {
    pub fn of(name: &str) -> Option<&'static Schema> {
        static BY_NAME: LazyLock<FxHashMap<&str, &Schema>> = LazyLock::new(|| {
            SCHEMAS.iter().flat_map(|schema| schema.names.split(' ').map(move |name| (name, schema))).collect()
        });
        BY_NAME.get(name).copied()
    }

    pub fn versions(&self) -> std::ops::RangeInclusive<usize> {
        1..=self.releases.len()
    }

    /// What a version has in `vhlo`, where the members of a structure stand alone, in the order of their names there.
    pub fn flat_fields(&self, version: usize) -> Vec<&'static Field> {
        let members = |field: &'static Field| field.structure().map_or(std::slice::from_ref(field), |own| own.members);
        let present = |field: &&Field| field.is_in(version);
        let mut fields = Vec::from_iter(self.fields.iter().filter(present).flat_map(members).filter(present));
        fields.sort_by_key(|field| field.flat_name());
        fields
    }
}
