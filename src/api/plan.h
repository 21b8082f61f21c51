// What the rest of src/api may know of a plan.
#ifndef API_PLAN_H
#define API_PLAN_H

#include "api/compile.h"
#include "runtime/cuda/flights.h"
#include "runtime/executable.h"

// All that changes in a plan: what a bounded function must know before it evicts it.
typedef struct {
  atomic_int holds; // callers that have it
  _Atomic uint64_t last_use;
  Flights flights;
} Tenancy;

struct sw_plan {
  uint64_t serial;
  Tenancy *tenancy; // NULL unless it can be evicted
  Arena arena;
  Signature signature;
  Precedents precedents; // that it sets, under share_sizes
  Executable executable; // on the cuda and cpu devices
  Arena graph_arena;     // on the eager device, these two instead
  Graph graph;
};

// sw_prepare.
sw_status plan_prepare(const PlanRequest *request, sw_plan **plan, Error *error);

// sw_program_load.
sw_status plan_load(const Specialization *special, const Compilation *compilation, sw_device device,
                    sw_plan **plan, Error *error);

sw_status plan_make_evictable(sw_plan *plan, Error *error);

// sw_launch. With `copy_overlapped`, an input that is only read, and that overlaps an argument
// which is written, is read from a copy.
sw_status plan_launch(const sw_plan *plan, const Arguments *arguments, bool copy_overlapped,
                      Error *error);

#endif
