// A cache of plans. A key has two parts. The first is the device and each input's layout and
// alignment. Any plan with that part tells what else matters, which is the second: the offsets that
// as_strided makes absolute, how written inputs overlap others, and the outputs' alignment.
#include "api/error.h"
#include "api/graph.h"
#include "api/options.h"
#include "api/plan.h"
#include "base/lock.h"
#include "runtime/system.h"

#include <stdlib.h>

struct sw_function {
  const Description *description;
  sw_prepare_options options;
  pthread_rwlock_t lock; // over the rest
  Arena arena;
  VECTOR(sw_plan *) plans;
  Table by_layouts, by_whole_key;
};

enum { KEY_WORDS_ON_STACK = 256 };

// Words past the capacity are counted but not kept, and the caller then tries again with room.
typedef struct {
  int64_t *words;
  size_t count, capacity, layout_count;
} Key;

static void add(Key *key, int64_t word) {
  if (key->count < key->capacity) key->words[key->count] = word;
  key->count++;
}

static void add_layouts(Key *key, sw_device device, const sw_tensor *inputs, int count) {
  add(key, (int64_t)device.kind << 32 | (uint32_t)device.index);
  for (const sw_tensor *input = inputs; input < inputs + count; input++) {
    const sw_layout *layout = &input->layout;
    add(key, (int64_t)layout->rank << 32 | (uint32_t)layout->dtype);
    // One element needs no vector, and a scalar's address changes from call to call.
    if (layout->rank <= 0 || layout->rank > MAX_RANK || !layout->shape) continue;
    add(key, tensor_phase(input) << 1 | !layout->strides);
    for (int axis = 0; axis < layout->rank; axis++) {
      add(key, layout->shape[axis]);
      if (layout->strides) add(key, layout->strides[axis]);
    }
  }
  key->layout_count = key->count;
}

// What as_strided reaches depends on the offset, so there the whole storage stands in for it.
static Span reach(const Parameter *parameter, const sw_tensor *tensor) {
  if (!tensor->storage) return (Span){0, 0};
  if (!parameter->fixed) return argument_span(parameter, tensor);
  return (Span){(uintptr_t)tensor->storage, (uintptr_t)tensor->storage + tensor->storage_bytes};
}

static uintptr_t first_element(const Parameter *parameter, const sw_tensor *tensor) {
  return (uintptr_t)tensor->storage +
         (uintptr_t)tensor->layout.offset * (uintptr_t)parameter->element_bytes;
}

static void add_circumstances(Key *key, const Signature *signature, const Arguments *arguments) {
  const Parameter *parameters = signature->parameters;
  const sw_tensor *inputs = arguments->inputs;
  for (int at = 0; at < signature->input_count; at++) {
    if (parameters[at].fixed) add(key, inputs[at].layout.offset);
    if (parameters[at].fixed || parameters[at].written) add(key, tensor_phase(&inputs[at]));
    if (!parameters[at].written) continue;
    const Span written = reach(&parameters[at], &inputs[at]);
    for (int other = 0; other < signature->input_count; other++) {
      if (other == at || !spans_meet(written, reach(&parameters[other], &inputs[other]))) continue;
      add(key, other);
      add(key, (int64_t)(first_element(&parameters[other], &inputs[other]) -
                         first_element(&parameters[at], &inputs[at])));
    }
    add(key, -1);
  }
  for (int at = signature->input_count; arguments->outputs && at < signature->count; at++) {
    if (parameters[at].derived || !parameters[at].end) continue;
    const uintptr_t phase =
        argument_origin(&parameters[at], argument_tensor(signature, arguments, at)) % VECTOR_BYTES;
    if (phase) add(key, (int64_t)at * VECTOR_BYTES + (int64_t)phase);
  }
}

// Builds the key and looks it up, under the lock. `like` stands in if the cache has no plan with
// these layouts.
static sw_plan *look_up(const sw_function *function, sw_device device, const Arguments *arguments,
                        const sw_plan *like, Key *key) {
  key->count = 0;
  add_layouts(key, device, arguments->inputs, function->description->inputs.count);
  if (key->count > key->capacity) return NULL;
  int place = table_find(&function->by_layouts, key->words, key->count * sizeof(int64_t));
  if (place >= 0) like = function->plans.items[place];
  if (!like) return NULL;
  add_circumstances(key, &like->signature, arguments);
  if (key->count > key->capacity) return NULL;
  place = table_find(&function->by_whole_key, key->words, key->count * sizeof(int64_t));
  return place < 0 ? NULL : function->plans.items[place];
}

typedef struct {
  sw_function *function;
  sw_device device;
  const Arguments *arguments;
  Arena arena; // for a long key
  Key key;
  sw_plan *made; // until the cache owns it
  sw_plan *found;
} Search;

static sw_status find(void *context) {
  Search *search = context;
  Key *key = &search->key;
  for (;;) {
    search->found = look_up(search->function, search->device, search->arguments, search->made, key);
    if (key->count <= key->capacity) return SW_OK;
    key->capacity = 2 * key->count;
    key->words = NEW(&search->arena, int64_t, key->capacity);
  }
}

static sw_status insert(void *context) {
  Search *search = context;
  sw_function *function = search->function;
  TRY(find(search));
  if (search->found) return SW_OK; // another thread was first
  const int place = PUSH(&function->arena, function->plans, search->made);
  search->found = search->made;
  search->made = NULL;
  const Key *key = &search->key;
  table_set(&function->arena, &function->by_layouts, key->words,
            key->layout_count * sizeof(int64_t), place);
  table_set(&function->arena, &function->by_whole_key, key->words, key->count * sizeof(int64_t),
            place);
  return SW_OK;
}

// No lock is held while compiling, so a new shape holds up no warm call.
static sw_status prepare_and_insert(Search *search, Error *error) {
  sw_function *function = search->function;
  PlanRequest request = {function->description, function->options, search->arguments->inputs,
                         search->arguments->outputs};
  request.options.device = search->device;
  TRY(plan_prepare(&request, NULL, &search->made, error));
  search->arena.guardian = &function->arena;
  forks_hold();
  pthread_rwlock_wrlock(&function->lock);
  const sw_status status = arena_guard(&function->arena, insert, search, error);
  pthread_rwlock_unlock(&function->lock);
  forks_resume();
  sw_plan_free(search->made);
  return status;
}

static sw_status find_plan(sw_function *function, const Arguments *arguments, int input_count,
                           const sw_plan **plan, Error *error) {
  TRY(plan_expect_count("input", function->description->inputs.count, arguments->inputs,
                        input_count, error));
  int64_t words[KEY_WORDS_ON_STACK];
  Search search = {function,
                   plan_choose_device(function->options.device, arguments->inputs, input_count),
                   arguments, .key = {.words = words, .capacity = KEY_WORDS_ON_STACK}};
  if (search.device.kind == SW_DEVICE_DEFAULT) search.device = device_default();
  forks_hold();
  pthread_rwlock_rdlock(&function->lock);
  sw_status status = arena_guard(&search.arena, find, &search, error);
  pthread_rwlock_unlock(&function->lock);
  forks_resume();
  if (status == SW_OK && !search.found) status = prepare_and_insert(&search, error);
  arena_free(&search.arena);
  if (status == SW_OK) *plan = search.found;
  return status;
}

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
  sw_status status = plan_import_options(options, &made->options, &failure);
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
  EACH (plan, function->plans) sw_plan_free(*plan);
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
    status = plan_expect_count("output", function->description->outputs.count, outputs,
                               output_count, &failure);
  if (status == SW_OK) status = find_plan(function, &arguments, input_count, &found, &failure);
  if (status == SW_OK) status = plan_launch(found, &arguments, true, &failure);
  if (plan) *plan = found;
  return error_export(status, &failure, error);
}
