// Short ways to make graphs, plans and tensors through the public API. What they make is freed by
// plans_clean_up, which a suite names as its `.fini`.
#ifndef TESTS_SUPPORT_PLANS_H
#define TESTS_SUPPORT_PLANS_H

#include "stridewise.h"

#include <criterion/criterion.h>

#define ANY ((sw_device){SW_DEVICE_DEFAULT, 0})
#define CPU ((sw_device){SW_DEVICE_CPU, 0})
#define EAGER ((sw_device){SW_DEVICE_EAGER, 0})
#define GPU(index) ((sw_device){SW_DEVICE_CUDA, (index)})
#define LIST(...) ((const int64_t[]){__VA_ARGS__})

#define ON_BOTH_HOSTS(device)                                                                      \
  for (sw_device device = CPU; device.kind;                                                        \
       device = device.kind == SW_DEVICE_CPU ? EAGER : (sw_device){0})

// Where calls inside these two macros put their error.
extern sw_error *last_error;

#define SUCCEEDS(call)                                                                             \
  do {                                                                                             \
    const sw_status got_status = (call);                                                           \
    cr_assert_eq(got_status, SW_OK, "%s", sw_error_message(last_error));                           \
  } while (0)

// The message must hold each of the strings that follow the status.
#define FAILS(call, status, ...)                                                                   \
  expect_failure((call), (status), (const char *const[]){__VA_ARGS__, NULL}, __LINE__)
void expect_failure(sw_status got, sw_status expected, const char *const *words, int line);

sw_graph *graph_from(const char *text);
sw_plan *plan_for(const sw_graph *graph, sw_device device);
sw_function *function_for(const sw_graph *graph, sw_device device);
sw_function *bounded_function_for(const sw_graph *graph, sw_device device, int max_plans);
// For `target`, or if that is NULL, for `device`.
const sw_program *program_for(const sw_graph *graph, const char *target, sw_device device);

// With storage, holding `first`, `first + 1` and so on in row-major order.
sw_tensor counting(sw_tensor tensor, int first);
sw_tensor vector_on(sw_device device, int64_t size, int first); // of f32
// The part of a vector from `offset` on.
sw_tensor part_of(sw_tensor vector, int64_t offset, int64_t size);

// Its elements in row-major order.
const double *values_of(const sw_tensor *tensor);
int64_t count_of(const sw_tensor *tensor);

enum { MOST_CALL_TENSORS = 8 };

typedef struct {
  sw_plan *plan;
  sw_tensor inputs[MOST_CALL_TENSORS], outputs[MOST_CALL_TENSORS];
  int input_count, output_count;
  sw_launch_options options;
} Call;

// A plan for the declared layouts, with counting inputs (from 0, 1, ...) and outputs to match.
Call call_for(const char *text, sw_device device);
// The same for a plan that is the caller's.
Call call_of(sw_plan *plan);
void give_workspace(Call *call);
sw_status launch_call(Call *call);

// The two finished calls have the same outputs and have left the same inputs. `text` is for
// messages.
void expect_same_results(const Call *call, const Call *reference, const char *text);

// The same graph on `device` and on eager gives the same outputs and leaves the same inputs.
void expect_same_as_eager(const char *text, sw_device device);

void plans_clean_up(void);

// out = x + transpose(y), both f32 and 64 by 64 by default.
extern const char transpose_add_graph[];
// out = x * 2, a vector of N f32.
extern const char double_graph[];
// out = table[index]: 8 f32 and 4 i64.
extern const char gather_graph[];
// cache[at : at + 2] = -1: 5 f32, and a scalar i64.
extern const char position_graph[];
// Needs a temporary: it reverses a vector of 4096 f32 in place.
extern const char reverse_graph[];
// Too many different kernels for one unit, and then the first of them again.
const char *long_graph(void);

// Calls `visit` with matmul graphs, in each layout that BLAS can state without a copy.
void each_matmul_graph(const char *dtype, void (*visit)(const char *text));

#endif
