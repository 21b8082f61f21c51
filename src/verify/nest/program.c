// Proves a program step by step: each nest of each kernel, each product, and the buffers between.
#include "base/integer.h"
#include "verify/nest/storage.h"

#include <string.h>

typedef struct {
  Checker checker;
  Storage storage;
  Arena scratch;
  Proofs *proofs;
} Verification;

static bool takes_buffer(const Kernel *kernel, int buffer) {
  EACH (taken, kernel->buffers)
    if (*taken == buffer) return true;
  return false;
}

// The launch gives the nest what it counts on.
static sw_status check_resources(Checker *checker, const Kernel *kernel) {
  const Nest *nest = checker->nest;
  bool given = nest->threads == kernel->threads && nest->shared_bytes <= kernel->shared_bytes &&
               kernel->shared_bytes <= MAX_SHARED_BYTES && nest->cluster == kernel->cluster &&
               kernel->cluster <= MAX_CLUSTER_BLOCKS &&
               (kernel->cluster == 1 || kernel->nests.count == 1) &&
               kernel->buffers.count <= MAX_KERNEL_BUFFERS;
  EACH (window, nest->windows) given &= takes_buffer(kernel, window->buffer);
  EACH (value, nest->body.values) {
    given &= value->kind != VALUE_SCALAR || takes_buffer(kernel, value->buffer);
    given &= kernel->checks_indices || !checks_index(checker->graph, value);
  }
  EACH (statement, nest->statements)
    given &= kernel->synchronizes ||
             (statement->kind != STATEMENT_BARRIER && statement->kind != STATEMENT_COMBINE);
  return require_that(
      checker, PROOF_BOUNDS, given,
      "the launch lacks threads, clusters, shared memory or a parameter that it needs");
}

// Gives, in `tops`, the greatest value of each atom.
static sw_status check_nest(Verification *verification, const Kernel *kernel, const Nest *nest,
                            int64_t *tops) {
  Checker *checker = &verification->checker;
  arena_reset(checker->arena);
  checker->nest = nest;
  TRY(check_structure(checker));
  checker->node = nest->body.stores.items->node;
  checker->coordinates = NULL;
  memset(checker->roles, 0, sizeof checker->roles);
  memset(checker->of_loop, 0, sizeof checker->of_loop);
  TRY(check_resources(checker, kernel));
  TRY(check_schedule(checker));
  TRY(check_body(checker));
  TRY(check_windows(checker));
  TRY(check_statements(checker));
  for (int atom = 0; atom < nest->atoms.count; atom++) tops[atom] = checker->atoms[atom].top;
  EACH (store, nest->body.stores) {
    if (staging_of(checker, store->buffer)) {
      TRY(storage_stage(&verification->storage, store->buffer));
      continue;
    }
    TRY(storage_begin_write(&verification->storage, store->buffer, store->node));
    TRY(storage_add_piece(&verification->storage, tops, store));
  }
  return SW_OK;
}

static sw_status check_kernel(Verification *verification, const Kernel *kernel) {
  Checker *checker = &verification->checker;
  Storage *storage = &verification->storage;
  checker->step = kernel->name;
  checker->first_block = 0;
  EACH (buffer, kernel->buffers) TRY(storage_require_buffer(storage, *buffer));
  int64_t **tops = NEW(storage->arena, int64_t *, kernel->nests.count);
  for (int at = 0; at < kernel->nests.count; at++) {
    const Nest *nest = kernel->nests.items[at];
    tops[at] = NEW(storage->arena, int64_t, nest->atoms.count);
    TRY(check_nest(verification, kernel, nest, tops[at]));
    checker->first_block += nest->blocks;
  }
  TRY(require_that(checker, PROOF_COVERAGE,
                   checker->first_block == kernel->blocks && kernel->blocks > 0 &&
                       kernel->blocks <= INT32_MAX,
                   "the launch has other blocks than its nests"));
  for (int at = 0; at < kernel->nests.count; at++) {
    const Nest *nest = kernel->nests.items[at];
    EACH (value, nest->body.values) {
      if (value->kind != VALUE_LOAD) continue;
      TRY(storage_read(storage, value->buffer, value->node));
      TRY(storage_check_race(storage, tops[at], nest->body.digit_count, value));
    }
  }
  EACH (buffer, kernel->buffers) storage_settle(storage, *buffer);
  return SW_OK;
}

// What cuBLAS is told about a matrix is where the graph has it, inside its buffer.
static sw_status check_matrix(Checker *checker, const Matrix *matrix, int index,
                              const int64_t *shape) {
  const Node *node = &checker->graph->nodes.items[index];
  const Meaning *meaning = &checker->meanings[index];
  const Buffer *buffer = &checker->program->buffers.items[matrix->buffer];
  const int64_t strides[] = {matrix->batch_stride, matrix->transposed ? 1 : matrix->leading,
                             matrix->transposed ? matrix->leading : 1};
  bool same = meaning->mapped && !meaning->displacement && matrix->offset == meaning->offset &&
              buffer->node == node->base && buffer_is_storage(buffer);
  bool forward = matrix->offset >= 0 && matrix->leading >= shape[matrix->transposed ? 1 : 2];
  int64_t last = matrix->offset;
  for (int axis = 0; axis < 3; axis++) {
    same &= shape[axis] == node->layout.shape[axis] &&
            (shape[axis] == 1 || strides[axis] == meaning->strides[axis]);
    forward &= strides[axis] >= 0;
    last = checked_add(
        last, checked_multiply(strides[axis], node->layout.shape[axis] - 1, &checker->overflow),
        &checker->overflow);
  }
  TRY(require_that(checker, PROOF_ELEMENT, same,
                   "cuBLAS is given another layout than a matrix has"));
  return require_that(checker, PROOF_BOUNDS, forward && last < buffer->extent,
                      "a matrix reaches outside its buffer");
}

static sw_status check_product(Verification *verification, const Product *product) {
  Checker *checker = &verification->checker;
  Storage *storage = &verification->storage;
  checker->step = "a cuBLAS call";
  const bool exists = product->node >= 0 && product->node < checker->graph->nodes.count;
  const Node *node = &checker->graph->nodes.items[checker->node = exists ? product->node : 0];
  const int *versions = checker->meanings[checker->node].versions;
  TRY(require_that(checker, PROOF_ELEMENT,
                   exists && node->kind == NODE_MATMUL && dtype_is_real(node->dtype),
                   "it is no product of real matrices"));
  TRY(storage_require_buffer(storage, product->left.buffer));
  TRY(storage_require_buffer(storage, product->right.buffer));
  TRY(storage_require_buffer(storage, product->result.buffer));
  TRY(check_matrix(checker, &product->left, node->operands[0],
                   (int64_t[]){product->batch, product->m, product->k}));
  TRY(check_matrix(checker, &product->right, node->operands[1],
                   (int64_t[]){product->batch, product->k, product->n}));
  TRY(check_matrix(checker, &product->result, product->node,
                   (int64_t[]){product->batch, product->m, product->n}));
  TRY(storage_begin_write(storage, product->result.buffer, product->node));
  TRY(storage_read(storage, product->left.buffer, versions[0]));
  TRY(storage_read(storage, product->right.buffer, versions[1]));
  storage->holdings[product->result.buffer].written += product->batch * product->m * product->n;
  storage_settle(storage, product->result.buffer);
  return SW_OK;
}

static sw_status check_step(Verification *verification, const Step *step) {
  switch (step->kind) {
  case STEP_KERNEL: return check_kernel(verification, &step->kernel);
  case STEP_PRODUCT: return check_product(verification, &step->product);
  case STEP_CLEAR: return storage_clear(&verification->storage, step->cleared);
  }
  return no_rule_for(&verification->checker, "a step");
}

static sw_status check_program(void *context) {
  Verification *verification = context;
  Checker *checker = &verification->checker;
  const Program *program = checker->program;
  Proofs *const of_no_step = &verification->proofs[program->steps.count];
  checker->meanings = derive_meanings(verification->storage.arena, checker->graph);
  checker->step = "the program";
  checker->proofs = of_no_step;
  TRY(check_views(checker));
  TRY(storage_start(&verification->storage));
  EACH (step, program->steps) {
    checker->proofs = &verification->proofs[step - program->steps.items];
    TRY(check_step(verification, step));
  }
  checker->step = "the program";
  checker->proofs = of_no_step;
  return storage_finish(&verification->storage);
}

sw_status verify_nests(Arena *arena, const Graph *graph, const Program *program, Proofs **proofs,
                       Error *error) {
  Verification *verification = NEW(arena, Verification, 1);
  *verification = (Verification){.checker = {.arena = &verification->scratch,
                                             .graph = graph,
                                             .program = program,
                                             .error = error},
                                 .storage = {.checker = &verification->checker, .arena = arena},
                                 .scratch = {.guardian = arena},
                                 .proofs = NEW(arena, Proofs, program->steps.count + 1)};
  *proofs = verification->proofs;
  // The guard is here so that the scratch arena is freed however this ends.
  const sw_status status = arena_guard(arena, check_program, verification, error);
  arena_free(&verification->scratch);
  return status;
}
