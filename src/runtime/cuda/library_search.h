// Finds the copies of one of NVIDIA's libraries that a machine has.
#ifndef RUNTIME_CUDA_LIBRARY_SEARCH_H
#define RUNTIME_CUDA_LIBRARY_SEARCH_H

#include <limits.h>
#include <stdbool.h>

enum { MAX_LIBRARY_COPIES = 12 };

// It starts zeroed but for the first two members. Threads may share it.
typedef struct {
  const char *stem;  // "libnvrtc"
  bool loaded_first; // prefer a copy that the process has loaded
  int places_searched, count;
  char paths[MAX_LIBRARY_COPIES][PATH_MAX];
} LibrarySearch;

// The path of copy number `choice`, or NULL past the last. It searches no further than it must.
const char *library_search_path(LibrarySearch *search, int choice);

// Loads the library with this stem from the folder of `path`, if there is one.
void library_load_beside(const char *path, const char *stem);

#endif
