// Writes NAME.c: the text of launcher.h, the tables that it reads, and the functions of NAME.h.
#include "cli/export/export.h"

#include <inttypes.h>
#include <string.h>

static const char launcher[] = {
#include "embedded/cli/export/launcher.h.inc"
};

// ---- Machine code ----

// As words, which compile faster than bytes and are aligned. The last ends in at least one 0.
static void write_words(FILE *file, const void *bytes, size_t size) {
  enum { WORDS_A_LINE = 4 };
  for (size_t at = 0; at <= size; at += sizeof(uint64_t)) {
    uint64_t word = 0;
    memcpy(&word, (const char *)bytes + at, size - at < sizeof word ? size - at : sizeof word);
    fprintf(file, "%s0x%" PRIx64 ",", at % (WORDS_A_LINE * sizeof word) ? " " : "\n    ", word);
  }
  fputs("};\n", file);
}

static bool same_image(Image a, Image b) {
  return a.size == b.size && memcmp(a.bytes, b.bytes, a.size) == 0;
}

// The first variant that has this cubin. Cards of one architecture often get the same kernels.
static int cubin_owner(const Export *job, int variant, int module) {
  const Image cubin = job->variants[variant].modules[module].cubin;
  const Variant *first = job->variants;
  while (module >= first->program->module_count || !same_image(first->modules[module].cubin, cubin))
    first++;
  return (int)(first - job->variants);
}

static void write_modules(FILE *file, const Export *job, int variant) {
  const int count = job->variants[variant].program->module_count;
  const Images *modules = job->variants[variant].modules;
  for (int at = 0; at < count; at++) {
    if (cubin_owner(job, variant, at) == variant) {
      fprintf(file, "static const uint64_t cubin%d_%d[] = {", variant, at);
      write_words(file, modules[at].cubin.bytes, modules[at].cubin.size);
    }
    if (!modules[at].ptx.bytes) continue;
    fprintf(file, "static const uint64_t ptx%d_%d[] = {", variant, at);
    write_words(file, modules[at].ptx.bytes, modules[at].ptx.size);
  }
  fprintf(file, "static const Module modules%d[] = {\n", variant);
  for (int at = 0; at < count; at++) {
    fprintf(file, "    {.cubin = cubin%d_%d", cubin_owner(job, variant, at), at);
    if (modules[at].ptx.bytes) fprintf(file, ", .ptx = ptx%d_%d", variant, at);
    fputs("},\n", file);
  }
  fputs("    {0}};\n", file);
}

// ---- Steps ----

// `label` tells a step's tables from those of all others.
static void write_parameters(FILE *file, const sw_program *program, const sw_step *step,
                             const char *label) {
  for (int at = 0; at < step->parameter_count; at++) {
    const sw_parameter *parameter = &step->parameters[at];
    if (parameter->kind != SW_PARAMETER_BYTES) continue;
    fprintf(file, "static const uint64_t constants%s_%d[] = {", label, at);
    write_words(file, parameter->bytes, parameter->size);
  }
  fprintf(file, "static const Parameter parameters%s[] = {\n", label);
  for (int at = 0; at < step->parameter_count; at++) {
    const sw_parameter *parameter = &step->parameters[at];
    switch (parameter->kind) {
    case SW_PARAMETER_POINTER: {
      const sw_buffer *buffer = program->buffers[parameter->index];
      fprintf(file, "    {.kind = POINTER, .argument = %d, .offset = %" PRId64 "}, // %s\n",
              export_argument_of(program, buffer), buffer->offset + parameter->offset,
              buffer->name);
      break;
    }
    case SW_PARAMETER_REAL:
    case SW_PARAMETER_INTEGER:
      fprintf(file, "    {.kind = SCALAR, .argument = %d},\n", parameter->index);
      break;
    case SW_PARAMETER_STATUS: fputs("    {.kind = BAD_INDEX},\n", file); break;
    case SW_PARAMETER_BYTES:
      fprintf(file, "    {.kind = CONSTANTS, .constants = constants%s_%d},\n", label, at);
      break;
    }
  }
  fputs("};\n", file);
}

static void write_product(FILE *file, const sw_product *product, const char *label) {
  static const char *const types[] = {
      [SW_F16] = "16F", [SW_BF16] = "16BF", [SW_F32] = "32F", [SW_F64] = "64F"};
  const int64_t *leading = product->leading, *strides = product->batch_strides;
  fprintf(file,
          "static const Product product%s = {\n"
          "    .type = CUDA_R_%s, .a = CUBLAS_OP_%c, .b = CUBLAS_OP_%c,\n"
          "    .batch = %" PRId64 ", .m = %" PRId64 ", .n = %" PRId64 ", .k = %" PRId64 ",\n"
          "    .leading = {%" PRId64 ", %" PRId64 ", %" PRId64 "},"
          " .strides = {%" PRId64 ", %" PRId64 ", %" PRId64 "}};\n",
          label, types[product->dtype], product->transpose_a ? 'T' : 'N',
          product->transpose_b ? 'T' : 'N', product->batch, product->m, product->n, product->k,
          leading[0], leading[1], leading[2], strides[0], strides[1], strides[2]);
}

static void write_step(FILE *file, const sw_program *program, const sw_step *step,
                       const char *label) {
  fprintf(file, "    {.name = \"%s\", .parameters = parameters%s, .parameter_count = %d,\n     ",
          step->name, label, step->parameter_count);
  const sw_parameter *last = &step->parameters[step->parameter_count - 1];
  switch (step->kind) {
  case SW_STEP_KERNEL:
    fprintf(file,
            ".kind = KERNEL, .module = %d, .blocks = %" PRId64
            ", .threads = %d, .shared_bytes = %d, .starts_early = %d},\n",
            step->module, step->blocks, step->threads, step->dynamic_shared_bytes,
            step->starts_early);
    break;
  case SW_STEP_PRODUCT:
    fprintf(file, ".kind = PRODUCT, .bytes = %zu, .product = &product%s},\n",
            program->buffers[last->index]->bytes, label);
    break;
  case SW_STEP_CLEAR:
    fprintf(file, ".kind = CLEAR, .bytes = %zu},\n", program->buffers[last->index]->bytes);
    break;
  }
}

static void write_steps(FILE *file, const sw_program *program, int variant) {
  char label[32];
  for (int at = 0; at < program->step_count; at++) {
    const sw_step *step = program->steps[at];
    snprintf(label, sizeof label, "%d_%d", variant, at);
    write_parameters(file, program, step, label);
    if (step->product) write_product(file, step->product, label);
  }
  fprintf(file, "static const Step steps%d[] = {\n", variant);
  for (int at = 0; at < program->step_count; at++) {
    snprintf(label, sizeof label, "%d_%d", variant, at);
    write_step(file, program, program->steps[at], label);
  }
  fputs("    {0}};\n", file);
}

// ---- The whole ----

// What follows the value in a call of the launcher's `narrow`. NULL for a type that C has.
static const char *narrowing(const Demand *demand) {
  if (!demand->argument || !demand->argument->scalar) return NULL;
  switch (demand->argument->tensor.layout.dtype) {
  case SW_F16: return "11, 0x1p-24, 65504, INFINITY";
  case SW_BF16: return "8, 0x1p-133, 0x1.fep127, INFINITY";
  case SW_F8E4M3: return "4, 0x1p-9, 448, 448";
  case SW_F8E5M2: return "3, 0x1p-16, 57344, INFINITY";
  default: return NULL;
  }
}

static void raise_to(int *most, int count) {
  if (*most < count) *most = count;
}

static void write_sizes(FILE *file, const Export *job) {
  int modules = 1, steps = 1, parameters = 1, narrows = 0; // C has no empty arrays
  for (int variant = 0; variant < job->variant_count; variant++) {
    const sw_program *program = job->variants[variant].program;
    raise_to(&modules, program->module_count);
    raise_to(&steps, program->step_count);
    for (int at = 0; at < program->step_count; at++)
      raise_to(&parameters, program->steps[at]->parameter_count);
  }
  for (int at = 0; at < job->demand_count; at++) narrows |= narrowing(&job->demands[at]) != NULL;
  fprintf(file,
          "#define CALLS_CUBLAS %d\n#define NARROWS_SCALARS %d\n"
          "enum { ARGUMENT_COUNT = %d, MOST_MODULES = %d, MOST_STEPS = %d, MOST_PARAMETERS = %d "
          "};\n\n",
          export_calls_cublas(job), narrows, job->demand_count, modules, steps, parameters);
}

static void write_tables(FILE *file, const Export *job) {
  fputs("\n// ---- For all targets ----\n\nstatic const Assumption assumptions[] = {\n", file);
  for (int at = 0; at < job->demand_count; at++) {
    const Demand *demand = &job->demands[at];
    fprintf(file,
            "    {\"%s %s\", .bytes = %zu, .alignment = %d, .written = %d, .positions = %" PRId64
            "},\n",
            demand->argument ? demand->role : "the",
            demand->argument ? demand->argument->name : "workspace", demand->bytes,
            demand->alignment, demand->written, demand->argument ? demand->argument->positions : 0);
  }
  fputs("};\nstatic const Program programs[] = {\n", file);
  for (int at = 0; at < job->variant_count; at++) {
    const sw_program *program = job->variants[at].program;
    const sw_target *target = program->target;
    fprintf(file, "    {%d, %d, %d, modules%d, steps%d, %d}, // %s\n", target->architecture,
            target->multiprocessors, target->cache_bytes, at, at, program->step_count,
            target->name);
  }
  fputs("    {0}};\nstatic const Gather gathers[] = {\n", file);
  const sw_program *program = job->variants->program;
  for (int at = 0; at < program->fate_count; at++) {
    const sw_fate *fate = program->fates[at];
    if (fate->bad_index) fprintf(file, "    {%d, \"%s\"},\n", fate->bad_index, fate->name);
  }
  fputs("    {0, \"a node\"}};\nstatic const Tables tables = {assumptions, programs, gathers};\n",
        file);
}

static void write_argument(FILE *file, const Demand *demand) {
  const sw_argument *argument = demand->argument;
  if (!export_is_passed(demand)) {
    fputs(".bytes = 0", file);
  } else if (!argument || !argument->scalar) {
    fputs(".value.address = (uintptr_t)", file);
    export_write_parameter(file, demand);
    fputs(", .bytes = ", file);
    export_write_parameter(file, demand);
    fputs("_bytes", file);
  } else if (narrowing(demand)) {
    fputs(".value.real = narrow(", file);
    export_write_parameter(file, demand);
    fprintf(file, ", %s)", narrowing(demand));
  } else {
    const sw_dtype dtype = argument->tensor.layout.dtype;
    fprintf(file, ".value.%s = ", dtype == SW_F32 || dtype == SW_F64 ? "real" : "integer");
    if (dtype == SW_U64) fputs("(int64_t)", file);
    export_write_parameter(file, demand);
    if (dtype == SW_BOOL) fputs(" != 0", file);
  }
}

static void write_functions(FILE *file, const Export *job) {
  fputc('\n', file);
  export_write_signature(file, job);
  fputs(" {\n  const Argument arguments[] = {\n", file);
  for (int at = 0; at < job->demand_count; at++) {
    fputs("      {", file);
    write_argument(file, &job->demands[at]);
    fputs("},\n", file);
  }
  fprintf(file,
          "  };\n  return launch(&tables, arguments, stream);\n}\n\n"
          "int %s_load(void) {\n  int device = 0;\n  return load(&tables, &device);\n}\n\n"
          "int %s_check_indices(void) { return report_indices(&tables); }\n\n"
          "const char *%s_error(void) { return message; }\n",
          job->name, job->name, job->name);
}

bool export_write_source(FILE *file, const void *context, Failure *failure) {
  (void)failure;
  const Export *job = context;
  fprintf(file, "// Written by `stridewise export` " STRIDEWISE_VERSION ".\n#include \"%s.h\"\n\n",
          job->name);
  write_sizes(file, job);
  fputs(launcher, file);
  for (int at = 0; at < job->variant_count; at++) {
    fprintf(file, "\n// ---- For %s ----\n\n", job->variants[at].program->target->name);
    write_modules(file, job, at);
    write_steps(file, job->variants[at].program, at);
  }
  write_tables(file, job);
  write_functions(file, job);
  return true;
}
