#include "kernel/program.h"

#include <inttypes.h>

bool kernel_writes(const Kernel *kernel, int buffer) {
  EACH (nest, kernel->nests)
    EACH (store, (*nest)->body.stores)
      if (store->buffer == buffer) return true;
  return false;
}

sw_status kernel_check_launchable(const Kernel *kernel, Error *error) {
  if (kernel->blocks <= INT32_MAX && kernel->threads >= 1 && kernel->threads <= MAX_THREADS &&
      kernel->buffers.count <= MAX_KERNEL_BUFFERS)
    return SW_OK;
  return fail(error, SW_LIMIT,
              "%s needs %" PRId64 " blocks of %d threads and %d buffers, past what one launch has",
              kernel->name, kernel->blocks, kernel->threads, kernel->buffers.count);
}

double program_microseconds(const Program *program) {
  double microseconds = LAUNCH_MICROSECONDS * program->steps.count;
  EACH (step, program->steps)
    EACH (nest, step->kernel.nests) microseconds += (*nest)->cost.microseconds;
  return microseconds;
}
