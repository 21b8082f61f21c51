// Runs the built program as a user does: from a shell, in the test's scratch folder.
#ifndef TESTS_CLI_PROGRAM_H
#define TESTS_CLI_PROGRAM_H

#include "cli/report/report.h"
#include "support/scratch_folder.h"

#include <criterion/criterion.h>
#include <string.h>

// Good until the next command.
typedef struct {
  int status;
  char *out, *err;
  json_t *json; // standard output, if it is one JSON object
} Reply;

// A scratch folder with a link to graphs/, and `stridewise` on the PATH.
void program_set_up(void);
void program_tear_down(void);
#define PROGRAM_SUITE(name) TestSuite(name, .init = program_set_up, .fini = program_tear_down)

const Reply *shell(const char *format, ...) CLI_PRINTF(1, 2);
// With standard output and standard error on a terminal, which `out` then shows.
const Reply *shell_on_terminal(const char *command);
// Runs `cli_main` in this process on words parted by spaces, so that test doubles apply.
const Reply *in_process(const char *line);
// The same, failing the allocation after this many, if there is one.
const Reply *in_process_failing(const char *line, long successes, bool *failed);

// Runs `stridewise ARGUMENTS --json`, and expects it to succeed or to fail in this way.
const json_t *expect_report(const char *arguments);
const json_t *expect_failure(const char *arguments, int status, const char *code,
                             const char *words);

void write_bytes(const char *name, const void *bytes, size_t size);
void write_text(const char *name, const char *text);
// Good until the next call. It is followed by a 0.
const char *read_bytes(const char *name, size_t *size);

const json_t *item_at(const json_t *object, const char *key, size_t index);

#define expect_contains(text, words) cr_expect(strstr(text, words), "no `%s` in: %s", words, text)

#endif
