#include "support/exported.h"

#include "cli/cli.h"
#include "support/scratch_folder.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void in_scratch_folder(const char *command) {
  char *line = NULL;
  cr_assert_gt(asprintf(&line, "CUDA=${CUDA_HOME:-'%s'} TESTS=$PWD/tests && cd '%s' && %s",
                        CUDA_DIRECTORY, scratch_path("."), command),
               0);
  cr_assert_eq(system(line), 0, "%s", line);
  free(line);
}

void export_text(const char *graph, const char *const *flags) {
  FILE *file = fopen(scratch_path("sample.yaml"), "w");
  cr_assert(file && fputs(graph, file) >= 0 && fclose(file) == 0);
  const char *words[32] = {"stridewise",     "export", scratch_path("sample.yaml"),
                           "--name",         "sample", "-o",
                           scratch_path(".")};
  int count = 7;
  while (flags && *flags) words[count++] = *flags++;
  const int out = dup(STDOUT_FILENO), nowhere = open("/dev/null", O_WRONLY);
  dup2(nowhere, STDOUT_FILENO);
  const int status = cli_main(count, (char **)words);
  dup2(out, STDOUT_FILENO);
  close(out);
  close(nowhere);
  cr_assert_eq(status, 0, "%s", graph);
}

void export_compile(const sw_plan *plan) {
  FILE *file = fopen(scratch_path("adapter.c"), "w");
  cr_assert(file);
  fputs("#include \"sample.h\"\n"
        "int adapter(void *const *pointers, const size_t *bytes, const double *scalars,\n"
        "            void *stream) {\n  return sample_launch(",
        file);
  const int inputs = sw_plan_input_count(plan), count = inputs + sw_plan_output_count(plan);
  for (int at = 0; at <= count; at++) {
    const sw_argument *argument =
        at < inputs ? sw_plan_input(plan, at) : sw_plan_output(plan, at - inputs);
    if (argument && argument->scalar)
      fprintf(file, "scalars[%d], ", at);
    else if (!argument || (argument->view_of_input < 0 && argument->view_of_output < 0))
      fprintf(file, "pointers[%d], bytes[%d], ", at, at);
  }
  cr_assert(fputs("stream);\n}\n", file) >= 0 && fclose(file) == 0);
  in_scratch_folder("cc -std=c99 -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Werror -fPIC -O1 "
                    "-isystem \"$CUDA/include\" -c sample.c && cc -fPIC -Werror -c adapter.c");
}

void export_link_standalone(bool with_cublas) {
#define LINK                                                                                       \
  "cc -std=c99 -Wall -Werror -isystem \"$CUDA/include\" -I. \"$TESTS/gpu/standalone/main.c\" "     \
  "sample.o adapter.o -o standalone -L\"$CUDA/lib64\" -Wl,-rpath,\"$CUDA/lib64\" -lcudart"
  in_scratch_folder(with_cublas ? LINK " -lcublas" : LINK);
}
