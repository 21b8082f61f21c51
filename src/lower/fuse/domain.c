#include "lower/fuse/domain.h"

#include "base/integer.h"

Domain domain_of(Arena *arena, const Graph *graph, int node) {
  const Layout *layout = &graph->nodes.items[node].layout;
  Domain domain = {.member_count = 1, .members = NEW(arena, Member, 1)};
  domain.members->node = node;
  for (int axis = 0; axis < layout->rank; axis++) {
    if (layout->shape[axis] == 1) continue;
    const int digit = domain.digit_count++;
    domain.sizes[digit] = layout->shape[axis];
    domain.members->axis[digit] = axis;
    domain.members->weight[digit] = 1;
  }
  return domain;
}

Domain domain_of_partials(Arena *arena, const Graph *graph, int node, int64_t terms) {
  Domain domain = domain_of(arena, graph, node);
  domain.members->partial = true;
  domain.members->term_weight[domain.digit_count] = 1;
  domain.sizes[domain.digit_count++] = terms;
  return domain;
}

Domain domain_copy(Arena *arena, const Domain *domain) {
  Domain copy = *domain;
  copy.members = COPY(arena, Member, domain->members, domain->member_count);
  return copy;
}

static Mask weighted_digits(const Domain *domain, const int64_t *weights) {
  Mask digits = 0;
  for (int digit = 0; digit < domain->digit_count; digit++)
    if (weights[digit]) digits |= bit(digit);
  return digits;
}

Mask domain_whole(const Domain *domain) { return weighted_digits(domain, domain->term_weight); }

Mask domain_partial(const Domain *domain) {
  Mask digits = 0;
  for (int at = 0; at < domain->member_count; at++)
    digits |= weighted_digits(domain, domain->members[at].term_weight);
  return digits;
}

Body *domain_empty_body(Arena *arena, const Domain *domain) {
  Body *body = NEW(arena, Body, 1);
  body->digit_count = domain->digit_count;
  body->whole = domain_whole(domain);
  body->partial = domain_partial(domain);
  for (int digit = 0; digit < domain->digit_count; digit++) {
    const int64_t size = domain->sizes[digit];
    PUSH(
        arena, body->atoms,
        (Atom){.kind = ATOM_DIGIT, .size = size, .facts = {.top = size - 1, .digits = bit(digit)}});
  }
  return body;
}

int64_t domain_points(const Domain *domain, Mask digits) {
  int64_t points = 1;
  EACH_BIT (digit, digits) points *= domain->sizes[digit];
  return points;
}

const Form *domain_coordinates(Arena *arena, const Domain *domain, const Member *member, int rank) {
  Form *coordinates = NEW(arena, Form, rank);
  for (int axis = 0; axis < rank; axis++) coordinates[axis].constant = member->start[axis];
  for (int digit = 0; digit < domain->digit_count; digit++) {
    if (!member->weight[digit]) continue;
    Form *coordinate = &coordinates[member->axis[digit]];
    *coordinate = form_add_term(arena, *coordinate, digit, member->weight[digit]);
  }
  return coordinates;
}

// Makes digit `to` a copy of `from`, with weights `scale` times as large.
static void copy_digit(Domain *domain, int to, int from, int64_t scale) {
  domain->sizes[to] = domain->sizes[from] / scale;
  domain->term_weight[to] = domain->term_weight[from] * scale;
  for (Member *member = domain->members; member < domain->members + domain->member_count;
       member++) {
    member->axis[to] = member->axis[from];
    member->weight[to] = member->weight[from] * scale;
    member->term_weight[to] = member->term_weight[from] * scale;
  }
}

void domain_split(Domain *domain, int digit, int64_t size) {
  copy_digit(domain, domain->digit_count++, digit, size);
  domain->sizes[digit] = size;
}

Domain domain_slice(Arena *arena, const Domain *domain, int digit, int64_t from, int64_t to) {
  Domain slice = domain_copy(arena, domain);
  for (Member *member = slice.members; member < slice.members + slice.member_count; member++)
    member->start[member->axis[digit]] += from * member->weight[digit];
  slice.sizes[digit] = to - from;
  if (to - from == 1) copy_digit(&slice, digit, --slice.digit_count, 1);
  return slice;
}

Domain domain_columns(Arena *arena, const Domain *domain, int digit) {
  Domain joint = domain_slice(arena, domain, digit, 0, 1);
  joint.member_count = (int)domain->sizes[digit];
  joint.members = NEW(arena, Member, joint.member_count);
  for (int column = 0; column < joint.member_count; column++)
    joint.members[column] = *domain_slice(arena, domain, digit, column, column + 1).members;
  return joint;
}

void domain_reduce(Domain *domain, Mask digits, int64_t terms) {
  if (!digits) {
    const int digit = domain->digit_count++;
    domain->sizes[digit] = terms;
    domain->term_weight[digit] = 1;
    for (int member = 0; member < domain->member_count; member++)
      domain->members[member].weight[digit] = 0;
    return;
  }
  // Row-major order in the result is most likely that of the operand too, so that loads are shared.
  const Member *member = domain->members;
  EACH_BIT (digit, digits) {
    domain->term_weight[digit] = 1;
    EACH_BIT (other, digits) {
      const int later = member->axis[other] - member->axis[digit];
      if (later > 0 || (later == 0 && member->weight[other] < member->weight[digit]))
        domain->term_weight[digit] *= domain->sizes[other];
    }
  }
}

typedef struct {
  Domain domain;
  int64_t coefficients[MAX_DIGITS];
  Mask matched;
} Side;

static Side side_of(Arena *arena, const Domain *domain, Form form) {
  Side side = {.domain = domain_copy(arena, domain)};
  for (int at = 0; at < form.count; at++)
    side.coefficients[form.terms[at].atom] = form.terms[at].coefficient;
  return side;
}

static int fastest_unmatched(const Side *side) {
  int fastest = -1;
  for (int digit = 0; digit < side->domain.digit_count; digit++)
    if (!has(side->matched, digit) && (fastest < 0 || magnitude(side->coefficients[digit]) <
                                                          magnitude(side->coefficients[fastest])))
      fastest = digit;
  return fastest;
}

static bool match_size(Side *side, int digit, int64_t size) {
  side->matched |= bit(digit);
  if (side->domain.sizes[digit] == size) return true;
  if (side->domain.sizes[digit] % size || side->domain.digit_count >= MAX_DIGITS - 1) return false;
  side->coefficients[side->domain.digit_count] = side->coefficients[digit] * size;
  domain_split(&side->domain, digit, size);
  return true;
}

// Partial members must all have the same digits for terms, and whole reductions none of those.
static bool terms_agree(const Domain *domain) {
  const Mask partial = domain_partial(domain);
  bool agree = !(partial & domain_whole(domain));
  for (int at = 0; at < domain->member_count; at++)
    agree &= !domain->members[at].partial ||
             weighted_digits(domain, domain->members[at].term_weight) == partial;
  return agree;
}

bool domain_join(Arena *arena, const Domain *a, Form a_form, const Domain *b, Form b_form,
                 Domain *joint) {
  if (a->member_count + b->member_count > MAX_MEMBERS || a->finishes || b->finishes) return false;
  Side left = side_of(arena, a, a_form), right = side_of(arena, b, b_form);
  int partner[MAX_DIGITS] = {0};
  for (;;) {
    const int i = fastest_unmatched(&left), j = fastest_unmatched(&right);
    if (i < 0 && j < 0) break;
    if (i < 0 || j < 0 || left.coefficients[i] != right.coefficients[j]) return false;
    const int64_t size = minimum(left.domain.sizes[i], right.domain.sizes[j]);
    if (!match_size(&left, i, size) || !match_size(&right, j, size)) return false;
    partner[i] = j;
  }

  const bool left_reduces = domain_whole(a), right_reduces = domain_whole(b);
  *joint = left.domain;
  joint->scans |= b->scans;
  joint->member_count += b->member_count;
  joint->members = NEW(arena, Member, joint->member_count);
  for (int at = 0; at < joint->member_count; at++)
    joint->members[at] =
        at < a->member_count ? left.domain.members[at] : right.domain.members[at - a->member_count];
  for (int digit = 0; digit < joint->digit_count; digit++) {
    const int64_t term_weight = right.domain.term_weight[partner[digit]];
    if (!left_reduces)
      joint->term_weight[digit] = term_weight;
    else if (right_reduces && !term_weight != !joint->term_weight[digit])
      return false;
    for (int at = 0; at < b->member_count; at++) {
      Member *member = &joint->members[a->member_count + at];
      member->axis[digit] = right.domain.members[at].axis[partner[digit]];
      member->weight[digit] = right.domain.members[at].weight[partner[digit]];
      member->term_weight[digit] = right.domain.members[at].term_weight[partner[digit]];
    }
  }
  return terms_agree(joint);
}
