#include "base/table.h"
#include "support/allocation.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

enum { KEYS = 600 };

// Runs of one letter, so that keys are prefixes of one another, and some hold zeroes or are empty.
static size_t make_key(int number, char *key) {
  const size_t length = (size_t)(number + 2) / 3;
  memset(key, number % 3, length);
  return length;
}

static uint64_t always_first(const void *key, size_t length) { return (void)key, (void)length, 0; }
static uint64_t always_last(const void *key, size_t length) { return ~always_first(key, length); }
static uint64_t near_the_end(const void *key, size_t length) { return (void)key, ~(length % 5); }

static void hold_against_model(uint64_t (*hash)(const void *, size_t)) {
  Arena arena = {0};
  Table table = {.hash = hash};
  int model[KEYS];
  char key[KEYS];
  size_t count = 0, growths = 0;
  unsigned seed = 1;
  memset(model, -1, sizeof model);
  for (int turn = 0; turn < 3 * KEYS; turn++) {
    const int number = rand_r(&seed) % KEYS;
    const size_t capacity = table.capacity;
    table_set(&arena, &table, key, make_key(number, key), turn);
    count += model[number] < 0;
    model[number] = turn;
    cr_assert(table.count == count && table.count < table.capacity);
    growths += table.capacity != capacity;
    if (table.capacity == capacity && turn % 200) continue;
    for (int other = 0; other < KEYS; other++)
      cr_assert_eq(table_find(&table, key, make_key(other, key)), model[other], "key %d", other);
  }
  cr_assert_geq(growths, 7);
  arena_free(&arena);
}

Test(table, agrees_with_a_model) { hold_against_model(NULL); }
Test(table, every_key_collides) { hold_against_model(always_first); }
Test(table, every_key_wraps_from_the_last_slot) { hold_against_model(always_last); }
Test(table, runs_merge_across_the_end) { hold_against_model(near_the_end); }
Test(table, an_empty_one_finds_nothing) { cr_assert_eq(table_find(&(Table){0}, "x", 1), -1); }

typedef struct {
  Arena arena;
  Table table;
  int next;
} Filling;

static sw_status fill(void *context) {
  Filling *filling = context;
  for (; filling->next < 5000; filling->next++)
    table_set(&filling->arena, &filling->table, &filling->next, sizeof(int), filling->next);
  return SW_OK;
}

Test(table, is_whole_after_each_failed_allocation) {
  for (long successes = 0;; successes++) {
    Filling filling = {0};
    Error error;
    allocation_fail_after(successes);
    const sw_status status = arena_guard(&filling.arena, fill, &filling, &error);
    const bool failed = allocation_failed();
    cr_assert_eq(status, failed ? SW_ENVIRONMENT : SW_OK);
    cr_assert_eq(filling.table.count, (size_t)filling.next);
    cr_assert_eq(arena_guard(&filling.arena, fill, &filling, &error), SW_OK);
    for (int key = 0; key < 5000; key++)
      cr_assert_eq(table_find(&filling.table, &key, sizeof key), key);
    arena_free(&filling.arena);
    if (!failed) break;
  }
}
