// The kernel cache in memory: loaded code, shared by all plans with the same text.
#ifndef RUNTIME_MODULES_H
#define RUNTIME_MODULES_H

#include "runtime/disk_cache.h"

typedef struct Module Module;

typedef struct {
  // Runs under the guard of `scratch`, which is freed afterwards.
  sw_status (*load)(Arena *scratch, const void *request, void **handle, Error *error);
  void (*unload)(void *handle);
} ModuleLoader;

// Finds the module or loads it. Of the threads that want one key, one loads and the others wait.
sw_status module_acquire(CacheKey key, const ModuleLoader *loader, const void *request,
                         Module **module, Error *error);
void *module_handle(const Module *module);
// A bounded number of modules stay loaded with no user. NULL is ignored.
void module_release(Module *module);

// How often this process has run a compiler, for tests and benchmarks.
long module_compile_count(void);
void module_count_compile(void);

#endif
