#include "support/scratch_folder.h"

#include <criterion/criterion.h>
#include <ftw.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

static char folder[] = "/tmp/stridewise-test-XXXXXX";

void scratch_folder_make(void) {
  cr_assert_not_null(mkdtemp(folder));
  setenv("STRIDEWISE_CACHE_DIR", scratch_path("cache"), 1);
  unsetenv("STRIDEWISE_CACHE_MIB");
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *walk) {
  return (void)status, (void)kind, (void)walk, remove(path);
}

void scratch_folder_remove(void) { nftw(folder, remove_one, 8, FTW_DEPTH | FTW_PHYS); }

const char *scratch_path(const char *name) {
  static char paths[4][256];
  static unsigned turn;
  char *path = paths[turn++ % 4];
  snprintf(path, sizeof paths[0], "%s/%s", folder, name);
  return path;
}

int scratch_count(const char *pattern) {
  glob_t matches = {0};
  const int count = glob(scratch_path(pattern), 0, NULL, &matches) ? 0 : (int)matches.gl_pathc;
  globfree(&matches);
  return count;
}
