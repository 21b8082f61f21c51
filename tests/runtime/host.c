// The cpu device, on kernels written by hand.
#include "runtime/host/compiler.h"
#include "support/scratch_folder.h"

#include <criterion/criterion.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 64, BLOCKS = 2048 };

static Arena arena;
static Error error;
static int out[BLOCKS * THREADS];

static void clean_up(void) {
  arena_free(&arena);
  scratch_folder_remove();
}

TestSuite(host, .init = scratch_folder_make, .fini = clean_up);

// Loads a program of one kernel, which is called `test`.
static sw_status load(const Program *program, const char *text, const Code *code, HostChecks checks,
                      Module **module, HostGrid *grid) {
  const Source source = {.units = {&(Unit){.text = text}, 1, 1},
                         .functions = &(KernelFunction){"test", .code = code}};
  TRY(host_load(&arena, program, &source, 0, checks, module, &error));
  return host_find_kernel(&arena, *module, &program->steps.items->kernel, "test", checks, grid,
                          &error);
}

static sw_status run(const char *body, int blocks, HostChecks checks) {
  Program program = {0};
  Kernel kernel = {"test", THREADS, blocks, .synchronizes = strstr(body, "sync") != NULL};
  PUSH(&arena, program.buffers, (Buffer){.kind = BUFFER_OUTPUT, .dtype = SW_I32});
  PUSH(&arena, kernel.buffers, 0);
  PUSH(&arena, program.steps, (Step){.kind = STEP_KERNEL, .kernel = kernel});
  const char *source =
      arena_printf(&arena,
                   "SW_KERNEL void __launch_bounds__(64) test(int *__restrict__ out) {\n"
                   "  const int t = threadIdx.x, at = 64 * blockIdx.x + t;\n  %s\n}\n",
                   body);
  Module *module;
  HostGrid grid;
  TRY(load(&program, source, &(Code){0}, checks, &module, &grid));
  int *pointer = out;
  grid.parameters = (void *[]){&pointer};
  const sw_status status = host_grid_run(&grid, &error);
  module_release(module);
  return status;
}

#define RUNS(...) cr_assert_eq(run(__VA_ARGS__), SW_OK, "%s", error.message)

static const HostChecks plain = {0}, reversed = {.reversed = true}, checked = {.checked = true};

Test(host, every_thread_runs_once) {
  RUNS("out[at] += at + 1;", BLOCKS, plain);
  RUNS("out[at] += at + 1;", BLOCKS, reversed);
  for (int at = 0; at < BLOCKS * THREADS; at++) cr_assert_eq(out[at], 2 * (at + 1));
}

Test(host, barriers_and_shuffles_work_in_every_mode) {
  const HostChecks modes[] = {plain, reversed, checked};
  for (int mode = 0; mode < 3; mode++) {
    memset(out, 0, sizeof out);
    RUNS("__shared__ __align__(16) int tile[64];\n"
         "tile[t] = at; __syncthreads();\n"
         "unsigned sum = tile[63 - threadIdx.x];\n"
         "for (int lanes = 16; lanes; lanes /= 2) sum += __shfl_xor_sync(~0u, sum, lanes);\n"
         "out[64 * blockIdx.x + threadIdx.x] = sum;",
         BLOCKS, modes[mode]);
    for (int at = 0; at < BLOCKS * THREADS; at++)
      cr_assert_eq(out[at], 32 * ((at ^ 32) & ~31) + 496, "mode %d, thread %d", mode, at);
  }
}

Test(host, reversed_order_exposes_a_missing_barrier) {
  const char *racy = "__shared__ int tile[64]; tile[t] = 1; out[at] = tile[0];";
  RUNS(racy, 1, checked);
  cr_assert_eq(out[5], 1);
  RUNS(racy, 2, (HostChecks){.reversed = true, .checked = true});
  cr_assert(out[5] != 1 && out[64 + 5] != 1, "and the second block sees poison, not the first's");
}

Test(host, an_asynchronous_copy_lands_only_when_its_thread_waits) {
  static const char *const waits[] = {"wait_for_copies();", "", "if (t) wait_for_copies();"};
  for (int trial = 0; trial < COUNT_OF(waits); trial++) {
    RUNS(arena_printf(
             &arena,
             "static const __align__(16) int given[8] = {1, 2, 3, 4, 5, 6, 7, 8};\n"
             "__shared__ __align__(16) int tile[64][8];\n"
             "copy_async(tile[t], given, 1); copy_async_cached(tile[t] + 4, given + 4, 8, 1);\n"
             "copy_async_cached(tile[t] + 6, given + 6, 4, 1);\n"
             "copy_async_cached(tile[t] + 7, given + 7, 4, 1);\n"
             "copy_async(tile[t], given + 4, 0);\n"
             "%s __syncthreads(); out[at] = tile[63 - t][t %% 8];",
             waits[trial]),
         1, plain);
    int right = 0;
    for (int thread = 0; thread < THREADS; thread++) right += out[thread] == 1 + thread % 8;
    cr_expect_eq(right, ((int[]){THREADS, 0, THREADS - 1})[trial], "%d with '%s'", right,
                 waits[trial]);
  }
}

static bool is_caught(const char *body) {
  const pid_t child = fork();
  if (!child) {
    close(STDERR_FILENO);
    _exit(run(body, 1, checked) == SW_OK ? 0 : 99);
  }
  int status;
  waitpid(child, &status, 0);
  cr_assert(!WIFEXITED(status) || WEXITSTATUS(status) != 99, "it does not compile");
  return status != 0;
}

Test(host, checks_catch_a_misaligned_vector) {
  const char *format = "typedef struct __align__(16) { int x[4]; } V; V v = {{at}};\n"
                       "*(V *)(((unsigned long)out + 15 & ~15ul) + %s) = v;";
  const char *mark = strstr(format, "%s");
  const int length = (int)(mark - format);
  cr_assert(!is_caught(arena_printf(&arena, "%.*s16 * t%s", length, format, mark + 2)));
  cr_assert(is_caught(arena_printf(&arena, "%.*s4 * t%s", length, format, mark + 2)));
}

Test(host, checks_catch_an_access_past_a_buffer_or_a_tile) {
#ifndef __SANITIZE_ADDRESS__
  cr_skip_test("needs gcc's AddressSanitizer");
#endif
  cr_assert(is_caught("out[2048 * 64 - 63 + at] = 1;"));
  cr_assert(is_caught("__shared__ int tile[63]; tile[t] = 1; __syncthreads(); out[at] = tile[0];"));
}

Test(host, a_text_compiles_once_and_comes_back_from_the_disk) {
  const pid_t child = fork();
  if (!child) _exit((int)run("out[at] = 7;", 1, plain));
  int status;
  cr_assert(waitpid(child, &status, 0) == child && status == 0);
  RUNS("out[at] = 7;", 1, plain);
  cr_assert(out[0] == 7 && module_compile_count() == 0);
  setenv("STRIDEWISE_CACHE_MIB", "0", 1);
  RUNS("out[at] = 8;", 1, plain);
  RUNS("out[at] = 8;", 1, plain);
  cr_assert(out[0] == 8 && module_compile_count() == 1);
}

Test(host, failures_say_why_and_leave_no_files) {
  setenv("TMPDIR", scratch_path(""), 1);
  cr_assert_eq(run("out[at] = no_such_function();", 1, plain), SW_ENVIRONMENT);
  cr_assert(strstr(error.message, "no_such_function"), "%s", error.message);
  cr_assert_eq(scratch_count("*"), 0);
  setenv("TMPDIR", scratch_path("absent"), 1);
  cr_assert(run("", 1, plain) == SW_ENVIRONMENT && strstr(error.message, "absent"));
  setenv("STRIDEWISE_CC", "no-such-compiler", 1);
  cr_assert(run("", 1, plain) == SW_ENVIRONMENT && strstr(error.message, "no-such-compiler"));
  unsetenv("STRIDEWISE_CC");
  setenv("PATH", scratch_path(""), 1);
  cr_assert(run("", 1, plain) == SW_ENVIRONMENT && strstr(error.message, "needs a C compiler"));
}

Test(host, works_where_children_are_reaped_for_us) {
  signal(SIGCHLD, SIG_IGN);
  RUNS("out[at] = 3;", 1, plain);
  cr_assert_eq(out[0], 3);
  cr_assert_eq(run("syntax error", 1, plain), SW_ENVIRONMENT);
}

Test(host, every_kind_of_parameter_arrives) {
  for (int count = 1; count <= 5; count += 2) { // a struct in registers, and one in memory
    Program program = {0};
    Kernel kernel = {"test", 32, 1, .checks_indices = true};
    const Buffer buffers[] = {{BUFFER_SCALAR, .dtype = SW_F32},
                              {BUFFER_OUTPUT, .dtype = SW_I32},
                              {BUFFER_SCALAR, .dtype = SW_BOOL}};
    for (int at = 0; at < 3; at++) {
      const int buffer = PUSH(&arena, program.buffers, buffers[at]);
      PUSH(&arena, kernel.buffers, buffer);
    }
    Code code = {0};
    for (int at = 0; at < count; at++) PUSH(&arena, code.numbers, 100 * (at + 1));
    PUSH(&arena, program.steps, (Step){.kind = STEP_KERNEL, .kernel = kernel});
    const char *source = arena_printf(
        &arena,
        "typedef struct { long long n[%d]; } Sizes;\n"
        "SW_KERNEL void test(double real, int *out, long long whole, int *bad, Sizes sizes) {\n"
        "  *out = 4 * real + whole; *bad = sizes.n[%d];\n}\n",
        count, count - 1);
    Module *module;
    HostGrid grid;
    cr_assert_eq(load(&program, source, &code, plain, &module, &grid), SW_OK);
    int bad = 0;
    grid.parameters = (void *[]){&(double){2.5}, &(int *){out}, &(int64_t){1}, &(int *){&bad},
                                 code.numbers.items};
    cr_assert_eq(host_grid_run(&grid, &error), SW_OK);
    cr_assert(out[0] == 11 && bad == 100 * count);
    module_release(module);
  }
}
