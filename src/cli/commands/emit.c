// stridewise emit
#include "cli/commands/compiled.h"

#include <string.h>

// In the order of sw_format.
static const char *const formats[] = {"cuda",     "ptx",  "cubin", "graph", "body",
                                      "schedule", "nest", "code",  NULL};

typedef struct {
  const char *bytes;
  size_t size;
} Emitted;

static bool write_emitted(FILE *stream, const void *context, Failure *failure) {
  (void)failure;
  const Emitted *emitted = context;
  fwrite(emitted->bytes, 1, emitted->size, stream);
  return true;
}

static bool emit(Invocation *call) {
  int format = SW_FORMAT_CUDA;
  if (!arguments_choice(&call->arguments, "--format", formats, &format, &call->failure))
    return false;
  const char *path = arguments_find(&call->arguments, "-o");
  const bool to_file = path && strcmp(path, "-") != 0;
  if (format == SW_FORMAT_CUBIN && !to_file && (call->json || is_terminal(stdout)))
    return misuse(&call->failure, "a cubin is not text: name a file for it with -o");

  Compiled compiled;
  if (!compile_file(call, arguments_find(&call->arguments, NULL), &compiled)) return false;
  Emitted emitted;
  progress_stage(&call->progress, "making the %s", formats[format]);
  if (!emit_program(call, compiled.program, (sw_format)format, &emitted.bytes, &emitted.size))
    return false;
  progress_stop(&call->progress);

  put(call, call->report, "format", json_string(formats[format]));
  put(call, call->report, "bytes", json_integer((json_int_t)emitted.size));
  if (to_file || !call->json)
    return file_replace(to_file ? path : "-", write_emitted, &emitted, &call->failure);
  put(call, call->report, "text", text_json(emitted.bytes));
  return true;
}

static const Flag flags[] = {
    {"--format", "FORMAT",
     "cuda (default), ptx, cubin; or a level: graph, body, schedule, nest, code", false},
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
