#include "api/plan_cache.h"

#include <stdlib.h>

// A table cannot forget a key, so eviction rebuilds it. To spread that cost, it takes out this
// share of the plans at once.
enum { EVICTED_ONE_IN = 8 };

static sw_plan *plan_under(const PlanCache *cache, const Table *table, const Key *key) {
  if (key->count > key->capacity) return NULL;
  const int place = table_find(table, key->words, key->count * sizeof(int64_t));
  return place < 0 ? NULL : cache->entries.items[place].plan;
}

sw_plan *cache_find(const PlanCache *cache, sw_device device, const Arguments *arguments,
                    int input_count, const sw_plan *like, Key *key) {
  key_start(key, device, arguments->inputs, input_count);
  const sw_plan *same_layouts = plan_under(cache, &cache->by_layouts, key);
  if (same_layouts) like = same_layouts;
  if (!like) return NULL;
  key_finish(key, &like->signature, arguments);
  return plan_under(cache, &cache->by_whole_key, key);
}

void cache_add(PlanCache *cache, sw_plan **plan, const Key *key) {
  Arena *arena = &cache->arena;
  CacheEntry entry = {*plan, *key};
  entry.key.words = COPY(arena, int64_t, key->words, key->count);
  const int place = PUSH(arena, cache->entries, entry);
  *plan = NULL;
  table_set(arena, &cache->by_layouts, key->words, key->layout_count * sizeof(int64_t), place);
  table_set(arena, &cache->by_whole_key, key->words, key->count * sizeof(int64_t), place);
}

static int by_last_use(const void *left, const void *right) {
  const uint64_t a = ((const CacheEntry *)left)->plan->tenancy->last_use;
  const uint64_t b = ((const CacheEntry *)right)->plan->tenancy->last_use;
  return (a > b) - (a < b);
}

// Once this holds it stays so, since a hold is taken only on a plan that is found in the cache, and
// a launch needs a hold.
static bool is_idle(const sw_plan *plan) {
  const sw_device device = plan->signature.device;
  return !plan->tenancy->holds &&
         (!device_is_gpu(device) || flights_landed(&plan->tenancy->flights, device.index));
}

Plans cache_evict(PlanCache *cache, int limit, PlanCache *spare, Arena *scratch) {
  Plans evicted = {0};
  if (cache->entries.count < limit) return evicted;
  int counted = 0; // not those that can never go, or they would come to crowd out all others
  EACH (entry, cache->entries) counted += !entry->plan->tenancy->flights.endless;
  if (counted < limit) return evicted;

  const int surplus = counted - limit + 1 + limit / EVICTED_ONE_IN, count = cache->entries.count;
  CacheEntry *oldest_first = COPY(scratch, CacheEntry, cache->entries.items, count);
  qsort(oldest_first, (size_t)count, sizeof *oldest_first, by_last_use);
  for (CacheEntry *entry = oldest_first; entry < oldest_first + count; entry++)
    if (evicted.count < surplus && is_idle(entry->plan))
      PUSH(scratch, evicted, entry->plan);
    else
      cache_add(spare, &entry->plan, &entry->key);
  // Nothing has changed until here, and nothing more can fail.
  const PlanCache old = *cache;
  *cache = *spare;
  *spare = old;
  return evicted;
}
