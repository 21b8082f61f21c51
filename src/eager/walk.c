#include "eager/walk.h"

#include "base/integer.h"

#include <pthread.h>
#include <sched.h>

// A thread takes about this much work at a time.
enum { SHARE = 1 << 18, MAX_THREADS = 64 };

Walk walk_over(const Layout *tensors, int count) {
  Walk walk = {.count = layout_count(tensors)};
  for (int k = 0; k < count; k++) walk.offsets[k] = tensors[k].offset;
  for (int axis = 0; axis < tensors->rank; axis++) {
    if (tensors->shape[axis] <= 1) continue;
    int at = walk.axis_count++;
    for (; at && magnitude(walk.axes[at - 1].strides[0]) >= magnitude(tensors->strides[axis]); at--)
      walk.axes[at] = walk.axes[at - 1];
    walk.axes[at].axis = axis;
    walk.axes[at].size = tensors->shape[axis];
    for (int k = 0; k < count; k++) walk.axes[at].strides[k] = tensors[k].strides[axis];
  }
  return walk;
}

Cursor walk_seek(const Walk *walk, int64_t steps) {
  Cursor cursor = {0};
  for (int k = 0; k < WALK_TENSORS; k++) cursor.places[k] = walk->offsets[k];
  for (int at = 0; at < walk->axis_count; at++) {
    const int64_t coordinate = steps % walk->axes[at].size;
    steps /= walk->axes[at].size;
    cursor.coordinate[walk->axes[at].axis] = coordinate;
    for (int k = 0; k < WALK_TENSORS; k++)
      cursor.places[k] += coordinate * walk->axes[at].strides[k];
  }
  return cursor;
}

typedef struct {
  const Walk *walk;
  const Visitor *visitor;
  int64_t share; // in steps
  pthread_mutex_t lock;
  int64_t next, end; // the end moves down to a fault
} Team;

// Visits one share, and gives where that ends; or 0 if none is left.
static int64_t take_share(Team *team) {
  pthread_mutex_lock(&team->lock);
  const int64_t first = team->next, last = minimum(first + team->share, team->end);
  team->next += team->share;
  pthread_mutex_unlock(&team->lock);
  if (first >= last) return 0;
  Cursor cursor = walk_seek(team->walk, first);
  for (int64_t step = first; step < last; step++, walk_step(team->walk, &cursor)) {
    if (team->visitor->visit(team->visitor->context, &cursor)) continue;
    pthread_mutex_lock(&team->lock);
    team->end = minimum(team->end, step);
    pthread_mutex_unlock(&team->lock);
    return 0;
  }
  return last;
}

static void *help(void *team) {
  while (take_share(team)) continue;
  return NULL;
}

static int64_t processor_count(void) {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) ? 1 : CPU_COUNT(&allowed);
}

int64_t walk_visit(const Walk *walk, const Visitor *visitor) {
  Team team = {.walk = walk,
               .visitor = visitor,
               .share = ceiling_divide(SHARE, visitor->cost),
               .lock = PTHREAD_MUTEX_INITIALIZER,
               .end = walk->count};
  int64_t wanted = minimum(walk->count / team.share, MAX_THREADS);
  if (wanted > 1) wanted = minimum(wanted, processor_count());
  // A thread that cannot be started only leaves more for the others.
  pthread_t helpers[MAX_THREADS];
  int started = 0;
  while (started < wanted - 1 && !pthread_create(&helpers[started], NULL, help, &team)) started++;
  for (int64_t reached; (reached = take_share(&team));)
    visitor->progress(visitor->progress_context, (double)reached / (double)walk->count);
  while (started) pthread_join(helpers[--started], NULL);
  pthread_mutex_destroy(&team.lock);
  return team.end < walk->count ? team.end : -1;
}
