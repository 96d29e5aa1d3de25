//! The builtins that core ops are lowered to, with what their kernels can do.
//!
//! Types and ranks are those that work in the stock runtime, old releases included. Many others load, and then abort
//! the process or give wrong numbers, so the tests run every row in the real interpreter.

use super::*;

const POWERS_OF_TWO: (&str, Field) = ("pot_scale_int16", Maybe(&Flag));
const BIAS_TYPE: (&str, Field) = ("quantized_bias_type", Maybe(&ElementType));

builtins! { "tfl":
    ADD = 0 "add" options 11 [ACTIVATION, POWERS_OF_TWO] types [F32, I32, I64 4] rank 5 quantized (Sum) [I8 2, U8];
    SUB = 41 "sub" options 28 [ACTIVATION, POWERS_OF_TWO] types [F32, I32, I64 4] rank 5
        quantized (Sum) [I8 2, U8] version |_, x| above_rank_4(x, 3);
    MUL = 18 "mul" options 21 [ACTIVATION] types [F32, I32, I64 5] rank 5 quantized (Product) [I8 3, U8];
    DIV = 42 "div" options 29 [ACTIVATION] types [F32, I32] rank 5 version |_, x| above_rank_4(x, 2);
    FLOOR_DIV = 90 "floor_div" types [I32] rank 4;
    FLOOR_MOD = 95 "floor_mod" types [F32, I32, I64] rank 4;
    MAXIMUM = 55 "maximum" types [F32, I32, I64] rank 5 quantized (Exact) [I8 2, U8]
        version |_, x| above_rank_4(x, 3);
    MINIMUM = 57 "minimum" types [F32, I32, I64] rank 5 quantized (Exact) [I8 2, U8]
        version |_, x| above_rank_4(x, 3);
    POW = 78 "pow" types [F32, I32] rank 4;
    ATAN2 = 156 "atan2" types [F32];
    SQUARED_DIFFERENCE = 99 "squared_difference" types [F32, I32] rank 4;
    LOGICAL_AND = 86 "logical_and" types [Bool] rank 4;
    LOGICAL_OR = 84 "logical_or" types [Bool] rank 4;
    BITWISE_XOR = 160 "bitwise_xor" types [I32] rank 4;
    RIGHT_SHIFT = 161 "right_shift" types [I32] rank 4;
    EQUAL = 71 "equal" types [F32, I32, I64, Bool, String 3] rank 4;
    NOT_EQUAL = 72 "not_equal" types [F32, I32, I64, Bool, String 3] rank 4;
    LESS = 58 "less" types [F32, I32, I64] rank 4;
    LESS_EQUAL = 63 "less_equal" types [F32, I32, I64] rank 4;
    GREATER = 61 "greater" types [F32, I32, I64] rank 4;
    GREATER_EQUAL = 62 "greater_equal" types [F32, I32, I64] rank 4;
    SELECT_V2 = 123 "select_v2" types [F32, I32, I64, Bool, U8, I8, I16] of 1 rank 5 quantized (Exact) [I8, U8, I16];

    NEG = 59 "neg" types [F32, I32, I64];
    ABS = 101 "abs" types [F32, I32 5];
    SIGN = 158 "sign" types [F32, I32 2];
    SQUARE = 92 "square" types [F32];
    FLOOR = 8 "floor" types [F32];
    CEIL = 104 "ceil" types [F32];
    ROUND = 116 "round" types [F32];
    EXP = 47 "exp" types [F32];
    LOG = 73 "log" types [F32];
    SQRT = 75 "sqrt" types [F32];
    RSQRT = 76 "rsqrt" types [F32];
    SIN = 66 "sin" types [F32];
    COS = 108 "cos" types [F32];
    TANH = 28 "tanh" types [F32] quantized (Fixed(1.0 / 128.0, 0)) [I8 2];
    LOGISTIC = 14 "logistic" types [F32] quantized (Fixed(1.0 / 256.0, -128)) [I8 2];
    LOGICAL_NOT = 87 "logical_not" types [Bool];
    REAL = 134 "real" types [C64, C128];
    IMAG = 133 "imag" types [C64, C128];
    CAST = 53 "cast" types [F32, I32, I64, Bool, U8, I16, U32 2, I8 3, U16 4, F16 5, F64 5, BF16 7];
    QUANTIZE = 114 "quantize" quantized (Sum) [I8, U8];
    DEQUANTIZE = 6 "dequantize" types [I8 2, U8, I16 3] version |_, x| if x.iter().any(is_per_channel) { 5 } else { 1 };
    BITCAST = 159 "bitcast";

    RELU = 19 "relu" types [F32] quantized (Sum) [I8 2, U8 2];
    RELU6 = 21 "relu6" types [F32] quantized (Sum) [I8 2, U8];
    RELU_N1_TO_1 = 20 "relu_n1_to_1" types [F32];
    LEAKY_RELU = 98 "leaky_relu" options 75 [alpha: Float] types [F32];
    ELU = 111 "elu" types [F32];
    GELU = 150 "gelu" options 116 [approximate: Flag] types [F32];
    HARD_SWISH = 117 "hard_swish" types [F32];
    SOFTMAX = 25 "softmax" options 9 [beta: Float] types [F32] rank 6 quantized (Fixed(1.0 / 256.0, -128)) [I8 2];
    LOG_SOFTMAX = 50 "log_softmax" types [F32] rank 6;

    SHAPE = 77 "shape" options 55 [out_type: ResultType];
    RANGE = 96 "range" types [I32];
    RESHAPE = 22 "reshape" options 17 [new_shape: Maybe(&Vector(I32))] quantized (Exact) [I8, U8, I16];
    FILL = 94 "fill" types [F32, I32, I64, Bool 2, String 2] of 1;
    BROADCAST_TO = 130 "broadcast_to" types [F32, F64, I32, I64, Bool, U8, I8 3, I16 3] rank 8
        quantized (Exact) [I8 3, U8, I16 3]
        version |_, _| 2;
    TRANSPOSE = 39 "transpose" types [F32, I32, I64, U8, I8 2, Bool 3, I16 5] rank 5
        quantized (Exact) [I8 2, U8, I16 5]
        version |_, x| above_rank_4(x, 4);
    SLICE = 65 "slice" types [F32, I32, I64, Bool, U8, I8 2, String 3, I16 4] rank 5
        quantized (Exact) [I8 2, U8, I16 4]
        version |_, x| above_rank_4(x, 5);
    STRIDED_SLICE = 45 "strided_slice"
        options 32 [begin_mask: Int, end_mask: Int, ellipsis_mask: Int, new_axis_mask: Int, shrink_axis_mask: Int,
            offset: Maybe(&Flag)]
        types [F32, I32, I64, U8, I16, I8 2, Bool 3, String 5] rank 5 quantized (Exact) [I8 2, U8, I16]
        version |_, x| above_rank_4(x, 4);
    CONCATENATION = 2 "concatenation" options 10 [axis: Int, ACTIVATION] types [F32, I32, I64, Bool] rank 6
        quantized (Exact) [I8 2, U8, I16 3];
    PAD = 34 "pad" types [F32, I32, I64] rank 4 quantized (Exact) [I8 2, U8, I16 3];
    PADV2 = 60 "padv2" types [F32, I32, I64] rank 4 quantized (Exact) [I8 2, U8, I16 3];
    REVERSE_V2 = 105 "reverse_v2" types [F32, I32, I64, U8, I16, Bool 2, I8 3] rank 8
        quantized (Exact) [I8 3, U8, I16];

    GATHER = 36 "gather" options 23 [axis: Int, batch_dims: Int] types [F32, I32, I64, U8, String, I8 2, Bool 3, I16 4]
        quantized (Exact) [I8 2, U8, I16 4]
        version |attrs, _| if attrs.get("batch_dims").unwrap_or(0) > 0 { 5 } else { 1 };
    GATHER_ND = 107 "gather_nd" types [F32, I32, I64, U8, I8, String 2, I16 3] quantized (Exact) [I8, U8, I16 3];
    SCATTER_ND = 122 "scatter_nd" types [F32, I32, I64] of 1;
    UNSORTED_SEGMENT_PROD = 153 "unsorted_segment_prod" types [F32, I32];
    UNSORTED_SEGMENT_MAX = 154 "unsorted_segment_max" types [F32, I32];
    UNSORTED_SEGMENT_MIN = 157 "unsorted_segment_min" types [F32, I32];
    DYNAMIC_UPDATE_SLICE = 151 "dynamic_update_slice" types [F32, I32, I64, Bool, I8] rank 8 quantized (Exact) [I8];
    WHERE = 109 "where" types [Bool];
    TOPK_V2 = 48 "topk_v2" types [F32, I32, I64, U8, I8 2];

    SUM = 74 "sum" options 27 [keep_dims: Flag] types [F32, I32, I64] rank 6;
    MEAN = 40 "mean" options 27 [keep_dims: Flag] types [F32] rank 6 quantized (Sum) [I8 2, U8];
    REDUCE_PROD = 81 "reduce_prod" options 27 [keep_dims: Flag] types [F32, I32, I64] rank 6;
    REDUCE_MAX = 82 "reduce_max" options 27 [keep_dims: Flag] types [F32, I32, I64] rank 6
        quantized (Exact) [I8 2, U8];
    REDUCE_MIN = 89 "reduce_min" options 27 [keep_dims: Flag] types [F32, I32, I64] rank 6
        quantized (Exact) [I8 2, U8];
    REDUCE_ANY = 91 "reduce_any" options 27 [keep_dims: Flag] types [Bool] rank 6;
    REDUCE_ALL = 140 "reduce_all" options 27 [keep_dims: Flag] types [Bool] rank 6;
    ARG_MAX = 56 "arg_max" options 40 [output_type: ResultType] types [F32, I32];
    ARG_MIN = 79 "arg_min" options 57 [output_type: ResultType] types [F32, I32];
    CUMSUM = 128 "cumsum" options 102 [exclusive: Flag, reverse: Flag] types [F32, I32, I64];

    FULLY_CONNECTED = 9 "fully_connected"
        options 8 [ACTIVATION, weights_format: Choice(&["DEFAULT", "SHUFFLED4x16INT8"]), keep_num_dims: Flag,
            ASYMMETRIC, BIAS_TYPE, quant_spec: Maybe(&Text)]
        types [F32] rank 6
        quantized (Layer(0)) [I8 4, U8]
        version |attrs, _| if attrs.get("keep_num_dims").unwrap_or(false) { 5 } else { 1 };
    BATCH_MATMUL = 126 "batch_matmul" options 101 [adj_x: Flag, adj_y: Flag, ASYMMETRIC] types [F32] rank 5
        quantized (Product) [I8 2];
    CONV_2D = 3 "conv_2d"
        options 1 [PADDING, stride_w: Int, stride_h: Int, ACTIVATION, dilation_w_factor: Step, dilation_h_factor: Step,
            BIAS_TYPE]
        types [F32] quantized (Layer(0)) [I8 3, U8]
        version |_, x| if is_grouped(x) { 6 } else { 1 };
    DEPTHWISE_CONV_2D = 4 "depthwise_conv_2d"
        options 2 [PADDING, stride_w: Int, stride_h: Int, depth_multiplier: Int, ACTIVATION, dilation_w_factor: Step,
            dilation_h_factor: Step]
        types [F32] quantized (Layer(3)) [I8 3, U8]
        version |attrs, _| if is_dilated(attrs) { 2 } else { 1 };
    CONV_3D = 132 "conv_3d"
        options 106 [PADDING, stride_d: Int, stride_w: Int, stride_h: Int, ACTIVATION, dilation_d_factor: Step,
            dilation_w_factor: Step, dilation_h_factor: Step]
        types [F32];
    TRANSPOSE_CONV = 67 "transpose_conv" options 49 [PADDING, stride_w: Int, stride_h: Int, ACTIVATION, BIAS_TYPE]
        types [F32] of 2 quantized (Layer(0)) [I8 2]
        version |attrs, _| if attrs.find(ACTIVATION.0) == Some(&Attr::String("NONE".into())) { 3 } else { 4 };
    CONV_3D_TRANSPOSE = 141 "conv_3d_transpose"
        options 106 [PADDING, stride_d: Int, stride_w: Int, stride_h: Int, ACTIVATION, dilation_d_factor: Step,
            dilation_w_factor: Step, dilation_h_factor: Step]
        types [F32] of 2;
    AVERAGE_POOL_2D = 1 "average_pool_2d"
        options 5 [PADDING, stride_w: Int, stride_h: Int, filter_width: Int, filter_height: Int, ACTIVATION]
        types [F32] quantized (Rounding) [I8 2, U8];
    MAX_POOL_2D = 17 "max_pool_2d"
        options 5 [PADDING, stride_w: Int, stride_h: Int, filter_width: Int, filter_height: Int, ACTIVATION]
        types [F32] quantized (Exact) [I8 2, U8];
    RESIZE_BILINEAR = 23 "resize_bilinear"
        options 15 [new_height: Unused, new_width: Unused, align_corners: Flag, half_pixel_centers: Flag] types [F32]
        quantized (Rounding) [I8 2, U8]
        version |attrs, _| if attrs.get("half_pixel_centers").unwrap_or(false) { 3 } else { 1 };
    RESIZE_NEAREST_NEIGHBOR = 97 "resize_nearest_neighbor" options 74 [align_corners: Flag, half_pixel_centers: Flag]
        types [F32, U8, I8 2] quantized (Exact) [I8 2, U8]
        version |attrs, _| if attrs.iter().any(|(_, flag)| *flag == Attr::Bool(true)) { 3 } else { 1 };

    UNIQUE = 103 "unique" options 80 [idx_out_type: Maybe(&ElementType)] types [F32, I32, I64];
    RFFT2D = 131 "rfft2d" types [F32];
    RANDOM_UNIFORM = 148 "random_uniform" options 114 [seed: Long, seed2: Long];
    RANDOM_STANDARD_NORMAL = 146 "random_standard_normal" options 114 [seed: Long, seed2: Long];

    IF = 118 "if" options 92 [then_subgraph_index: Region(0), else_subgraph_index: Region(1)];
    WHILE = 119 "while" options 93 [cond_subgraph_index: Region(0), body_subgraph_index: Region(1)];
    CALL_ONCE = 129 "call_once" options 103 [session_init_function: Function];
    VAR_HANDLE = 142 "var_handle" options 111 [container: Text, shared_name: Text];
    READ_VARIABLE = 143 "read_variable";
    ASSIGN_VARIABLE = 144 "assign_variable";
    HASHTABLE = 136 "hashtable" options 107 [table_id: Int, key_dtype: ElementType, value_dtype: ElementType];
    HASHTABLE_FIND = 137 "hashtable_find";
    HASHTABLE_IMPORT = 138 "hashtable_import";
}

fn above_rank_4(operands: &[Type], version: i32) -> i32 {
    if operands.iter().any(|operand| operand.dims().count() > 4) { version } else { 1 }
}

fn is_per_channel(ty: &Type) -> bool {
    ty.quantization().is_some_and(|quantization| quantization.axis.is_some())
}

fn is_grouped(operands: &[Type]) -> bool {
    matches!(operands, [x, filter, ..] if x.dims().last() != filter.dims().last())
}

fn is_dilated(attrs: &Attrs) -> bool {
    ["dilation_w_factor", "dilation_h_factor"].iter().any(|name| attrs.get(name).unwrap_or(1) > 1)
}
