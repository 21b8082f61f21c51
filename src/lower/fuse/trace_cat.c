// Traces a cat: chooses between its operands per element, or asks for a domain that need not.
#include "base/integer.h"
#include "lower/fuse/tracer.h"

enum {
  MAX_CHOICES = 16, // operands of a cat that one body chooses between
  SECTOR_BYTES = 32
};

// The operand that holds `coordinate`.
static int region_of(const int64_t *starts, int count, int64_t coordinate) {
  int low = 0;
  for (int high = count; high - low > 1;) {
    const int middle = (low + high) / 2;
    *(starts[middle] <= coordinate ? &low : &high) = middle;
  }
  return low;
}

// Finds the value of one digit at which `along` crosses `boundary`, whatever the other digits are.
static bool find_cut(const Tracer *tracer, Form along, int64_t boundary, Traced *cut) {
  const Body *body = tracer->body;
  const Range range = form_range(&body->atoms, along);
  for (int at = 0; at < along.count; at++) {
    const Term term = along.terms[at];
    if (term.atom >= body->digit_count || has(body->whole, term.atom)) continue;
    const int64_t step = magnitude(term.coefficient), top = atom_top(&body->atoms, term.atom);
    const int64_t others = range.high - range.low - step * top;
    const int64_t below = ceiling_divide(boundary - range.low, step);
    if (below > top || range.low + (below - 1) * step + others >= boundary) continue;
    *cut = (Traced){.outcome = TRACE_CUT,
                    .digit = term.atom,
                    .at = term.coefficient > 0 ? below : top + 1 - below};
    return true;
  }
  return false;
}

// Whether its rows are whole sectors, or so long that the partial ones at their ends matter little.
static bool region_is_wide(int64_t bytes) {
  return bytes >= (bytes % SECTOR_BYTES ? 16 : 2) * SECTOR_BYTES;
}

// Narrow regions are better chosen per element.
static bool cut_is_wide(const Tracer *tracer, const Traced *cut) {
  const Member *member = tracer->domain->members;
  const Node *node = &tracer->nodes[member->node];
  const int64_t stride =
      member->weight[cut->digit] * node->layout.strides[member->axis[cut->digit]];
  const int64_t bytes = magnitude(stride) * dtype_size(node->dtype);
  return region_is_wide(bytes * cut->at) &&
         region_is_wide(bytes * (tracer->domain->sizes[cut->digit] - cut->at));
}

// Padding costs little to choose per element, unless there is much of it around a computed operand,
// whose work its points would repeat.
static bool is_cheap_padding(const Tracer *tracer, const Value *value) {
  const Node *node = &tracer->nodes[value->node], *padded = NULL;
  for (int at = 0; at < value->operand_count; at++) {
    const Node *operand = &tracer->nodes[node->operands[value->first + at]];
    if (operand->kind == NODE_CONSTANT) continue;
    if (padded) return false;
    padded = operand;
  }
  if (!padded) return true;
  const Node *source = &tracer->nodes[padded->base];
  while (source->kind == NODE_CAT)
    source = &tracer->nodes[tracer->nodes[source->operands[source->operand_count / 2]].base];
  return source->kind != NODE_POINTWISE ||
         8 * padded->layout.shape[node->axis] >= 7 * node->layout.shape[node->axis];
}

// Many narrow operands side by side are too many to choose between, and apart they would each write
// a few bytes of every sector. So a point takes a whole row of them, or a long piece of one.
static bool ask_for_columns(Tracer *tracer, const Value *value, Form along) {
  enum { MOST_COLUMNS = 128, PIECE = 64, NARROW = 8 };
  const Domain *domain = tracer->domain;
  const Node *node = &tracer->nodes[value->node];
  if (along.count != 1 || node->layout.strides[node->axis] != 1 || tracer->body->whole)
    return false;
  const int digit = along.terms->atom;
  const int64_t columns = domain->sizes[digit];
  if (columns > NARROW * value->operand_count || domain->digit_count == 1) return false;
  tracer->result = (Traced){.outcome = columns <= MOST_COLUMNS ? TRACE_COLUMNS : TRACE_CUT,
                            .digit = digit,
                            .at = round_up(columns / 2 - PIECE / 2, PIECE)};
  return true;
}

void narrow_cat(Tracer *tracer, Value *value) {
  const Node *node = &tracer->nodes[value->node];
  const int64_t *starts = tracer->fuser->states[value->node].starts;
  const Form along = value->coordinates[node->axis];
  const Range range = form_range(&tracer->body->atoms, along);
  value->first = region_of(starts, node->operand_count, range.low);
  value->operand_count = region_of(starts, node->operand_count, range.high) - value->first + 1;
  value->starts = starts + value->first;
  if (value->operand_count == 1) return;

  const bool pads_outside = is_cheap_padding(tracer, value) && node->axis < node->layout.rank - 1;
  const bool many = value->operand_count > MAX_CHOICES;
  const bool root = !tracer->frame && tracer->domain->member_count == 1;
  if (root && many && tracer->may_cut && ask_for_columns(tracer, value, along)) return;
  Traced cut;
  if ((tracer->may_cut || (root && many)) &&
      find_cut(tracer, along, value->starts[value->operand_count / 2], &cut) &&
      (many || (!pads_outside && cut_is_wide(tracer, &cut))))
    tracer->result = cut;
  else if (many)
    ask_to_store(tracer, value->node, "a cat of too many operands to choose between");
}

// An operand that is not chosen is still read, at a coordinate wrapped into its range. So no load
// needs a condition, and where regions have one size the wrap is only a split of digits.
void trace_cat(Tracer *tracer, Value *value) {
  const Node *node = &tracer->nodes[value->node];
  for (int at = 0; at < value->operand_count; at++) {
    const int which = value->first + at;
    const Form shifted = form_shift(value->coordinates[node->axis], -value->starts[at]);
    const Form along = index_edge(&tracer->algebra, shifted, EDGE_WRAP,
                                  operand_layout(tracer, node, which)->shape[node->axis]);
    value->operands[at] = read_operand(tracer, value->node, which, with_axis(tracer, value, along));
  }
}
