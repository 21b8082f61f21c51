// stridewise export
#include "cli/export/export.h"
#include "cli/commands/compiled.h"

#include <ctype.h>
#include <string.h>

static bool is_identifier(const char *name) {
  size_t length = 0;
  while (isalnum((unsigned char)name[length]) || name[length] == '_') length++;
  return isalpha((unsigned char)*name) && !name[length] && length <= LONGEST_EXPORT_NAME;
}

static bool make_image(Invocation *call, const sw_program *program, int step, sw_format format,
                       Image *image) {
  return image->bytes || CALL(call, sw_program_emit(program, step, format, &image->bytes,
                                                    &image->size, &call->error));
}

static bool add_variant(Invocation *call, const sw_graph *graph, const char *target, Export *job) {
  for (int at = 0; at < job->variant_count; at++)
    if (strcmp(job->variants[at].program->target->name, target) == 0) return true;
  progress_stage(&call->progress, "compiling for %s", target);
  const sw_program *program = NULL;
  if (!compile_graph(call, graph, target, &program)) return false;
  Images *modules = allocate(call, (size_t)program->module_count, sizeof *modules);
  if (!modules) return false;
  job->variants[job->variant_count++] = (Variant){program, modules};
  for (int at = 0; at < program->step_count; at++) {
    if (program->steps[at]->kind != SW_STEP_KERNEL) continue;
    Images *images = &modules[program->steps[at]->module];
    const bool is_card = program->target->multiprocessors != 0;
    if (!make_image(call, program, at, SW_FORMAT_CUBIN, &images->cubin) ||
        (!is_card && !make_image(call, program, at, SW_FORMAT_PTX, &images->ptx)))
      return false;
  }
  return true;
}

static bool has_architecture(const Export *job, int architecture) {
  for (int at = 0; at < job->variant_count; at++) {
    const sw_target *target = job->variants[at].program->target;
    if (target->architecture == architecture && !target->multiprocessors) return true;
  }
  return false;
}

// An architecture brings its known cards along, so that each gets the kernels that a plan would.
static bool add_variants(Invocation *call, const sw_graph *graph, Export *job) {
  const int named = arguments_count(&call->arguments, "--arch");
  int cards = 0, cursor = 0;
  while (sw_card_at(cards)) cards++;
  job->variants = allocate(call, (size_t)named + 1 + (size_t)cards, sizeof(Variant));
  if (!job->variants || (!named && !add_variant(call, graph, DEFAULT_TARGET, job))) return false;
  for (const char *target; (target = arguments_next(&call->arguments, "--arch", &cursor));)
    if (!add_variant(call, graph, target, job)) return false;
  for (int at = 0; at < cards; at++)
    if (has_architecture(job, sw_card_at(at)->architecture) &&
        !add_variant(call, graph, sw_card_at(at)->name, job))
      return false;
  return true;
}

static bool write_file(Invocation *call, const Export *job, const char *key, char extension,
                       bool (*write)(FILE *, const void *, Failure *)) {
  const char *folder = arguments_find(&call->arguments, "-o");
  const size_t size = strlen(folder) + strlen(job->name) + sizeof "/.c";
  char *path = allocate(call, size, 1);
  if (!path) return false;
  snprintf(path, size, "%s/%s.%c", folder, job->name, extension);
  put(call, call->report, key, text_json(path));
  return file_replace(path, write, job, &call->failure);
}

static void report(Invocation *call, const Export *job) {
  json_t *targets = put(call, call->report, "targets", json_array());
  for (int at = 0; at < job->variant_count; at++)
    append(call, targets, json_string(job->variants[at].program->target->name));
  put(call, call->report, "workspace_bytes",
      json_integer((json_int_t)job->demands[job->demand_count - 1].bytes));
  put(call, call->report, "cublas", json_boolean(export_calls_cublas(job)));
}

static bool export_graph(Invocation *call) {
  Export job = {.name = arguments_find(&call->arguments, "--name")};
  const char *folder = arguments_find(&call->arguments, "-o");
  if (!job.name || !folder || !*folder || strcmp(folder, "-") == 0)
    return misuse(&call->failure, "export needs --name NAME and -o FOLDER");
  if (!is_identifier(job.name))
    return misuse(&call->failure,
                  "--name takes a letter and then up to %d letters, digits or `_`, not `%s`",
                  LONGEST_EXPORT_NAME - 1, job.name);
  sw_graph *graph = NULL;
  if (!load_graph(call, arguments_find(&call->arguments, NULL), &graph, NULL) ||
      !add_variants(call, graph, &job))
    return false;
  const sw_program *program = job.variants->program;
  job.demand_count = program->input_count + program->output_count + 1;
  job.demands = allocate(call, (size_t)job.demand_count, sizeof(Demand));
  if (!job.demands) return false;
  export_find_demands(&job);
  report(call, &job);
  return folder_make(folder, &call->failure) &&
         write_file(call, &job, "source", 'c', export_write_source) &&
         write_file(call, &job, "header", 'h', export_write_header);
}

static void print(const json_t *report) {
  fputs("Wrote ", stdout);
  print_plain(stdout, text_at(report, "header"));
  fputs(" and ", stdout);
  print_plain(stdout, text_at(report, "source"));
  EACH_AT (target, report, "targets")
    printf("%s %s", target_index ? "," : ", for", json_string_value(target));
  printf(". Link with cudart%s.\n",
         json_is_true(json_object_get(report, "cublas")) ? " and cuBLAS" : "");
}

static const Flag flags[] = {
    {"--name", "NAME", "of the two files, and the prefix of what they declare", false},
    {"-o", "FOLDER", "where to write them", false},
    {"--arch", "TARGET", "an architecture (default sm_90), or a card such as h200", true},
    {0},
};

const Command export_command = {
    .name = "export",
    .operands = "GRAPH",
    .summary = "Write the kernels and a launcher as C that needs only cudart",
    .least_operands = 1,
    .most_operands = 1,
    .flags = {flags, dim_flags},
    .run = export_graph,
    .print = print,
};
