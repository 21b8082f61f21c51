// Faults in a program's steps and buffers.
#include "planting.h"

#include "base/integer.h"
#include "lower/form.h"

static bool reordered_steps(Mutator *mutator) { return SHUFFLE(mutator->program->steps); }
static bool dropped_step(Mutator *mutator) { return DROP_ANY(mutator->program->steps); }

static bool dropped_nest(Mutator *mutator) {
  Kernel *kernel = &mutator->step->kernel;
  const int at = ROLL(kernel->nests.count);
  if (ROLL(2)) return DROP_ANY(mutator->nest->body.stores);
  return SET(kernel->blocks, kernel->blocks - kernel->nests.items[at]->blocks) &&
         DROP(kernel->nests, at);
}

// Two launches become one, with nothing to order them.
static bool merged_steps(Mutator *mutator) {
  Program *program = mutator->program;
  const int at = (int)(mutator->step - program->steps.items) + 1;
  if (at == program->steps.count) return false;
  Kernel *first = &mutator->step->kernel;
  const Kernel *second = &program->steps.items[at].kernel;
  if (first->threads != second->threads) return false;
  mutator_remember(mutator, first, sizeof *first);
  (void)DETACH(first->nests);
  (void)DETACH(first->buffers);
  EACH (nest, second->nests) PUSH(mutator->arena, first->nests, *nest);
  EACH (buffer, second->buffers) PUSH(mutator->arena, first->buffers, *buffer);
  first->blocks += second->blocks;
  first->shared_bytes = (int)maximum(first->shared_bytes, second->shared_bytes);
  first->synchronizes |= second->synchronizes;
  first->checks_indices |= second->checks_indices;
  return DROP(program->steps, at);
}

static bool overlapping_workspace(Mutator *mutator) {
  Program *program = mutator->program;
  FIND(buffer, program->buffers, buffer->kind == BUFFER_TEMPORARY && buffer->extent);
  if (!ROLL(4)) return SET(program->workspace_bytes, program->workspace_bytes / 2);
  if (!ROLL(4)) return NUDGE(buffer->workspace_offset);
  FIND(other, program->buffers, other->workspace_offset != buffer->workspace_offset);
  return SET(buffer->workspace_offset, other->workspace_offset);
}

static bool buffer_facts(Mutator *mutator) {
  Buffer *buffer = ANY(mutator->program->buffers);
  switch (ROLL(8)) {
  case 0: return NUDGE(buffer->phase_bytes);
  case 1: return SET(buffer->alignment, buffer->alignment / 2);
  case 2: return NUDGE(buffer->extent);
  case 3: return NUDGE(buffer->partials);
  case 4: return SET(buffer->written, !buffer->written);
  case 5: return SET(buffer->node, other_index(mutator, mutator->graph->nodes.count));
  case 6: return SET(buffer->kind, BUFFER_TEMPORARY) && SET(buffer->extent, 0);
  default: return SET(buffer->kind, (BufferKind)((buffer->kind + 1 + (unsigned)ROLL(3)) % 4));
  }
}

// Gives the buffer a staging of its own, to be changed.
static Staging *detach_staging(Mutator *mutator, Buffer *buffer) {
  Staging *staging = COPY(mutator->arena, Staging, buffer->staging, 1);
  (void)SET(buffer->staging, staging);
  return staging;
}

// One stage has its rows a vector further on, and there is room for that.
static bool shifted_stage(Mutator *mutator) {
  Program *program = mutator->program;
  FIND(window, mutator->nest->windows, program->buffers.items[window->buffer].staging);
  Buffer *buffer = &program->buffers.items[window->buffer];
  const int by = window->width;
  if (ROLL(2)) detach_staging(mutator, buffer)->place.constant += by;
  EACH (value, mutator->nest->body.values)
    if (value->kind == VALUE_LOAD && value->buffer == window->buffer)
      (void)SET(value->element, form_shift(value->element, by));
  EACH (store, mutator->nest->body.stores)
    if (store->buffer == window->buffer) (void)SET(store->element, form_shift(store->element, by));
  return SET(window->address, form_shift(window->address, by)) &&
         SET(buffer->extent, buffer->extent + by) &&
         SET(program->workspace_bytes, program->workspace_bytes + VECTOR_BYTES);
}

static bool staging_facts(Mutator *mutator) {
  Program *program = mutator->program;
  FIND(buffer, program->buffers, buffer->staging);
  Buffer *other = ANY(program->buffers);
  Staging *staging = detach_staging(mutator, buffer);
  switch (ROLL(7)) {
  case 0: return disturb(mutator, &staging->source);
  case 1: return disturb(mutator, &staging->place);
  case 2: return NUDGE(staging->sizes[0]);
  case 3: return NUDGE(staging->digit_count);
  case 4: return SET(buffer->staging, NULL);
  case 5: return SET(other->staging, staging);
  default: return SET(buffer->extent, buffer->extent - 1);
  }
}

static bool matrix(Mutator *mutator) {
  FIND(step, mutator->program->steps, step->kind == STEP_PRODUCT);
  Product *product = &step->product;
  Matrix *own = ONE_OF(mutator->dice, Matrix *, &product->left, &product->right, &product->result);
  if (!ROLL(6)) return SET(own->transposed, !own->transposed);
  if (!ROLL(6)) return SET(own->buffer, other_index(mutator, mutator->program->buffers.count));
  int64_t *number = ONE_OF(mutator->dice, int64_t *, &own->offset, &own->leading,
                           &own->batch_stride, &product->m, &product->k);
  return NUDGE(*number);
}

// clang-format off
CATALOGUE(step_mutations,
    MOVING(reordered_steps), MOVING(dropped_step), MOVING(dropped_nest), MOVING(merged_steps),
    M(overlapping_workspace), M(buffer_facts), M(shifted_stage), M(staging_facts), M(matrix));
// clang-format on
