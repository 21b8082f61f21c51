#include "runtime/modules.h"

#include <criterion/criterion.h>

static int loads, unloads;

static sw_status load(Arena *scratch, const void *request, void **handle, Error *error) {
  (void)scratch;
  if (!request) return fail(error, SW_ENVIRONMENT, "refused");
  loads++;
  *handle = (void *)request;
  return SW_OK;
}

static void unload(void *handle) { unloads += handle != NULL; }

static Module *acquire(uint64_t number, const char *request) {
  static const ModuleLoader loader = {load, unload};
  Module *module = NULL;
  Error error;
  cr_assert_eq(module_acquire((CacheKey){1, number}, &loader, request, &module, &error),
               request ? SW_OK : SW_ENVIRONMENT);
  return module;
}

Test(modules, idle_ones_are_bounded_and_those_in_use_stay) {
  Module *held = acquire(0, "held");
  for (uint64_t number = 1; number <= 1000; number++) {
    module_release(acquire(number, "passing"));
    module_release(acquire(5000, "often used"));
  }
  cr_assert(loads == 1002 && loads - unloads == 129, "%d loads, %d unloads", loads, unloads);
  cr_assert_eq(acquire(0, "again"), held);
  cr_assert_str_eq(module_handle(held), "held");
}

Test(modules, a_failed_load_is_tried_again) {
  acquire(1, NULL);
  cr_assert_str_eq(module_handle(acquire(1, "second")), "second");
  cr_assert_eq(unloads, 0);
}
