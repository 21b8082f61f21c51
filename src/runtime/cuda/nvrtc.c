#include "runtime/cuda/nvrtc.h"

#include "base/vector.h"
#include "runtime/cuda/vendor.h"
#include "runtime/modules.h"
#include "runtime/system.h"

#include <string.h>

enum { NVRTC_INVALID_OPTION = 5, NVRTC_COMPILATION_FAILED = 6 };
enum { OLDEST_NVRTC = VERSION(12, 4) }; // the first with --minimal

typedef struct {
  VendorCopy copy;
  bool unsuited; // the failure is this copy's, and another may do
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
              job->copy.nvrtc.describe(status));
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
  Job *job = context;
  const NvrtcCalls *calls = &job->copy.nvrtc;
  module_count_compile();
  const int status = calls->compile(job->program, COUNT_OF(job->options), job->options);
  if (status == NVRTC_INVALID_OPTION || status == NVRTC_COMPILATION_FAILED) {
    Text log = {.arena = job->image->arena};
    TRY(fetch(job, calls->log_size, calls->log, &log));
    job->unsuited = status == NVRTC_INVALID_OPTION;
    return fail(job->error, SW_ENVIRONMENT,
                "%s, NVRTC %d.%d, could not compile the kernels for sm_%d:\n%s", job->copy.path,
                VERSION_PARTS(job->copy.version), job->architecture, text_string(&log));
  }
  TRY(check(job, status, "compile"));
  if (job->format != IMAGE_PTX) return fetch(job, calls->cubin_size, calls->cubin, job->image);
  TRY(fetch(job, calls->ptx_size, calls->ptx, job->image));
  job->image->length = strlen(job->image->bytes);
  return SW_OK;
}

static sw_status check_abilities(const Job *job) {
  const VendorCopy *copy = &job->copy;
  if (copy->version < OLDEST_NVRTC)
    return fail(job->error, SW_ENVIRONMENT, "%s is NVRTC %d.%d, and %d.%d or later is needed",
                copy->path, VERSION_PARTS(copy->version), VERSION_PARTS(OLDEST_NVRTC));
  int count = 0;
  TRY(check(job, copy->nvrtc.architecture_count(&count), "count its architectures"));
  int *known = NEW(job->image->arena, int, count + 1);
  TRY(check(job, copy->nvrtc.architectures(known), "list its architectures"));
  for (int at = 0; at < count; at++)
    if (known[at] == job->architecture) return SW_OK;
  return fail(job->error, SW_ENVIRONMENT,
              "%s is NVRTC %d.%d, which lacks sm_%d: it has some from sm_%d to sm_%d", copy->path,
              VERSION_PARTS(copy->version), job->architecture, known[0],
              known[count ? count - 1 : 0]);
}

static sw_status compile_with(Job *job, const char *path, int driver, const char *source) {
  job->unsuited = true;
  TRY(vendor_open(VENDOR_NVRTC, path, driver, &job->copy, job->error));
  TRY(check_abilities(job));
  job->unsuited = false;
  const NvrtcCalls *calls = &job->copy.nvrtc;
  TRY(check(job, calls->create(&job->program, source, "kernels.cu", 0, NULL, NULL), "start"));
  // A guard of its own, so that the program is destroyed even if memory runs out.
  const sw_status status = arena_guard(job->image->arena, compile, job, job->error);
  const int destroyed = calls->destroy(&job->program);
  TRY(status);
  return check(job, destroyed, "finish");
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
  const int driver = format == IMAGE_LOADABLE ? vendor_cuda()->driver_version() : 0;
  VendorRefusals refusals = {0};
  const char *path;
  for (int choice = 0; (path = vendor_path(VENDOR_NVRTC, choice)); choice++) {
    // An entry shows that this copy suited such a driver and GPU, so it need not be loaded to ask.
    Text recipe = {.arena = arena};
    system_describe_file(&recipe, path);
    text_printf(&recipe, "driver %d", VERSION_MAJOR(driver));
    for (int at = 0; at < COUNT_OF(job.options); at++) text_printf(&recipe, " %s", job.options[at]);
    const CacheKey key = cache_key(text_string(&recipe), source);
    if (disk_cache_find(key, image)) return SW_OK;

    const sw_status status = compile_with(&job, path, driver, source);
    if (status == SW_OK) disk_cache_store(key, image);
    if (!job.unsuited) return status;
    vendor_note_refusal(&refusals, error);
  }
  return vendor_give_up(VENDOR_NVRTC, driver, &refusals, error);
}
