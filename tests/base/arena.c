#include "base/integer.h"
#include "base/text.h"
#include "base/vector.h"
#include "support/allocation.h"

#include <criterion/criterion.h>
#include <stdalign.h>
#include <string.h>

static Arena arena;
static void free_arena(void) { arena_free(&arena); }
TestSuite(arena, .fini = free_arena);

Test(arena, memory_is_zeroed_aligned_and_apart) {
  for (int round = 0; round < 2; round++, arena_reset(&arena)) {
    unsigned char *pieces[22];
    for (int at = 0; at < COUNT_OF(pieces); at++) {
      const size_t size = ((size_t)1 << at) + 1;
      pieces[at] = NEW(&arena, unsigned char, size);
      cr_assert_eq((uintptr_t)pieces[at] % alignof(max_align_t), 0);
      cr_assert(!pieces[at][0] && !memcmp(pieces[at], pieces[at] + 1, size - 1));
      memset(pieces[at], at + 1, size);
    }
    for (int at = 0; at < COUNT_OF(pieces); at++)
      cr_assert(pieces[at][0] == at + 1 && pieces[at][1 << at] == at + 1);
  }
}

static sw_status take_a_mebibyte(void *from) {
  return NEW(from, char, 1 << 20)[0] ? SW_LIMIT : SW_OK;
}
static sw_status take_too_much(void *from) {
  return NEW(from, int, SIZE_MAX / 2)[0] ? SW_LIMIT : SW_OK;
}

Test(arena, exhaustion_says_how_much_and_leaves_it_usable) {
  Error error;
  allocation_fail_after(0);
  cr_assert_eq(arena_guard(&arena, take_a_mebibyte, &arena, &error), SW_ENVIRONMENT);
  cr_assert(strstr(error.message, "10486") || strstr(error.message, "1048576"), "%s",
            error.message);
  cr_assert_eq(arena_guard(&arena, take_too_much, &arena, &error), SW_ENVIRONMENT);
  cr_assert_eq(arena_guard(&arena, take_a_mebibyte, &arena, &error), SW_OK);
}

static sw_status survive_then_fail(void *survived) {
  Error error;
  *(bool *)survived = arena_guard(&arena, take_too_much, &arena, &error) == SW_ENVIRONMENT;
  return take_too_much(&(Arena){.guardian = &arena});
}

Test(arena, guards_nest_and_cover_scratch_arenas) {
  Error error;
  bool survived = false;
  cr_assert_eq(arena_guard(&arena, survive_then_fail, &survived, &error), SW_ENVIRONMENT);
  cr_assert(survived && !arena.on_exhaustion);
}

Test(arena, vectors_keep_their_items_as_they_grow) {
  IntVector numbers = {0};
  for (int at = 0; at < 1000; at++) cr_assert_eq(PUSH(&arena, numbers, 3 * at), at);
  int expected = 0;
  EACH (number, numbers) cr_assert_eq(*number, 3 * expected++);
  cr_assert_eq(expected, 1000);
}

Test(arena, text_takes_pieces_of_every_length) {
  Text text = {.arena = &arena};
  cr_assert_str_eq(text_string(&text), "");
  for (int width = 1; width < 600; width++) {
    const size_t before = text.length;
    text_printf(&text, "%*d", width, 7);
    cr_assert(text.length == before + (size_t)width && strlen(text.bytes) == text.length);
    cr_assert_eq(text.bytes[text.length - 1], '7');
  }
  text = (Text){.arena = &arena};
  text_add_list(&text, (int64_t[]){2, -3}, 2);
  cr_assert_str_eq(text_string(&text), "[2, -3]");
}

Test(integer, divisions_round_as_named) {
  for (int64_t a = -30; a <= 30; a++) {
    for (int64_t b = 1; b <= 7; b++) {
      const int64_t rest = floor_modulo(a, b);
      cr_assert(rest >= 0 && rest < b && floor_divide(a, b) * b + rest == a);
      cr_assert_eq(ceiling_divide(a, b), -floor_divide(-a, b));
    }
  }
}

Test(integer, overflow_is_sticky_and_keeps_negation_safe) {
  bool overflow = false;
  cr_assert(checked_add(INT64_MAX - 1, 1, &overflow) == INT64_MAX && !overflow);
  checked_multiply(INT64_MIN / 2, 2, &overflow);
  checked_add(1, 1, &overflow);
  cr_assert(overflow);
}

Test(arena, rewinding_keeps_what_came_before_and_reuses_the_rest) {
  char *kept = arena_string(&arena, "kept");
  const Arena before = arena;
  char *first = arena_string(&arena, "dropped");
  (void)NEW(&arena, char, 4 << 20);
  arena_rewind(&arena, &before);
  cr_assert_str_eq(kept, "kept");
  cr_assert_eq(NEW(&arena, char, 8), first);
  cr_assert_str_eq(first, "");
}
