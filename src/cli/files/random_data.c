#include "cli/files/random_data.h"

#include "cli/files/host_tensor.h"
#include "cli/parallel.h"

#include <math.h>

enum { BLOCK_ELEMENTS = 1 << 16 };

typedef struct {
  sw_dtype dtype;
  unsigned char *storage;
  uint64_t key;
  bool normal;
  double low, high; // reals
  double fallback;  // a value of the dtype between those
  int64_t least;    // integers
  uint64_t span;    // how many there are to draw from
} Filling;

// SplitMix64.
static uint64_t next_bits(uint64_t *state) {
  uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);
  bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
  bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
  return bits ^ bits >> 31;
}

static double next_fraction(uint64_t *state) { return (double)(next_bits(state) >> 11) * 0x1p-53; }

// Marsaglia's polar method.
static void next_normals(uint64_t *state, double pair[2]) {
  double square = 0;
  while (square >= 1 || square == 0) {
    pair[0] = 2 * next_fraction(state) - 1;
    pair[1] = 2 * next_fraction(state) - 1;
    square = pair[0] * pair[0] + pair[1] * pair[1];
  }
  const double scale = sqrt(-2 * log(square) / square);
  pair[0] *= scale;
  pair[1] *= scale;
}

// Whether the point at this share of the range is still inside it when rounded to the dtype.
static bool store_within(const Filling *filling, void *element, double share) {
  store_real(filling->dtype, element, filling->low * (1 - share) + filling->high * share);
  const double stored = load_real(filling->dtype, element);
  return stored >= filling->low && stored < filling->high;
}

static void fill_block(void *context, int64_t first, int64_t count) {
  const Filling *filling = context;
  const size_t size = sw_dtype_size(filling->dtype);
  const bool real = is_real(filling->dtype);
  uint64_t place = filling->key ^ (uint64_t)first, state = next_bits(&place);
  double pair[2] = {0};
  unsigned char *element = filling->storage + (size_t)first * size;
  for (int64_t k = 0; k < count; k++, element += size) {
    if (filling->normal) {
      if (k % 2 == 0) next_normals(&state, pair);
      store_real(filling->dtype, element, pair[k % 2]);
    } else if (!real) {
      const uint64_t step = next_bits(&state) % filling->span;
      store_integer(filling->dtype, element, (int64_t)((uint64_t)filling->least + step));
    } else if (!store_within(filling, element, next_fraction(&state))) {
      store_real(filling->dtype, element, filling->fallback);
    }
  }
}

static bool choose_reals(Filling *filling, const double *range) {
  filling->normal = !range;
  if (!range) return true;
  filling->low = range[0];
  filling->high = range[1];
  unsigned char element[sizeof(double)];
  const bool found = store_within(filling, element, 0.5) || store_within(filling, element, 0);
  filling->fallback = load_real(filling->dtype, element);
  return found;
}

static int64_t saturated(double value) {
  if (value >= 0x1p63) return INT64_MAX;
  return value > -0x1p63 ? (int64_t)value : INT64_MIN;
}

static bool choose_integers(Filling *filling, const double *range) {
  int64_t most = INT64_MAX >> (64 - 8 * sw_dtype_size(filling->dtype)), least = -most - 1;
  const bool signless = is_unsigned(filling->dtype);
  if (signless) {
    least = 0;
    most = filling->dtype == SW_BOOL ? 1 : most < INT64_MAX ? 2 * most + 1 : most;
  }
  const int64_t low = range ? saturated(ceil(range[0])) : -100;
  const int64_t high = range ? saturated(ceil(range[1])) : signless ? 256 : 100;
  if (high == INT64_MIN) return false;
  if (low > least) least = low;
  if (high - 1 < most) most = high - 1;
  filling->least = least;
  filling->span = (uint64_t)most - (uint64_t)least + 1;
  return least <= most;
}

bool random_fill(const sw_value *input, uint64_t seed, void *storage, int64_t count,
                 Progress *progress, Failure *failure) {
  Filling filling = {.dtype = input->layout.dtype, .storage = storage, .key = next_bits(&seed)};
  for (const char *letter = input->name; *letter; letter++) {
    uint64_t state = filling.key + (unsigned char)*letter;
    filling.key = next_bits(&state);
  }
  const double positions[] = {0, (double)input->positions};
  const double *range = input->positions && !input->range ? positions : input->range;
  const bool possible = (is_real(filling.dtype) ? choose_reals : choose_integers)(&filling, range);
  if (!possible && count > 0 && input->range)
    return refuse(failure, SW_BAD_DATA, "input %s: no %s value lies in its range [%g, %g)",
                  input->name, sw_dtype_name(filling.dtype), input->range[0], input->range[1]);
  parallel_for(count, BLOCK_ELEMENTS, progress, fill_block, &filling);
  return true;
}
