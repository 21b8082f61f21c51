// What a refusal says, and faults that lie outside the kernel.
#include "api/graph.h"
#include "ir/ops/resolve.h"
#include "lower/form.h"
#include "support/subject.h"
#include "verify/nest/checker.h"

#include <criterion/criterion.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static Subject subject;
static void clean_up(void) { subject_free(&subject); }
TestSuite(witnesses, .fini = clean_up);

#define EXPECT_VERDICT(status, ...) expect_verdict(status, (const char *[]){__VA_ARGS__, NULL})
static void expect_verdict(sw_status status, const char *const *words) {
  cr_assert_eq(subject_verify(&subject), status, "%s", subject.error.message);
  for (; *words; words++)
    cr_expect(strstr(subject.error.message, *words), "no '%s' in: %s", *words,
              subject.error.message);
}

static Nest *first_nest(void) {
  return subject_lower(&subject)->steps.items->kernel.nests.items[0];
}

static Window *load_window(const Nest *nest) {
  Window *window = nest->windows.items;
  while (window->writes) window++;
  return window;
}

// Resolves the graph again, with an unsqueeze that forgets its operand's strides. Every later
// layout is inferred from that mistake.
static void sabotage_unsqueeze(void) {
  const Description *description = graph_description(subject.source);
  int64_t sizes[8];
  for (int at = 0; at < description->dims.count; at++) sizes[at] = description->dims.items[at].size;
  Resolver resolver = {.arena = &subject.arena, .sizes = sizes};
  EACH (entry, description->entries) {
    cr_assert_eq(resolver_add(&resolver, entry, NULL, &subject.error), SW_OK);
    Node *node = &resolver.graph.nodes.items[resolver.graph.nodes.count - 1];
    if (node->kind == NODE_UNSQUEEZE) layout_pack_row_major(&node->layout);
  }
  EACH (output, description->outputs)
    PUSH(&subject.arena, resolver.graph.outputs, resolver.values.items[output->entry]);
  subject.graph = resolver.graph;
}

Test(witnesses, an_unsqueeze_that_loses_its_strides_is_refuted_though_in_bounds) {
  subject_load_small(&subject, "pixel_shuffle_add");
  const Layout x = subject.graph.nodes.items->layout;
  sabotage_unsqueeze();
  const Nest *nest = first_nest();
  EACH (value, nest->body.values) {
    if (value->kind != VALUE_LOAD) continue;
    const Range range = form_range(&nest->atoms, value->element);
    cr_assert(range.low >= 0 && range.high < subject.graph.nodes.items[value->node].storage);
  }
  EXPECT_VERDICT(SW_REFUTED, "right_element of kernel0_out is refuted at 'x_packed': ");
  cr_expect_str_eq(subject.error.node, "x_packed");
  cr_expect_gt(subject.error.position.line, 0);

  // The witness is real: it gives where that element lies, and where row-major strides put it.
  int64_t b, c, copy, t, h, w, block, thread, reached, due;
  cr_assert_eq(sscanf(strstr(subject.error.message, "for element"),
                      "for element [%" SCNd64 ", %" SCNd64 ", %" SCNd64 ", %" SCNd64 ", %" SCNd64
                      ", %" SCNd64 "], in block %" SCNd64 ", thread %" SCNd64
                      ", the address that it reads is %" SCNd64 " where %" SCNd64 " was due",
                      &b, &c, &copy, &t, &h, &w, &block, &thread, &reached, &due),
               10, "%s", subject.error.message);
  cr_expect_eq(due, c * x.strides[1] + t * x.strides[2] + h * x.strides[3] + w * x.strides[4]);
  cr_expect_eq(reached, ((c * x.shape[2] + t) * x.shape[3] + h) * x.shape[4] + w);
  cr_expect_neq(reached, due);
  cr_expect(block < nest->blocks && thread < nest->threads);
  cr_log_info("%s", subject.error.message);
}

Test(witnesses, an_output_whose_view_has_wrong_strides_is_refuted_with_no_kernel) {
  subject_parse(&subject, "inputs: [{name: x, dtype: f32, shape: [4, 6], strides: [1, 4]}]\n"
                          "nodes: [{name: u, op: unsqueeze, in: x, dim: 1}]\noutputs: [u]");
  sabotage_unsqueeze();
  cr_assert_eq(subject_lower(&subject)->steps.count, 0);
  EXPECT_VERDICT(SW_REFUTED, "at 'u'", "its layout is not what its views give");
}

Test(witnesses, a_reshape_that_should_have_copied_is_refuted) {
  subject_parse(&subject,
                "inputs: [{name: x, dtype: f32, shape: [4, 6], strides: [1, 4]}]\n"
                "nodes: [{name: u, op: unsqueeze, in: x, dim: 1},\n"
                "  {name: r, op: reshape, in: u, shape: [24]}, {name: n, op: neg, in: r}]\n"
                "outputs: [n]");
  sabotage_unsqueeze();
  subject_lower(&subject);
  EXPECT_VERDICT(SW_REFUTED, "a reshape that no strides can express");
}

static void negate(const char *layout) {
  subject_parse(&subject,
                "inputs: [{name: x, dtype: f32, %s}]\n"
                "nodes: [{name: out, op: neg, in: x}]\noutputs: [out]",
                layout);
  subject.options.effort = EFFORT_PLAIN;
}

Test(witnesses, a_read_past_the_end_names_the_last_thread) {
  negate("shape: [1000]");
  Nest *nest = first_nest();
  load_window(nest)->address.constant++;
  char place[64];
  snprintf(place, sizeof place, "in block %d, thread %d,", 999 / nest->threads,
           999 % nest->threads);
  EXPECT_VERDICT(SW_REFUTED, "bounds of kernel0_out is refuted at 'x'", place,
                 "the address of a row is 1000, outside 0..999");
}

Test(witnesses, a_narrowed_address_shows_a_value_that_does_not_fit) {
  negate("shape: [3], strides: [1500000000]");
  load_window(first_nest())->address_bits = 32;
  EXPECT_VERDICT(SW_REFUTED, "overflow of", "thread 2, a 32-bit index is 3000000000, outside");
}

Test(witnesses, a_misaligned_vector_shows_its_address) {
  negate("shape: [100000], offset: 4, storage: 100008");
  subject.options.effort = EFFORT_FULL;
  Window *window = load_window(first_nest());
  cr_assert_gt(window->width, 1);
  window->address.constant++;
  window->slot.constant++;
  EXPECT_VERDICT(SW_REFUTED, "alignment of", "the address of a vector is 5", "modulo");
}

// The first is harmless, but has no proof. Neither verdict lets a kernel run.
Test(witnesses, a_fault_that_no_point_shows_is_only_unproved) {
  negate("shape: [1000]");
  Window *window = load_window(first_nest());
  window->guards.items->limit++;
  EXPECT_VERDICT(SW_UNPROVED, "is not proved at 'x'", "could not be decided");
  window->guards.items->limit -= 2;
  EXPECT_VERDICT(SW_REFUTED, "coverage of", "a guarded index is 999, outside 0..998");
}

Test(witnesses, arithmetic_past_63_bits_proves_nothing) {
  negate("shape: [1000]");
  Window *window = load_window(first_nest());
  window->address_bits = 64;
  window->address = form_add(&subject.arena, form_constant(0), INT64_C(1) << 62, window->address);
  EXPECT_VERDICT(SW_UNPROVED, "not proved");
}

Test(witnesses, cublas_is_not_given_integers) {
  subject_parse(&subject, "inputs: [{name: a, dtype: f32, shape: [4, 4]}]\n"
                          "nodes: [{name: out, op: matmul, in: [a, a]}]\noutputs: [out]");
  subject.options.blas = true;
  Program *program = subject_lower(&subject);
  cr_assert_eq(subject_verify(&subject), SW_OK);
  EACH (node, subject.graph.nodes) node->dtype = node->computing = SW_I32;
  EACH (buffer, program->buffers) buffer->dtype = SW_I32;
  EXPECT_VERDICT(SW_REFUTED, "no product of real matrices");
}

// Each reshape divides what the one before divided, twice over, and all of it hangs on the data.
Test(witnesses, a_deep_chain_of_divisions_takes_little_work) {
  static const char *const shapes[] = {"72, 80", "45, 128", "96, 60", "64, 90"};
  Arena arena = {0};
  Text nodes = {.arena = &arena};
  for (int at = 1; at <= 60; at++)
    text_printf(&nodes,
                "- {name: t%d, op: permute, in: v%d, dims: [1, 0]}\n"
                "- {name: v%d, op: reshape, in: t%d, shape: [%s]}\n",
                at, at - 1, at, at, shapes[(at - 1) % 4]);
  subject_parse(
      &subject,
      "inputs: [{name: v0, dtype: f32, shape: [64, 90]}, {name: i, dtype: i64, shape: [9]}]\n"
      "nodes:\n%s- {name: out, op: index_select, in: [v60, i], dim: 0}\noutputs: [out]",
      nodes.bytes);
  arena_free(&arena);
  subject_lower(&subject);
  cr_assert_eq(subject_verify(&subject), SW_OK, "%s", subject.error.message);
  cr_expect_lt(subject.compilation.proofs->counts[PROOF_ELEMENT], 5000);
}

Test(witnesses, a_view_that_leaves_its_operand_is_refuted_though_in_its_storage) {
  static const char *const views[] = {"unfold, dim: 1, size: 2, step: 2", "slice, dim: 1, start: 1",
                                      "diagonal", "view, shape: [3, 5]"};
  for (int at = 0; at < COUNT_OF(views); at++) {
    subject_parse(&subject,
                  "inputs: [{name: x, dtype: f32, shape: [3, 5], strides: [5, 1], storage: 100}]\n"
                  "nodes: [{name: v, op: %s, in: x}]\noutputs: [v]",
                  views[at]);
    subject_lower(&subject);
    cr_assert_eq(subject_verify(&subject), SW_OK);
    Layout *layout = &subject.graph.nodes.items[1].layout;
    layout->shape[layout->rank > 1]++;
    EXPECT_VERDICT(SW_REFUTED, "at 'v'",
                   at < 3 ? "reaches outside its operand" : "not what its views give");
  }
}

Test(witnesses, the_offset_that_as_strided_inherits_is_derived) {
  subject_parse(&subject, "inputs: [{name: x, dtype: f32, shape: [4, 6]}]\n"
                          "nodes: [{name: row, op: select, in: x, dim: 0, index: 2},\n"
                          "  {name: v, op: as_strided, in: row, shape: [2], strides: [3]},\n"
                          "  {name: out, op: neg, in: v}]\noutputs: [out]");
  subject.graph.nodes.items[1].layout.offset = subject.graph.nodes.items[2].layout.offset = 8;
  subject_lower(&subject);
  EXPECT_VERDICT(SW_REFUTED, "the address that it reads is 8 where 12 was due");
}

Test(witnesses, what_has_no_rule_is_unproved) {
  subject_parse(&subject,
                "inputs: []\nnodes: [{name: out, op: full, shape: [9], value: 1, dtype: f32}]\n"
                "outputs: [out]");
  Nest *nest = first_nest();
  subject.graph.nodes.items->kind = NODE_MATMUL + 1;
  EXPECT_VERDICT(SW_UNPROVED, "no rule for a primitive");
  subject.graph.nodes.items->kind = NODE_CONSTANT;
  nest->statements.items->kind = STATEMENT_COMBINE + 1;
  EXPECT_VERDICT(SW_UNPROVED, "no rule for a statement");
  subject.compilation.program.steps.items->kind = STEP_CLEAR + 1;
  EXPECT_VERDICT(SW_UNPROVED, "no rule for a step");
}

// The first instruction of this kind in the first kernel.
static Instruction *first_instruction(Opcode opcode) {
  subject_compile(&subject);
  EACH (instruction, subject.compilation.codes->instructions)
    if (instruction->opcode == opcode) return instruction;
  cr_assert_fail("no such instruction");
  return NULL;
}

static void expect_code_refuted(const char *words) {
  cr_assert_eq(subject_verify_code(&subject), SW_REFUTED, "%s", subject.error.message);
  cr_expect(strstr(subject.error.message, words), "%s", subject.error.message);
}

Test(witnesses, a_fault_in_code_names_its_instruction_and_its_rule) {
  subject_load(&subject, "pixel_shuffle_add");
  first_instruction(CODE_COPY_ASYNC)->condition.count = 0;
  expect_code_refuted("bounds of kernel0_out is refuted at 'x': at instruction ");
  first_instruction(CODE_WAIT)->opcode = CODE_CONSTANT;
  expect_code_refuted("a tile may be read while a copy to it is in flight");

  subject_load(&subject, "qkv_rope");
  subject.options.share_sizes = true;
  const int multiplier = first_instruction(CODE_MULTIPLY_SHIFT)->amount.passed - 1;
  subject.compilation.codes->numbers.items[multiplier] -= 2;
  expect_code_refuted("a multiplication is not the division that it stands for");
}

// The loop of the first tile that only some threads fill, in vectors too narrow to bypass L1.
static Instruction *loop_of_some_threads(void) {
  for (subject.options.choice = 0; subject.options.choice < 2000; subject.options.choice++) {
    const int threads = subject_compile(&subject)->steps.items->kernel.threads;
    Instruction *loop = NULL;
    EACH (given, subject.compilation.codes->instructions) {
      if (given->opcode == CODE_LOOP || given->opcode == CODE_END) loop = given;
      if (given->opcode == CODE_COPY_ASYNC && given->count < VECTOR_BYTES && loop && loop->count &&
          loop->count < threads)
        return loop;
    }
  }
  cr_assert_fail("no schedule has such a tile");
  return NULL;
}

Test(witnesses, a_tile_is_dealt_to_the_threads_that_its_loop_claims) {
  subject_parse(&subject, "inputs: [{name: x, dtype: u8, shape: [301, 203], strides: [1, 301]}]\n"
                          "nodes: [{name: out, op: contiguous, in: x}]\noutputs: [out]");
  Instruction *loop = loop_of_some_threads(), *copy = loop;
  const int threads = loop->count;
  loop->count = MAX_THREADS + 1;
  expect_code_refuted("a tile is dealt to threads that the block lacks");
  loop->count = threads + 1;
  expect_code_refuted("two threads may take one item of a tile");
  loop->count = threads;
  loop->amount.literal--;
  cr_expect_eq(subject_verify_code(&subject), SW_REFUTED);
  loop->amount.literal++;
  cr_assert_eq(subject_verify_code(&subject), SW_OK);
  while (copy->opcode != CODE_COPY_ASYNC) copy++;
  copy->cached = false;
  expect_code_refuted("a vector of the wrong width, or of a kind");
}

Test(witnesses, code_may_hold_nothing_that_the_printer_would_take_otherwise) {
  subject_parse(&subject, "inputs: [{name: x, dtype: f64, shape: [7]}]\n"
                          "nodes: [{name: out, op: mul, in: [x, 0.1]}]\noutputs: [out]");
  first_instruction(CODE_CONSTANT)->dtype = SW_F16;
  expect_code_refuted("a constant does not fit its type");
  first_instruction(CODE_POINTER)->packed = true;
  expect_code_refuted("is of the wrong kind");
  first_instruction(CODE_APPLY)->opaque = true;
  expect_code_refuted("is of the wrong kind");
}

// Such a reduction's operand has no coordinate that could number the partial results.
Test(witnesses, a_reduction_of_rank_0_has_no_second_pass) {
  subject_parse(&subject, "inputs: [{name: x, dtype: f32, shape: []}]\n"
                          "nodes: [{name: out, op: sum, in: x}]\noutputs: [out]");
  Program *program = subject_lower(&subject);
  program->buffers.items->partials = 2;
  Checker checker = {.graph = &subject.graph,
                     .program = program,
                     .error = &subject.error,
                     .proofs = &(Proofs){{0}},
                     .step = "",
                     .nest = program->steps.items->kernel.nests.items[0]};
  cr_expect_eq(check_structure(&checker), SW_REFUTED);
}
