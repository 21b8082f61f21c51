#include "runtime/cuda/library_search.h"

#include "base/lock.h"
#include "base/vector.h"
#include "runtime/system.h"

#include <dlfcn.h>
#include <glob.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

// The loader is asked for these by name. A search of a folder finds later ones too.
enum { OLDEST_MAJOR = 12, NEWEST_MAJOR = 14 };

static int folder_length(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? (int)(slash - path) : 0;
}

// Links are followed, so that a file counts once however it is reached.
static void add(LibrarySearch *search, const char *path) {
  if (search->count == MAX_LIBRARY_COPIES || !realpath(path, search->paths[search->count])) return;
  int first = 0;
  while (strcmp(search->paths[first], search->paths[search->count]) != 0) first++;
  search->count += first == search->count;
}

// Adds the copies in the folders that the pattern matches, later versions first.
PRINTF_LIKE(2, 3) static void add_folders(LibrarySearch *search, const char *format, ...) {
  char folders[PATH_MAX], pattern[PATH_MAX + NAME_MAX];
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(folders, sizeof folders, format, arguments);
  va_end(arguments);
  (void)snprintf(pattern, sizeof pattern, "%s/%s.so.[1-9][0-9]", folders, search->stem);
  glob_t matches = {0};
  if (!glob(pattern, GLOB_BRACE, NULL, &matches))
    for (size_t at = matches.gl_pathc; at-- > 0;) add(search, matches.gl_pathv[at]);
  globfree(&matches);
}

static void ask_loader(LibrarySearch *search, int flags) {
  for (int major = NEWEST_MAJOR; major >= OLDEST_MAJOR; major--) {
    char file[NAME_MAX];
    (void)snprintf(file, sizeof file, "%s.so.%d", search->stem, major);
    void *handle = dlopen(file, RTLD_LAZY | flags);
    struct link_map *map;
    if (handle && !dlinfo(handle, RTLD_DI_LINKMAP, &map)) add(search, map->l_name);
  }
}

// ---- The places, in order ----

static void in_process(LibrarySearch *search) {
  if (search->loaded_first) ask_loader(search, RTLD_NOLOAD);
}

static void in_chosen_toolkits(LibrarySearch *search) {
  const char *roots[] = {system_setting("CUDA_HOME"), system_setting("CUDA_PATH"),
                         "/usr/local/cuda"};
  for (int at = 0; at < COUNT_OF(roots); at++)
    if (roots[at]) add_folders(search, "%s/{lib,lib64}", roots[at]);
}

// The loader would not look here for a name of which it has already loaded another copy.
static void in_library_path(LibrarySearch *search) {
  for (const char *at = system_setting("LD_LIBRARY_PATH"); at && *at; at += *at == ':') {
    const size_t length = strcspn(at, ":");
    if (length) add_folders(search, "%.*s", (int)length, at);
    at += length;
  }
}

static void by_loader(LibrarySearch *search) { ask_loader(search, 0); }

// NVIDIA's wheels lie beside our own package, or else in the active Python environment.
static void in_wheels(LibrarySearch *search) {
  Dl_info own;
  if (dladdr(search, &own) && own.dli_fname && own.dli_fname[0] == '/')
    add_folders(search, "%.*s/{../..,..}/nvidia/*/lib", folder_length(own.dli_fname),
                own.dli_fname);
  const char *roots[] = {system_setting("VIRTUAL_ENV"), system_setting("CONDA_PREFIX")};
  for (int at = 0; at < COUNT_OF(roots); at++)
    if (roots[at]) add_folders(search, "%s/lib/python3*/site-packages/nvidia/*/lib", roots[at]);
}

static void in_other_toolkits(LibrarySearch *search) {
  add_folders(search, "/usr/local/cuda-*/lib64");
}

const char *library_search_path(LibrarySearch *search, int choice) {
  static void (*const places[])(LibrarySearch *) = {
      in_process, in_chosen_toolkits, in_library_path, by_loader, in_wheels, in_other_toolkits};
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  lock_take(&lock);
  // After a search that found nothing, the caller may have installed the library.
  if (!search->count) search->places_searched = 0;
  while (search->count <= choice && search->places_searched < COUNT_OF(places))
    places[search->places_searched++](search);
  const char *path = choice < search->count ? search->paths[choice] : NULL;
  lock_release(&lock);
  return path;
}

void library_load_beside(const char *path, const char *stem) {
  char pattern[PATH_MAX + NAME_MAX];
  (void)snprintf(pattern, sizeof pattern, "%.*s/%s.so.*", folder_length(path), path, stem);
  glob_t matches = {0};
  if (!glob(pattern, 0, NULL, &matches)) (void)dlopen(matches.gl_pathv[0], RTLD_LAZY);
  globfree(&matches);
}
