#include "runtime/disk_cache.h"
#include "runtime/system.h"
#include "support/scratch_folder.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static Arena arena;

static void clean_up(void) {
  arena_free(&arena);
  scratch_folder_remove();
}

TestSuite(disk_cache, .init = scratch_folder_make, .fini = clean_up);

static CacheKey key_of(int number) {
  return cache_key("recipe", arena_printf(&arena, "%d", number));
}

static const char *path_of(int number) {
  const CacheKey key = key_of(number);
  return scratch_path(
      arena_printf(&arena, "cache/%016" PRIx64 "%016" PRIx64 ".kernel", key.high, key.low));
}

static void store(int number, size_t bytes) {
  const Text contents = {.bytes = memset(NEW(&arena, char, bytes), number, bytes), .length = bytes};
  disk_cache_store(key_of(number), &contents);
}

// Ends the process if the entry is there but wrong, so that a forked child can call it too.
static bool holds(int number, size_t bytes) {
  Text contents = {.arena = &arena};
  if (!disk_cache_find(key_of(number), &contents)) return false;
  if (contents.length != bytes || contents.bytes[0] != (char)number ||
      memcmp(contents.bytes, contents.bytes + 1, bytes - 1))
    abort();
  return true;
}

Test(disk_cache, keeps_what_is_stored) {
  cr_assert(!holds(1, 100));
  store(1, 100);
  cr_assert(holds(1, 100) && !holds(2, 100));
}

Test(disk_cache, the_key_has_both_parts) {
  cr_assert_neq(cache_key("a", "bc").low, cache_key("ab", "c").low);
  cr_assert_neq(cache_key("a", "c").low, cache_key("b", "c").low);
  cr_assert_neq(cache_key("a", "b").low, cache_key("a", "c").low);
}

Test(disk_cache, follows_xdg_then_home) {
  unsetenv("STRIDEWISE_CACHE_DIR");
  setenv("HOME", scratch_path("home"), 1);
  setenv("XDG_CACHE_HOME", scratch_path("xdg"), 1);
  store(1, 10);
  setenv("XDG_CACHE_HOME", "relative/and/so/ignored", 1);
  store(2, 10);
  cr_assert_eq(scratch_count("xdg/stridewise/*.kernel"), 1);
  cr_assert_eq(scratch_count("home/.cache/stridewise/*.kernel"), 1);
}

Test(disk_cache, can_be_turned_off) {
  store(1, 10);
  setenv("STRIDEWISE_CACHE_MIB", "0", 1);
  store(2, 10);
  cr_assert(!holds(1, 10) && scratch_count("cache/*.kernel") == 1);
}

Test(disk_cache, any_damage_is_a_miss_and_is_repaired) {
  store(1, 40);
  Text whole = {.arena = &arena};
  cr_assert(system_read_file(AT_FDCWD, path_of(1), &whole));
  for (size_t at = 0; at < whole.length; at++) {
    cr_assert(system_write_file(AT_FDCWD, path_of(1), whole.bytes, at));
    cr_assert(!holds(1, 40), "cut at %zu", at);
    whole.bytes[at] ^= 4;
    cr_assert(system_write_file(AT_FDCWD, path_of(1), whole.bytes, whole.length));
    cr_assert(!holds(1, 40), "changed at %zu", at);
    whole.bytes[at] ^= 4;
  }
  store(1, 40);
  cr_assert(holds(1, 40));
  cr_assert(!rename(path_of(1), path_of(2)) && !holds(2, 40), "under another's name");
}

Test(disk_cache, ignores_what_others_could_have_written) {
  store(1, 10);
  chmod(path_of(1), 0666);
  cr_assert(!holds(1, 10));
  chmod(path_of(1), 0600);
  for (mode_t others = 0002; others <= 0020; others *= 8) {
    chmod(scratch_path("cache"), 0700 | others);
    store(2, 10);
    cr_assert(!holds(1, 10) && scratch_count("cache/*.kernel") == 1);
  }
  chmod(scratch_path("cache"), 0755);
  cr_assert(holds(1, 10));
  if (!chown(scratch_path("cache"), geteuid() + 1, (gid_t)-1)) cr_assert(!holds(1, 10));
}

Test(disk_cache, stays_under_its_limit_and_keeps_what_is_used) {
  enum { BYTES = 100 << 10 };
  setenv("STRIDEWISE_CACHE_MIB", "1", 1);
  store(0, BYTES);
  cr_assert(system_write_file(AT_FDCWD, scratch_path("cache/notes.txt"), "mine", 4));
  for (int number = 1; number < 40; number++) {
    cr_assert(holds(0, BYTES));
    if (number == 20) unlink(scratch_path("cache/kernels.ledger"));
    store(number, BYTES);
    const struct timespec long_ago[2] = {{number, 0}, {number, 0}};
    cr_assert(!utimensat(AT_FDCWD, path_of(number), long_ago, 0));
    cr_assert_leq(scratch_count("cache/*.kernel"), 10);
  }
  cr_assert(holds(38, BYTES) && !holds(1, BYTES) && scratch_count("cache/notes.txt"));
  store(50, 2 << 20);
  cr_assert(!holds(50, 2 << 20) && holds(0, BYTES));
}

Test(disk_cache, a_full_disk_leaves_nothing_behind) {
  struct rlimit limit;
  getrlimit(RLIMIT_FSIZE, &limit);
  signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, limit.rlim_max});
  store(1, 5000);
  setrlimit(RLIMIT_FSIZE, &limit);
  cr_assert_eq(scratch_count("cache/*"), 1, "only the ledger");
  store(1, 5000);
  cr_assert(holds(1, 5000));
}

Test(disk_cache, processes_share_it_and_may_be_killed) {
  enum { PROCESSES = 4, ENTRIES = 30, BYTES = 50 << 10 };
  setenv("STRIDEWISE_CACHE_MIB", "1", 1);
  pid_t children[PROCESSES];
  for (int child = 0; child < PROCESSES; child++) {
    children[child] = fork();
    if (children[child]) continue;
    for (int turn = 0; turn < 100 || child == 0; turn++, arena_reset(&arena)) {
      store((turn + child) % ENTRIES, BYTES);
      holds(turn % ENTRIES, BYTES);
    }
    _exit(0);
  }
  for (int child = PROCESSES - 1, status; child >= 0; child--) {
    if (child == 0) kill(children[child], SIGKILL);
    cr_assert_eq(waitpid(children[child], &status, 0), children[child]);
    cr_assert_eq(status, child ? 0 : SIGKILL);
  }
  int whole = 0;
  for (int number = 0; number < ENTRIES; number++) whole += holds(number, BYTES);
  cr_assert(whole > 0 && whole <= 20 && whole == scratch_count("cache/*.kernel"));
}
