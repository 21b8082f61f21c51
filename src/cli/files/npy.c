// A .npy file is a magic string, a version, a length, a Python dictionary, and the elements.
#include "cli/files/tensor_file.h"

#include <string.h>

typedef struct {
  const char *at, *end;
} Cursor;

typedef struct {
  char text[32];
} Word;

static bool is_blank(char c) { return c == ' ' || c == '\n' || c == '\t' || c == '\r'; }

static void skip_blanks(Cursor *cursor) {
  while (cursor->at < cursor->end && is_blank(*cursor->at)) cursor->at++;
}

static bool take(Cursor *cursor, const char *token) {
  skip_blanks(cursor);
  const size_t length = strlen(token);
  if ((size_t)(cursor->end - cursor->at) < length || memcmp(cursor->at, token, length) != 0)
    return false;
  cursor->at += length;
  return true;
}

static bool take_string(Cursor *cursor, Word *word) {
  if (!take(cursor, "'") && !take(cursor, "\"")) return false;
  const char *close = memchr(cursor->at, cursor->at[-1], (size_t)(cursor->end - cursor->at));
  if (!close || (size_t)(close - cursor->at) >= sizeof word->text) return false;
  *word = (Word){0};
  memcpy(word->text, cursor->at, (size_t)(close - cursor->at));
  cursor->at = close + 1;
  return true;
}

static bool take_size(Cursor *cursor, int64_t *size) {
  skip_blanks(cursor);
  const char *start = cursor->at;
  for (*size = 0; cursor->at < cursor->end && *cursor->at >= '0' && *cursor->at <= '9';)
    if (__builtin_mul_overflow(*size, 10, size) ||
        __builtin_add_overflow(*size, *cursor->at++ - '0', size))
      return false;
  if (cursor->at == start) return false;
  take(cursor, "L"); // Python 2 wrote long integers so
  return true;
}

static bool take_shape(Cursor *cursor, HostTensor *values) {
  if (!take(cursor, "(")) return false;
  while (!take(cursor, ")")) {
    if (values->rank == HOST_MAX_RANK || !take_size(cursor, &values->shape[values->rank++]))
      return false;
    if (!take(cursor, ",")) return take(cursor, ")");
  }
  return true;
}

// A header may have any spelling that numpy.dtype takes, as on a machine of 64 bits.
static bool set_type(FileTensor *tensor, const char *description, Failure *failure) {
  static const char *const spellings[][9] = {
      [SW_BOOL] = {"b1", "?", "bool", "bool_"},
      [SW_U8] = {"u1", "B", "uint8", "ubyte", "V1"},
      [SW_I8] = {"i1", "b", "int8", "byte"},
      [SW_I16] = {"i2", "h", "int16", "short", "V2"},
      [SW_I32] = {"i4", "i", "int32", "intc"},
      [SW_I64] = {"i8", "l", "q", "int64", "int", "long", "longlong", "intp"},
      [SW_F16] = {"f2", "e", "float16", "half"},
      [SW_BF16] = {"bfloat16"},
      [SW_F32] = {"f4", "f", "float32", "single"},
      [SW_F64] = {"f8", "d", "float64", "double", "float"},
      [SW_F8E4M3] = {"float8_e4m3fn"},
      [SW_F8E5M2] = {"f1", "float8_e5m2"},
      [SW_U16] = {"u2", "H", "uint16", "ushort"},
      [SW_U32] = {"u4", "I", "uint32", "uintc"},
      [SW_U64] = {"u8", "L", "Q", "uint64", "uint", "ulong", "ulonglong", "uintp"},
  };
  const char *code = description + (*description && strchr("<>|=", *description));
  for (size_t dtype = 0; dtype < sizeof spellings / sizeof *spellings; dtype++)
    for (const char *const *spelling = spellings[dtype]; *spelling; spelling++) {
      if (strcmp(code, *spelling) != 0) continue;
      tensor->values.dtype = (sw_dtype)dtype;
      tensor->big_endian = *description == '>';
      tensor->untyped = *code == 'V';
      return true;
    }
  return refuse(failure, SW_BAD_DATA, "no dtype of a graph matches NumPy's `%s`", description);
}

static bool read_header(Cursor *cursor, FileTensor *tensor, bool *column_major, Failure *failure) {
  bool typed = false, ordered = false, shaped = false, well_formed = take(cursor, "{");
  while (well_formed && !take(cursor, "}")) {
    Word key, description;
    well_formed = take_string(cursor, &key) && take(cursor, ":");
    if (!well_formed) break;
    if (!typed && strcmp(key.text, "descr") == 0) {
      typed = take_string(cursor, &description);
      if (!typed) return refuse(failure, SW_BAD_DATA, "the .npy elements are not plain numbers");
      if (!set_type(tensor, description.text, failure)) return false;
    } else if (!ordered && strcmp(key.text, "fortran_order") == 0) {
      *column_major = take(cursor, "True");
      well_formed = ordered = *column_major || take(cursor, "False");
    } else if (!shaped && strcmp(key.text, "shape") == 0) {
      shaped = take_shape(cursor, &tensor->values);
      if (!shaped)
        return refuse(failure, SW_BAD_DATA, "the .npy shape is not a tuple of at most %d sizes",
                      HOST_MAX_RANK);
    } else {
      well_formed = false;
    }
    take(cursor, ",");
  }
  skip_blanks(cursor);
  if (well_formed && typed && ordered && shaped && cursor->at == cursor->end) return true;
  return refuse(failure, SW_BAD_DATA,
                "the .npy header is not a dictionary of descr, fortran_order and shape");
}

bool npy_read(const Contents *file, FileTensor *tensor, Failure *failure) {
  *tensor = (FileTensor){0};
  if (file->size < 8 || memcmp(file->bytes, "\x93NUMPY", 6) != 0)
    return refuse(failure, SW_BAD_DATA, "not a .npy file: it does not start with \\x93NUMPY");
  const int version = file->bytes[6];
  if (version < 1 || version > 3)
    return refuse(failure, SW_BAD_DATA, ".npy version %d is unknown; 1 to 3 are read", version);
  const size_t start = version == 1 ? 10 : 12;
  uint32_t length = 0;
  if (file->size >= start) memcpy(&length, file->bytes + 8, start - 8);
  if (file->size < start || length > file->size - start)
    return refuse(failure, SW_BAD_DATA, "the file ends inside its .npy header");
  unsigned char *data = file->bytes + start + length;
  Cursor cursor = {(const char *)file->bytes + start, (const char *)data};
  bool column_major = false;
  return read_header(&cursor, tensor, &column_major, failure) &&
         file_tensor_attach(tensor, data, file->size - start - length, column_major, failure);
}

// What NumPy writes for each dtype. It has no bf16 or 8-bit reals, so it saves those untyped.
static const char *const written_types[] = {
    [SW_BOOL] = "|b1",   [SW_U8] = "|u1",     [SW_I8] = "|i1",   [SW_I16] = "<i2", [SW_I32] = "<i4",
    [SW_I64] = "<i8",    [SW_F16] = "<f2",    [SW_BF16] = "|V2", [SW_F32] = "<f4", [SW_F64] = "<f8",
    [SW_F8E4M3] = "|V1", [SW_F8E5M2] = "|V1", [SW_U16] = "<u2",  [SW_U32] = "<u4", [SW_U64] = "<u8",
};

static bool write_file(FILE *stream, const void *context, Failure *failure) {
  (void)failure;
  enum { PREFIX_BYTES = 10, ALIGNMENT = 64 };
  const HostTensor *values = context;
  const Phrase shape = list_phrase(values->shape, values->rank);
  char header[sizeof shape + 64];
  // The list becomes a tuple, which needs a comma after a lone size.
  const int used = snprintf(header, sizeof header,
                            "{'descr': '%s', 'fortran_order': False, 'shape': (%.*s%s), }",
                            written_types[values->dtype], (int)strlen(shape.text) - 2,
                            shape.text + 1, values->rank == 1 ? "," : "");
  // Spaces and a newline pad it, so that the elements are aligned.
  const int length = (PREFIX_BYTES + used) / ALIGNMENT * ALIGNMENT + ALIGNMENT - PREFIX_BYTES;
  fprintf(stream, "\x93NUMPY%c%c%c%c%-*s\n", 1, 0, length & 0xff, length >> 8, length - 1, header);
  write_elements(stream, values);
  return true;
}

bool npy_write(const char *path, const HostTensor *values, Failure *failure) {
  return file_replace(path, write_file, values, failure);
}
