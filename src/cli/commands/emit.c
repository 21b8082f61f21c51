// stridewise emit
#include "cli/commands/compiled.h"

#include <string.h>

// The levels follow, in the order of sw_level.
enum { FORMAT_CUDA, FORMAT_PTX, FORMAT_CUBIN, FIRST_LEVEL };
static const char *const formats[] = {"cuda",     "ptx",  "cubin", "graph", "body",
                                      "schedule", "nest", "code",  NULL};

typedef struct {
  const char *bytes;
  size_t size;
} Image;

static bool write_image(FILE *stream, const void *context, Failure *failure) {
  (void)failure;
  const Image *image = context;
  fwrite(image->bytes, 1, image->size, stream);
  return true;
}

static bool parse_architecture(Invocation *call, int64_t *architecture) {
  const char *text = arguments_find(&call->arguments, "--arch");
  if (!text || (strncmp(text, "sm_", 3) == 0 && parse_integer(text + 3, architecture) &&
                *architecture >= 10 && *architecture < 10000))
    return true;
  return misuse(&call->failure, "--arch takes a name such as sm_90, not `%s`", text);
}

static bool make_image(Invocation *call, sw_inspection *inspection, int format, int architecture,
                       Image *image) {
  *image = (Image){inspection->source, 0};
  if (format == FORMAT_CUDA) return true;
  if (format >= FIRST_LEVEL)
    return CALL(call, sw_inspection_dump(inspection, (sw_level)(format - FIRST_LEVEL),
                                         &image->bytes, &call->error));
  progress_stage(&call->progress, "running NVRTC");
  return CALL(call, sw_inspection_compile(inspection, architecture, format == FORMAT_PTX,
                                          &image->bytes, &image->size, &call->error));
}

static bool emit(Invocation *call) {
  int format = FORMAT_CUDA;
  int64_t architecture = 90;
  if (!arguments_choice(&call->arguments, "--format", formats, &format, &call->failure) ||
      !parse_architecture(call, &architecture))
    return false;
  const char *path = arguments_find(&call->arguments, "-o");
  const bool to_file = path && strcmp(path, "-") != 0;
  if (format == FORMAT_CUBIN && !to_file && (call->json || is_terminal(stdout)))
    return misuse(&call->failure, "a cubin is not text: name a file for it with -o");

  Compiled compiled;
  if (!compile_file(call, arguments_find(&call->arguments, NULL), &compiled)) return false;
  Image image;
  if (!make_image(call, compiled.inspection, format, (int)architecture, &image)) return false;
  progress_stop(&call->progress);
  if (format != FORMAT_CUBIN) image.size = strlen(image.bytes);

  put(call, call->report, "format", json_string(formats[format]));
  put(call, call->report, "bytes", json_integer((json_int_t)image.size));
  if (to_file || !call->json)
    return file_replace(to_file ? path : "-", write_image, &image, &call->failure);
  put(call, call->report, "text", text_json(image.bytes));
  return true;
}

static const Flag flags[] = {
    {"--format", "FORMAT",
     "cuda (default), ptx, cubin; or a level: graph, body, schedule, nest, code", false},
    {"--arch", "sm_NN", "the target of ptx and cubin (default sm_90)", false},
    {"-o", "FILE", "where to write it (default standard output)", false},
    {0},
};

const Command emit_command = {
    .name = "emit",
    .operands = "GRAPH",
    .summary = "Write the verified kernels as CUDA C, PTX or a cubin, or show a level",
    .least_operands = 1,
    .most_operands = 1,
    .flags = {flags, compile_flags},
    .run = emit,
};
