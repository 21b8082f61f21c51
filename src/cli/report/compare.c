#include "cli/report/compare.h"

#include "cli/parallel.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { CHUNK_ELEMENTS = 4096, CHUNKS_AT_ONCE = 64 };

typedef struct {
  const HostTensor *actual, *expected;
  bool either_zero;
  const double *bounds;
  pthread_mutex_t lock;
  Difference total;
} Comparison;

static void compare_chunk(const Comparison *comparison, int64_t first, int64_t count,
                          Difference *found) {
  const sw_dtype dtype = comparison->actual->dtype;
  const size_t size = sw_dtype_size(dtype);
  unsigned char actual[CHUNK_ELEMENTS * sizeof(int64_t)], expected[sizeof actual];
  host_gather(comparison->actual, first, count, actual);
  host_gather(comparison->expected, first, count, expected);
  if (memcmp(actual, expected, (size_t)count * size) == 0) return;
  for (int64_t k = 0; k < count; k++) {
    const size_t place = (size_t)k * size;
    if (memcmp(actual + place, expected + place, size) == 0) continue;
    const double a = load_real(dtype, actual + place), b = load_real(dtype, expected + place);
    if ((isnan(a) && isnan(b)) || (comparison->either_zero && a == 0 && b == 0)) continue;
    found->unequal++;
    if (comparison->bounds && fabs(a - b) <= comparison->bounds[first + k]) continue;
    if (found->wrong++ == 0) found->first = first + k;
  }
}

static void compare_range(void *context, int64_t first, int64_t count) {
  Comparison *comparison = context;
  Difference found = {0}, *total = &comparison->total;
  for (int64_t done = 0; done < count; done += CHUNK_ELEMENTS)
    compare_chunk(comparison, first + done,
                  count - done < CHUNK_ELEMENTS ? count - done : CHUNK_ELEMENTS, &found);
  pthread_mutex_lock(&comparison->lock);
  if (found.wrong > 0 && (total->wrong == 0 || found.first < total->first))
    total->first = found.first;
  total->unequal += found.unequal;
  total->wrong += found.wrong;
  pthread_mutex_unlock(&comparison->lock);
}

Difference compare_tensors(const HostTensor *actual, const HostTensor *expected, bool either_zero,
                           const double *bounds, Progress *progress) {
  Comparison comparison = {actual, expected, either_zero, bounds, PTHREAD_MUTEX_INITIALIZER, {0}};
  parallel_for(host_count(actual), (int64_t)CHUNK_ELEMENTS * CHUNKS_AT_ONCE, progress,
               compare_range, &comparison);
  return comparison.total;
}

static Phrase element_at(const HostTensor *tensor, int64_t index) {
  unsigned char element[sizeof(int64_t)];
  host_gather(tensor, index, 1, element);
  return element_phrase(tensor->dtype, element);
}

bool refuse_difference(Failure *failure, const char *name, const HostTensor *actual,
                       const HostTensor *expected, const double *bounds, Difference difference) {
  int64_t coordinate[HOST_MAX_RANK] = {0}, rest = difference.first;
  for (int axis = actual->rank - 1; axis >= 0; rest /= actual->shape[axis--])
    coordinate[axis] = rest % actual->shape[axis];
  char allowed[64] = "";
  if (bounds) snprintf(allowed, sizeof allowed, ", give or take %.3g", bounds[difference.first]);
  refuse(failure, SW_MISMATCH,
         "output %s differs in %" PRId64 " of %" PRId64
         " elements; at %s it is %s, but the interpreter has %s%s",
         name, difference.wrong, host_count(actual), list_phrase(coordinate, actual->rank).text,
         element_at(actual, difference.first).text, element_at(expected, difference.first).text,
         allowed);
  snprintf(failure->node, sizeof failure->node, "%s", name);
  return false;
}
