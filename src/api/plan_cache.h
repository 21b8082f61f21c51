// A function's plans by key, and the choice of those to evict. The caller does the locking: any
// number of threads may find at once, and the rest need the cache to themselves.
#ifndef API_PLAN_CACHE_H
#define API_PLAN_CACHE_H

#include "api/plan.h"
#include "api/plan_key.h"
#include "base/table.h"

typedef struct {
  sw_plan *plan;
  Key key;
} CacheEntry;

typedef VECTOR(sw_plan *) Plans;

// A zeroed one is empty.
typedef struct {
  Arena arena; // to add or evict, its guardian must be under a guard
  VECTOR(CacheEntry) entries;
  Table by_layouts, by_whole_key;
} PlanCache;

// Builds the call's key, and gives its plan or NULL. If the key had no room, it must be given some
// and built again. `like` stands in if the cache has no plan with these layouts.
sw_plan *cache_find(const PlanCache *cache, sw_device device, const Arguments *arguments,
                    int input_count, const sw_plan *like, Key *key);

// Takes over `*plan` and sets it to NULL. If memory runs out before, it is still the caller's.
void cache_add(PlanCache *cache, sw_plan **plan, const Key *key);

// Makes room for a plan under `limit`, as far as there are idle ones to take out. It gives those,
// for the caller to free. `spare` is an empty cache to rebuild in, and is to be freed whatever
// happens. The result is in `scratch`.
Plans cache_evict(PlanCache *cache, int limit, PlanCache *spare, Arena *scratch);

#endif
