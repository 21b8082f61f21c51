// The graph handle, for the files that implement it.
#ifndef API_GRAPH_HANDLE_H
#define API_GRAPH_HANDLE_H

#include "api/graph.h"
#include "ir/ops/resolve.h"

#include <pthread.h>

typedef VECTOR(sw_value *) ValueVector;

// The layouts at the graph's present sizes, worked out as far as anyone has asked.
typedef struct {
  Arena arena;
  VECTOR(int64_t) sizes;
  Resolver resolver;
  ValueVector entries, lists[SW_NODES + 1];
} Inferred;

struct sw_graph {
  Arena arena;
  Description description;
  // A query of a const graph may still have to infer.
  pthread_mutex_t lock;
  Inferred inferred;
};

// Infers whatever the description has gained. Call it holding the lock, or the only reference.
sw_status inferred_update(sw_graph *graph, Error *error);

// The same under the lock. Once it has succeeded nothing is written until the graph changes, so
// reading needs no lock.
sw_status inferred_update_shared(const sw_graph *shared, Error *error);

// Adds `entry` to both the description and what is inferred, or to neither.
sw_status inferred_add(sw_graph *graph, const Entry *entry, Error *error);

void inferred_forget(Inferred *inferred);

#endif
