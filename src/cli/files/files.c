#include "cli/files/files.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

// A path that names nothing readable is the user's slip. Other errors are the machine's.
static bool cannot_read(const char *path, Failure *failure) {
  const int cause = errno;
  refuse(failure, SW_ENVIRONMENT, "cannot read %s: %s", path, strerror(cause));
  failure->usage = cause == ENOENT || cause == EISDIR || cause == ENOTDIR;
  return false;
}

static bool read_stream(int file, const char *path, size_t most, Contents *contents,
                        Failure *failure) {
  for (size_t capacity = 0;;) {
    if (contents->size == capacity) {
      capacity = capacity ? 2 * capacity : 1U << 16;
      unsigned char *larger = realloc(contents->bytes, capacity);
      if (!larger)
        return refuse(failure, SW_ENVIRONMENT, "out of memory: reading %s needs %zu bytes", path,
                      capacity);
      contents->bytes = larger;
    }
    const size_t room = capacity - contents->size, piece = 1U << 20;
    const ssize_t count = read(file, contents->bytes + contents->size, room < piece ? room : piece);
    if (count == 0) return true;
    if (count < 0 && errno != EINTR) return cannot_read(path, failure);
    if (count > 0) contents->size += (size_t)count;
    if (contents->size > most)
      return refuse(failure, SW_LIMIT, "%s is longer than the limit of %zu bytes", path, most);
  }
}

bool contents_read(const char *path, size_t most, Contents *contents, Failure *failure) {
  *contents = (Contents){0};
  if (strcmp(path, "-") == 0)
    return read_stream(STDIN_FILENO, "standard input", most, contents, failure);
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return cannot_read(path, failure);
  struct stat facts;
  if (fstat(file, &facts) == 0 && S_ISREG(facts.st_mode) && facts.st_size > 0) {
    void *bytes = mmap(NULL, (size_t)facts.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (bytes != MAP_FAILED) *contents = (Contents){bytes, (size_t)facts.st_size, true};
  }
  const bool done = contents->mapped || read_stream(file, path, most, contents, failure);
  close(file);
  return done;
}

void contents_free(Contents *contents) {
  if (contents->mapped)
    munmap(contents->bytes, contents->size);
  else
    free(contents->bytes);
  *contents = (Contents){0};
}

typedef struct {
  const char *path; // as the user gave it
  char target[PATH_MAX], draft[PATH_MAX + 64];
  bool named; // the draft exists under that name
  FILE *stream;
} Replacement;

static bool cannot_write(const char *path, Failure *failure) {
  return refuse(failure, SW_ENVIRONMENT, "cannot write %s: %s", path, strerror(errno));
}

bool folder_make(const char *path, Failure *failure) {
  char above[PATH_MAX];
  for (size_t length = 0; path[length];) {
    length += 1 + strcspn(path + length + 1, "/");
    snprintf(above, sizeof above, "%.*s", (int)length, path);
    if (mkdir(above, 0777) != 0 && errno != EEXIST) return cannot_write(above, failure);
  }
  return true;
}

// Where the file system allows it the draft has no name yet, so that a kill leaves nothing behind.
static bool open_draft(Replacement *replacement) {
  // A symbolic link stays one: the file that it points to is replaced.
  if (!realpath(replacement->path, replacement->target)) {
    if (errno != ENOENT) return false;
    snprintf(replacement->target, sizeof replacement->target, "%s", replacement->path);
  }
  char copy[PATH_MAX];
  memcpy(copy, replacement->target, sizeof copy);
  const char *folder = dirname(copy);
  snprintf(replacement->draft, sizeof replacement->draft, "%s/.stridewise-%d-%lx.part", folder,
           (int)getpid(), (unsigned long)time(NULL));
  const bool can_link = access("/proc/self/fd", X_OK) == 0;
  int file = can_link ? open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666) : -1;
  if (file < 0) {
    file = open(replacement->draft, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
    if (file < 0) return false;
    replacement->named = true;
  }
  replacement->stream = fdopen(file, "w");
  if (!replacement->stream) close(file);
  return replacement->stream != NULL;
}

static bool flushed(FILE *stream) { return fflush(stream) == 0 && !ferror(stream); }

static bool publish_draft(Replacement *replacement) {
  const int file = fileno(replacement->stream);
  if (!flushed(replacement->stream) || fsync(file) != 0) return false;
  struct stat old;
  if (stat(replacement->target, &old) == 0 && fchmod(file, old.st_mode & 0777) != 0) return false;
  if (!replacement->named) {
    char source[64];
    snprintf(source, sizeof source, "/proc/self/fd/%d", file);
    if (linkat(AT_FDCWD, source, AT_FDCWD, replacement->draft, AT_SYMLINK_FOLLOW)) return false;
    replacement->named = true;
  }
  return rename(replacement->draft, replacement->target) == 0;
}

bool file_replace(const char *path, bool (*write)(FILE *, const void *, Failure *),
                  const void *context, Failure *failure) {
  if (strcmp(path, "-") == 0)
    return write(stdout, context, failure) &&
           (flushed(stdout) || cannot_write("standard output", failure));
  Replacement replacement = {.path = path};
  // A pipe or a device is written to, and never replaced.
  struct stat facts;
  const bool special = stat(path, &facts) == 0 && !S_ISREG(facts.st_mode);
  if (special) replacement.stream = fopen(path, "we");
  bool done = (special ? replacement.stream != NULL : open_draft(&replacement)) ||
              cannot_write(path, failure);
  done = done && write(replacement.stream, context, failure);
  if (done && !(special ? flushed(replacement.stream) : publish_draft(&replacement)))
    done = cannot_write(path, failure);
  if (replacement.stream) fclose(replacement.stream);
  if (!done && replacement.named) unlink(replacement.draft);
  return done;
}
