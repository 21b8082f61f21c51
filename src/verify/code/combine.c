// Shows that the code of a combine joins each thread's total with those of its group, each once.
//
// A group's threads differ in some neighbouring bits of their numbers. `Walker.joined` has the bits
// over which the totals are joined so far. A shuffle adds one. Whatever bits are left must be the
// highest, and go through the array `Walker.scratch` step by step. `Walker.step` is the next.
// A group that is a whole block may have any number of warps, and so not every setting of those
// bits.
//
// The blocks of a cluster come last, and take the same steps through one another's arrays. But only
// the nest's last combine waits for those reads to end, so no two may use the same bytes.
#include "base/integer.h"
#include "verify/code/walker.h"

static int group_span(const Walker *walker) {
  return walker->statement->spacing * walker->statement->count;
}

int combine_bits_left(const Walker *walker) {
  int bits = 0;
  for (int next = walker->statement->spacing; next < group_span(walker); next *= 2) bits |= next;
  return bits & ~walker->joined;
}

bool combine_is_complete(const Walker *walker) {
  return !combine_bits_left(walker) && (walker->nest->cluster == 1 || walker->cluster_joined);
}

bool cluster_is_running(const Walker *walker) {
  return walker->statement && walker->statement->kind == STATEMENT_COMBINE &&
         !combine_bits_left(walker) && walker->step > WAIT_FOR_ALL;
}

bool over_results(Walker *walker, IntVector loops, Form *result) {
  const Nest *nest = walker->nest;
  int64_t count;
  *result = sole_counter(walker, loops, &count);
  return count == nest_settings(nest, nest_result_parts(nest, walker->statement->target));
}

bool take_counter(Walker *walker, IntVector *loops, int64_t count, Form *counter) {
  int64_t counted = 1;
  *counter = exactly(0);
  if (count > 1 && loops->count)
    *counter = sole_counter(walker, (IntVector){&loops->items[--loops->count], 1, 1}, &counted);
  return counted == count;
}

// The effect is on the total `result`, and gives it this value.
static bool updates(const Walker *walker, const Effect *effect, Opcode opcode, Form result,
                    Symbolic value) {
  const int target = walker->statement->target;
  return effect->opcode == opcode && effect->array == walker->totals[target] &&
         forms_equal(effect->slot, result) && symbolics_equal(effect->value, value) &&
         (opcode == CODE_WRITE || effect->function == due_joining(walker, target));
}

static bool shuffles(Walker *walker, const Effect *effect, Form result) {
  const int total = walker->totals[walker->statement->target];
  EACH_BIT (place, (Mask)combine_bits_left(walker) % WARP) {
    if (!updates(walker, effect, CODE_ACCUMULATE, result,
                 element_now(walker, total, result, 1 << place)))
      continue;
    walker->joined |= 1 << place;
    return true;
  }
  return false;
}

static Form scratch_slot(Walker *walker, Form result, Form thread) {
  return plus(walker->symbols, thread, walker->nest->threads, result);
}

static bool publishes(Walker *walker, const Effect *effect, Form result) {
  const Instruction *scratch = instruction_at(walker, walker->scratch = effect->array);
  const Symbolic total = element_now(walker, walker->totals[walker->statement->target], result, 0);
  const int64_t end = scratch->offset + (int64_t)scratch->count * dtype_size(scratch->dtype);
  const bool is_free = scratch->offset >= walker->nest->scratch_offset && end <= walker->far_offset;
  if (!combine_bits_left(walker)) walker->far_offset = scratch->offset;
  return effect->opcode == CODE_WRITE && scratch->opcode == CODE_SHARED && is_free &&
         scratch->dtype == total.dtype &&
         forms_equal(effect->slot, scratch_slot(walker, result, walker->thread)) &&
         symbolics_equal(effect->value, total);
}

Symbolic combine_published(Walker *walker, Form result, Form member) {
  Symbols *symbols = walker->symbols;
  const int left = combine_bits_left(walker), span = group_span(walker);
  const int spacing = left ? left & -left : walker->statement->spacing;
  const Form first = plus(symbols, remainder_of(symbols, walker->thread, spacing), span,
                          quotient(symbols, walker->thread, span));
  if (!left)
    return far_element_now(walker, walker->scratch, scratch_slot(walker, result, first), member);
  const Form thread = plus(symbols, first, spacing, member);
  return element_now(walker, walker->scratch, scratch_slot(walker, result, thread), 0);
}

// The totals are now joined over what was left of the block, or else over the cluster.
static void end_steps(Walker *walker) {
  walker->cluster_joined = !combine_bits_left(walker);
  walker->joined |= combine_bits_left(walker);
  walker->step = PUBLISH;
}

// Whether the effect is the next that is due. Each but a barrier is in a loop over the results.
static bool advances(Walker *walker, const Effect *effect) {
  if (combine_is_complete(walker)) return false;
  const int left = combine_bits_left(walker), spacing = left & -left, step = walker->step;
  const int members = left ? group_span(walker) / spacing : walker->nest->cluster;
  IntVector loops = open_loops(walker);
  if (step == PUBLISH && effect->opcode == CODE_ACCUMULATE) {
    Form result;
    return over_results(walker, loops, &result) && shuffles(walker, effect, result);
  }
  walker->step++;
  if (step == WAIT_FOR_ALL || step == RELEASE) {
    const Opcode far = step == RELEASE ? CODE_CLUSTER_RELEASE : CODE_CLUSTER_BARRIER;
    if (step == RELEASE) end_steps(walker);
    return effect->opcode == (left ? CODE_BARRIER : far) && !loops.count;
  }
  Form result, other;
  if (!take_counter(walker, &loops, step == JOIN_OTHERS ? members - 1 : 1, &other) ||
      !over_results(walker, loops, &result))
    return false;
  if (step == PUBLISH)
    return (!left || walker->joined < spacing) && publishes(walker, effect, result);
  if (step == TAKE_FIRST)
    return updates(walker, effect, CODE_WRITE, result, combine_published(walker, result, other));
  const Symbolic next = combine_published(walker, result, shifted(walker->symbols, other, 1));
  if (!left && !nest_has_combined(walker->nest, walker->statement)) end_steps(walker);
  return updates(walker, effect, CODE_ACCUMULATE, result, next);
}

void check_combine_effect(Walker *walker, const Effect *effect) {
  oblige(walker, PROOF_REDUCTIONS, !effect->facts.count && advances(walker, effect),
         "the threads of a group may not each be joined once");
}
