#include "runtime/modules.h"

#include "base/lock.h"
#include "runtime/system.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { MAX_IDLE = 128 };

struct Module {
  Module *next;
  CacheKey key;
  const ModuleLoader *loader;
  int users;
  pthread_mutex_t loading;
  void *handle; // NULL until it is loaded
};

// A list, last used first: a walk along it is nothing beside the rest of preparing a plan.
static Module *modules;
static pthread_mutex_t modules_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_long compile_count;

long module_compile_count(void) { return compile_count; }
void module_count_compile(void) { compile_count++; }
void *module_handle(const Module *module) { return module->handle; }

static Module *find_or_add(CacheKey key, const ModuleLoader *loader) {
  Module **link = &modules;
  while (*link && ((*link)->key.low != key.low || (*link)->key.high != key.high))
    link = &(*link)->next;
  Module *module = *link;
  if (module) {
    *link = module->next;
  } else {
    module = malloc(sizeof *module);
    if (!module) return NULL;
    *module = (Module){.key = key, .loader = loader, .loading = PTHREAD_MUTEX_INITIALIZER};
  }
  module->next = modules;
  module->users++;
  return modules = module;
}

typedef struct {
  Arena scratch;
  Module *module;
  const void *request;
  Error *error;
} Load;

static sw_status load(void *context) {
  Load *job = context;
  void *handle = NULL;
  TRY(job->module->loader->load(&job->scratch, job->request, &handle, job->error));
  job->module->handle = handle;
  return SW_OK;
}

sw_status module_acquire(CacheKey key, const ModuleLoader *loader, const void *request,
                         Module **module, Error *error) {
  lock_take(&modules_lock);
  Module *found = find_or_add(key, loader);
  lock_release(&modules_lock);
  if (!found) return fail_allocation(error, sizeof *found);

  Load job = {.module = found, .request = request, .error = error};
  lock_take(&found->loading);
  const sw_status status = found->handle ? SW_OK : arena_guard(&job.scratch, load, &job, error);
  lock_release(&found->loading);
  arena_free(&job.scratch);
  if (status == SW_OK)
    *module = found;
  else
    module_release(found);
  return status;
}

// Takes out of the list a module that failed to load, or the oldest of too many idle ones.
static Module *take_surplus(void) {
  int idle = 0;
  for (Module **link = &modules; *link; link = &(*link)->next) {
    Module *module = *link;
    if (module->users || (module->handle && ++idle <= MAX_IDLE)) continue;
    *link = module->next;
    return module;
  }
  return NULL;
}

void module_release(Module *module) {
  if (!module) return;
  lock_take(&modules_lock);
  Module *surplus = --module->users ? NULL : take_surplus();
  lock_release(&modules_lock);
  if (!surplus) return;
  forks_hold(); // the system's loader has state of its own
  if (surplus->handle) surplus->loader->unload(surplus->handle);
  forks_resume();
  pthread_mutex_destroy(&surplus->loading);
  free(surplus);
}
