// sw_function: a graph with a cache of plans, for any number of threads.
#include "api/error.h"
#include "api/graph.h"
#include "api/options.h"
#include "api/plan_cache.h"
#include "base/lock.h"
#include "runtime/system.h"

#include <stdlib.h>

struct sw_function {
  const Description *description;
  sw_prepare_options options;
  pthread_rwlock_t lock; // over the rest
  Arena arena;           // which holds the options' dims too
  PlanCache cache;
  Precedents precedents; // in `arena`, and only ever added to, so a copy stays good
  uint64_t additions;    // the clock by which plans age
  sw_status bad_index;   // that an evicted plan had met, and that is still to be reported
  Error bad_index_error;
};

enum { KEY_WORDS_ON_STACK = 256 };

static void lock(sw_function *function, int (*take)(pthread_rwlock_t *)) {
  forks_hold();
  take(&function->lock);
}

static void unlock(sw_function *function) {
  pthread_rwlock_unlock(&function->lock);
  forks_resume();
}

// ---- Finding a plan ----

typedef struct {
  sw_function *function;
  sw_device device;
  const Arguments *arguments;
  Arena arena; // for a long key, and for eviction
  Key key;
  Precedents precedents; // as they were when the plan was not found
  sw_plan *made;         // until the cache owns it
  sw_plan *found;
  PlanCache spare;
  Plans evicted;
} Search;

// Under the lock, so that the plan cannot be evicted first.
static void hold(const sw_function *function, const sw_plan *plan) {
  if (!plan || !plan->tenancy) return;
  plan->tenancy->holds++;
  plan->tenancy->last_use = function->additions;
}

static sw_status find(void *context) {
  Search *search = context;
  const sw_function *function = search->function;
  Key *key = &search->key;
  for (;;) {
    search->found = cache_find(&function->cache, search->device, search->arguments,
                               function->description->inputs.count, search->made, key);
    if (key->count <= key->capacity) break;
    key->capacity = 2 * key->count;
    key->words = NEW(&search->arena, int64_t, key->capacity);
  }
  hold(function, search->found);
  search->precedents = function->precedents;
  return SW_OK;
}

static void make_room(Search *search) {
  sw_function *function = search->function;
  search->evicted =
      cache_evict(&function->cache, function->options.max_plans, &search->spare, &search->arena);
  EACH (plan, search->evicted)
    if (function->bad_index == SW_OK)
      function->bad_index =
          executable_check_indices(&(*plan)->executable, &function->bad_index_error);
}

static sw_status insert(void *context) {
  Search *search = context;
  sw_function *function = search->function;
  TRY(find(search));
  if (search->found) return SW_OK; // another thread was first
  function->cache.arena.guardian = function->arena.guardian = &search->arena;
  search->spare.arena.guardian = &search->arena;
  precedents_extend(&function->arena, &function->precedents, &search->made->precedents);
  if (function->options.max_plans) make_room(search);
  search->found = search->made;
  cache_add(&function->cache, &search->made, &search->key);
  hold(function, search->found);
  function->additions++;
  return SW_OK;
}

// No lock is held while compiling or freeing, so a new shape holds up no warm call.
static sw_status prepare_and_insert(Search *search, Error *error) {
  sw_function *function = search->function;
  PlanRequest request = {function->description, function->options, search->arguments->inputs,
                         .outputs = search->arguments->outputs, .precedents = search->precedents};
  request.options.device = search->device;
  TRY(plan_prepare(&request, &search->made, error));
  sw_status status = function->options.max_plans ? plan_make_evictable(search->made, error) : SW_OK;
  if (status == SW_OK) {
    lock(function, pthread_rwlock_wrlock);
    status = arena_guard(&search->arena, insert, search, error);
    unlock(function);
  }
  sw_plan_free(search->made);
  EACH (plan, search->evicted) sw_plan_free(*plan);
  arena_free(&search->spare.arena);
  return status;
}

static sw_status find_plan(sw_function *function, const Arguments *arguments, int input_count,
                           const sw_plan **plan, Error *error) {
  TRY(request_expect_count("input", function->description->inputs.count, arguments->inputs,
                           input_count, error));
  int64_t words[KEY_WORDS_ON_STACK];
  Search search = {function,
                   request_choose_device(function->options.device, arguments->inputs, input_count),
                   arguments, .key = {.words = words, .capacity = KEY_WORDS_ON_STACK}};
  if (search.device.kind == SW_DEVICE_DEFAULT) search.device = device_default();
  lock(function, pthread_rwlock_rdlock);
  sw_status status = arena_guard(&search.arena, find, &search, error);
  unlock(function);
  if (status == SW_OK && !search.found) status = prepare_and_insert(&search, error);
  arena_free(&search.arena);
  if (status == SW_OK) *plan = search.found;
  return status;
}

// ---- The public functions ----

typedef struct {
  sw_function *function;
  Error *error;
} Creation;

static sw_status keep_dims(void *context) {
  const Creation *creation = context;
  sw_function *function = creation->function;
  sw_prepare_options *options = &function->options;
  sw_named_size *dims = COPY(&function->arena, sw_named_size, options->dims, options->dim_count);
  options->dims = dims;
  for (sw_named_size *dim = dims; dim < dims + options->dim_count; dim++) {
    int place;
    TRY(specialize_find_dim(function->description, dim->name, &place, creation->error));
    dim->name = function->description->dims.items[place].name;
  }
  return SW_OK;
}

sw_status sw_function_create(const sw_graph *graph, const sw_prepare_options *options,
                             sw_function **function, sw_error **error) {
  if (function) *function = NULL;
  if (!graph || !function)
    return error_export_misuse(error, "sw_function_create needs a graph and a function");
  Error failure;
  sw_function *made = malloc(sizeof *made);
  if (!made) return error_export(fail_allocation(&failure, sizeof *made), &failure, error);
  *made = (sw_function){graph_description(graph), .lock = PTHREAD_RWLOCK_INITIALIZER};
  sw_status status = request_import_options(options, &made->options, &failure);
  if (status == SW_OK)
    status = arena_guard(&made->arena, keep_dims, &(Creation){made, &failure}, &failure);
  if (status == SW_OK)
    *function = made;
  else
    sw_function_free(made);
  return error_export(status, &failure, error);
}

void sw_function_free(sw_function *function) {
  if (!function) return;
  EACH (entry, function->cache.entries) sw_plan_free(entry->plan);
  arena_free(&function->cache.arena);
  arena_free(&function->arena);
  pthread_rwlock_destroy(&function->lock);
  free(function);
}

sw_status sw_function_plan(sw_function *function, const sw_tensor *inputs, int input_count,
                           const sw_plan **plan, sw_error **error) {
  if (plan) *plan = NULL;
  if (!function || !plan)
    return error_export_misuse(error, "sw_function_plan needs a function and a plan");
  Error failure;
  const Arguments arguments = {.inputs = inputs};
  return error_export(find_plan(function, &arguments, input_count, plan, &failure), &failure,
                      error);
}

sw_status sw_function_call(sw_function *function, const sw_tensor *inputs, int input_count,
                           sw_tensor *outputs, int output_count, const sw_launch_options *options,
                           const sw_plan **plan, sw_error **error) {
  if (plan) *plan = NULL;
  if (!function) return error_export_misuse(error, "sw_function_call needs a function");
  Error failure;
  Arguments arguments = {.inputs = inputs, .outputs = outputs};
  const sw_plan *found = NULL;
  sw_status status = OPTIONS_IMPORT(sw_launch_options, &arguments.options, options, &failure);
  if (status == SW_OK)
    status = request_expect_count("output", function->description->outputs.count, outputs,
                                  output_count, &failure);
  if (status == SW_OK) status = find_plan(function, &arguments, input_count, &found, &failure);
  if (status == SW_OK) status = plan_launch(found, &arguments, true, &failure);
  if (plan)
    *plan = found;
  else
    sw_plan_release(found);
  return error_export(status, &failure, error);
}

void sw_plan_release(const sw_plan *plan) {
  if (plan && plan->tenancy) plan->tenancy->holds--;
}

sw_status sw_function_check_indices(sw_function *function, sw_error **error) {
  if (!function) return error_export_misuse(error, "sw_function_check_indices needs a function");
  lock(function, pthread_rwlock_wrlock);
  Error failure = function->bad_index_error;
  sw_status status = function->bad_index;
  function->bad_index = SW_OK;
  EACH (entry, function->cache.entries)
    if (status == SW_OK) status = executable_check_indices(&entry->plan->executable, &failure);
  unlock(function);
  return error_export(status, &failure, error);
}
