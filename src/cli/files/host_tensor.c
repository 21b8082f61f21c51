#include "cli/files/host_tensor.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "CUDA's hosts are little-endian");

HostTensor host_tensor(const sw_layout *layout, void *storage) {
  HostTensor tensor = {layout->dtype, layout->rank, .offset = layout->offset, .storage = storage};
  uint64_t step = 1; // wraps only for an empty tensor, whose strides address nothing
  for (int axis = layout->rank - 1; axis >= 0; axis--) {
    tensor.shape[axis] = layout->shape[axis];
    tensor.strides[axis] = layout->strides ? layout->strides[axis] : (int64_t)step;
    step *= (uint64_t)layout->shape[axis];
  }
  return tensor;
}

int64_t host_count(const HostTensor *tensor) {
  uint64_t count = 1;
  for (int axis = 0; axis < tensor->rank; axis++) count *= (uint64_t)tensor->shape[axis];
  return (int64_t)count;
}

// The same elements in the same order, on as few axes as can state them, and at least one.
static HostTensor merged(const HostTensor *tensor) {
  HostTensor result = *tensor;
  result.rank = 0;
  for (int axis = 0; axis < tensor->rank; axis++) {
    const int64_t size = tensor->shape[axis], stride = tensor->strides[axis];
    if (size == 1) continue;
    if (result.rank > 0 && result.strides[result.rank - 1] == size * stride)
      result.shape[result.rank - 1] *= size;
    else
      result.shape[result.rank++] = size;
    result.strides[result.rank - 1] = stride;
  }
  if (result.rank == 0) result.shape[0] = result.strides[0] = result.rank = 1;
  return result;
}

// The steps are in elements.
static void copy_run(unsigned char *to, int64_t to_step, const unsigned char *from,
                     int64_t from_step, int64_t count, int64_t size) {
  if (to_step == 1 && from_step == 1) {
    memcpy(to, from, (size_t)(count * size));
    return;
  }
  for (int64_t k = 0; k < count; k++) {
    unsigned char *target = to + k * to_step * size;
    const unsigned char *source = from + k * from_step * size;
    switch (size) { // constant sizes become single moves
    case 1: *target = *source; break;
    case 2: memcpy(target, source, 2); break;
    case 4: memcpy(target, source, 4); break;
    default: memcpy(target, source, 8); break;
    }
  }
}

// Exactly one of `gathered` and `scattered` is given.
static void transfer(const HostTensor *original, int64_t first, int64_t count,
                     unsigned char *gathered, const unsigned char *scattered) {
  if (count == 0) return;
  const HostTensor tensor = merged(original);
  const int64_t size = (int64_t)sw_dtype_size(tensor.dtype);
  const int last = tensor.rank - 1;
  for (int64_t done = 0, run = 0; done < count; done += run) {
    int64_t rest = first + done, place = tensor.offset;
    run = tensor.shape[last] - rest % tensor.shape[last];
    if (run > count - done) run = count - done;
    for (int axis = last; axis >= 0; rest /= tensor.shape[axis--])
      place += rest % tensor.shape[axis] * tensor.strides[axis];
    unsigned char *element = tensor.storage + place * size;
    if (gathered) copy_run(gathered + done * size, 1, element, tensor.strides[last], run, size);
    if (scattered) copy_run(element, tensor.strides[last], scattered + done * size, 1, run, size);
  }
}

void host_gather(const HostTensor *tensor, int64_t first, int64_t count, void *packed) {
  transfer(tensor, first, count, packed, NULL);
}

void host_scatter(const HostTensor *tensor, int64_t first, int64_t count, const void *packed) {
  transfer(tensor, first, count, NULL, packed);
}

typedef struct {
  int exponent_bits, fraction_bits; // 0 if the dtype is not real
  unsigned largest;                 // the bits of the largest finite value of a narrow type
} Format;

static const Format formats[] = {
    [SW_F16] = {5, 10, 0x7bff}, [SW_BF16] = {8, 7, 0x7f7f}, [SW_F32] = {8, 23, 0},
    [SW_F64] = {11, 52, 0},     [SW_F8E4M3] = {4, 3, 0x7e}, [SW_F8E5M2] = {5, 2, 0x7b},
};

static int exponent_bias(Format format) { return (1 << (format.exponent_bits - 1)) - 1; }

bool is_real(sw_dtype dtype) { return dtype <= SW_F8E5M2 && formats[dtype].exponent_bits > 0; }

bool is_unsigned(sw_dtype dtype) { return dtype == SW_BOOL || *sw_dtype_name(dtype) == 'u'; }

// A narrow real's exponent and fraction, moved into a double's fields, give its value times this.
static double narrow_scale(Format format) {
  const uint64_t bits = (uint64_t)exponent_bias(format) << 52;
  double scale;
  memcpy(&scale, &bits, sizeof scale);
  return scale;
}

static double load_narrow(sw_dtype dtype, unsigned bits) {
  const Format format = formats[dtype];
  const unsigned sign = 1U << (format.exponent_bits + format.fraction_bits), rest = bits % sign;
  const uint64_t wide = (uint64_t)rest << (52 - format.fraction_bits);
  double value;
  memcpy(&value, &wide, sizeof value);
  value /= narrow_scale(format);
  if (rest > format.largest)
    value = rest == format.largest + 1 && dtype != SW_F8E4M3 ? INFINITY : NAN;
  return bits & sign ? -value : value;
}

double load_real(sw_dtype dtype, const void *element) {
  if (dtype == SW_U64) return (double)(uint64_t)load_integer(dtype, element);
  if (!is_real(dtype)) return (double)load_integer(dtype, element);
  union {
    double wide;
    float single;
    unsigned narrow;
  } value = {0};
  memcpy(&value, element, sw_dtype_size(dtype));
  if (dtype == SW_F64) return value.wide;
  return dtype == SW_F32 ? (double)value.single : load_narrow(dtype, value.narrow);
}

int64_t load_integer(sw_dtype dtype, const void *element) {
  uint64_t bits = 0;
  memcpy(&bits, element, sw_dtype_size(dtype));
  if (is_unsigned(dtype)) return (int64_t)bits;
  const uint64_t sign = UINT64_C(1) << (8 * sw_dtype_size(dtype) - 1);
  return (int64_t)((bits ^ sign) - sign);
}

void store_real(sw_dtype dtype, void *element, double value) {
  if (dtype == SW_F64) {
    memcpy(element, &value, sizeof value);
  } else if (dtype == SW_F32) {
    const float single = (float)value;
    memcpy(element, &single, sizeof single);
  } else {
    const Format format = formats[dtype];
    const double scaled = fabs((double)(float)value) * narrow_scale(format);
    uint64_t bits;
    memcpy(&bits, &scaled, sizeof bits);
    const int dropped = 52 - format.fraction_bits;
    bits = (bits + (UINT64_C(1) << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped;
    if (bits > format.largest) bits = format.largest;
    bits |= (uint64_t)(signbit(value) != 0) << (format.exponent_bits + format.fraction_bits);
    memcpy(element, &bits, sw_dtype_size(dtype));
  }
}

void store_integer(sw_dtype dtype, void *element, int64_t value) {
  memcpy(element, &value, sw_dtype_size(dtype));
}

Phrase list_phrase(const int64_t *numbers, int count) {
  Phrase phrase = {"["};
  size_t used = 1;
  for (int k = 0; k < count; k++)
    used += (size_t)snprintf(phrase.text + used, sizeof phrase.text - used, "%s%" PRId64,
                             k ? ", " : "", numbers[k]);
  phrase.text[used] = ']';
  return phrase;
}

Phrase element_phrase(sw_dtype dtype, const void *element) {
  Phrase phrase;
  if (is_real(dtype))
    snprintf(phrase.text, sizeof phrase.text, "%.*g", dtype == SW_F64 ? 17 : 9,
             load_real(dtype, element));
  else if (is_unsigned(dtype))
    snprintf(phrase.text, sizeof phrase.text, "%" PRIu64, (uint64_t)load_integer(dtype, element));
  else
    snprintf(phrase.text, sizeof phrase.text, "%" PRId64, load_integer(dtype, element));
  return phrase;
}
