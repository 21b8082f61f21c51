// Settles what happens where several points of a scatter go to one element.
//
// The last of those points is their **leader**, and it alone writes. To replace, it writes its own
// value. To add, it first collects the group's values in a table that has the source's shape, and
// writes the old element plus their total. So the destination is touched only where points go.
//
// A sum of no fewer points than there are elements needs no leaders. Its table has a slot for each
// element instead, and is added to the whole destination.
#include "ir/ops/scatter.h"

#include <math.h>

typedef struct {
  int64_t points, elements; // along the indexed axes: of the source, and of the destination
  int keys;                 // for each point: its element's number, or `elements` if it has none
  int numbers, leaders;     // for each point: its own number, and its leader's
  int slots;                // for each point: where a table of totals collects it
  int64_t slot_count;
} Groups;

static int emit_real(Expansion *e, double real) {
  return emit_number(e, SW_F64, (Literal){SW_F64, .number.real = real});
}

// The same values. They pass through a gather by each index, along an axis on which they only
// repeat, so that a bad index is reported as any other is.
static int checked_source(Expansion *e, const Scatter *scatter) {
  const Layout *shape = layout_of(e, scatter->source);
  int source = scatter->source;
  for (int at = 0; at < scatter->count; at++) {
    const int axis = scatter->axis + at;
    const int index = emit_unsqueeze(e, emit_expand(e, scatter->indices[at], shape), axis);
    const Layout repeated =
        resized(layout_of(e, index), axis, layout_of(e, scatter->destination)->shape[axis]);
    source = emit_expand(e, emit_unsqueeze(e, source, axis), &repeated);
    source = emit_reshape(e, emit_gather(e, source, index, axis), *shape);
  }
  return source;
}

// ---- Leaders ----

static void find_keys(Expansion *e, const Scatter *scatter, Groups *groups) {
  int key = -1, valid = -1;
  groups->elements = 1;
  for (int at = 0; at < scatter->count; at++) {
    const int index = scatter->indices[at];
    const int64_t size = layout_of(e, scatter->destination)->shape[scatter->axis + at];
    // As unsigned, a negative index is too large.
    const int inside = emit_binary(e, FUNCTION_LT, SW_U64, index, emit_size(e, SW_I64, size));
    valid = at ? emit_binary(e, FUNCTION_LOGICAL_AND, SW_BOOL, valid, inside) : inside;
    key = at ? emit_binary(e, FUNCTION_ADD, SW_I64,
                           emit_binary(e, FUNCTION_MUL, SW_I64, key, emit_size(e, SW_I64, size)),
                           index)
             : emit_cast(e, index, SW_I64);
    groups->elements *= size;
  }
  const Layout shape = row_major(e, resized(layout_of(e, key), scatter->axis, groups->points));
  groups->keys = emit_choice(e, shape, valid, key, emit_size(e, SW_I64, groups->elements));
}

// A table of zeros, into which `values` are joined at `index`.
static int tabulate(Expansion *e, Function function, Layout shape, int axis, int index,
                    int values) {
  const int table = emit_constant(e, dtype_of(e, values), row_major(e, shape), (Number){0});
  emit_scatter(e, function, &(Scatter){table, values, axis, 1, {index}});
  return table;
}

// Few points compare their keys with one another. Many go through a table with a slot for each key.
static int find_leaders(Expansion *e, int axis, const Groups *groups) {
  enum { PAIRS_A_SLOT = 8, FEW_PAIRS = 1 << 16 };
  const Layout *shape = layout_of(e, groups->keys);
  if (groups->points / PAIRS_A_SLOT > groups->elements / groups->points &&
      layout_count(shape) > FEW_PAIRS / groups->points) {
    const int table = tabulate(e, FUNCTION_MAXIMUM, resized(shape, axis, groups->elements + 1),
                               axis, groups->keys, emit_expand(e, groups->numbers, shape));
    return emit_gather(e, table, groups->keys, axis);
  }
  const int same = emit_binary(e, FUNCTION_EQ, SW_I64, emit_unsqueeze(e, groups->keys, axis + 1),
                               emit_unsqueeze(e, groups->keys, axis));
  const int others = emit_expand(e, emit_unsqueeze(e, groups->numbers, axis), layout_of(e, same));
  const int last = emit_reduce(e, FUNCTION_MAXIMUM, emit_masked(e, same, others), 2U << axis,
                               dtype_of(e, others));
  return emit_reshape(e, last, *shape);
}

static Groups find_groups(Expansion *e, const Scatter *scatter, bool adds) {
  const Layout *shape = layout_of(e, scatter->source);
  Groups groups = {.points = shape->shape[scatter->axis], .leaders = -1};
  groups.numbers = emit_places(e, *shape, 1U << scatter->axis, dtype_of_places(groups.points));
  find_keys(e, scatter, &groups);
  if (adds && groups.points > 1 && groups.points >= groups.elements) {
    groups.slots = groups.keys;
    groups.slot_count = groups.elements;
    return groups;
  }
  groups.leaders = groups.points > 1 ? find_leaders(e, scatter->axis, &groups) : groups.numbers;
  groups.slots = groups.leaders;
  groups.slot_count = groups.points;
  return groups;
}

// Every other point gets a bad index, and so is skipped.
static void write_leaders(Expansion *e, Scatter scatter, const Groups *groups) {
  const int leads = emit_binary(e, FUNCTION_EQ, SW_I64, groups->leaders, groups->numbers);
  *scatter.indices = emit_choice(e, *layout_of(e, groups->keys), leads,
                                 emit_cast(e, *scatter.indices, SW_I64), emit_integer(e, -1));
  emit_scatter(e, FUNCTION_COPY, &scatter);
}

void scatter_replace(Expansion *e, Scatter scatter, bool any_order) {
  const bool all_alike = layout_of(e, scatter.source)->shape[scatter.axis] == 1 ||
                         repeating_axes(e, scatter.source) >> scatter.axis & 1;
  scatter.source = checked_source(e, &scatter);
  if (any_order || all_alike) {
    emit_scatter(e, FUNCTION_COPY, &scatter);
    return;
  }
  const Groups groups = find_groups(e, &scatter, false);
  write_leaders(e, scatter, &groups);
}

// ---- Totals ----

static int collect(Expansion *e, Function function, int axis, const Groups *groups, int terms) {
  return tabulate(e, function, resized(layout_of(e, terms), axis, groups->slot_count), axis,
                  groups->slots, terms);
}

static int add_up(Expansion *e, int axis, const Groups *groups, int terms) {
  return collect(e, FUNCTION_ADD, axis, groups, terms);
}

// For each point, what `table` has at its index. A point that will be skipped gets the last.
static int look_up(Expansion *e, int table, int axis, int index) {
  const Layout *shape = layout_of(e, table);
  const int inside =
      emit_binary(e, FUNCTION_MINIMUM, SW_I64, index, emit_size(e, SW_I64, shape->shape[axis] - 1));
  const Layout points = resized(shape, axis, layout_of(e, index)->shape[axis]);
  return emit_gather(e, table, emit_expand(e, inside, &points), axis);
}

// In each slot, the greatest magnitude of its group.
static int find_peaks(Expansion *e, int axis, const Groups *groups, int terms) {
  const sw_dtype dtype = dtype_computing(dtype_of(e, terms));
  const int sizes =
      emit_pointwise(e, FUNCTION_ABS, dtype, dtype, row_major(e, *layout_of(e, terms)), terms, -1);
  return collect(e, FUNCTION_MAXIMUM, axis, groups, sizes);
}

// How many rounds of add_exactly keep the digits that the graph format promises of a sum. A round
// keeps 50 bits, less those that counting the points takes.
static int count_rounds(Expansion *e, int64_t points, sw_dtype dtype) {
  enum { MOST_POINT_BITS = 40, LONGEST_CHAIN_BITS = 12 };
  const int bits = 64 - __builtin_clzll((uint64_t)points - 1);
  if (bits > MOST_POINT_BITS)
    refuse_as(e, SW_LIMIT, KEY_NONE, "without `any_order`, %s may add up 2^%d reals",
              e->entry->op->name, MOST_POINT_BITS);
  const int64_t needed = (dtype == SW_F64 ? 54 : 25) + maximum(bits - LONGEST_CHAIN_BITS, 0);
  return (int)ceiling_divide(needed, 50 - bits);
}

// Additions that never round give one total in any order. Take a `bias` of four times the most that
// a group's terms can add up to. Then `(bias + term) - bias` is the term, rounded to a grid so
// coarse that any sum of such numbers fits an f64. A further round adds what this one has cut off.
static int add_exactly(Expansion *e, int axis, const Groups *groups, int terms, int peaks,
                       int rounds) {
  const int room =
      emit_binary(e, FUNCTION_MUL, SW_F64, emit_size(e, SW_I64, groups->points), emit_real(e, 4));
  // An infinity or a NaN decides the total by itself.
  const int finite = emit_binary(e, FUNCTION_LT, SW_F64, peaks, emit_real(e, INFINITY));
  const int bias = emit_masked(e, finite, emit_binary(e, FUNCTION_MUL, SW_F64, peaks, room));
  const int coarse =
      emit_binary(e, FUNCTION_SUB, SW_F64, emit_binary(e, FUNCTION_ADD, SW_F64, bias, terms), bias);
  const int total = add_up(e, axis, groups, coarse);
  if (rounds == 1) return total;
  const int rest = emit_masked(e, finite, emit_binary(e, FUNCTION_SUB, SW_F64, terms, coarse));
  const int grid = emit_binary(e, FUNCTION_MUL, SW_F64, bias, emit_real(e, 0x1p-52));
  return emit_binary(e, FUNCTION_ADD, SW_F64, total,
                     add_exactly(e, axis, groups, rest, grid, rounds - 1));
}

// The bias of huge terms would overflow, so they are scaled down.
static int scale_for(Expansion *e, int peaks) {
  const int modest = emit_binary(e, FUNCTION_LT, SW_F64, peaks, emit_real(e, 0x1p900));
  return emit_choice(e, *layout_of(e, peaks), modest, emit_real(e, 1), emit_real(e, 0x1p-100));
}

static int add_reals(Expansion *e, int axis, const Groups *groups, int terms) {
  const int table = find_peaks(e, axis, groups, terms);
  const int peaks = look_up(e, table, axis, groups->slots);
  const int rounds = count_rounds(e, groups->points, dtype_of(e, terms));
  if (dtype_of(e, terms) != SW_F64) return add_exactly(e, axis, groups, terms, peaks, rounds);
  const int scale = scale_for(e, peaks);
  const int total = add_exactly(e, axis, groups, emit_binary(e, FUNCTION_MUL, SW_F64, terms, scale),
                                emit_binary(e, FUNCTION_MUL, SW_F64, peaks, scale), rounds);
  return emit_binary(e, FUNCTION_DIV, SW_F64, total, scale_for(e, table));
}

static void add_totals(Expansion *e, Scatter scatter, const Groups *groups, int totals) {
  const sw_dtype dtype = dtype_of(e, scatter.source), wide = dtype_of(e, totals);
  const Layout shape = row_major(e, *layout_of(e, totals));
  const int merged =
      emit_reshape(e, scatter.destination, resized(&shape, scatter.axis, groups->elements));
  const int old = groups->leaders < 0 ? merged : look_up(e, merged, scatter.axis, groups->keys);
  scatter.source = emit_pointwise(e, FUNCTION_ADD, wide, dtype, shape, old, totals);
  if (groups->leaders >= 0) {
    write_leaders(e, scatter, groups);
    return;
  }
  // Adding 0 would change the sign of a zero that no point goes to.
  const int sums = emit_choice(e, shape, emit_cast(e, totals, SW_BOOL), scatter.source, old);
  emit_write(e, scatter.destination, emit_reshape(e, sums, *layout_of(e, scatter.destination)));
}

void scatter_add(Expansion *e, Scatter scatter, bool any_order) {
  const sw_dtype dtype = dtype_of(e, scatter.source);
  const bool rounds = dtype_is_real(dtype) && !any_order;
  const int terms = scatter.source = checked_source(e, &scatter);
  if (dtype_size(dtype) >= 4 && !rounds) {
    emit_scatter(e, FUNCTION_ADD, &scatter);
    return;
  }
  const Groups groups = find_groups(e, &scatter, true);
  const sw_dtype wide = dtype_is_real(dtype) ? dtype_computing(dtype) : dtype_of(e, groups.numbers);
  int totals = emit_cast(e, terms, wide);
  if (groups.points > 1) totals = (rounds ? add_reals : add_up)(e, scatter.axis, &groups, totals);
  add_totals(e, scatter, &groups, totals);
}
