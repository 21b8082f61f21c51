#include "runtime/executable.h"

#include "base/integer.h"
#include "runtime/cuda/kernels.h"
#include "runtime/cuda/vendor.h"
#include "runtime/host/compiler.h"

#include <inttypes.h>

_Static_assert((int)MAX_THREADS <= (int)MAX_BLOCK_THREADS &&
                   (int)MAX_CLUSTER_BLOCKS <= (int)MAX_TEAM_BLOCKS,
               "the cpu device runs any block and cluster");

typedef struct Slot {
  Buffer buffer; // as it was proved
  int argument;
} Slot;

typedef struct LoadedStep {
  Step step;        // without its nests
  int64_t *numbers; // that its code takes, or NULL
  Launch launch;    // on a GPU
  HostGrid grid;
} LoadedStep;

// What the message about a bad index needs of the graph.
typedef struct Gather {
  int node, axis;
  int64_t size;
  const char *name, *op;
  Position position;
} Gather;

WorkspaceLayout workspace_layout(const Program *program) {
  const size_t blas_offset = (size_t)round_up(program->workspace_bytes, WORKSPACE_ALIGNMENT);
  EACH (step, program->steps)
    if (step->kind == STEP_PRODUCT)
      return (WorkspaceLayout){blas_offset + BLAS_WORKSPACE_BYTES, blas_offset, true};
  return (WorkspaceLayout){.bytes = (size_t)program->workspace_bytes};
}

// ---- Loading ----

static void copy_slots(Arena *arena, const LoadRequest *request, Executable *executable) {
  executable->slot_count = request->program->buffers.count;
  Slot *slot = executable->slots = NEW(arena, Slot, request->program->buffers.count);
  EACH (buffer, request->program->buffers)
    *slot++ = (Slot){*buffer, request->argument_of[buffer->node]};
}

static void copy_gathers(Arena *arena, const Graph *graph, Executable *executable) {
  EACH (node, graph->nodes) {
    if (node->kind != NODE_GATHER) continue;
    const Gather gather = {.node = (int)(node - graph->nodes.items),
                           .axis = node->axis,
                           .size = graph->nodes.items[node->operands[0]].layout.shape[node->axis],
                           .name = arena_string(arena, node->name),
                           .op = arena_string(arena, node->op),
                           .position = node->position};
    PUSH(arena, executable->gathers, gather);
  }
}

static Kernel copy_kernel(Arena *arena, const Kernel *kernel) {
  return (Kernel){
      .threads = kernel->threads,
      .blocks = kernel->blocks,
      .cluster = kernel->cluster,
      .shared_bytes = kernel->shared_bytes,
      .starts_early = kernel->starts_early,
      .checks_indices = kernel->checks_indices,
      .buffers = {COPY(arena, int, kernel->buffers.items, kernel->buffers.count),
                  kernel->buffers.count, kernel->buffers.count},
  };
}

static sw_status find_gpu_kernel(int gpu, Module *module, const KernelFunction *function,
                                 Executable *executable, LoadedStep *loaded, Error *error) {
  const CudaCalls *cuda = vendor_cuda();
  if (loaded->step.kernel.checks_indices && !executable->bad_index) {
    void *word;
    TRY(cuda_check(cuda->allocate_pinned(&word, sizeof(int)), "allocate pinned memory", error));
    executable->bad_index = word;
    *executable->bad_index = 0;
  }
  const Kernel *kernel = &loaded->step.kernel;
  Launch *launch = &loaded->launch;
  int architecture = 0;
  TRY(cuda_architecture(gpu, &architecture, error));
  *launch = (Launch){.blocks = (unsigned)kernel->blocks,
                     .threads = (unsigned)kernel->threads,
                     .shared_bytes = kernel_launch_shared_bytes(kernel),
                     .early = kernel_starts_early(kernel, architecture)};
  TRY(cuda_find_kernel(module, function, &launch->kernel, error));
  if (!launch->shared_bytes) return SW_OK;
  return cuda_check(cuda->allow_shared(launch->kernel, launch->shared_bytes),
                    "give a kernel its shared memory", error);
}

sw_status executable_load(Arena *arena, Arena *scratch, sw_device device,
                          const LoadRequest *request, Executable *executable, Error *error) {
  const Program *program = request->program;
  const HostChecks checks = host_checks();
  while (executable->modules.count < request->source->units.count)
    PUSH(arena, executable->modules, NULL);
  copy_slots(arena, request, executable);
  copy_gathers(arena, request->graph, executable);
  executable->workspace = workspace_layout(program);

  EACH (step, program->steps) {
    const Kernel *kernel = &step->kernel;
    LoadedStep loaded = {
        .step = {.kind = step->kind, .product = step->product, .cleared = step->cleared}};
    if (step->kind == STEP_PRODUCT) {
      TRY(blas_prepare(device.index, error));
    } else if (step->kind == STEP_KERNEL) {
      const Source *source = request->source;
      const KernelFunction *function = &source->functions[step - program->steps.items];
      const Code *code = function->code;
      TRY(kernel_check_launchable(kernel, error));
      loaded.step.kernel = copy_kernel(arena, kernel);
      if (code->numbers.count)
        loaded.numbers = COPY(arena, int64_t, code->numbers.items, code->numbers.count);
      Module **module = &executable->modules.items[function->unit];
      if (device_is_gpu(device)) {
        const Unit *unit = &source->units.items[function->unit];
        if (!*module) TRY(cuda_load(scratch, device.index, unit, module, error));
        TRY(find_gpu_kernel(device.index, *module, function, executable, &loaded, error));
      } else {
        if (!*module)
          TRY(host_load(scratch, program, source, function->unit, checks, module, error));
        TRY(host_find_kernel(scratch, *module, kernel, function->name, checks, &loaded.grid,
                             error));
      }
    }
    PUSH(arena, executable->steps, loaded);
  }
  return SW_OK;
}

void executable_unload(Executable *executable) {
  if (executable->bad_index) (void)vendor_cuda()->release_pinned(executable->bad_index);
  EACH (module, executable->modules) module_release(*module);
}

// ---- Running ----

typedef struct {
  const Executable *executable;
  const Signature *signature;
  const Arguments *arguments;
  char *workspace;
  int *bad_index;
} Run;

static uintptr_t storage_of(const Run *run, int buffer) {
  const Slot *slot = &run->executable->slots[buffer];
  if (slot->buffer.kind == BUFFER_TEMPORARY)
    return (uintptr_t)run->workspace + (size_t)slot->buffer.workspace_offset;
  return argument_origin(&run->signature->parameters[slot->argument],
                         argument_tensor(run->signature, run->arguments, slot->argument));
}

// What a kernel gets for a buffer.
static uintptr_t pointer_to(const Run *run, int buffer) {
  return storage_of(run, buffer) - (size_t)run->executable->slots[buffer].buffer.phase_bytes;
}

// The arguments have been held to the signature. This holds the pointers themselves to the proof.
static sw_status check_pointers(const Run *run, Error *error) {
  for (int index = 0; index < run->executable->slot_count; index++) {
    const Slot *slot = &run->executable->slots[index];
    const bool given = slot->buffer.kind == BUFFER_INPUT || slot->buffer.kind == BUFFER_OUTPUT;
    if (given && slot->buffer.extent &&
        pointer_to(run, index) & (uintptr_t)(slot->buffer.alignment - 1))
      return fail(error, SW_REFUTED,
                  "%s is not aligned as its kernels were proved for, so nothing is launched. This "
                  "is a bug in Stridewise; please report it with the graph",
                  run->signature->parameters[slot->argument].subject);
  }
  return SW_OK;
}

static sw_status run_kernel(Run *run, const LoadedStep *loaded, Error *error) {
  const Kernel *kernel = &loaded->step.kernel;
  union {
    uintptr_t address;
    Number number;
  } values[MAX_KERNEL_BUFFERS];
  void *parameters[MAX_KERNEL_BUFFERS + 2];
  int count = 0;
  for (; count < kernel->buffers.count; count++) {
    const int buffer = kernel->buffers.items[count];
    const Slot *slot = &run->executable->slots[buffer];
    if (slot->buffer.kind == BUFFER_SCALAR)
      values[count].number = argument_scalar(&run->signature->parameters[slot->argument],
                                             &run->arguments->inputs[slot->argument]);
    else
      values[count].address = pointer_to(run, buffer);
    parameters[count] = &values[count];
  }
  if (kernel->checks_indices) parameters[count++] = &run->bad_index;
  parameters[count] = loaded->numbers;

  if (loaded->launch.kernel)
    return cuda_check(
        vendor_cuda()->launch(&loaded->launch, parameters, run->arguments->options.stream),
        "launch a kernel", error);
  HostGrid grid = loaded->grid;
  grid.parameters = parameters;
  return host_grid_run(&grid, error);
}

static sw_status run_product(const Run *run, const Product *product, Error *error) {
  const sw_dtype dtype = run->executable->slots[product->result.buffer].buffer.dtype;
  const Matrix *matrices[3];
  const sw_product stated = blas_state(product, dtype, matrices);
  void *addresses[3];
  for (int at = 0; at < 3; at++)
    addresses[at] =
        (char *)storage_of(run, matrices[at]->buffer) + matrices[at]->offset * dtype_size(dtype);
  return blas_multiply(run->signature->device.index, &stated, addresses,
                       run->workspace + run->executable->workspace.blas_offset,
                       run->arguments->options.stream, error);
}

static sw_status run_clear(const Run *run, int index, Error *error) {
  const Buffer *buffer = &run->executable->slots[index].buffer;
  return device_clear(run->signature->device, (void *)storage_of(run, index),
                      (size_t)(buffer->extent * dtype_size(buffer->dtype)),
                      run->arguments->options.stream, error);
}

static sw_status run_steps(Run *run, Error *error) {
  TRY(check_pointers(run, error));
  EACH (loaded, run->executable->steps) {
    const Step *step = &loaded->step;
    switch (step->kind) {
    case STEP_KERNEL: TRY(run_kernel(run, loaded, error)); break;
    case STEP_PRODUCT: TRY(run_product(run, &step->product, error)); break;
    case STEP_CLEAR: TRY(run_clear(run, step->cleared, error)); break;
    }
  }
  return SW_OK;
}

static sw_status report_index(const Executable *executable, int recorded, Error *error) {
  if (!recorded) return SW_OK;
  EACH (gather, executable->gathers)
    if (gather->node == recorded - 1)
      return fail_at(error, SW_INDEX_OUT_OF_RANGE, gather->name, gather->position,
                     "%s %s met an index outside 0..%" PRId64 " on axis %d", gather->op,
                     gather->name, gather->size - 1, gather->axis);
  return fail(error, SW_INDEX_OUT_OF_RANGE, "an index in the data is out of range");
}

sw_status executable_run(const Executable *executable, const Signature *signature,
                         const Arguments *arguments, Error *error) {
  const sw_launch_options *options = &arguments->options;
  // The plan owns no workspace, since launches on two streams would then share it.
  void *borrowed = NULL;
  if (executable->workspace.bytes && !options->workspace)
    TRY(device_borrow(signature->device, executable->workspace.bytes, options->stream, &borrowed,
                      error));
  int host_bad_index = 0;
  Run run = {executable, signature, arguments, borrowed ? borrowed : options->workspace,
             executable->bad_index ? executable->bad_index : &host_bad_index};
  sw_status status = run_steps(&run, error);
  if (borrowed)
    status = device_give_back(signature->device, borrowed, options->stream, status, error);
  return status == SW_OK ? report_index(executable, host_bad_index, error) : status;
}

sw_status executable_check_indices(const Executable *executable, Error *error) {
  if (!executable->bad_index) return SW_OK;
  return report_index(executable, __atomic_exchange_n(executable->bad_index, 0, __ATOMIC_ACQ_REL),
                      error);
}
