#include "cli/program.h"

#include "cli/cli.h"
#include "support/allocation.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <pty.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static Reply reply;
static char *last_file;

void program_set_up(void) {
  char program[PATH_MAX], graphs[PATH_MAX], docs[PATH_MAX], examples[PATH_MAX], *path = NULL;
  const char *named = getenv("STRIDEWISE_PROGRAM");
  cr_assert(realpath(named ? named : BUILD_DIRECTORY "/stridewise", program));
  cr_assert(realpath("graphs", graphs) && realpath("docs", docs) && realpath("examples", examples),
            "run from the repository's root");
  cr_assert(asprintf(&path, "%s:%s", dirname(program), getenv("PATH")) > 0);
  setenv("PATH", path, 1);
  free(path);
  setenv("TERM", "xterm", 1);
  unsetenv("NO_COLOR");
  setenv("CUDA_VISIBLE_DEVICES", "", 1); // the same answers on a machine with a GPU
  scratch_folder_make();
  cr_assert(chdir(scratch_path(".")) == 0 && symlink(graphs, "graphs") == 0 &&
            symlink(docs, "docs") == 0 && symlink(examples, "examples") == 0);
}

static void forget_reply(void) {
  free(reply.out);
  free(reply.err);
  json_decref(reply.json);
  reply = (Reply){0};
}

void program_tear_down(void) {
  forget_reply();
  free(last_file);
  scratch_folder_remove();
}

static char *read_all(FILE *stream, size_t *size) {
  cr_assert(stream);
  char *bytes = NULL;
  FILE *copy = open_memstream(&bytes, size);
  for (int c; (c = getc(stream)) != EOF;) putc(c, copy);
  fclose(copy);
  fclose(stream);
  return bytes;
}

static const Reply *collect(int status) {
  size_t size = 0;
  forget_reply();
  reply.status = status;
  reply.err = read_all(fopen(".err", "r"), &size);
  reply.out = read_all(fopen(".out", "r"), &size);
  reply.json = json_loads(reply.out, 0, NULL);
  return &reply;
}

static int exit_status(int status) {
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

const Reply *shell(const char *format, ...) {
  char command[4096], line[sizeof command + 64];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(command, sizeof command, format, arguments);
  va_end(arguments);
  snprintf(line, sizeof line, "{ %s\n} </dev/null >.out 2>.err", command);
  return collect(exit_status(system(line)));
}

const Reply *shell_on_terminal(const char *command) {
  int terminal = -1, status = 0;
  const pid_t child = forkpty(&terminal, NULL, NULL, NULL);
  if (child == 0) _exit(execl("/bin/sh", "sh", "-c", command, (char *)NULL));
  cr_assert(child > 0);
  size_t size = 0;
  forget_reply();
  reply.out = read_all(fdopen(terminal, "r"), &size);
  waitpid(child, &status, 0);
  reply.status = exit_status(status);
  return &reply;
}

static int redirect(int stream, const char *name) {
  const int saved = dup(stream), file = open(name, O_WRONLY | O_CREAT | O_TRUNC, 0600);
  dup2(file, stream);
  close(file);
  return saved;
}

const Reply *in_process_failing(const char *line, long successes, bool *failed) {
  char copy[1024], *words[32] = {"stridewise"}, *rest = copy;
  int count = 1;
  snprintf(copy, sizeof copy, "%s", line);
  while (rest) words[count++] = strsep(&rest, " ");
  const int out = redirect(STDOUT_FILENO, ".out"), err = redirect(STDERR_FILENO, ".err");
  if (failed) allocation_fail_after(successes);
  const int status = cli_main(count, words);
  if (failed) *failed = allocation_failed();
  dup2(out, STDOUT_FILENO);
  dup2(err, STDERR_FILENO);
  close(out);
  close(err);
  return collect(status);
}

const Reply *in_process(const char *line) { return in_process_failing(line, 0, NULL); }

const json_t *expect_report(const char *arguments) {
  shell("stridewise %s --json", arguments);
  cr_assert(reply.status == 0 && json_is_true(json_object_get(reply.json, "ok")) && !*reply.err,
            "%s: status %d: %s%s", arguments, reply.status, reply.out, reply.err);
  return reply.json;
}

const json_t *expect_failure(const char *arguments, int status, const char *code,
                             const char *words) {
  shell("stridewise --json %s", arguments);
  const json_t *error = json_object_get(reply.json, "error");
  cr_expect(reply.status == status && json_is_false(json_object_get(reply.json, "ok")) &&
                strcmp(text_at(error, "code"), code) == 0 &&
                strstr(text_at(error, "message"), words),
            "%s: status %d: %s%s", arguments, reply.status, reply.out, reply.err);
  return error;
}

void write_bytes(const char *name, const void *bytes, size_t size) {
  FILE *file = fopen(name, "w");
  cr_assert(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}

void write_text(const char *name, const char *text) { write_bytes(name, text, strlen(text)); }

const char *read_bytes(const char *name, size_t *size) {
  free(last_file);
  last_file = NULL;
  last_file = read_all(fopen(name, "r"), size);
  return last_file;
}

const json_t *item_at(const json_t *object, const char *key, size_t index) {
  return json_array_get(json_object_get(object, key), index);
}
