// Reading files whole, and replacing them only once complete. A path of "-" is a standard stream.
#ifndef CLI_FILES_FILES_H
#define CLI_FILES_FILES_H

#include "cli/failure.h"

#include <stdio.h>

typedef struct {
  unsigned char *bytes; // read-only
  size_t size;
  bool mapped;
} Contents;

// A regular file is mapped, so its size costs nothing. Anything else is read, and is a `limit`
// error past `most` bytes. The caller frees `contents`, on failure too.
bool contents_read(const char *path, size_t most, Contents *contents, Failure *failure);
void contents_free(Contents *contents);

// Has `write` fill a new file, which then takes the place of `path`. If anything fails, or the
// process is killed, `path` stays as it was. `write` need not check its stream for errors.
bool file_replace(const char *path, bool (*write)(FILE *, const void *, Failure *),
                  const void *context, Failure *failure);

// Makes a folder, and those above it, where they are missing.
bool folder_make(const char *path, Failure *failure);

#endif
