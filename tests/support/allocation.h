// Fails allocations on demand. Every test program is linked so that the library's calls of malloc
// and its kin, and those of the static libyaml, come here first.
#ifndef TESTS_SUPPORT_ALLOCATION_H
#define TESTS_SUPPORT_ALLOCATION_H

#include <stdbool.h>
#include <stddef.h>

// Lets this thread's next `successes` allocations through, and fails the one after.
void allocation_fail_after(long successes);
// Disarms that, and says whether the failure happened.
bool allocation_failed(void);
// How many allocations this thread has asked for.
long allocation_count(void);
// What the whole process has allocated and not freed.
size_t allocation_bytes_in_use(void);

#endif
