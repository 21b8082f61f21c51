// The little that the runtime asks of the operating system.
#ifndef RUNTIME_SYSTEM_H
#define RUNTIME_SYSTEM_H

#include "base/text.h"

#include <stdbool.h>

// An environment variable; NULL if it is unset or empty, or if the program is setuid.
const char *system_setting(const char *name);

// Appends what tells one installed version of a file from another, without opening it.
void system_describe_file(Text *text, const char *path);

// Whole files. `folder` is a descriptor, or AT_FDCWD. They return false with errno set.
bool system_read_file(int folder, const char *name, Text *contents);
bool system_write_file(int folder, const char *name, const void *bytes, size_t length);

// Whether the host can read the first and the last of `bytes` bytes, found without touching them.
bool system_can_read(const void *address, size_t bytes);

// Reports that malloc refused `bytes`.
sw_status fail_allocation(Error *error, size_t bytes);

int system_processor_count(void);

// On a clock that never goes back.
double system_microseconds(void);

#endif
