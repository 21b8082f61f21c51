// stridewise audit. The Python package runs it, and hands every other command to this program.
#include "cli/invocation.h"

static bool point_to_package(Invocation *call) {
  return refuse(&call->failure, SW_ENVIRONMENT,
                "audit reads Python, so it comes with the Python package: run `pip install .` in "
                "the Stridewise source folder, and then `python -m stridewise audit FILE`");
}

static const Flag flags[] = {
    {"--dim", "NAME=SIZE", "a size that changes, in place of the file's own example", true},
    {0},
};

const Command audit_command = {
    .name = "audit",
    .operands = "OUTPUT_CODE...",
    .summary = "Check the addresses in code that Inductor generated (needs the Python package)",
    .most_operands = INT32_MAX,
    .flags = {flags},
    .run = point_to_package,
};
