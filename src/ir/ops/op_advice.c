#include "ir/ops/op_advice.h"

#include "base/text.h"
#include "base/vector.h"
#include "ir/ops/ops.h"
#include "ir/read/literal.h"

// Ours, under the names that NumPy, PyTorch, JAX and ONNX give them.
static const struct {
  const char *theirs, *ours;
} synonyms[] = {
    {"max", "`maximum`, of two operands, or `amax`, over axes"},
    {"min", "`minimum`, of two operands, or `amin`, over axes"},
    {"concat concatenate hstack vstack", "`cat`"},
    {"broadcast broadcast_to broadcast_in_dim expand_as", "`expand`"},
    {"expand_dims", "`unsqueeze`"},
    {"t swapaxes swapdims", "`transpose`"},
    {"movedim moveaxis", "`permute`"},
    {"narrow", "`slice`"},
    {"chunk split_with_sizes tensor_split", "`split`"},
    {"unbind", "`select`"},
    {"ravel", "`flatten`"},
    {"unflatten reshape_as view_as", "`reshape`"},
    {"to astype type convert convert_element_type", "`cast`"},
    {"copy", "`clone`, for a new value, or `copy_`, to write into one"},
    {"identity", "`clone`"},
    {"assign fill_", "`copy_`"},
    {"zeros ones empty fill constant zeros_like ones_like full_like", "`full`"},
    {"iota range", "`arange`"},
    {"tile", "`repeat`"},
    {"rev reverse", "`flip`"},
    {"take index embedding", "`index_select`"},
    {"take_along_axis take_along_dim", "`gather`"},
    {"bitcast_convert_type reinterpret reinterpret_cast", "`bitcast`"},
    {"dynamic_slice", "`slice`, with a scalar input as its `start`"},
    {"dynamic_update_slice", "`copy_` into a `slice`, with a scalar input as its `start`"},
    {"scatter_elements put_along_axis", "`scatter`"},
    {"scatter_nd put", "`index_put`"},
    {"index_fill", "`index_copy`"},
    {"segment_sum", "`index_add`"},
    {"depth_to_space", "`pixel_shuffle`"},
    {"space_to_depth", "`pixel_unshuffle`"},
    {"negative", "`neg`"},
    {"absolute fabs", "`abs`"},
    {"subtract", "`sub`"},
    {"multiply", "`mul`"},
    {"divide true_divide truediv", "`div`"},
    {"floordiv floor_div", "`floor_divide`"},
    {"mod rem", "`remainder`, as in Python, or `fmod`, as in C"},
    {"power square", "`pow`"},
    {"ln", "`log`"},
    {"arctan", "`atan`"},
    {"addcmul mad", "`fma`"},
    {"rint around", "`round`"},
    {"logistic expit", "`sigmoid`"},
    {"swish", "`silu`"},
    {"clip clamp_min clamp_max hardtanh relu6", "`clamp`"},
    {"masked_fill", "`where`"},
    {"equal", "`eq`"},
    {"not_equal neq", "`ne`"},
    {"less", "`lt`"},
    {"less_equal lte", "`le`"},
    {"greater", "`gt`"},
    {"greater_equal gte", "`ge`"},
    {"and", "`logical_and` or `bitwise_and`"},
    {"or", "`logical_or` or `bitwise_or`"},
    {"not invert", "`logical_not` or `bitwise_not`"},
    {"xor logical_xor", "`bitwise_xor`"},
    {"left_shift lshift shl", "`bitwise_left_shift`"},
    {"right_shift rshift shr", "`bitwise_right_shift`"},
    {"reduce_sum", "`sum`"},
    {"reduce_prod product", "`prod`"},
    {"variance", "`var`"},
    {"reduce_mean average avg", "`mean`"},
    {"reduce_max", "`amax`"},
    {"reduce_min", "`amin`"},
    {"max_pool1d max_pool2d max_pool3d maxpool", "`max_pool`, with a `kernel_size` for each axis"},
    {"avg_pool1d avg_pool2d avg_pool3d avgpool", "`avg_pool`, with a `kernel_size` for each axis"},
    {"mm bmm mv dot gemm linear addmm", "`matmul`"},
};

// Spelled well, so a name that looks alike would be a wrong guess.
static const char lacking[] =
    "sort argsort topk median mode unique nonzero rand randn randint dropout scatter_reduce "
    "index_reduce masked_scatter masked_select cumprod cummax cummin scan std norm nansum nanmean "
    "fmax "
    "fmin logsumexp softmin softplus layer_norm group_norm batch_norm rms_norm conv conv1d conv2d "
    "conv3d convolution attention einsum fft interpolate fold exp10 "
    "log10 logit cbrt asin acos atan2 sinh cosh asinh acosh atanh sinc erfc erfinv isinf isfinite "
    "real imag elu selu celu glu prelu rrelu leaky_relu mish";

const char *op_advice(Arena *arena, const char *name) {
  // `torch.cat` and `aten::cat` are asked about as `cat`.
  for (const char *mark; (mark = strpbrk(name, ".:")) && mark[1];) name = mark + 1;
  for (int at = 0; at < COUNT_OF(synonyms); at++)
    if (literal_is_among(name, synonyms[at].theirs))
      return arena_printf(arena, "; did you mean %s?", synonyms[at].ours);
  if (literal_is_among(name, lacking)) return "; the graph format does not have it";
  Suggestion suggestion = {.word = name};
  for (int at = 0; op_at(at); at++) suggestion_consider(&suggestion, op_at(at)->name);
  return arena_string(arena, suggestion_text(&suggestion));
}
