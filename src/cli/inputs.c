#include "inputs.h"

#include "random_data.h"
#include "tensor_file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  Invocation *call;
  const Values *inputs;
  const sw_tensor *storages;
  json_t *origins; // for each input that has been filled, where from
} Filler;

static HostTensor target_of(const Filler *filler, int input) {
  return host_tensor(&filler->inputs->items[input]->layout, filler->storages[input].storage);
}

// The input that a NAME=VALUE names, which must not have been filled yet; or -1.
static int claim_input(const Filler *filler, const char *flag, const char *text, Setting *setting) {
  Failure *failure = &filler->call->failure;
  if (!parse_setting(flag, text, setting, failure)) return -1;
  if (json_object_get(filler->origins, setting->name)) {
    misuse(failure, "%s %s: that input is given twice", flag, text);
    return -1;
  }
  for (int k = 0; k < filler->inputs->count; k++)
    if (strcmp(filler->inputs->items[k]->name, setting->name) == 0) return k;
  misuse(failure, "%s %s: the graph has no input `%s`", flag, text, setting->name);
  return -1;
}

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

static bool fill_scalar(const Filler *filler, const char *text) {
  Setting setting;
  const int input = claim_input(filler, "--scalar", text, &setting);
  if (input < 0) return false;
  const HostTensor target = target_of(filler, input);
  unsigned char element[sizeof(int64_t)];
  if (target.rank > 0)
    return misuse(&filler->call->failure, "--scalar %s: that input has shape %s", text,
                  list_phrase(target.shape, target.rank).text);
  if (!store_number(target.dtype, element, setting.value))
    return misuse(&filler->call->failure, "--scalar %s: that is no value of %s", text,
                  sw_dtype_name(target.dtype));
  host_scatter(&target, 0, 1, element);
  put(filler->call, filler->origins, setting.name, json_string("scalar"));
  return true;
}

static bool fill_from_npy(const Filler *filler, const char *text) {
  Invocation *call = filler->call;
  Setting setting;
  const int input = claim_input(filler, "--input", text, &setting);
  const Contents *file = NULL;
  if (input < 0 || !load_file(call, setting.value, SIZE_MAX, &file)) return false;
  const HostTensor target = target_of(filler, input);
  FileTensor tensor;
  put(call, filler->origins, setting.name, json_string("file"));
  return (npy_read(file, &tensor, &call->failure) &&
          file_tensor_place(&tensor, &target, &call->failure)) ||
         in_context(&call->failure, "%s, for input %s", setting.value, setting.name);
}

static bool fill_from_entry(const Filler *filler, const Safetensors *archive, int index,
                            int *matches) {
  Failure *failure = &filler->call->failure;
  const sw_value *input = filler->inputs->items[index];
  char whole[sizeof(Setting) + sizeof ".storage"];
  snprintf(whole, sizeof whole, "%s.storage", input->name);
  const bool has_values = safetensors_has(archive, input->name);
  const bool has_storage = safetensors_has(archive, whole);
  *matches += has_values || has_storage;
  if (has_values && has_storage)
    return refuse(failure, SW_BAD_DATA, "it has both `%s` and `%s`", input->name, whole);
  // What the command line names takes the place of the archive's entry.
  if (!(has_values || has_storage) || json_object_get(filler->origins, input->name)) return true;
  HostTensor target = target_of(filler, index);
  if (has_storage) target = (HostTensor){target.dtype, 1, {input->storage}, {1}, 0, target.storage};
  const char *name = has_storage ? whole : input->name;
  FileTensor tensor;
  put(filler->call, filler->origins, input->name, json_string("file"));
  return (safetensors_read(archive, name, &tensor, failure) &&
          file_tensor_place(&tensor, &target, failure)) ||
         in_context(failure, "entry `%s`", name);
}

static bool fill_from_archive(const Filler *filler, const char *path) {
  Failure *failure = &filler->call->failure;
  const Contents *file = NULL;
  if (!load_file(filler->call, path, SIZE_MAX, &file)) return false;
  Safetensors archive;
  int matches = 0;
  bool done = safetensors_open(file, &archive, failure);
  for (int k = 0; done && k < filler->inputs->count; k++)
    done = fill_from_entry(filler, &archive, k, &matches);
  if (done && matches == 0 && json_object_size(archive.entries) > 0)
    done = refuse(failure, SW_BAD_DATA, "no entry is named as an input is; the first is `%s`",
                  json_object_iter_key(json_object_iter(archive.entries)));
  json_decref(archive.entries);
  return done || in_context(failure, "%s", path);
}

bool fill_inputs(Invocation *call, const Values *inputs, const sw_tensor *storages, uint64_t seed) {
  const Filler filler = {call, inputs, storages, put(call, call->report, "inputs", json_object())};
  progress_stage(&call->progress, "reading the inputs");
  int cursor = 0;
  for (const char *text; (text = arguments_next(&call->arguments, "--scalar", &cursor));)
    if (!fill_scalar(&filler, text)) return false;
  cursor = 0;
  for (const char *text; (text = arguments_next(&call->arguments, "--input", &cursor));)
    if (!fill_from_npy(&filler, text)) return false;
  const char *archive = arguments_find(&call->arguments, "--inputs");
  if (archive && !fill_from_archive(&filler, archive)) return false;
  for (int k = 0; k < inputs->count; k++) {
    const sw_value *input = inputs->items[k];
    if (json_object_get(filler.origins, input->name)) continue;
    progress_stage(&call->progress, "making up %s", input->name);
    if (!random_fill(input, seed, storages[k].storage, input->storage, &call->progress,
                     &call->failure))
      return false;
    put(call, filler.origins, input->name, json_string("seed"));
  }
  return true;
}
