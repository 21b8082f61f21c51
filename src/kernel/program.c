#include "kernel/program.h"

bool kernel_writes(const Kernel *kernel, int buffer) {
  EACH (nest, kernel->nests)
    EACH (store, (*nest)->body.stores)
      if (store->buffer == buffer) return true;
  return false;
}
