#include "runtime/system.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

const char *system_setting(const char *name) {
  const char *value = secure_getenv(name);
  return value && *value ? value : NULL;
}

void system_describe_file(Text *text, const char *path) {
  char real[PATH_MAX];
  struct stat status = {0};
  if (realpath(path, real)) path = real;
  (void)stat(path, &status);
  text_printf(text, "%s %lld %lld\n", path, (long long)status.st_size, (long long)status.st_mtime);
}

static bool close_after(int file, bool succeeded) {
  const int cause = errno;
  if (close(file) && succeeded) return false;
  errno = cause;
  return succeeded;
}

bool system_read_file(int folder, const char *name, Text *contents) {
  // Allocating may unwind, so it comes before there is a descriptor to lose.
  struct stat status;
  if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW)) return false;
  const size_t size = (size_t)status.st_size;
  contents->bytes = NEW(contents->arena, char, size + 1);
  contents->capacity = size + 1;
  contents->length = 0;

  const int file = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
  if (file < 0) return false;
  while (contents->length < size) {
    const ssize_t got = read(file, contents->bytes + contents->length, size - contents->length);
    if (got == 0) break;
    if (got > 0) contents->length += (size_t)got;
    if (got < 0 && errno != EINTR) return close_after(file, false);
  }
  return close_after(file, true);
}

bool system_write_file(int folder, const char *name, const void *bytes, size_t length) {
  const int file =
      openat(folder, name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0600);
  if (file < 0) return false;
  for (size_t done = 0; done < length;) {
    const ssize_t put = write(file, (const char *)bytes + done, length - done);
    if (put > 0) done += (size_t)put;
    if (put < 0 && errno != EINTR) return close_after(file, false);
  }
  return close_after(file, true);
}

// Slower, for sandboxes that forbid process_vm_readv. With no pipe to be had, it cannot tell.
static bool can_write_to_pipe(uintptr_t first, uintptr_t last) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC)) return true;
  const bool copied = syscall(SYS_write, (long)ends[1], first, 1L) == 1 &&
                      syscall(SYS_write, (long)ends[1], last, 1L) == 1;
  close(ends[0]);
  close(ends[1]);
  return copied;
}

// The system calls are made directly, since sanitizers would report the very addresses in question.
bool system_can_read(const void *address, size_t bytes) {
  const uintptr_t first = (uintptr_t)address, last = first + bytes - 1;
  char copies[2];
  const struct iovec to = {copies, 2}, from[2] = {{(void *)first, 1}, {(void *)last, 1}};
  const long got = syscall(SYS_process_vm_readv, (long)getpid(), &to, 1L, from, 2L, 0L);
  return got >= 0 || errno == EFAULT ? got == 2 : can_write_to_pipe(first, last);
}

sw_status fail_allocation(Error *error, size_t bytes) {
  return fail(error, SW_ENVIRONMENT, "out of host memory: %zu more bytes are needed", bytes);
}

int system_processor_count(void) {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) ? 1 : CPU_COUNT(&allowed);
}

double system_microseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}
