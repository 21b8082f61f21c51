// Random graphs under random schedules give on a real GPU what eager gives.
#include "runtime/cuda/cuda.h"
#include "support/features.h"
#include "support/subject.h"

#include <criterion/criterion.h>

static Subject subject;
static void clean_up(void) { subject_free(&subject); }
TestSuite(gpu_random_graphs, .fini = clean_up);

// Runs `count` graphs, and then those that bring a feature which `seen` still lacks.
static void run_graphs(int count, int64_t least, int64_t most, Features seen) {
  Error error;
  if (cuda_expect_gpu(0, &error) != SW_OK) cr_skip_test("%s", error.message);
  for (int tried = 0; tried < count || features_missing(&seen); tried++) {
    cr_assert_lt(tried, 5000 + count, "no graph had: %s", features_missing(&seen));
    const uint64_t seed = test_seed() + (uint64_t)(1000 * most + tried);
    subject_random(&subject, seed, (GraphScale){roll_between(&(Dice){seed}, least, most), false},
                   false);
    Features own = {0};
    features_count(&own, &subject.graph, subject_lower(&subject));
    if (tried >= count && !features_novelty(&seen, &own, 1)) continue;
    features_count(&seen, &subject.graph, &subject.compilation.program);
    if (subject_expect_as_eager_on(&subject, (sw_device){SW_DEVICE_CUDA, 0}) != SW_OK)
      cr_assert_fail("%s\n%s", subject.error.message, subject_describe(&subject));
  }
}

// cuBLAS has tests of its own, and wide addresses would take gigabytes.
Test(gpu_random_graphs, with_few_blocks) {
  run_graphs(test_cases(150), 1, 9000, (Features){.two_passes = 1, .blas = 1, .wide_address = 1});
}

Test(gpu_random_graphs, with_many_blocks) {
  run_graphs(test_cases(100), 40000, 400000, (Features){.blas = 1, .wide_address = 1});
}
