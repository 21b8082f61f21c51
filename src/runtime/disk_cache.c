// An entry is a file named by its key: the contents, then a checksum of them and of the key.
// Readers take no lock. Writers lock the ledger, which holds the entries' total size, and rename
// a finished file into place.
#include "runtime/disk_cache.h"

#include "base/vector.h"
#include "runtime/system.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define SUFFIX ".kernel"
#define LEDGER "kernels.ledger"
#define INCOMING "kernels.incoming"

enum { KEY_DIGITS = 32, NAME_SIZE = KEY_DIGITS + sizeof SUFFIX, DEFAULT_LIMIT_MIB = 512 };

CacheKey cache_key(const char *recipe, const char *source) {
  const XXH128_hash_t parts[2] = {XXH3_128bits(recipe, strlen(recipe)),
                                  XXH3_128bits(source, strlen(source))};
  const XXH128_hash_t whole = XXH3_128bits(parts, sizeof parts);
  return (CacheKey){whole.low64, whole.high64};
}

static uint64_t checksum(CacheKey key, const char *bytes, size_t length) {
  return XXH3_64bits_withSeed(bytes, length, key.low ^ key.high);
}

static int64_t limit_bytes(void) {
  const char *setting = system_setting("STRIDEWISE_CACHE_MIB");
  char *end = NULL;
  const long long mebibytes = setting ? strtoll(setting, &end, 10) : -1;
  const bool valid = mebibytes >= 0 && mebibytes <= INT_MAX && !*end;
  return (valid ? mebibytes : DEFAULT_LIMIT_MIB) << 20;
}

static bool folder_path(char path[PATH_MAX]) {
  const char *chosen = system_setting("STRIDEWISE_CACHE_DIR");
  const char *caches = system_setting("XDG_CACHE_HOME"), *home = system_setting("HOME");
  if (chosen) return snprintf(path, PATH_MAX, "%s", chosen) < PATH_MAX;
  if (caches && *caches == '/') return snprintf(path, PATH_MAX, "%s/stridewise", caches) < PATH_MAX;
  return home && snprintf(path, PATH_MAX, "%s/.cache/stridewise", home) < PATH_MAX;
}

static void make_folders(char *path) {
  for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
    *slash = '\0';
    (void)mkdir(path, 0700);
    *slash = '/';
  }
  (void)mkdir(path, 0700);
}

// Entries are code that will run, so nobody else may be able to write them.
static bool is_private(const struct stat *status) {
  return status->st_uid == geteuid() && !(status->st_mode & (S_IWGRP | S_IWOTH));
}

// All later access goes through the descriptor, so the folder that was checked is the one used.
static int open_folder(bool create) {
  char path[PATH_MAX];
  if (!limit_bytes() || !folder_path(path)) return -1;
  if (create && access(path, F_OK)) make_folders(path);
  const int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  struct stat status;
  if (folder < 0 || (!fstat(folder, &status) && is_private(&status))) return folder;
  close(folder);
  return -1;
}

// One visit to the cache. Its descriptors are closed outside the guard that the work runs under.
typedef struct {
  CacheKey key;
  char name[NAME_SIZE];
  int folder, ledger;
  DIR *listing;
  Arena arena;
  Text contents;
  bool found;
} Visit;

static void visit_cache(Visit *visit, bool create, Arena *arena, sw_status (*work)(void *)) {
  (void)snprintf(visit->name, NAME_SIZE, "%016" PRIx64 "%016" PRIx64 SUFFIX, visit->key.high,
                 visit->key.low);
  visit->ledger = -1;
  visit->folder = open_folder(create);
  if (visit->folder < 0) return;
  Error ignored;
  (void)arena_guard(arena, work, visit, &ignored);
  if (visit->listing) closedir(visit->listing);
  if (visit->ledger >= 0) {
    (void)flock(visit->ledger, LOCK_UN); // a child forked meanwhile would else keep the lock
    close(visit->ledger);
  }
  close(visit->folder);
}

static sw_status read_entry(void *context) {
  Visit *visit = context;
  Text *entry = &visit->contents;
  struct stat status;
  uint64_t sum;
  if (fstatat(visit->folder, visit->name, &status, AT_SYMLINK_NOFOLLOW) || !is_private(&status) ||
      status.st_size > limit_bytes() || !system_read_file(visit->folder, visit->name, entry) ||
      entry->length < sizeof sum)
    return SW_OK;
  entry->length -= sizeof sum;
  memcpy(&sum, entry->bytes + entry->length, sizeof sum);
  entry->bytes[entry->length] = '\0';
  visit->found = sum == checksum(visit->key, entry->bytes, entry->length);
  if (visit->found) (void)utimensat(visit->folder, visit->name, NULL, 0); // marks it as used
  return SW_OK;
}

bool disk_cache_find(CacheKey key, Text *contents) {
  Visit visit = {.key = key, .contents = {.arena = contents->arena}};
  visit_cache(&visit, false, contents->arena, read_entry);
  if (visit.found) *contents = visit.contents;
  return visit.found;
}

typedef struct {
  const char *name;
  int64_t bytes;
  struct timespec used;
} Listed;

static int oldest_first(const void *a, const void *b) {
  const struct timespec *x = &((const Listed *)a)->used, *y = &((const Listed *)b)->used;
  if (x->tv_sec != y->tv_sec) return x->tv_sec < y->tv_sec ? -1 : 1;
  return (x->tv_nsec > y->tv_nsec) - (x->tv_nsec < y->tv_nsec);
}

// Removes entries, and nothing else that the folder may hold, until they fit `room`. Returns their
// size then, or -1.
static int64_t trim(Visit *visit, int64_t room) {
  const int again = openat(visit->folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (again < 0) return -1;
  visit->listing = fdopendir(again);
  if (!visit->listing) {
    close(again);
    return -1;
  }
  VECTOR(Listed) entries = {0};
  int64_t total = 0;
  for (const struct dirent *file; (file = readdir(visit->listing));) {
    const char *name = file->d_name;
    struct stat status;
    if (strspn(name, "0123456789abcdef") != KEY_DIGITS || strcmp(name + KEY_DIGITS, SUFFIX) ||
        fstatat(visit->folder, name, &status, AT_SYMLINK_NOFOLLOW))
      continue;
    const Listed entry = {arena_string(&visit->arena, name), status.st_size, status.st_mtim};
    PUSH(&visit->arena, entries, entry);
    total += entry.bytes;
  }
  if (entries.count) qsort(entries.items, (size_t)entries.count, sizeof(Listed), oldest_first);
  EACH (entry, entries)
    if (total > room && !unlinkat(visit->folder, entry->name, 0)) total -= entry->bytes;
  return total;
}

static sw_status write_entry(void *context) {
  Visit *visit = context;
  const Text *contents = &visit->contents;
  const uint64_t sum = checksum(visit->key, contents->bytes, contents->length);
  Text entry = {.arena = &visit->arena};
  text_add_bytes(&entry, contents->bytes, contents->length);
  text_add_bytes(&entry, (const char *)&sum, sizeof sum);
  const int64_t limit = limit_bytes(), room = limit - (int64_t)entry.length;
  if (room < 0) return SW_OK;

  visit->ledger = openat(visit->folder, LEDGER, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
  if (visit->ledger < 0 || flock(visit->ledger, LOCK_EX)) return SW_OK;
  int64_t total;
  if (pread(visit->ledger, &total, sizeof total, 0) != sizeof total || total < 0)
    total = trim(visit, room);
  else if (total > room)
    total = trim(visit, room - room / 4); // with slack, so that the next stores need no listing
  if (total < 0) return SW_OK;

  // The ledger goes first: after a crash it may say too much, which only brings a trim forward.
  total += (int64_t)entry.length;
  if (pwrite(visit->ledger, &total, sizeof total, 0) != sizeof total) return SW_OK;
  if (!system_write_file(visit->folder, INCOMING, entry.bytes, entry.length) ||
      renameat(visit->folder, INCOMING, visit->folder, visit->name))
    (void)unlinkat(visit->folder, INCOMING, 0);
  return SW_OK;
}

void disk_cache_store(CacheKey key, const Text *contents) {
  Visit visit = {.key = key, .contents = *contents};
  visit_cache(&visit, true, &visit.arena, write_entry);
  arena_free(&visit.arena);
}
