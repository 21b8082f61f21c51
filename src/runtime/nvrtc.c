#include "runtime/nvrtc.h"

#include "base/vector.h"
#include "runtime/modules.h"
#include "runtime/vendor.h"

#include <string.h>

enum { NVRTC_INVALID_OPTION = 5, NVRTC_COMPILATION_FAILED = 6 };

typedef struct {
  const NvrtcCalls *calls;
  void *program;
  const char *options[3];
  int architecture;
  ImageFormat format;
  Text *image;
  Error *error;
} Job;

static sw_status check(const Job *job, int status, const char *doing) {
  if (!status) return SW_OK;
  return fail(job->error, SW_ENVIRONMENT, "NVRTC failed to %s: %s", doing,
              job->calls->describe(status));
}

static sw_status fetch(const Job *job, int (*measure)(void *, size_t *), int (*get)(void *, char *),
                       Text *text) {
  size_t size = 0;
  TRY(check(job, measure(job->program, &size), "measure its output"));
  char *bytes = NEW(text->arena, char, size + 1);
  TRY(check(job, get(job->program, bytes), "hand over its output"));
  *text = (Text){.arena = text->arena, .bytes = bytes, .length = size, .capacity = size + 1};
  return SW_OK;
}

static sw_status compile(void *context) {
  const Job *job = context;
  const NvrtcCalls *calls = job->calls;
  module_count_compile();
  const int status = calls->compile(job->program, COUNT_OF(job->options), job->options);
  if (status == NVRTC_INVALID_OPTION || status == NVRTC_COMPILATION_FAILED) {
    Text log = {.arena = job->image->arena};
    TRY(fetch(job, calls->log_size, calls->log, &log));
    return fail(job->error, SW_ENVIRONMENT, "NVRTC could not compile the kernels for sm_%d%s:\n%s",
                job->architecture,
                status == NVRTC_INVALID_OPTION ? ", which this version may not know" : "",
                text_string(&log));
  }
  TRY(check(job, status, "compile"));
  if (job->format == IMAGE_CUBIN) return fetch(job, calls->cubin_size, calls->cubin, job->image);
  TRY(fetch(job, calls->ptx_size, calls->ptx, job->image));
  job->image->length = strlen(job->image->bytes);
  return SW_OK;
}

sw_status nvrtc_compile(const char *source, int architecture, ImageFormat format, Text *image,
                        Error *error) {
  Arena *arena = image->arena;
  const char *target = arena_printf(arena, "--gpu-architecture=%s_%d",
                                    format == IMAGE_PTX ? "compute" : "sm", architecture);
  Job job = {.options = {target, "--minimal", "--fmad=false"},
             .architecture = architecture,
             .format = format,
             .image = image,
             .error = error};

  Text recipe = {.arena = arena};
  TRY(vendor_describe_nvrtc(&recipe, error));
  for (int at = 0; at < COUNT_OF(job.options); at++) text_printf(&recipe, " %s", job.options[at]);
  const CacheKey key = cache_key(text_string(&recipe), source);
  if (disk_cache_find(key, image)) return SW_OK;

  TRY(vendor_nvrtc(&job.calls, error));
  TRY(check(&job, job.calls->create(&job.program, source, "kernels.cu", 0, NULL, NULL), "start"));
  // A guard of its own, so that the program is destroyed even if memory runs out.
  const sw_status status = arena_guard(arena, compile, &job, error);
  const int destroyed = job.calls->destroy(&job.program);
  TRY(status);
  TRY(check(&job, destroyed, "finish"));
  disk_cache_store(key, image);
  return SW_OK;
}
