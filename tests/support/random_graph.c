#include "base/integer.h"
#include "support/random_builder.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_ATTRIBUTES = 8, MOST_OPERANDS = 32, MOST_AXES = 7 };

const char *builder_list(Builder *builder, const int64_t *numbers, int count) {
  Text text = {.arena = &builder->arena};
  text_add_list(&text, numbers, count);
  return text_string(&text);
}

void builder_order(Builder *builder, int64_t *order, int count) {
  for (int at = 0; at < count; at++) {
    const int other = roll(builder->dice, at + 1);
    order[at] = other == at ? at : order[other];
    order[other] = at;
  }
}

int64_t builder_size(Builder *builder, int64_t most) {
  Dice *dice = builder->dice;
  for (int attempt = 0; attempt < 4; attempt++) {
    const int64_t size = one_in(dice, 3)   ? roll_between(dice, 1, 6)
                         : one_in(dice, 3) ? ONE_OF(dice, int, 7, 9, 15, 17, 31, 33, 45, 67, 129)
                                           : ONE_OF(dice, int, 4, 8, 12, 16, 24, 32, 48, 64, 128);
    if (size <= most) return size;
  }
  return maximum(most, 1);
}

sw_dtype builder_dtype(Builder *builder) {
  return one_in(builder->dice, 2) ? (sw_dtype)roll(builder->dice, DTYPE_COUNT)
                                  : ONE_OF(builder->dice, sw_dtype, SW_F32, SW_F16, SW_I32, SW_U8);
}

int builder_axis(Builder *builder, const Tensor *x) {
  return roll(builder->dice, (int)maximum(x->rank, 1));
}

const Tensor *builder_literal(Builder *builder, int64_t value) {
  Tensor *tensor = NEW(&builder->arena, Tensor, 1);
  tensor->name = arena_printf(&builder->arena, "%" PRId64, value);
  return tensor;
}

Tensor *builder_as_small_as(Tensor *made, const Tensor *x) {
  if (made) made->small = x->small;
  return made;
}

// A negative number wraps into a large unsigned one.
Tensor *builder_cast(Builder *builder, const Tensor *x, sw_dtype dtype) {
  Tensor *made = x ? NODE("cast", OF(x), "dtype=%s", dtype_name(dtype)) : NULL;
  return dtype_is_unsigned(dtype) && dtype_size(dtype) > 1 ? made : builder_as_small_as(made, x);
}

// Nor is any integer, which may be tied to it by a bitcast.
void builder_note_write(Builder *builder, const Tensor *x) {
  EACH (tensor, builder->made)
    (*tensor)->small &= strcmp((*tensor)->base, x->base) != 0 &&
                        (dtype_is_real(x->dtype) || dtype_is_real((*tensor)->dtype));
}

static int split_attributes(char *text, sw_attribute *attributes) {
  int count = 0;
  for (char *key; (key = strsep(&text, ";")) && *key;) {
    char *value = strchr(key, '=');
    *value = 0;
    attributes[count++] = (sw_attribute){.key = key, .text = value + 1};
  }
  return count;
}

static Tensor *describe(Builder *builder, const char *name) {
  const sw_value *value;
  if (sw_graph_find(builder->graph, name, &value, NULL) != SW_OK) abort();
  Tensor *tensor = NEW(&builder->arena, Tensor, 1);
  *tensor = (Tensor){name,
                     arena_string(&builder->arena, value->base->name),
                     value->layout.dtype,
                     value->layout.rank,
                     .count = 1,
                     .storage = value->storage};
  for (int axis = 0; axis < tensor->rank; axis++)
    tensor->count *= tensor->shape[axis] = value->layout.shape[axis];
  PUSH(&builder->arena, builder->made, tensor);
  return tensor;
}

Tensor *builder_node(Builder *builder, const char *op, const Tensor *const *operands,
                     const char *attributes, ...) {
  Text text = {.arena = &builder->arena};
  va_list arguments;
  va_start(arguments, attributes);
  text_vprintf(&text, attributes, arguments);
  va_end(arguments);
  sw_attribute keys[MOST_ATTRIBUTES];
  const int key_count = split_attributes(text.bytes, keys);

  const char *names[MOST_OPERANDS];
  int count = 0;
  for (; operands[count]; count++) names[count] = operands[count]->name;
  const char *name = arena_printf(&builder->arena, "%s%d", builder->prefix, builder->names++);
  if (sw_graph_add_node(builder->graph, name, op, names, count, keys, key_count, NULL) != SW_OK)
    return NULL;
  Tensor *tensor = describe(builder, name);
  return tensor->count > 4 * builder->scale.elements || tensor->rank > MOST_AXES ? NULL : tensor;
}

static Tensor *add_input(Builder *builder, const char *attributes) {
  sw_attribute keys[MOST_ATTRIBUTES];
  const int count = split_attributes(arena_string(&builder->arena, attributes), keys);
  const char *name = arena_printf(&builder->arena, "x%d", builder->names++);
  if (sw_graph_add_input(builder->graph, name, keys, count, NULL) != SW_OK) return NULL;
  Tensor *input = describe(builder, name);
  input->small = true;
  return input;
}

Tensor *builder_scalar(Builder *builder) {
  return add_input(builder, arena_printf(&builder->arena, "dtype=%s;shape=[];scalar=true",
                                         ONE_OF(builder->dice, const char *, "f32", "f64", "i64")));
}

const char *builder_position(Builder *builder, int64_t count) {
  builder->has_positions = true;
  return add_input(builder,
                   arena_printf(&builder->arena, "dtype=%s;scalar=true;range=[0, %" PRId64 "]",
                                WORD("i32", "i64"), count))
      ->name;
}

Tensor *builder_input(Builder *builder, sw_dtype dtype, int rank, const int64_t *shape,
                      int64_t bound) {
  Dice *dice = builder->dice;
  int64_t order[MAX_RANK], strides[MAX_RANK], span = 1;
  builder_order(builder, order, rank);
  const bool row_major = one_in(dice, 2), untidy = one_in(dice, 2);
  const int huge = builder->scale.huge_strides && rank ? rank - 1 - roll(dice, 2) : -1;
  int64_t offset = untidy ? ONE_OF(dice, int, 0, 0, 1, 3, 8, 16) : 0;
  for (int at = 0; at < rank; at++) {
    const int axis = row_major ? rank - 1 - at : (int)order[at];
    const int64_t size = maximum(shape[axis], 1);
    if (untidy && one_in(dice, 4)) span += ONE_OF(dice, int64_t, 1, 3, 8, span);
    if (at == huge) span += INT64_C(1) << ONE_OF(dice, int, 26, 29, 30, 31, 32);
    const int oddity = untidy ? roll(dice, 16) : -1;
    strides[axis] = oddity == 0 ? 0 : oddity == 1 ? span / 2 : oddity > 12 ? -span : span;
    if (strides[axis] < 0) offset += span * (size - 1);
    if (oddity) span *= size;
  }
  Text text = {.arena = &builder->arena};
  text_printf(&text, "dtype=%s;shape=%s;strides=%s;offset=%" PRId64, dtype_name(dtype),
              builder_list(builder, shape, rank), builder_list(builder, strides, rank), offset);
  if (bound) text_printf(&text, ";range=[0, %" PRId64 "]", bound);
  return add_input(builder, text.bytes);
}

static Tensor *first_input(Builder *builder) {
  Dice *dice = builder->dice;
  const int rank = one_in(dice, 50) ? 0 : ONE_OF(dice, int, 1, 2, 2, 2, 3, 3, 3, 4, 4, 5);
  int64_t shape[MAX_RANK], order[MAX_RANK], left = builder->scale.elements;
  builder_order(builder, order, rank);
  for (int at = 0; at < rank; at++) {
    int64_t size =
        at < rank - 1 ? builder_size(builder, left / 2) : left - roll(dice, 2) * left / 7;
    if (at == rank - 1 && size > 16 && one_in(dice, 2)) size -= size % 8;
    left /= shape[order[at]] = size;
  }
  if (rank && one_in(dice, 100)) shape[0] = 0;
  return builder_input(builder, builder_dtype(builder), rank, shape, 0);
}

// A view at a position cannot be returned. Any view that is made after one may be such.
static void add_output(Builder *builder, const Tensor *tensor) {
  if (tensor && builder->has_positions && strcmp(tensor->name, tensor->base) != 0)
    tensor = NODE("clone", OF(tensor), NONE);
  if (tensor) (void)sw_graph_add_output(builder->graph, tensor->name, NULL);
}

sw_graph *random_graph(Dice *dice, GraphScale scale) {
  Builder builder = {.dice = dice, .scale = scale, .prefix = "n"};
  if (sw_graph_create(&builder.graph, NULL) != SW_OK) abort();
  Tensor *last = NULL;
  while (!last) last = first_input(&builder);
  PUSH(&builder.arena, builder.pool, last);
  const int ops = ONE_OF(dice, int, 1, 2, 3, 4, 5, 6, 8, 12);
  for (int attempt = 0; builder.pool.count <= ops && attempt < 4 * ops; attempt++) {
    // Mostly a chain, which starts again from an earlier value when it has dwindled.
    const bool branches = one_in(dice, last->count * 16 < scale.elements ? 2 : 6);
    Tensor *made =
        random_op(&builder, branches ? builder.pool.items[roll(dice, builder.pool.count)] : last);
    if (!made) continue;
    if (branches && builder.pool.count > 1) add_output(&builder, last);
    PUSH(&builder.arena, builder.pool, last = made);
  }
  if (one_in(dice, 4)) add_output(&builder, builder.pool.items[roll(dice, builder.pool.count)]);
  const Tensor *rough = one_in(dice, 6) ? random_rough_op(&builder, last) : NULL;
  if (!rough && !strcmp(last->base, builder.pool.items[0]->name))
    rough =
        builder_node(&builder, ONE_OF(dice, const char *, "clone", "contiguous"), OF(last), ";");
  add_output(&builder, rough ? rough : last);
  arena_free(&builder.arena);
  return builder.graph;
}

// A few channels, each with some thousands of terms in rows.
static void add_batch_norm(Builder *builder) {
  Dice *dice = builder->dice;
  const int64_t channels = 2 + roll(dice, 2), row = ONE_OF(dice, int, 100, 128, 196);
  const int64_t shape[] = {roll_between(dice, 7000, 9000) / row, channels, row};
  const sw_dtype dtype = ONE_OF(dice, sw_dtype, SW_F32, SW_F32, SW_BF16, SW_I64);
  const Tensor *terms = builder_input(builder, dtype, 3, shape, 0);
  const Tensor *totals = NODE("amax", OF(terms), "dims=[0, 2];keepdim=true");
  add_output(builder, totals);
  add_output(builder, NODE("sub", OF(terms, totals), NONE));
}

// Rows that are wide enough to be added as vectors.
static void add_embedding_gradient(Builder *builder) {
  const int64_t rows = 100 + roll(builder->dice, 100), shape[] = {rows, 32};
  const Tensor *table = NODE("contiguous", OF(builder_input(builder, SW_F32, 2, shape, 0)), NONE);
  const Tensor *index = builder_input(builder, SW_I32, 1, shape, rows);
  add_output(builder, NODE("index_add", OF(table, index, table), "dim=0;any_order=true"));
}

sw_graph *random_rarity(Dice *dice) {
  Builder builder = {.dice = dice, .scale = {.elements = 18000}, .prefix = "n"};
  if (sw_graph_create(&builder.graph, NULL) != SW_OK) abort();
  (one_in(dice, 4) ? add_embedding_gradient : add_batch_norm)(&builder);
  arena_free(&builder.arena);
  return builder.graph;
}
