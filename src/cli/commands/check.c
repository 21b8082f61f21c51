// stridewise check
#include "cli/commands/compiled.h"

static bool check(Invocation *call) {
  Compiled compiled;
  if (!compile_file(call, arguments_find(&call->arguments, NULL), &compiled)) return false;
  report_compilation(call, &compiled);
  return true;
}

static void print(const json_t *report) { print_compilation(report, false); }

const Command check_command = {
    .name = "check",
    .operands = "GRAPH",
    .summary = "Lower, schedule and verify, touching no device and no data",
    .least_operands = 1,
    .most_operands = 1,
    .flags = {compile_flags},
    .run = check,
    .print = print,
};
