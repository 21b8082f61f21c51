// A private folder for one test.
#ifndef TESTS_SUPPORT_SCRATCH_FOLDER_H
#define TESTS_SUPPORT_SCRATCH_FOLDER_H

// Makes it and points the kernel cache at its subfolder "cache"; and removes it with all it holds.
void scratch_folder_make(void);
void scratch_folder_remove(void);

// The path of `name` inside it, good until the fourth call after this one.
const char *scratch_path(const char *name);
// How many files match a pattern inside it.
int scratch_count(const char *pattern);

#endif
