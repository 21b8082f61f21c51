// Finds the command, runs it, and prints its report or its failure.
#include "cli/cli.h"

#include "cli/invocation.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const Command *const commands[] = {
    &infer_command,   &layout_command, &check_command, &emit_command,  &run_command, &bench_command,
    &explain_command, &export_command, &prove_command, &audit_command, NULL};

static const Flag common_flags[] = {
    {"--json", NULL, "print one JSON object, on failure too", false},
    {"--help", NULL, "print this help", false},
    {0},
};

static void print_overview(void) {
  puts("Stridewise compiles graphs of tensor layouts into kernels that it has proved.\n\n"
       "usage: stridewise COMMAND [FLAGS]\n");
  for (const Command *const *command = commands; *command; command++)
    printf("  %-9s%s\n", (*command)->name, (*command)->summary);
  puts("\n`stridewise COMMAND --help` lists a command's flags, and --version gives the version.\n"
       "Exit status: 0 done, 1 refused, 2 wrong usage, 3 the environment.");
}

static void print_help(const Command *command, const Flag *const *flags) {
  printf("usage: stridewise %s %s [FLAGS]\n\n%s.\n\n", command->name, command->operands,
         command->summary);
  for (; *flags; flags++)
    for (const Flag *flag = *flags; flag->name; flag++) {
      const int width = printf("  %s %s", flag->name, flag->value ? flag->value : "");
      printf("%*s%s%s\n", width < 28 ? 28 - width : 1, "", flag->help,
             flag->repeatable ? " (repeatable)" : "");
    }
  if (command->most_operands > 0) puts("\nA file named - is standard input or output.");
}

// Looks before the flags are parsed, so that even wrong usage is answered as was asked.
static bool mentions(int count, char **words, const char *flag) {
  for (int k = 0; k < count && strcmp(words[k], "--") != 0; k++)
    if (strcmp(words[k], flag) == 0) return true;
  return false;
}

static bool wants_help(int count, char **words) {
  return mentions(count, words, "--help") || mentions(count, words, "-h");
}

static const Command *find_command(const char *name) {
  const Command *const *command = commands;
  while (*command && strcmp((*command)->name, name) != 0) command++;
  return *command;
}

static bool run_command_line(Invocation *call, const Command *command, const Flag *const *flags,
                             int count, char **words) {
  if (!arguments_parse(count, words, flags, &call->arguments, &call->failure)) return false;
  const int operands = arguments_count(&call->arguments, NULL);
  if (operands < command->least_operands || operands > command->most_operands)
    return misuse(&call->failure, "%s takes %s, but was given %d file%s", command->name,
                  command->operands, operands, plural(operands));
  const bool done = command->run(call);
  if (call->report_incomplete) return refuse(&call->failure, SW_ENVIRONMENT, "out of memory");
  return done;
}

static int print_json(Invocation *call, bool done) {
  if (!done) {
    put(call, call->report, "ok", json_false());
    json_t *error = put(call, call->report, "error", failure_json(&call->failure));
    json_t *witness = json_object_get(call->report, "witness");
    if (witness) put(call, error, "witness", json_incref(witness));
  }
  const size_t format = JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9);
  char *text = call->report_incomplete ? NULL : json_to_text(call->report, format);
  if (!text) {
    puts("{\"ok\": false, \"error\": {\"code\": \"environment\", \"message\": \"out of memory\"}}");
    return EXIT_ENVIRONMENT;
  }
  puts(text);
  free(text);
  return done ? EXIT_DONE : failure_exit_status(&call->failure);
}

// `command` is NULL if none was found.
static int conclude(Invocation *call, const Command *command, bool done) {
  progress_stop(&call->progress);
  if (call->json) return print_json(call, done);
  if (command && command->print && (done || command->prints_on_failure))
    command->print(call->report);
  if (done) return EXIT_DONE;
  fflush(stdout);
  print_failure(&call->failure, &call->source);
  if (call->failure.usage)
    fprintf(stderr, "See `stridewise %s%s--help`.\n", command ? command->name : "",
            command ? " " : "");
  return failure_exit_status(&call->failure);
}

static int dispatch(Invocation *call, int count, char **words) {
  // The flags that every command has may also come before it.
  int first = 0;
  while (first < count && strcmp(words[first], "--json") == 0) first++;
  const bool help_word = first < count && strcmp(words[first], "help") == 0;
  first += help_word;
  const bool help = help_word || wants_help(count, words);
  const Command *command = first < count ? find_command(words[first]) : NULL;
  if (command) {
    const Flag *flags[4] = {0};
    int lists = 0;
    for (; command->flags[lists]; lists++) flags[lists] = command->flags[lists];
    flags[lists] = common_flags;
    if (!help)
      return conclude(call, command,
                      run_command_line(call, command, flags, count - first - 1, words + first + 1));
    print_help(command, flags);
  } else if (help) {
    print_overview();
  } else if (mentions(count, words, "--version")) {
    puts("stridewise " STRIDEWISE_VERSION);
  } else if (first < count) {
    return conclude(call, NULL, misuse(&call->failure, "unknown command `%s`", words[first]));
  } else {
    return conclude(call, NULL, misuse(&call->failure, "no command was given"));
  }
  return EXIT_DONE;
}

int cli_main(int count, char **words) {
  Invocation call = {.json = mentions(count - 1, words + 1, "--json"), .report = json_object()};
  put(&call, call.report, "ok", json_true());
  int status = dispatch(&call, count - 1, words + 1);
  if ((fflush(stdout) != 0 || ferror(stdout)) && status == EXIT_DONE) {
    refuse(&call.failure, SW_ENVIRONMENT, "cannot write standard output: %s", strerror(errno));
    print_failure(&call.failure, &(Source){0});
    status = EXIT_ENVIRONMENT;
  }
  release_since(&call, NULL);
  json_decref(call.report);
  free(call.arguments.items);
  return status;
}
