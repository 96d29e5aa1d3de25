//! The builtins that only come from files.

use super::*;

builtins! { "tfl":
    PRELU = 54 "prelu";
    RELU_0_TO_1 = 152 "relu_0_to_1";
    SELECT = 64 "select";
    ADD_N = 106 "add_n";
    COMPLEX_ABS = 135 "complex_abs";
    BUCKETIZE = 147 "bucketize" options 115 [boundaries: Vector(F32)];
    FAKE_QUANT = 80 "fake_quant" options 58 [min: Float, max: Float, num_bits: Int, narrow_range: Flag];
    DENSIFY = 124 "densify";

    L2_NORMALIZATION = 11 "l2_normalization" options 12 [ACTIVATION];
    L2_POOL_2D = 12 "l2_pool_2d"
        options 5 [PADDING, stride_w: Int, stride_h: Int, filter_width: Int, filter_height: Int, ACTIVATION];
    LOCAL_RESPONSE_NORMALIZATION = 13 "local_response_normalization"
        options 13 [radius: Int, bias: Float, alpha: Float, beta: Float];
    REDUCE_WINDOW = 205 "reduce_window"
        options 276 [reduce_function: WideChoice(&["UNSUPPORTED", "ADD", "MUL", "MINIMUM", "MAXIMUM", "ALL", "ANY"])];
    NON_MAX_SUPPRESSION_V4 = 120 "non_max_suppression_v4";
    NON_MAX_SUPPRESSION_V5 = 121 "non_max_suppression_v5";
    MULTINOMIAL = 149 "multinomial" options 114 [seed: Long, seed2: Long];

    RANK = 110 "rank";
    BROADCAST_ARGS = 145 "broadcast_args";
    ZEROS_LIKE = 93 "zeros_like";
    ONE_HOT = 85 "one_hot" options 61 [axis: Int];
    SQUEEZE = 43 "squeeze" options 30 [squeeze_dims: Vector(I32)];
    EXPAND_DIMS = 70 "expand_dims";
    TILE = 69 "tile";
    PACK = 83 "pack" options 59 [values_count: Int, axis: Int];
    UNPACK = 88 "unpack" options 64 [num: Int, axis: Int];
    SPLIT = 49 "split" options 35 [num_splits: Int];
    SPLIT_V = 102 "split_v" options 79 [num_splits: Int];
    MIRROR_PAD = 100 "mirror_pad" options 77 [mode: Choice(&["REFLECT", "SYMMETRIC"])];
    DILATE = 203 "dilate";
    DEPTH_TO_SPACE = 5 "depth_to_space" options 94 [block_size: Int];
    SPACE_TO_DEPTH = 26 "space_to_depth" options 19 [block_size: Int];
    BATCH_TO_SPACE_ND = 37 "batch_to_space_nd";
    SPACE_TO_BATCH_ND = 38 "space_to_batch_nd";
    REVERSE_SEQUENCE = 112 "reverse_sequence" options 87 [seq_dim: Int, batch_dim: Int];
    MATRIX_DIAG = 113 "matrix_diag";
    MATRIX_SET_DIAG = 115 "matrix_set_diag";

    SPARSE_TO_DENSE = 68 "sparse_to_dense" options 50 [validate_indices: Flag];
    SEGMENT_SUM = 125 "segment_sum";
    UNSORTED_SEGMENT_SUM = 155 "unsorted_segment_sum";
    EMBEDDING_LOOKUP = 7 "embedding_lookup";
    EMBEDDING_LOOKUP_SPARSE = 33 "embedding_lookup_sparse" options 20 [combiner: Choice(&["SUM", "MEAN", "SQRTN"])];
    CONCAT_EMBEDDINGS = 29 "concat_embeddings"
        options 3 [num_channels: Int, num_columns_per_channel: Vector(I32), embedding_dim_per_channel: Vector(I32)];
    HASHTABLE_LOOKUP = 10 "hashtable_lookup";
    HASHTABLE_SIZE = 139 "hashtable_size";
    LSH_PROJECTION = 15 "lsh_projection" options 4 [type: Choice(&["UNKNOWN", "SPARSE", "DENSE"])];
    SKIP_GRAM = 30 "skip_gram" options 18 [ngram_size: Int, max_skip_size: Int, include_all_ngrams: Flag];

    RNN = 24 "rnn" options 7 [ACTIVATION, ASYMMETRIC];
    UNIDIRECTIONAL_SEQUENCE_RNN = 35 "unidirectional_sequence_rnn"
        options 31 [time_major: Flag, ACTIVATION, ASYMMETRIC];
    BIDIRECTIONAL_SEQUENCE_RNN = 46 "bidirectional_sequence_rnn"
        options 70 [time_major: Flag, ACTIVATION, merge_outputs: Flag, ASYMMETRIC];
    LSTM = 16 "lstm"
        options 14 [ACTIVATION, cell_clip: Float, proj_clip: Float, kernel_type: Choice(&["FULL", "BASIC"]),
            ASYMMETRIC];
    UNIDIRECTIONAL_SEQUENCE_LSTM = 44 "unidirectional_sequence_lstm"
        options 71 [ACTIVATION, cell_clip: Float, proj_clip: Float, time_major: Flag, ASYMMETRIC,
            diagonal_recurrent_tensors: Maybe(&Flag)];
    BIDIRECTIONAL_SEQUENCE_LSTM = 52 "bidirectional_sequence_lstm"
        options 69 [ACTIVATION, cell_clip: Float, proj_clip: Float, merge_outputs: Flag, time_major: Maybe(&Flag),
            ASYMMETRIC];
    SVDF = 27 "svdf" options 6 [rank: Int, ACTIVATION, ASYMMETRIC];

    CALL = 31 "call" options 16 [subgraph: Function];
    CUSTOM = 32 "custom";
    DELEGATE = 51 "delegate";
}
