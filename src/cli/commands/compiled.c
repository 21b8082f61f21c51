#include "cli/commands/compiled.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_NAMES_PRINTED = 24 };

static void release_program(void *program) { sw_program_free(program); }

bool compile_graph(Invocation *call, const sw_graph *graph, const char *target,
                   const sw_program **program) {
  sw_prepare_options options = prepare_options(call);
  if (!target) options.device = (sw_device){SW_DEVICE_CUDA, 0};
  if (CALL(call, sw_compile(graph, target, NULL, 0, &options, program, &call->error)))
    return hold(call, (void *)*program, release_program);
  if (!target || call->failure.status != SW_INVALID_ARGUMENT) return false;
  call->failure.usage = true; // the target is the one argument that can be wrong
  return in_context(&call->failure, "--arch");
}

bool compile_file(Invocation *call, const char *path, Compiled *compiled) {
  const char *target = arguments_find(&call->arguments, "--arch");
  if (!load_graph(call, path, &compiled->graph, &compiled->parse_us)) return false;
  progress_stage(&call->progress, "compiling %s", path);
  return compile_graph(call, compiled->graph, target ? target : DEFAULT_TARGET, &compiled->program);
}

bool emit_program(Invocation *call, const sw_program *program, sw_format format, const char **bytes,
                  size_t *size) {
  return CALL(call, sw_program_emit(program, SW_WHOLE_PROGRAM, format, bytes, size, &call->error));
}

static void put_lines(Invocation *call, json_t *object, const char *key, const char *const *lines,
                      int count) {
  json_t *array = put(call, object, key, json_array());
  for (int k = 0; k < count; k++) append(call, array, text_json(lines[k]));
}

static void put_launch(Invocation *call, json_t *entry, const sw_step *step) {
  put(call, entry, "index_bits", json_integer(step->index_bits));
  put(call, entry, "blocks", json_integer(step->blocks));
  put(call, entry, "threads", json_integer(step->threads));
  put(call, entry, "shared_bytes", json_integer(step->shared_bytes));
  json_t *cost = put(call, entry, "cost", json_object());
  put(call, cost, "sectors_needed", real_json(step->sectors_needed));
  put(call, cost, "sectors_touched", real_json(step->sectors_touched));
  put(call, cost, "bank_conflict_ways", real_json(step->bank_conflict_ways));
  put(call, cost, "instructions_per_element", real_json(step->instructions_per_element));
  put(call, cost, "predicted_us", real_json(step->microseconds));
}

static void put_step(Invocation *call, json_t *entry, const sw_program *program,
                     const sw_step *step, json_t *claims) {
  put(call, entry, "bytes_read", json_integer(step->bytes_read));
  put(call, entry, "bytes_written", json_integer(step->bytes_written));
  json_t *proofs = put(call, entry, "proofs", json_object());
  for (int k = 0; k < step->proof_count; k++) {
    const sw_proof *proof = &step->proofs[k];
    put(call, proofs, proof->name, json_integer(proof->obligations));
    if (!json_object_get(claims, proof->name))
      put(call, claims, proof->name, json_string(proof->claim));
  }
  json_t *values = put(call, entry, "values", json_array());
  for (int k = 0; k < step->value_count; k++)
    append(call, values, json_string(program->fates[step->values[k]]->name));
  put_lines(call, entry, "schedule", step->schedules, step->schedule_count);
  put_lines(call, entry, "accesses", step->accesses, step->access_count);
}

static json_t *bytes_json(double bytes) {
  return bytes < 0x1p63 ? json_integer((json_int_t)bytes) : real_json(bytes);
}

void report_compilation(Invocation *call, const Compiled *compiled) {
  static const char *const kinds[] = {
      [SW_STEP_KERNEL] = "kernel", [SW_STEP_PRODUCT] = "cublas", [SW_STEP_CLEAR] = "clear"};
  const sw_program *program = compiled->program;
  put(call, call->report, "target", json_string(program->target->name));
  json_t *kernels = put(call, call->report, "kernels", json_array());
  json_t *steps = put(call, call->report, "steps", json_array());
  json_t *claims = put(call, call->report, "claims", json_object());
  for (int k = 0; k < program->step_count; k++) {
    const sw_step *step = program->steps[k];
    json_t *entry =
        append(call, steps, json_pack("{s:s, s:s}", "kind", kinds[step->kind], "name", step->name));
    if (step->kind == SW_STEP_KERNEL) {
      put(call, entry, "kernel", json_integer((json_int_t)json_array_size(kernels)));
      entry = append(call, kernels, json_pack("{s:s}", "name", step->name));
      put_launch(call, entry, step);
    }
    put_step(call, entry, program, step, claims);
  }
  put(call, call->report, "schedule", json_string(program->schedule));
  json_t *retries = put(call, call->report, "retries", json_array());
  for (int k = 0; k < program->retry_count; k++)
    append(call, retries,
           json_pack("{s:s, s:o}", "schedule", program->retries[k].schedule, "reason",
                     text_json(program->retries[k].reason)));
  put(call, call->report, "temporary_bytes", json_integer((json_int_t)program->temporary_bytes));
  put(call, call->report, "needed_bytes", bytes_json(program->needed_bytes));
  put(call, call->report, "moved_bytes", bytes_json(program->moved_bytes));
  put(call, call->report, "eager_bytes", bytes_json(program->eager_bytes));
  put(call, call->report, "timings_us",
      json_pack("{s:f, s:f, s:f, s:f}", "parse", compiled->parse_us + program->resolve_microseconds,
                "lower", program->lower_microseconds, "verify", program->verify_microseconds,
                "emit", program->emit_microseconds));
}

const json_t *step_details(const json_t *report, const json_t *step) {
  if (!json_object_get(step, "kernel")) return step;
  return json_array_get(json_object_get(report, "kernels"), (size_t)integer_at(step, "kernel"));
}

Phrase traffic_phrase(const json_t *step) {
  Phrase phrase;
  snprintf(phrase.text, sizeof phrase.text, "%.20s read, %.20s written",
           bytes_phrase(real_at(step, "bytes_read")).text,
           bytes_phrase(real_at(step, "bytes_written")).text);
  return phrase;
}

Phrase launch_phrase(const json_t *kernel) {
  const int64_t blocks = integer_at(kernel, "blocks");
  Phrase phrase;
  snprintf(phrase.text, sizeof phrase.text,
           "%" PRId64 " block%s of %" PRId64 " threads, %" PRId64 "-bit indices, %.20s shared",
           blocks, plural(blocks), integer_at(kernel, "threads"), integer_at(kernel, "index_bits"),
           bytes_phrase(real_at(kernel, "shared_bytes")).text);
  return phrase;
}

// Kernels for a whole architecture are scheduled, and their time predicted, as for an H100.
static const char *modelled_card(const json_t *report) {
  const char *target = text_at(report, "target");
  return strncmp(target, "sm_", 3) == 0 ? "an H100" : target;
}

Phrase cost_phrase(const json_t *report, const json_t *kernel) {
  const json_t *cost = json_object_get(kernel, "cost");
  const double needed = real_at(cost, "sectors_needed"), ways = real_at(cost, "bank_conflict_ways");
  char banks[64] = "";
  if (ways > 0) snprintf(banks, sizeof banks, "%.3g-way bank access, ", ways);
  Phrase phrase;
  snprintf(phrase.text, sizeof phrase.text,
           "%.3g sectors for each one needed, %s%.3g instructions an element; %.4g us predicted "
           "for %.20s",
           needed > 0 ? real_at(cost, "sectors_touched") / needed : 1, banks,
           real_at(cost, "instructions_per_element"), real_at(cost, "predicted_us"),
           modelled_card(report));
  return phrase;
}

static void print_label(const char *label) {
  printf("  %s%-10s%s", style(stdout, STYLE_FAINT), label, style(stdout, STYLE_PLAIN));
}

static void print_lines(const char *label, const json_t *step, const char *key) {
  EACH_AT (line, step, key) {
    print_label(line_index == 0 ? label : "");
    print_plain(stdout, json_string_value(line));
    putchar('\n');
  }
}

static void print_phrase(const char *label, Phrase phrase) {
  print_label(label);
  puts(phrase.text);
}

static void print_proofs(const json_t *report, const json_t *step, bool at_length) {
  json_t *proofs = json_object_get(step, "proofs");
  int printed = 0;
  for (void *item = json_object_iter(proofs); item; item = json_object_iter_next(proofs, item)) {
    const char *name = json_object_iter_key(item);
    if (integer_at(proofs, name) == 0) continue;
    if (printed == 0 || at_length) print_label(printed == 0 ? "proved" : "");
    if (at_length)
      printf("%s: %s\n", name, text_at(json_object_get(report, "claims"), name));
    else
      printf("%s%s", printed ? ", " : "", name);
    printed++;
  }
  if (printed > 0 && !at_length) putchar('\n');
}

static void print_names(const json_t *step) {
  const size_t count = json_array_size(json_object_get(step, "values"));
  print_label("computes");
  EACH_AT (name, step, "values")
    if (name_index < MOST_NAMES_PRINTED)
      printf("%s%s", name_index ? ", " : "", json_string_value(name));
  if (count > MOST_NAMES_PRINTED) printf(" and %zu more", count - MOST_NAMES_PRINTED);
  putchar('\n');
}

static void print_totals(const json_t *report) {
  const json_t *timings = json_object_get(report, "timings_us");
  const int64_t kernels = (int64_t)json_array_size(json_object_get(report, "kernels"));
  printf("%sProved.%s %" PRId64 " kernel%s, %s of temporaries. Moves %s; ",
         style(stdout, STYLE_GOOD), style(stdout, STYLE_PLAIN), kernels, plural(kernels),
         bytes_phrase(real_at(report, "temporary_bytes")).text,
         bytes_phrase(real_at(report, "moved_bytes")).text);
  printf("one op at a time would move %s.\n", bytes_phrase(real_at(report, "eager_bytes")).text);
  printf("%sparse %.0f us, lower %.0f us, verify %.0f us, emit %.0f us%s\n",
         style(stdout, STYLE_FAINT), real_at(timings, "parse"), real_at(timings, "lower"),
         real_at(timings, "verify"), real_at(timings, "emit"), style(stdout, STYLE_PLAIN));
}

void print_compilation(const json_t *report, bool at_length) {
  EACH_AT (step, report, "steps") {
    const json_t *details = step_details(report, step);
    printf("%s%s %s%s\n", style(stdout, STYLE_BOLD), text_at(step, "kind"), text_at(step, "name"),
           style(stdout, STYLE_PLAIN));
    if (at_length) print_names(details);
    print_lines("schedule", details, "schedule");
    if (at_length) print_lines("accesses", details, "accesses");
    print_phrase("moves", traffic_phrase(details));
    if (details != step) {
      print_phrase("launch", launch_phrase(details));
      print_phrase("cost", cost_phrase(report, details));
    }
    print_proofs(report, details, at_length);
    putchar('\n');
  }
  EACH_AT (retry, report, "retries") {
    printf("The %s schedule was not proved, so a plainer one was tried: ",
           text_at(retry, "schedule"));
    print_plain(stdout, text_at(retry, "reason"));
    putchar('\n');
  }
  print_totals(report);
}
