// The real NVRTC, which needs no GPU, takes the emitted text.
#include "runtime/cuda/batches.h"
#include "runtime/cuda/vendor.h"
#include "support/features.h"
#include "support/plans.h"
#include "support/subject.h"

#include <criterion/criterion.h>
#include <string.h>

static Subject subject;
static void clean_up(void) { subject_free(&subject); }
TestSuite(for_the_gpu, .fini = clean_up);

static void need_nvrtc(void) {
  if (!vendor_path(VENDOR_NVRTC, 0)) cr_skip_test("NVRTC was not found");
}

// The prelude differs below sm_80 and from sm_89 on.
static void assemble(int turn) {
  static const int architectures[] = {90, 80, 75, 89};
  const Program *program = subject_compile(&subject);
  EACH (step, program->steps)
    if (step->kernel.cluster > 1) turn = 0; // only the first has clusters
  EACH (unit, subject.compilation.source.units)
    if (compile_batches(&subject.arena, unit, architectures[turn % COUNT_OF(architectures)],
                        IMAGE_CUBIN, &(Batches){0}, &subject.error) != SW_OK)
      cr_assert_fail("%s\n%s", subject.error.message, subject_describe(&subject));
}

Test(for_the_gpu, the_benchmark_graphs_compile) {
  need_nvrtc();
  for (int at = 0; at < COUNT_OF(benchmark_graphs); at++) {
    subject_load(&subject, benchmark_graphs[at]);
    assemble(at);
  }
}

// Takes the first schedule that makes such a copy of bytes.
static void compile_with_copy(bool cached, int bytes) {
  for (subject.options.choice = 0; subject.options.choice < 2000; subject.options.choice++) {
    subject_compile(&subject);
    EACH (given, subject.compilation.codes->instructions)
      if (given->opcode == CODE_COPY_ASYNC && given->cached == cached && given->count == bytes)
        return;
  }
  cr_assert_fail("no schedule copies %d bytes at a time", bytes);
}

static void expect_copy_then_wait(bool cached, int bytes) {
  compile_with_copy(cached, bytes);
  Text ptx = {.arena = &subject.arena};
  cr_assert_eq(nvrtc_compile(subject.compilation.source.text, 90, IMAGE_PTX, &ptx, &subject.error),
               SW_OK);
  const char *copy = strstr(ptx.bytes, cached ? "cp.async.ca" : "cp.async.cg"),
             *wait = strstr(ptx.bytes, "cp.async.wait_all");
  cr_assert(copy && wait && copy < wait && wait < strstr(ptx.bytes, "bar.sync"));
  const char *size = strstr(copy, arena_printf(&subject.arena, "], %d;", bytes));
  cr_expect(size && size < strchr(copy, '\n'), "the copy is not of %d bytes", bytes);
}

// The cpu device has its own copies and waits, so only here would a wrong instruction show.
Test(for_the_gpu, asynchronous_copies_are_waited_for) {
  need_nvrtc();
  subject_parse(&subject, "inputs: [{name: x, dtype: u8, shape: [301, 203], strides: [1, 301]}]\n"
                          "nodes: [{name: out, op: contiguous, in: x}]\noutputs: [out]");
  expect_copy_then_wait(false, 16);
  for (int bytes = 4; bytes <= 16; bytes *= 2) expect_copy_then_wait(true, bytes);
}

// The cpu device's clusters have barriers of their own too. The last must be the full one: a block
// that ends takes its shared memory from under the reads that are still on their way to it.
Test(for_the_gpu, far_reads_stand_between_two_barriers_of_the_cluster) {
  need_nvrtc();
  subject_parse(&subject, "inputs: [{name: x, dtype: f32, shape: [999, 100000]}]\n"
                          "nodes: [{name: out, op: softmax, in: x, dim: 1}]\noutputs: [out]");
  subject.options.target = &card_at(0)->target;
  while (subject_compile(&subject)->steps.items->kernel.cluster == 1)
    cr_assert_lt(++subject.options.choice, 2000, "no schedule has clusters");
  Text ptx = {.arena = &subject.arena};
  cr_assert_eq(nvrtc_compile(subject.compilation.source.text, 90, IMAGE_PTX, &ptx, &subject.error),
               SW_OK);
  static const char *const in_order[] = {
      "st.shared", ".release", "barrier.cluster.wait.acquire",
      "mapa",      "\tld.",    "barrier.cluster.arrive.release; barrier.cluster.wait.acquire"};
  const char *rest = ptx.bytes;
  for (int at = 0; at < COUNT_OF(in_order); at++)
    cr_assert_not_null(rest = strstr(rest, in_order[at]), "no %s in its place", in_order[at]);
  cr_expect_null(strstr(rest, "mapa"));
}

Test(for_the_gpu, each_unit_of_a_long_program_compiles) {
  need_nvrtc();
  subject_parse(&subject, "%s", long_graph());
  assemble(0);
  const Source *source = &subject.compilation.source;
  cr_assert_eq(source->units.count, 2);
  int returns = 0; // to a kernel of the first unit, from one of the second
  for (int step = 1; step < subject.compilation.program.steps.count; step++) {
    cr_assert(strstr(source->text, source->functions[step].name));
    returns += source->functions[step].unit < source->functions[step - 1].unit;
  }
  cr_assert_gt(returns, 0);
}

Test(for_the_gpu, random_graphs_with_every_feature_compile) {
  need_nvrtc();
  Features seen = {0};
  const int enough = test_cases(1);
  for (int seed = 0, compiled = 0; compiled < 10 * enough || features_missing(&seen); seed++) {
    cr_assert_lt(seed, 2000 * enough, "no graph had: %s", features_missing(&seen));
    subject_random(&subject, test_seed() + (uint64_t)seed, (GraphScale){90000, seed % 4 == 0},
                   true);
    Features own = {0};
    features_count(&own, &subject.graph, subject_lower(&subject));
    if (!features_novelty(&seen, &own, enough) && seed % 16) continue;
    features_count(&seen, &subject.graph, &subject.compilation.program);
    if (subject.compilation.program.steps.count) assemble(compiled++);
  }
}
