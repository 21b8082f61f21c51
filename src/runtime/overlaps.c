#include "runtime/overlaps.h"

#include <inttypes.h>
#include <string.h>

// A launch does not allocate, so the written spans are sorted this many at a time.
enum { BATCH_SPANS = 256 };

// In ascending order. None is empty, and no two meet.
typedef struct {
  Span spans[BATCH_SPANS];
  int count;
} Batch;

// Whether the span meets none of the batch's. If so and `keep`, it becomes one of them.
static bool fits_between(Batch *batch, Span span, bool keep) {
  if (span.first == span.end) return true;
  int place = 0; // of the first that ends after the span starts
  for (int end = batch->count; place < end;) {
    const int middle = (place + end) / 2;
    if (batch->spans[middle].end > span.first)
      end = middle;
    else
      place = middle + 1;
  }
  if (place < batch->count && batch->spans[place].first < span.end) return false;
  if (!keep) return true;
  Span *slot = &batch->spans[place];
  memmove(slot + 1, slot, (size_t)(batch->count++ - place) * sizeof *slot);
  *slot = span;
  return true;
}

static Span reach_of(const Signature *signature, const Arguments *arguments, int index) {
  const Parameter *parameter = &signature->parameters[index];
  if (parameter->derived) return (Span){0, 0};
  return argument_reach(parameter, argument_tensor(signature, arguments, index));
}

bool arguments_are_apart(const Signature *signature, const Arguments *arguments, int count) {
  const Parameter *parameters = signature->parameters;
  Batch batch;
  for (int next = 0; next < count;) {
    for (batch.count = 0; next < count && batch.count < BATCH_SPANS; next++)
      if (parameters[next].written &&
          !fits_between(&batch, reach_of(signature, arguments, next), true))
        return false;
    // Each written argument before `next` is in this batch, or was checked with an earlier one.
    for (int other = 0; batch.count && other < count; other++)
      if ((other >= next || !parameters[other].written) &&
          !fits_between(&batch, reach_of(signature, arguments, other), false))
        return false;
  }
  return true;
}

static sw_status refuse_overlap(const char *writer, Span written, const Parameter *other, Span span,
                                Error *error) {
  return fail_at(error, SW_OVERLAP, other->shown.name, (Position){0, 0},
                 "%s is written, and was expected apart from %s: got %p to %p, and %p to %p",
                 writer, other->subject, (void *)written.first, (void *)written.end,
                 (void *)span.first, (void *)span.end);
}

// Whether `written` meets no argument but those whose owner is `owner`.
static sw_status check_apart(const Signature *signature, const Arguments *arguments,
                             const char *writer, Span written, int owner, Error *error) {
  for (int index = 0; index < signature->count; index++) {
    const Parameter *other = &signature->parameters[index];
    if (other->derived || other->owner == owner) continue;
    const Span span = argument_span(other, argument_tensor(signature, arguments, index));
    if (spans_meet(written, span)) return refuse_overlap(writer, written, other, span, error);
  }
  return SW_OK;
}

sw_status arguments_check_overlap(const Signature *signature, const Arguments *arguments,
                                  size_t workspace_bytes, Error *error) {
  const bool apart = arguments_are_apart(signature, arguments, signature->count);
  for (int index = 0; index < signature->count; index++) {
    const Parameter *parameter = &signature->parameters[index];
    if (parameter->derived) continue;
    const sw_tensor *tensor = argument_tensor(signature, arguments, index);
    if (parameter->owner != index) {
      const Parameter *owner = &signature->parameters[parameter->owner];
      const uintptr_t drift = argument_origin(parameter, tensor) -
                              argument_origin(owner, &arguments->inputs[parameter->owner]);
      if (drift)
        return fail_at(error, SW_OVERLAP, parameter->shown.name, (Position){0, 0},
                       "%s was expected to overlap %s as in the examples, but is %" PRId64
                       " bytes from there",
                       parameter->subject, owner->subject, (int64_t)drift);
    }
    if (parameter->written && !apart)
      TRY(check_apart(signature, arguments, parameter->subject, argument_span(parameter, tensor),
                      parameter->owner, error));
  }
  const uintptr_t workspace = (uintptr_t)arguments->options.workspace;
  if (!workspace || !workspace_bytes) return SW_OK;
  return check_apart(signature, arguments, "the workspace",
                     (Span){workspace, workspace + workspace_bytes}, -1, error);
}
