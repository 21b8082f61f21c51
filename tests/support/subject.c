#include "support/subject.h"

#include "api/graph.h"
#include "ir/ops/resolve.h"
#include "lower/code/code.h"
#include "runtime/system.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

const char *const benchmark_graphs[20] = {
    "adam_step",          "fp8_cast_transpose", "image_normalize",
    "layernorm_channels", "nchw_to_nhwc",       "permute_6d",
    "pixel_shuffle_add",  "qkv_rope",           "reflect_pad",
    "repeat_kv",          "residual_add",       "rmsnorm_heads",
    "stft_frames",        "superres_shuffle",   "swiglu",
    "swin_shift_windows", "transpose_add_odd",  "unet_upsample_cat",
    "vit_patchify",       "yolo_focus"};

const Target tiny_target = {.multiprocessors = 1,
                            .threads = 1024,
                            .blocks = 4,
                            .registers = 64 << 10,
                            .shared_bytes = 100 << 10,
                            .block_shared_bytes = 99 << 10,
                            .cluster_blocks = 4,
                            .cache_bytes = 16 << 10,
                            .megahertz = 1000,
                            .copy_bytes_a_microsecond = 25000};

void subject_free(Subject *subject) {
  sw_graph_free(subject->source);
  arena_free(&subject->arena);
  *subject = (Subject){0};
}

// Criterion sends a message for every assertion, which a loop over thousands of graphs would feel.
#define MUST(status, subject)                                                                      \
  do {                                                                                             \
    if ((status) != SW_OK)                                                                         \
      cr_assert_fail("%s\n%s", (subject)->error.message, subject_describe(subject));               \
  } while (0)

static void resolve(Subject *subject) {
  MUST(graph_resolve(&subject->arena, graph_description(subject->source), NULL, &subject->graph,
                     &subject->error),
       subject);
}

void subject_parse(Subject *subject, const char *format, ...) {
  Arena arena = {0};
  Text text = {.arena = &arena};
  va_list arguments;
  va_start(arguments, format);
  text_vprintf(&text, format, arguments);
  va_end(arguments);
  subject_free(subject);
  subject->origin = "a test's text";
  sw_error *error = NULL;
  if (sw_graph_parse(text.bytes, text.length, &subject->source, &error) != SW_OK)
    cr_assert_fail("%s\n%.2000s", sw_error_message(error), text.bytes);
  arena_free(&arena);
  resolve(subject);
}

void subject_load(Subject *subject, const char *name) {
  subject_free(subject);
  subject->origin = arena_printf(&subject->arena, "graphs/%s.yaml", name);
  cr_assert_eq(sw_graph_load(subject->origin, &subject->source, NULL), SW_OK, "%s", name);
  resolve(subject);
}

void subject_resize(Subject *subject, const char *dim, int64_t size) {
  if (sw_graph_set_dim(subject->source, dim, size, NULL) != SW_OK) cr_assert_fail("no dim %s", dim);
  resolve(subject);
}

void subject_load_small(Subject *subject, const char *name) {
  subject_load(subject, name);
  Text text = {.arena = &subject->arena};
  cr_assert(system_read_file(AT_FDCWD, subject->origin, &text));
  char *sizes = strstr(text.bytes, "# small: ") + strlen("# small: ");
  sizes = strsep(&sizes, "\n");
  while (sizes) {
    const char *dim = strsep(&sizes, "=");
    cr_assert_eq(sw_graph_set_dim(subject->source, dim, atoi(strsep(&sizes, " ")), NULL), SW_OK);
  }
  resolve(subject);
}

void subject_random(Subject *subject, uint64_t seed, GraphScale scale, bool may_call_blas) {
  subject_free(subject);
  Dice dice = {scramble(seed)};
  subject->origin = arena_printf(&subject->arena, "seed %" PRIu64, seed);
  const bool is_rare = seed % 23 == 22 && scale.elements >= 4000;
  subject->source = is_rare ? random_rarity(&dice) : random_graph(&dice, scale);
  resolve(subject);
  int *phases = NEW(&subject->arena, int, subject->graph.nodes.count);
  const bool shifted = one_in(&dice, 3);
  for (int node = 0; shifted && node < subject->graph.nodes.count; node++) {
    const int bytes = dtype_size(subject->graph.nodes.items[node].dtype);
    phases[node] = roll(&dice, 2) * roll(&dice, VECTOR_BYTES / bytes) * bytes;
  }
  subject->options.phases = phases;
  subject->options.blas = one_in(&dice, 2) && may_call_blas;
  subject->options.share_sizes = one_in(&dice, 4) && !is_rare;
  subject->options.choice = one_in(&dice, 5) ? 0 : roll(&dice, 1000);
  subject->options.departures =
      one_in(&dice, 2) || is_rare ? 0 : (unsigned)roll(&dice, EVERY_DEPARTURE + 1) | DEPART_JOIN;
  subject->options.target = one_in(&dice, 3) || is_rare ? &tiny_target : NULL;
}

const Program *subject_compile(Subject *subject) {
  MUST(pipeline_compile(&subject->arena, &subject->graph, &subject->options, &subject->compilation,
                        &subject->error),
       subject);
  return &subject->compilation.program;
}

Program *subject_lower(Subject *subject) {
  Program *program = &subject->compilation.program;
  MUST(lower(&subject->arena, &subject->graph, &subject->options, program, &subject->error),
       subject);
  return program;
}

sw_status subject_verify(Subject *subject) {
  return verify_nests(&subject->arena, &subject->graph, &subject->compilation.program,
                      &subject->compilation.proofs, &subject->error);
}

Code *subject_write_code(Subject *subject) {
  Compilation *compilation = &subject->compilation;
  return compilation->codes = write_code(&subject->arena, &subject->graph, &compilation->program,
                                         subject->options.share_sizes);
}

sw_status subject_verify_code(Subject *subject) {
  const Compilation *compilation = &subject->compilation;
  return verify_code(&subject->arena, &subject->graph, &compilation->program, compilation->codes,
                     compilation->proofs, &subject->error);
}

KernelSummary subject_summary(Subject *subject) {
  const Program *program = &subject->compilation.program;
  KernelSummary total = {0};
  EACH (step, program->steps) {
    if (step->kind != STEP_KERNEL) continue;
    const KernelSummary own =
        describe_kernel(&subject->arena, &subject->graph, program, &step->kernel);
    total.bytes_read += own.bytes_read;
    total.bytes_written += own.bytes_written;
    total.cost.sectors_needed += own.cost.sectors_needed;
    total.cost.sectors_touched += own.cost.sectors_touched;
    total.cost.bank_conflict_ways =
        fmax(total.cost.bank_conflict_ways, own.cost.bank_conflict_ways);
    total.cost.instructions_per_element =
        fmax(total.cost.instructions_per_element, own.cost.instructions_per_element);
  }
  return total;
}

const char *subject_describe(Subject *subject) {
  const LowerOptions *options = &subject->options;
  Text text = {.arena = &subject->arena};
  text_printf(&text, "# %s: %s, choice %d%s%s", subject->origin, effort_name(options->effort),
              options->choice, options->share_sizes ? ", share_sizes" : "",
              options->blas ? ", blas" : "");
  for (int node = 0; options->phases && node < subject->graph.nodes.count; node++)
    if (options->phases[node] && subject->graph.nodes.items[node].base == node)
      text_printf(&text, ", %s at phase %d", subject->graph.nodes.items[node].name,
                  options->phases[node]);
  char *yaml = NULL;
  if (sw_graph_to_yaml(subject->source, 0, &yaml, NULL) == SW_OK)
    text_printf(&text, "\n%.6000s", yaml);
  free(yaml);
  return text_string(&text);
}
