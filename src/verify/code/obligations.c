#include "base/text.h"
#include "verify/code/walker.h"
#include "verify/verdict.h"

static bool count_obligation(Walker *walker, Proof proof, bool holds, sw_status status,
                             const char *fault) {
  if (walker->symbols->overflow) {
    holds = false;
    status = SW_UNPROVED;
    fault = "its arithmetic passes 63 bits";
  }
  walker->proofs->counts[proof]++;
  if (holds || walker->status != SW_OK) return holds;
  walker->status = verdict_against(
      walker->error, status, proof, walker->kernel->name, &walker->graph->nodes.items[walker->node],
      arena_printf(walker->symbols->arena, "at instruction %d of its code, %s", walker->at, fault));
  return false;
}

bool oblige(Walker *walker, Proof proof, bool holds, const char *fault) {
  return count_obligation(walker, proof, holds, SW_REFUTED, fault);
}

bool rely(Walker *walker, Proof proof, bool holds, const char *doubt) {
  return count_obligation(walker, proof, holds, SW_UNPROVED, doubt);
}

void require_guarded(Walker *walker, Proof proof, const Effect *effect, const Facts *due) {
  oblige(walker, proof, implies(walker->symbols, &effect->facts, due),
         "a guard is missing, or lets too much through");
  oblige(walker, PROOF_COVERAGE, implies(walker->symbols, due, &effect->facts),
         "a guard shuts out what is due");
}

IntVector open_loops(const Walker *walker) {
  IntVector loops = {0};
  for (int at = walker->outer_blocks; at < walker->blocks.count; at++) {
    const int opener = walker->blocks.items[at].opener;
    if (instruction_at(walker, opener)->opcode == CODE_LOOP)
      PUSH(walker->symbols->arena, loops, opener);
  }
  return loops;
}

// A loop's part is its counter, or else a later variable that counts the same values down. A
// scan depends on their order.
static Form counted_part(Walker *walker, int loop, int part) {
  const Form counter = walker->variables[loop].value.form;
  const Form down = plus(walker->symbols, exactly(part_size(walker->nest, part) - 1), -1, counter);
  return forms_equal(walker->claimed[part], down) && !body_scans(&walker->nest->body) ? down
                                                                                      : counter;
}

IntVector bind_loops(Walker *walker, IntVector loops, Mask parts) {
  IntVector others = {0};
  EACH (loop, loops) {
    const Instruction *opener = instruction_at(walker, *loop);
    const int part = opener->claim.which;
    if (opener->claim.kind != CLAIM_PART || !has(parts, part)) {
      PUSH(walker->symbols->arena, others, *loop);
      continue;
    }
    parts &= ~bit(part);
    walker->parts[part] = counted_part(walker, *loop, part);
    oblige(walker, PROOF_COVERAGE,
           amount_of(walker, opener->amount) == part_size(walker->nest, part),
           "a loop counts to other than the size of its part");
  }
  oblige(walker, PROOF_COVERAGE, !parts, "a part has no loop");
  forget_due(walker);
  return others;
}

Form sole_counter(Walker *walker, IntVector loops, int64_t *count) {
  oblige(walker, PROOF_RACE, loops.count <= 1, "an effect is repeated by a loop too many");
  *count = loops.count ? amount_of(walker, instruction_at(walker, loops.items[0])->amount) : 1;
  return loops.count ? walker->variables[loops.items[0]].value.form : exactly(0);
}
