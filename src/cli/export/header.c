// Writes NAME.h. A value's name has no character that could end a comment or a string.
#include "cli/export/export.h"
#include "cli/files/host_tensor.h"

#include <ctype.h>
#include <inttypes.h>

typedef struct {
  char text[LONGEST_EXPORT_NAME + 1];
} Capitals;

static Capitals capitals(const char *name) {
  Capitals result = {""};
  for (int at = 0; name[at]; at++) result.text[at] = (char)toupper((unsigned char)name[at]);
  return result;
}

// "in" or "out".
static const char *short_role(const Demand *demand) {
  return demand->role[0] == 'i' ? "in" : "out";
}

void export_write_parameter(FILE *file, const Demand *demand) {
  if (!demand->argument) {
    fputs("workspace", file);
    return;
  }
  // The prefix keeps it from being a keyword, a macro or another parameter.
  fprintf(file, "%s%d_", short_role(demand), demand->place);
  for (const char *at = demand->argument->name; *at; at++)
    fputc(isalnum((unsigned char)*at) ? *at : '_', file);
}

static const char *scalar_type(sw_dtype dtype) {
  switch (dtype) {
  case SW_BOOL: return "int";
  case SW_U8: return "uint8_t";
  case SW_I8: return "int8_t";
  case SW_I16: return "int16_t";
  case SW_I32: return "int32_t";
  case SW_I64: return "int64_t";
  case SW_U16: return "uint16_t";
  case SW_U32: return "uint32_t";
  case SW_U64: return "uint64_t";
  case SW_F64: return "double";
  default: return "float";
  }
}

void export_write_signature(FILE *file, const Export *job) {
  fprintf(file, "int %s_launch(", job->name);
  for (const Demand *demand = job->demands; demand < job->demands + job->demand_count; demand++) {
    if (!export_is_passed(demand)) continue;
    const sw_argument *argument = demand->argument;
    if (argument && argument->scalar) {
      fprintf(file, "\n    %s ", scalar_type(argument->tensor.layout.dtype));
    } else {
      fprintf(file, "\n    %svoid *", demand->written ? "" : "const ");
      export_write_parameter(file, demand);
      fputs(", size_t ", file);
    }
    export_write_parameter(file, demand);
    fputs(argument && argument->scalar ? "," : "_bytes,", file);
  }
  fputs("\n    void *stream)", file);
}

static void describe(FILE *file, const Export *job, const Demand *demand) {
  const sw_argument *argument = demand->argument;
  const sw_layout *layout = &argument->tensor.layout;
  fprintf(file, "\n// %c%s %s: %s", toupper(demand->role[0]), demand->role + 1, argument->name,
          sw_dtype_name(layout->dtype));
  if (argument->scalar) {
    if (argument->positions)
      fprintf(file, ", a position from 0 to %" PRId64, argument->positions - 1);
    fputs(", passed by value.\n", file);
    return;
  }
  fprintf(file, " %s,", list_phrase(layout->shape, layout->rank).text);
  fprintf(file, " strides %s, offset %" PRId64 ".\n",
          list_phrase(layout->strides, layout->rank).text, layout->offset);
  if (!export_is_passed(demand)) {
    const int inputs = job->variants->program->input_count;
    const int owner =
        argument->view_of_input >= 0 ? argument->view_of_input : inputs + argument->view_of_output;
    fputs("// It lies in the storage of ", file);
    export_write_parameter(file, &job->demands[owner]);
    fputs(".\n", file);
    return;
  }
  fprintf(file, "// Its storage starts at a multiple of %d%s.\n", demand->alignment,
          demand->written ? ", and is written" : "");
  fprintf(file, "#define %s_%s%d_BYTES ((size_t)%zu)\n", capitals(job->name).text,
          capitals(short_role(demand)).text, demand->place, demand->bytes);
}

static void write_statuses(FILE *file, const char *prefix) {
  static const struct {
    sw_status status;
    const char *meaning;
  } statuses[] = {
      {SW_OK, "the work is queued"},
      {SW_OUT_OF_BOUNDS, "a buffer is too short"},
      {SW_OVERLAP, "a buffer that is written overlaps another"},
      {SW_INDEX_OUT_OF_RANGE, "a position, or an index in the data"},
      {SW_WRONG_DEVICE, "the current GPU cannot use a buffer"},
      {SW_INVALID_POINTER, "a buffer is null or misaligned"},
      {SW_ENVIRONMENT, "CUDA failed, or there are no kernels for the GPU"},
  };
  const size_t count = sizeof statuses / sizeof *statuses;
  fputs("\n// What the functions return. The numbers are those of sw_status.\nenum {\n", file);
  for (size_t at = 0; at < count; at++)
    fprintf(file, "  %s_%s = %d%s // %s\n", prefix,
            capitals(sw_status_name(statuses[at].status)).text, (int)statuses[at].status,
            at + 1 < count ? "," : "", statuses[at].meaning);
  fputs("};\n", file);
}

static void write_functions(FILE *file, const Export *job) {
  fputs(
      "\n// Checks the arguments, then queues the work on `stream`, a cudaStream_t of the current "
      "GPU.\n// If a check fails, nothing is launched. Any thread may call it, and a CUDA graph "
      "may capture it.\n",
      file);
  export_write_signature(file, job);
  fprintf(file,
          ";\n\n// Loads the kernels on the current GPU, which else the first launch there does.\n"
          "int %s_load(void);\n\n"
          "// Whether, since the last call, a finished launch met a bad index. Synchronise first.\n"
          "int %s_check_indices(void);\n\n"
          "// Why this thread's last failure happened.\n"
          "const char *%s_error(void);\n",
          job->name, job->name, job->name);
}

bool export_write_header(FILE *file, const void *context, Failure *failure) {
  (void)failure;
  const Export *job = context;
  const Capitals prefix = capitals(job->name);
  const Demand *workspace = &job->demands[job->demand_count - 1];
  fputs("// Written by `stridewise export` " STRIDEWISE_VERSION ": proved kernels for", file);
  for (int at = 0; at < job->variant_count; at++)
    fprintf(file, "%s %s", at ? "," : "", job->variants[at].program->target->name);
  fprintf(file, ".\n// Compile %s.c as C99, and link with cudart (12.8 or later)%s.\n", job->name,
          export_calls_cublas(job) ? " and cuBLAS" : "");
  fprintf(file,
          "#ifndef %s_EXPORTED_H\n#define %s_EXPORTED_H\n\n#include <stddef.h>\n"
          "#include <stdint.h>\n\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n",
          prefix.text, prefix.text);
  write_statuses(file, prefix.text);
  for (const Demand *demand = job->demands; demand < workspace; demand++)
    describe(file, job, demand);
  fprintf(file,
          "\n// Scratch memory at a multiple of %d, which no other launch is using. With 0 bytes, "
          "pass NULL.\n#define %s_WORKSPACE_BYTES ((size_t)%zu)\n",
          workspace->alignment, prefix.text, workspace->bytes);
  write_functions(file, job);
  fputs("\n#ifdef __cplusplus\n}\n#endif\n#endif\n", file);
  return true;
}
