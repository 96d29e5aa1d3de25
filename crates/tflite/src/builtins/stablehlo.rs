//! The builtins that are ops of StableHLO, and keep their names. The fields of its records are attributes of their own.

use super::*;

const LONGS: Field = Vector(I64);

builtins! { "stablehlo":
    LOGISTIC = 162 "logistic";
    ADD = 163 "add";
    DIVIDE = 164 "divide";
    MULTIPLY = 165 "multiply";
    MAXIMUM = 166 "maximum";
    RESHAPE = 167 "reshape";
    CLAMP = 168 "clamp";
    CONCATENATE = 169 "concatenate" options 257 [dimension: Long];
    BROADCAST_IN_DIM = 170 "broadcast_in_dim" options 258 [broadcast_dimensions: LONGS];
    CONVOLUTION = 171 "convolution"
        options 260 [window_strides: LONGS, padding: LONGS, lhs_dilation: LONGS, rhs_dilation: LONGS,
            window_reversal: Vector(Bool), input_batch_dimension: Long, input_feature_dimension: Long,
            input_spatial_dimensions: LONGS, kernel_input_feature_dimension: Long,
            kernel_output_feature_dimension: Long, kernel_spatial_dimensions: LONGS, output_batch_dimension: Long,
            output_feature_dimension: Long, output_spatial_dimensions: LONGS, feature_group_count: Long,
            batch_group_count: Long, precision_config: Maybe(&Vector(U32))];
    SLICE = 172 "slice" options 259 [start_indices: LONGS, limit_indices: LONGS, strides: LONGS];
    CUSTOM_CALL = 173 "custom_call"
        options 261 [call_target_name: Text, has_side_effect: Flag, backend_config: Text, api_version: Int,
            called_computations: Maybe(&List(&Function)), custom_attributes: Maybe(&Text)];
    REDUCE = 174 "reduce" options 262 [dimensions: LONGS, body: Region(0)];
    ABS = 175 "abs";
    AND = 176 "and";
    COSINE = 177 "cosine";
    EXPONENTIAL = 178 "exponential";
    FLOOR = 179 "floor";
    LOG = 180 "log";
    MINIMUM = 181 "minimum";
    NEGATE = 182 "negate";
    OR = 183 "or";
    POWER = 184 "power";
    REMAINDER = 185 "remainder";
    RSQRT = 186 "rsqrt";
    SELECT = 187 "select";
    SUBTRACT = 188 "subtract";
    TANH = 189 "tanh";
    SCATTER = 190 "scatter"
        options 263 [indices_are_sorted: Flag, update_window_dims: LONGS, inserted_window_dims: LONGS,
            scatter_dims_to_operand_dims: LONGS, index_vector_dim: Long, unique_indices: Flag,
            update_computation: Region(0)];
    COMPARE = 191 "compare"
        options 264 [comparison_direction: WideChoice(&["EQ", "NE", "GE", "GT", "LE", "LT"]),
            compare_type: WideChoice(&["NOTYPE", "FLOAT", "TOTALORDER", "SIGNED", "UNSIGNED"])];
    CONVERT = 192 "convert";
    DYNAMIC_SLICE = 193 "dynamic_slice" options 265 [slice_sizes: LONGS];
    DYNAMIC_UPDATE_SLICE = 194 "dynamic_update_slice";
    PAD = 195 "pad" options 266 [edge_padding_low: LONGS, edge_padding_high: LONGS, interior_padding: LONGS];
    IOTA = 196 "iota" options 267 [iota_dimension: Long];
    DOT_GENERAL = 197 "dot_general"
        options 268 [lhs_batching_dimensions: LONGS, rhs_batching_dimensions: LONGS, lhs_contracting_dimensions: LONGS,
            rhs_contracting_dimensions: LONGS, precision_config: Maybe(&Vector(U32))];
    REDUCE_WINDOW = 198 "reduce_window"
        options 269 [window_dimensions: LONGS, window_strides: LONGS, base_dilations: LONGS, window_dilations: LONGS,
            padding: LONGS, body: Region(0)];
    SORT = 199 "sort" options 270 [dimension: Long, is_stable: Flag, comparator: Region(0)];
    WHILE = 200 "while" options 271 [cond: Region(0), body: Region(1)];
    GATHER = 201 "gather"
        options 272 [offset_dims: LONGS, collapsed_slice_dims: LONGS, start_index_map: LONGS, index_vector_dim: Long,
            slice_sizes: LONGS, indices_are_sorted: Flag];
    TRANSPOSE = 202 "transpose" options 273 [permutation: LONGS];
    RNG_BIT_GENERATOR = 204 "rng_bit_generator"
        options 275 [rng_algorithm: Choice(&["DEFAULT", "PHILOX", "THREE_FRY"])];
    COMPOSITE = 206 "composite"
        options 277 [name: Text, decomposition: Function, composite_attributes: Maybe(&Text),
            attributes_format: Maybe(&Byte), version: Int];
    SHIFT_LEFT = 207 "shift_left";
    CBRT = 208 "cbrt";
    CASE = 209 "case" options 279 [branches: Regions];
}
