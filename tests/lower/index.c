// The laws of the index algebra, at every point of small boxes.
#include "lower/index.h"
#include "base/integer.h"
#include "lower/fuse/domain.h"
#include "support/dice.h"

#include <criterion/criterion.h>

enum { DIGITS = 3, MOST_ATOMS = 64 };

static Arena arena;
static Dice dice;
static Body body;
static Algebra algebra;
static int64_t atoms[MOST_ATOMS];

static void clean_up(void) { arena_free(&arena); }
TestSuite(index, .fini = clean_up);

#define HOLDS(condition)                                                                           \
  do {                                                                                             \
    if (!(condition)) cr_assert_fail("%s", #condition);                                            \
  } while (0)

static void start_box(const int64_t *sizes, int count) {
  arena_reset(&arena);
  body = (Body){.digit_count = count};
  algebra = (Algebra){.arena = &arena, .atoms = &body.atoms, .splittable = bit(count) - 1};
  for (int digit = 0; digit < count; digit++)
    PUSH(&arena, body.atoms,
         (Atom){.kind = ATOM_DIGIT,
                .size = sizes[digit],
                .facts = {sizes[digit] - 1, bit(digit), false, 0}});
}

static Form random_form(void) {
  int64_t sizes[DIGITS];
  for (int digit = 0; digit < DIGITS; digit++) sizes[digit] = roll_between(&dice, 2, 8);
  start_box(sizes, DIGITS);
  Form form = form_constant(roll_between(&dice, -30, 30) * roll(&dice, 2));
  for (int digit = 0; digit < DIGITS; digit++)
    form = form_add_term(&arena, form, digit,
                         ONE_OF(&dice, int, 0, 1, 1, 2, 3, 4, 6, 8, 12, 24, 35, -1, -4, -6));
  return form;
}

static int64_t value_of(Form form) {
  int64_t sum = form.constant;
  for (int at = 0; at < form.count; at++)
    sum += form.terms[at].coefficient * atoms[form.terms[at].atom];
  return sum;
}

// Sets the atoms for the point with this number. Returns false past the last point.
static bool visit(int64_t point) {
  for (int index = 0; index < body.atoms.count; index++) {
    const Atom *atom = &body.atoms.items[index];
    const int64_t operand =
        value_of(body.atoms.items[atom->kind == ATOM_REMAINDER ? atom->source : index].operand);
    const int64_t last = atom->size - 1;
    if (atom->kind == ATOM_DIGIT) {
      atoms[index] = point % atom->size;
      point /= atom->size;
    } else if (atom->kind == ATOM_CLAMP) {
      atoms[index] = maximum(0, minimum(operand, last));
    } else {
      HOLDS(operand >= 0);
      atoms[index] = atom->kind == ATOM_QUOTIENT ? operand / atom->size : operand % atom->size;
    }
    HOLDS(atoms[index] <= atom_top(&body.atoms, index));
  }
  return !point;
}

Test(index, division_floors_a_form_of_any_sign_and_can_be_repeated) {
  for (int trial = 0; trial < 3000; trial++) {
    const Form form = random_form();
    const int64_t first = roll_between(&dice, 1, 24), second = roll_between(&dice, 1, 7);
    const Division once = index_divide(&algebra, form, first);
    const Form mixed = form_add(&arena, once.quotient, -3, once.remainder);
    const Division twice = index_divide(&algebra, mixed, second);
    const Range range = form_range(&body.atoms, once.remainder);
    HOLDS(range.low >= 0 && range.high < first);
    for (int64_t point = 0; visit(point); point++) {
      HOLDS(value_of(once.quotient) == floor_divide(value_of(form), first));
      HOLDS(value_of(once.remainder) == floor_modulo(value_of(form), first));
      HOLDS(value_of(twice.quotient) == floor_divide(value_of(mixed), second));
      HOLDS(value_of(twice.remainder) == floor_modulo(value_of(mixed), second));
    }
    if (algebra.split_size)
      HOLDS(body.atoms.items[algebra.split_digit].size % algebra.split_size == 0);
  }
}

Test(index, edges_bring_a_coordinate_into_range) {
  for (int trial = 0; trial < 1000; trial++) {
    const Form form = random_form();
    const int64_t size = roll_between(&dice, 1, 60);
    const Form wrapped = index_edge(&algebra, form, EDGE_WRAP, size);
    const Form clamped = index_edge(&algebra, form, EDGE_CLAMP, size);
    for (int64_t point = 0; visit(point); point++) {
      HOLDS(value_of(wrapped) == floor_modulo(value_of(form), size));
      HOLDS(value_of(clamped) == maximum(0, minimum(value_of(form), size - 1)));
    }
  }
}

Test(index, cuts_that_nest_ask_for_a_split_and_then_need_no_division) {
  start_box((int64_t[]){24}, 1);
  index_divide(&algebra, form_term(&arena, 0, 1), 6);
  cr_assert(algebra.split_digit == 0 && algebra.split_size == 6);
  start_box((int64_t[]){6, 4}, 2);
  const Division division =
      index_divide(&algebra, form_add_term(&arena, form_term(&arena, 0, 1), 1, 6), 6);
  cr_assert(form_equal(division.quotient, form_term(&arena, 1, 1)));
  cr_assert(form_equal(division.remainder, form_term(&arena, 0, 1)));
  cr_assert_eq(body.atoms.count, 2);
}

Test(index, inner_digits_that_line_up_stay_outside_a_division) {
  start_box((int64_t[]){8, 35}, 2);
  const Division division =
      index_divide(&algebra, form_add_term(&arena, form_term(&arena, 0, 1), 1, 8), 8 * 6);
  cr_assert_eq(form_coefficient(division.remainder, 0), 1);
  cr_assert_eq(form_digits(&body.atoms, division.quotient), bit(1));
}

Test(index, coordinates_undo_an_element_or_say_that_it_may_be_a_gap) {
  int undone = 0, refused = 0;
  for (int trial = 0; trial < 3000; trial++) {
    Form element = random_form();
    element = form_shift(element, -form_range(&body.atoms, element).low);
    Layout layout = {.rank = 3};
    int64_t span = 1;
    const bool gaps = one_in(&dice, 2);
    for (int at = 0, first = roll(&dice, 3); at < 3; at++) {
      const int axis = (first + at) % 3;
      layout.strides[axis] = span += gaps && one_in(&dice, 3);
      span *= layout.shape[axis] =
          at < 2 ? roll_between(&dice, 1, 9) : form_range(&body.atoms, element).high / span + 1;
    }
    const Form *coordinates = index_coordinates(&algebra, &layout, element);
    *(coordinates ? &undone : &refused) += 1;
    HOLDS(coordinates || gaps);
    if (!coordinates) continue;
    const Form again = index_element(&algebra, &layout, coordinates);
    for (int64_t point = 0; visit(point); point++) {
      HOLDS(value_of(again) == value_of(element));
      for (int axis = 0; axis < 3; axis++)
        HOLDS(value_of(coordinates[axis]) >= 0 && value_of(coordinates[axis]) < layout.shape[axis]);
    }
  }
  cr_assert(undone > 1000 && refused > 100, "%d, %d", undone, refused);
}

// Counts how often the domain's points reach each element of a 12 by 10 matrix.
static void count_visits(const Domain *domain, int *visits) {
  Arena own = {0};
  start_box(domain->sizes, domain->digit_count);
  const Form *coordinates = domain_coordinates(&own, domain, domain->members, 2);
  for (int64_t point = 0; visit(point); point++)
    visits[10 * value_of(coordinates[0]) + value_of(coordinates[1])]++;
  arena_free(&own);
}

Test(index, the_slices_of_a_split_domain_cover_each_element_once) {
  Node node = {.layout = {2, {12, 10}, {10, 1}, 0}};
  const Graph graph = {.nodes = {&node, 1, 1}};
  Arena own = {0};
  Domain whole = domain_of(&own, &graph, 0);
  domain_split(&whole, 0, 4);
  domain_split(&whole, 1, 2);
  for (int digit = 0; digit < whole.digit_count; digit++)
    for (int64_t cut = 1; cut < whole.sizes[digit]; cut++) {
      const Domain parts[] = {domain_slice(&own, &whole, digit, 0, cut),
                              domain_slice(&own, &whole, digit, cut, whole.sizes[digit])};
      int visits[120] = {0};
      count_visits(&parts[0], visits);
      count_visits(&parts[1], visits);
      for (int element = 0; element < COUNT_OF(visits); element++) HOLDS(visits[element] == 1);
    }
  arena_free(&own);
}
