#include "cli/files/inputs.h"

#include "cli/files/random_data.h"
#include "cli/files/tensor_file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef enum { FROM_SEED, FROM_SCALAR, FROM_NPY, FROM_ENTRY, FROM_STORAGE_ENTRY } Origin;

struct Given {
  const char *name;
  Origin origin;
  const char *text; // the number, or the file's path
  FileTensor tensor;
};

// Says which file, and which part of it, a failure is about.
static bool blame_file(Failure *failure, const Given *given) {
  if (given->origin == FROM_NPY)
    return in_context(failure, "%s, for input %s", given->text, given->name);
  return in_context(failure, "%s: entry `%s%s`", given->text, given->name,
                    given->origin == FROM_STORAGE_ENTRY ? ".storage" : "");
}

// ---- Reading, which comes before the sizes are known ----

typedef struct {
  Invocation *call;
  Given *given;
  int count;
} Reader;

static Given *find_input(const Reader *reader, const char *name) {
  for (Given *given = reader->given; given < reader->given + reader->count; given++)
    if (strcmp(given->name, name) == 0) return given;
  return NULL;
}

// The input that a NAME=VALUE names, which must not have been given yet; or NULL.
static Given *claim_input(const Reader *reader, const char *flag, const char *text, Origin origin) {
  Failure *failure = &reader->call->failure;
  Setting setting;
  if (!parse_setting(flag, text, &setting, failure)) return NULL;
  Given *given = find_input(reader, setting.name);
  if (!given) {
    misuse(failure, "%s %s: the graph has no input `%s`", flag, text, setting.name);
    return NULL;
  }
  if (given->origin != FROM_SEED) {
    misuse(failure, "%s %s: that input is given twice", flag, text);
    return NULL;
  }
  given->origin = origin;
  given->text = setting.value;
  return given;
}

static bool read_npy(const Reader *reader, const char *text) {
  Failure *failure = &reader->call->failure;
  Given *given = claim_input(reader, "--input", text, FROM_NPY);
  const Contents *file = NULL;
  return given && load_file(reader->call, given->text, SIZE_MAX, &file) &&
         (npy_read(file, &given->tensor, failure) || blame_file(failure, given));
}

static bool read_entry(const Reader *reader, const Safetensors *archive, const char *path,
                       Given *given, int *matches) {
  Failure *failure = &reader->call->failure;
  char whole[sizeof(Setting) + sizeof ".storage"];
  snprintf(whole, sizeof whole, "%s.storage", given->name);
  const bool has_values = safetensors_has(archive, given->name);
  // An input may itself be named `x.storage`, and the entry is then that one's.
  const bool has_storage = safetensors_has(archive, whole) && !find_input(reader, whole);
  *matches += has_values || has_storage;
  if (has_values && has_storage)
    return refuse(failure, SW_BAD_DATA, "%s: it has both `%s` and `%s`", path, given->name, whole);
  // What the command line names takes the place of the archive's entry.
  if (!(has_values || has_storage) || given->origin != FROM_SEED) return true;
  given->origin = has_storage ? FROM_STORAGE_ENTRY : FROM_ENTRY;
  given->text = path;
  return safetensors_read(archive, has_storage ? whole : given->name, &given->tensor, failure) ||
         blame_file(failure, given);
}

static bool read_archive(const Reader *reader, const char *path) {
  Failure *failure = &reader->call->failure;
  const Contents *file = NULL;
  if (!load_file(reader->call, path, SIZE_MAX, &file)) return false;
  Safetensors archive;
  int matches = 0;
  bool done = safetensors_open(file, &archive, failure) || in_context(failure, "%s", path);
  for (int k = 0; done && k < reader->count; k++)
    done = read_entry(reader, &archive, path, &reader->given[k], &matches);
  if (done && matches == 0 && json_object_size(archive.entries) > 0)
    done = refuse(failure, SW_BAD_DATA, "%s: no entry is named as an input is; the first is `%s`",
                  path, json_object_iter_key(json_object_iter(archive.entries)));
  json_decref(archive.entries);
  return done;
}

// A size that --dim sets stays, so a file that disagrees is refused when it is placed.
static bool fit_sizes(const Reader *reader, sw_graph *graph) {
  Invocation *call = reader->call;
  const int kept_count = arguments_count(&call->arguments, "--dim");
  Setting *settings = allocate(call, (size_t)kept_count, sizeof *settings);
  const char **kept = allocate(call, (size_t)kept_count, sizeof *kept);
  sw_layout *layouts = allocate(call, (size_t)reader->count, sizeof *layouts);
  if (!settings || !kept || !layouts) return false;
  for (int k = 0, cursor = 0; k < kept_count; k++) {
    const char *text = arguments_next(&call->arguments, "--dim", &cursor);
    if (!parse_setting("--dim", text, &settings[k], &call->failure)) return false;
    kept[k] = settings[k].name;
  }
  for (int k = 0; k < reader->count; k++) {
    const Given *given = &reader->given[k];
    const bool shaped = given->origin == FROM_NPY || given->origin == FROM_ENTRY;
    const HostTensor *values = &given->tensor.values;
    layouts[k] = (sw_layout){.rank = shaped ? values->rank : -1, .shape = values->shape};
  }
  if (CALL(call, sw_graph_fit_sizes(graph, layouts, kept, kept_count, &call->error))) return true;
  if (call->failure.status != SW_LAYOUT_MISMATCH) return false;
  call->failure.status = SW_BAD_DATA;
  for (const Given *given = reader->given; given < reader->given + reader->count; given++)
    if (strcmp(given->name, call->failure.node) == 0) return blame_file(&call->failure, given);
  return false;
}

bool read_inputs(Invocation *call, sw_graph *graph, Given **given) {
  Reader reader = {.call = call};
  while (sw_graph_input_name(graph, reader.count)) reader.count++;
  *given = reader.given = allocate(call, (size_t)reader.count, sizeof(Given));
  if (!reader.given) return false;
  for (int k = 0; k < reader.count; k++) reader.given[k].name = sw_graph_input_name(graph, k);

  progress_stage(&call->progress, "reading the inputs");
  int cursor = 0;
  for (const char *text; (text = arguments_next(&call->arguments, "--scalar", &cursor));)
    if (!claim_input(&reader, "--scalar", text, FROM_SCALAR)) return false;
  cursor = 0;
  for (const char *text; (text = arguments_next(&call->arguments, "--input", &cursor));)
    if (!read_npy(&reader, text)) return false;
  const char *archive = arguments_find(&call->arguments, "--inputs");
  return (!archive || read_archive(&reader, archive)) && fit_sizes(&reader, graph);
}

// ---- Filling the storages ----

// Whether `text` is a number that the element's type can hold.
static bool store_number(sw_dtype dtype, void *element, const char *text) {
  if (is_real(dtype)) {
    char *end = NULL;
    const double real = strtod(text, &end);
    store_real(dtype, element, real);
    const double stored = load_real(dtype, element);
    const bool representable =
        isfinite(real) ? fabs(stored - real) <= fabs(real) / 8 + 0x1p-9 : !isfinite(stored);
    return !*end && representable;
  }
  int64_t integer = strcmp(text, "true") == 0;
  const bool word = dtype == SW_BOOL && (integer || strcmp(text, "false") == 0);
  if (!word && !parse_integer(text, &integer)) return false;
  store_integer(dtype, element, integer);
  return load_integer(dtype, element) == integer && (dtype != SW_BOOL || integer <= 1);
}

static bool fill_scalar(const Given *given, const HostTensor *target, Failure *failure) {
  unsigned char element[sizeof(int64_t)];
  if (target->rank > 0)
    return misuse(failure, "--scalar %s=%s: that input has shape %s", given->name, given->text,
                  list_phrase(target->shape, target->rank).text);
  if (!store_number(target->dtype, element, given->text))
    return misuse(failure, "--scalar %s=%s: that is no value of %s", given->name, given->text,
                  sw_dtype_name(target->dtype));
  host_scatter(target, 0, 1, element);
  return true;
}

static bool fill_input(Invocation *call, const Given *given, const sw_value *input, void *storage,
                       uint64_t seed) {
  Failure *failure = &call->failure;
  if (given->origin == FROM_SEED) {
    progress_stage(&call->progress, "making up %s", input->name);
    return random_fill(input, seed, storage, input->storage, &call->progress, failure);
  }
  HostTensor target = host_tensor(&input->layout, storage);
  if (given->origin == FROM_SCALAR) return fill_scalar(given, &target, failure);
  if (given->origin == FROM_STORAGE_ENTRY)
    target = (HostTensor){target.dtype, 1, {input->storage}, {1}, 0, storage};
  progress_stage(&call->progress, "reading %s", input->name);
  return file_tensor_place(&given->tensor, &target, failure) || blame_file(failure, given);
}

bool fill_inputs(Invocation *call, const Given *given, const Values *inputs,
                 const sw_tensor *storages, uint64_t seed) {
  json_t *origins = put(call, call->report, "inputs", json_object());
  for (int k = 0; k < inputs->count; k++) {
    if (!fill_input(call, &given[k], inputs->items[k], storages[k].storage, seed)) return false;
    const Origin origin = given[k].origin;
    put(call, origins, given[k].name,
        json_string(origin == FROM_SEED     ? "seed"
                    : origin == FROM_SCALAR ? "scalar"
                                            : "file"));
  }
  return true;
}
