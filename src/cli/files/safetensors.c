// A safetensors file is a 64-bit length, a JSON object of that length, and the tensors' bytes.
#include "cli/files/tensor_file.h"

#include "cli/report/report.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_HEADER = 100000000 }; // as the format has it

static const char *const type_names[] = {
    [SW_BOOL] = "BOOL", [SW_U8] = "U8",   [SW_I8] = "I8",          [SW_I16] = "I16",
    [SW_I32] = "I32",   [SW_I64] = "I64", [SW_F16] = "F16",        [SW_BF16] = "BF16",
    [SW_F32] = "F32",   [SW_F64] = "F64", [SW_F8E4M3] = "F8_E4M3", [SW_F8E5M2] = "F8_E5M2",
    [SW_U16] = "U16",   [SW_U32] = "U32", [SW_U64] = "U64",
};
enum { TYPE_COUNT = sizeof type_names / sizeof *type_names };

typedef struct {
  const char *type;
  json_t *shape;
  json_int_t begin, end;
} Entry;

static bool unpack_entry(const Safetensors *archive, const char *name, Entry *entry,
                         Failure *failure) {
  if (json_unpack(json_object_get(archive->entries, name), "{s:s, s:o, s:[II!]}", "dtype",
                  &entry->type, "shape", &entry->shape, "data_offsets", &entry->begin,
                  &entry->end) != 0 ||
      !json_is_array(entry->shape) || entry->begin < 0 || entry->end < entry->begin)
    return refuse(failure, SW_BAD_DATA, "entry `%s` lacks a dtype, a shape or valid data_offsets",
                  name);
  if ((uint64_t)entry->end <= archive->size) return true;
  return refuse(failure, SW_BAD_DATA,
                "the file is cut short: entry `%s` ends at byte %" PRId64 " of %zu", name,
                (int64_t)entry->end, archive->size);
}

static int by_place(const void *left, const void *right) {
  const Entry *a = left, *b = right;
  if (a->begin != b->begin) return a->begin < b->begin ? -1 : 1;
  return (a->end > b->end) - (a->end < b->end);
}

// The format wants every byte in exactly one entry.
static bool check_places(const Safetensors *archive, Entry *entries, Failure *failure) {
  size_t count = 0;
  for (void *item = json_object_iter(archive->entries); item;
       item = json_object_iter_next(archive->entries, item))
    if (!unpack_entry(archive, json_object_iter_key(item), &entries[count++], failure))
      return false;
  qsort(entries, count, sizeof *entries, by_place);
  json_int_t covered = 0;
  size_t k = 0;
  while (k < count && entries[k].begin == covered) covered = entries[k++].end;
  if (k == count && (size_t)covered == archive->size) return true;
  return refuse(failure, SW_BAD_DATA, "the entries overlap or leave a gap at byte %" PRId64,
                (int64_t)covered);
}

bool safetensors_open(const Contents *file, Safetensors *archive, Failure *failure) {
  *archive = (Safetensors){0};
  uint64_t length = 0;
  if (file->size < sizeof length)
    return refuse(failure, SW_BAD_DATA, "%zu bytes are too few for a safetensors file", file->size);
  if (memcmp(file->bytes, "\x93NUMPY", 6) == 0)
    return refuse(failure, SW_BAD_DATA, "this is a .npy file: give it as --input NAME=FILE");
  memcpy(&length, file->bytes, sizeof length);
  if (length > LONGEST_HEADER || length > file->size - sizeof length)
    return refuse(failure, SW_BAD_DATA,
                  "not a whole safetensors file: it has %zu bytes, and claims a header of %" PRIu64,
                  file->size, length);
  json_error_t problem = {0};
  archive->entries = json_loadb((const char *)file->bytes + sizeof length, length,
                                JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &problem);
  if (!archive->entries && json_error_code(&problem) == json_error_out_of_memory)
    return refuse(failure, SW_ENVIRONMENT, "out of memory");
  if (!json_is_object(archive->entries))
    return refuse(failure, SW_BAD_DATA, "the safetensors header is no JSON object: %s",
                  archive->entries ? "it is an array" : problem.text);
  json_object_del(archive->entries, "__metadata__");
  archive->data = file->bytes + sizeof length + length;
  archive->size = file->size - sizeof length - length;
  Entry *entries = calloc(json_object_size(archive->entries) + 1, sizeof *entries);
  if (!entries) return refuse(failure, SW_ENVIRONMENT, "out of memory");
  const bool sound = check_places(archive, entries, failure);
  free(entries);
  return sound;
}

bool safetensors_has(const Safetensors *archive, const char *name) {
  return json_object_get(archive->entries, name) != NULL;
}

bool safetensors_read(const Safetensors *archive, const char *name, FileTensor *tensor,
                      Failure *failure) {
  Entry entry = {.type = ""};
  if (!unpack_entry(archive, name, &entry, failure)) return false;
  int dtype = 0;
  while (dtype < TYPE_COUNT && strcmp(entry.type, type_names[dtype]) != 0) dtype++;
  if (dtype == TYPE_COUNT)
    return refuse(failure, SW_BAD_DATA, "no dtype of a graph matches `%s`", entry.type);
  const size_t rank = json_array_size(entry.shape);
  if (rank > HOST_MAX_RANK)
    return refuse(failure, SW_BAD_DATA, "rank %zu is above %d", rank, HOST_MAX_RANK);
  *tensor = (FileTensor){.values = {.dtype = (sw_dtype)dtype, .rank = (int)rank}};
  for (size_t axis = 0; axis < rank; axis++) {
    const json_t *size = json_array_get(entry.shape, axis);
    if (!json_is_integer(size) || json_integer_value(size) < 0)
      return refuse(failure, SW_BAD_DATA, "axis %zu of the shape is not a size", axis);
    tensor->values.shape[axis] = json_integer_value(size);
  }
  return file_tensor_attach(tensor, archive->data + entry.begin, (size_t)(entry.end - entry.begin),
                            false, failure);
}

typedef struct {
  const NamedTensor *tensors;
  int *order, count; // those to write
  char *header;
} Writing;

static json_t *describe_entry(const HostTensor *values, json_int_t *place) {
  json_t *shape = json_array();
  int failed = 0;
  for (int axis = 0; axis < values->rank; axis++)
    failed |= json_array_append_new(shape, json_integer(values->shape[axis]));
  if (failed) {
    json_decref(shape);
    return NULL;
  }
  const json_int_t begin = *place;
  *place += host_count(values) * (json_int_t)sw_dtype_size(values->dtype);
  return json_pack("{s:s, s:o, s:[II]}", "dtype", type_names[values->dtype], "shape", shape,
                   "data_offsets", begin, *place);
}

// Wider elements go first, so that every tensor is aligned for a reader that maps the file.
static bool lay_out(Writing *writing, int total) {
  json_t *header = json_object();
  json_int_t place = 0;
  int failed = 0;
  for (size_t size = sizeof(int64_t); size > 0; size /= 2)
    for (int k = 0; k < total; k++) {
      const NamedTensor *tensor = &writing->tensors[k];
      if (sw_dtype_size(tensor->values.dtype) != size || json_object_get(header, tensor->name))
        continue;
      failed |= json_object_set_new(header, tensor->name, describe_entry(&tensor->values, &place));
      writing->order[writing->count++] = k;
    }
  if (!failed) writing->header = json_to_text(header, JSON_COMPACT);
  json_decref(header);
  return writing->header != NULL;
}

static bool write_file(FILE *stream, const void *context, Failure *failure) {
  (void)failure;
  const Writing *writing = context;
  const uint64_t length = (strlen(writing->header) + 7) / 8 * 8;
  fwrite(&length, sizeof length, 1, stream);
  fprintf(stream, "%-*s", (int)length, writing->header);
  for (int k = 0; k < writing->count; k++)
    write_elements(stream, &writing->tensors[writing->order[k]].values);
  return true;
}

bool safetensors_write(const char *path, const NamedTensor *tensors, int count, Failure *failure) {
  for (int k = 0; k < count; k++)
    if (strcmp(tensors[k].name, "__metadata__") == 0)
      return refuse(failure, SW_BAD_DATA, "safetensors reserves the name `__metadata__`");
  Writing writing = {.tensors = tensors, .order = calloc((size_t)count + 1, sizeof(int))};
  const bool done = writing.order && lay_out(&writing, count)
                        ? file_replace(path, write_file, &writing, failure)
                        : refuse(failure, SW_ENVIRONMENT, "out of memory");
  free(writing.header);
  free(writing.order);
  return done;
}
