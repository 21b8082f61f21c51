// The definitions that the op table names, by file.
#ifndef IR_OPS_EXPAND_H
#define IR_OPS_EXPAND_H

struct Expansion;
typedef int Definition(struct Expansion *e);

// expand_storage.c
Definition expand_input, expand_as_strided, expand_contiguous, expand_clone, expand_restride,
    expand_full, expand_arange;

// expand_views.c
Definition expand_unsqueeze, expand_squeeze, expand_expand, expand_permute, expand_transpose,
    expand_view, expand_slice, expand_split, expand_select, expand_diagonal, expand_unfold,
    expand_reshape, expand_flatten;

// expand_pointwise.c
Definition expand_pointwise, expand_pow, expand_clamp, expand_where, expand_cast, expand_write,
    expand_quantize, expand_dequantize;

// expand_moves.c
Definition expand_cat, expand_stack, expand_flip, expand_roll, expand_repeat,
    expand_repeat_interleave, expand_pixel_shuffle, expand_pixel_unshuffle, expand_triangle;

// expand_indexing.c
Definition expand_index_select, expand_gather, expand_scatter, expand_index_copy, expand_index_put;

// expand_bitcast.c
Definition expand_bitcast;
// Repeats a write to this base in the storages that hold the same bits.
void update_twins(struct Expansion *e, int base);

// expand_pads.c
Definition expand_pad, expand_pad_backward;

// expand_pools.c
Definition expand_max_pool, expand_argmax_pool, expand_avg_pool, expand_max_pool_backward,
    expand_avg_pool_backward;

// expand_reductions.c
Definition expand_total, expand_truth, expand_mean, expand_variance, expand_extreme,
    expand_place_of_extreme, expand_softmax, expand_log_softmax;

// expand_scan.c
Definition expand_cumsum;

// expand_matmul.c
Definition expand_matmul;

// expand_calls.c
Definition expand_call, expand_result;

#endif
