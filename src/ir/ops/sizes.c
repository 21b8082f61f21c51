// Works out named sizes from the shapes of the tensors that arrived.
#include "ir/ops/resolve.h"

#include "base/text.h"

#include <inttypes.h>

// An axis of an input: its declared size must come to `target`.
typedef struct {
  Expression size;
  int64_t target;
  int input, axis;
} Equation;

typedef struct {
  Arena *arena;
  const Description *description;
  const sw_layout *actual;
  const bool *chosen;
  VECTOR(Equation) equations;
  int64_t *sizes;
  const Equation **source; // for each dim, the equation that settled it, or NULL
} Inference;

static const Entry *input_entry(const Inference *inference, int input) {
  return &inference->description->entries.items[inference->description->inputs.items[input]];
}

static bool holds(const Inference *inference, const Equation *equation) {
  int64_t value;
  Error ignored;
  return expression_evaluate(equation->size, inference->sizes, &value, &ignored) == SW_OK &&
         value == equation->target;
}

// Solves an equation with one open size. With `guess`, it takes one with several too, and leaves
// all of them but one as they were declared. True if that settled anything.
static bool settle(Inference *inference, const Equation *equation, bool guess) {
  int first = -1, dim;
  bool several = false;
  for (int at = 0; (dim = expression_size(equation->size, at)) >= 0; at++) {
    if (inference->source[dim]) continue;
    if (first < 0) first = dim;
    several |= dim != first;
  }
  if (first < 0 || (several && !guess)) return false;
  bool solved = several && holds(inference, equation);
  for (int at = 0; !solved && (dim = expression_size(equation->size, at)) >= 0; at++)
    solved = !inference->source[dim] && !(several && inference->chosen && inference->chosen[dim]) &&
             expression_solve(equation->size, inference->sizes, dim, equation->target);
  for (int at = 0; solved && (dim = expression_size(equation->size, at)) >= 0; at++)
    if (!inference->source[dim]) inference->source[dim] = equation;
  return solved;
}

static bool settle_some(Inference *inference) {
  bool progress = false;
  EACH (equation, inference->equations) progress |= settle(inference, equation, false);
  // An empty axis says little about its factors, so it is asked last.
  for (int empty = 0; empty < 2; empty++)
    EACH (equation, inference->equations)
      if (!progress && (empty || equation->target)) progress = settle(inference, equation, true);
  return progress;
}

// Fails with the input's two shapes, and what the sizes in `equation`, if any, were taken to be.
static sw_status mismatch(const Inference *inference, int input, const Equation *equation,
                          Error *error) {
  const Entry *entry = input_entry(inference, input);
  const Attribute *shape = entry_attribute(entry, KEY_SHAPE);
  Text text = {.arena = inference->arena};
  text_add_list(&text, inference->actual[input].shape, inference->actual[input].rank);
  text_add(&text, ", but is declared as [");
  for (int axis = 0; shape && axis < shape->count; axis++) {
    const Expression size = shape->terms[axis].expression;
    if (axis) text_add(&text, ", ");
    if (size.formula)
      text_add(&text, expression_text(size));
    else
      text_printf(&text, "%" PRId64, size.constant);
  }
  text_add(&text, "]");
  if (equation) text_printf(&text, ": axis %d does not fit", equation->axis);
  for (int at = 0, dim; equation && (dim = expression_size(equation->size, at)) >= 0; at++) {
    const Equation *source = inference->source[dim];
    if (source)
      text_printf(&text, "; %s is %" PRId64 ", from axis %d of `%s`",
                  inference->description->dims.items[dim].name, inference->sizes[dim], source->axis,
                  input_entry(inference, source->input)->name);
  }
  return fail_at(error, SW_LAYOUT_MISMATCH, entry->name, entry->position,
                 "input `%s` has the shape %s", entry->name, text_string(&text));
}

sw_status sizes_infer(Arena *arena, const Description *description, const sw_layout *actual,
                      const bool *chosen, int64_t *sizes, Error *error) {
  Inference inference = {.arena = arena,
                         .description = description,
                         .actual = actual,
                         .chosen = chosen,
                         .sizes = sizes,
                         .source = NEW(arena, const Equation *, description->dims.count)};
  for (int at = 0; at < description->dims.count; at++) sizes[at] = description->dims.items[at].size;
  for (int input = 0; input < description->inputs.count; input++) {
    if (actual[input].rank < 0) continue;
    const Attribute *shape = entry_attribute(input_entry(&inference, input), KEY_SHAPE);
    if (actual[input].rank != (shape ? shape->count : 0))
      return mismatch(&inference, input, NULL, error);
    for (int axis = 0; shape && axis < shape->count; axis++)
      PUSH(arena, inference.equations,
           (Equation){shape->terms[axis].expression, actual[input].shape[axis], input, axis});
  }
  while (settle_some(&inference)) continue;
  EACH (equation, inference.equations)
    if (!holds(&inference, equation)) return mismatch(&inference, equation->input, equation, error);
  return SW_OK;
}
