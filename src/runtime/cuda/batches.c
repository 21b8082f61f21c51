#include "runtime/cuda/batches.h"

#include "base/integer.h"

typedef struct {
  const char *source;
  int architecture;
  ImageFormat format;
  Arena arena; // its own, since an arena serves one thread
  Text image;
  sw_status status;
  Error error;
} Job;

typedef struct {
  Arena *arena;
  Job *jobs;
  Batches *batches;
  Error *error;
} Harvest;

static const char *batch_source(Arena *arena, const Unit *unit, int batch) {
  Text text = {.arena = arena};
  text_add(&text, unit->helpers);
  for (int place = batch; place < unit->kernels.count; place += MOST_BATCHES)
    text_add(&text, unit->kernels.items[place]);
  return text.bytes;
}

static sw_status compile(void *context) {
  Job *job = context;
  job->image = (Text){.arena = &job->arena};
  return nvrtc_compile(job->source, job->architecture, job->format, &job->image, &job->error);
}

static void compile_under_guard(void *context) {
  Job *job = context;
  job->status = arena_guard(&job->arena, compile, job, &job->error);
}

static sw_status take_images(void *context) {
  const Harvest *harvest = context;
  for (int batch = 0; batch < harvest->batches->count; batch++) {
    const Job *job = &harvest->jobs[batch];
    if (job->status != SW_OK) *harvest->error = job->error;
    TRY(job->status);
    harvest->batches->images[batch] =
        COPY(harvest->arena, char, job->image.bytes, job->image.length + 1);
  }
  return SW_OK;
}

sw_status compile_batches(Arena *arena, const Unit *unit, int architecture, ImageFormat format,
                          Batches *batches, Error *error) {
  const int count = batches->count = (int)minimum(unit->kernels.count, MOST_BATCHES);
  Job *jobs = NEW(arena, Job, count);
  for (int batch = 0; batch < count; batch++)
    jobs[batch] = (Job){batch_source(arena, unit, batch), architecture, .format = format};
  run_in_parallel(compile_under_guard, jobs, sizeof *jobs, count);
  // The guard is here so that the jobs' arenas are freed however this ends.
  const sw_status status =
      arena_guard(arena, take_images, &(Harvest){arena, jobs, batches, error}, error);
  for (int batch = 0; batch < count; batch++) arena_free(&jobs[batch].arena);
  return status;
}
