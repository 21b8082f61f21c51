// The launcher. `stridewise export` copies this text into each file that it writes, between the
// sizes of the tables and the tables themselves. It is C99 for gcc and clang.
#include <cuda_runtime_api.h>
#include <math.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#if CALLS_CUBLAS
#include <cublas_v2.h>
#endif

enum {
  SUCCESS = 0,
  OUT_OF_BOUNDS = 4,
  OVERLAP = 6,
  INDEX_OUT_OF_RANGE = 7,
  WRONG_DEVICE = 10,
  INVALID_POINTER = 11,
  ENVIRONMENT = 14
};
enum { MOST_GPUS = 64 };

// What the proofs assume of an argument.
typedef struct {
  const char *subject;
  size_t bytes; // 0 for a scalar, and for memory that nothing touches
  unsigned alignment;
  int written;       // then it may overlap no other
  int64_t positions; // if not 0, it is a position, from 0 to below so many
} Assumption;

// What the caller gave for one.
typedef struct {
  union {
    uintptr_t address;
    double real;
    int64_t integer;
  } value;
  size_t bytes;
} Argument;

typedef struct {
  enum { POINTER, SCALAR, BAD_INDEX, CONSTANTS } kind;
  int argument;
  int64_t offset;        // of a pointer, from its argument
  const void *constants; // a struct that the kernel takes by value
} Parameter;

typedef struct {
  enum { KERNEL, PRODUCT, CLEAR } kind;
  const char *name;
  const Parameter *parameters;
  int parameter_count;
  int module, shared_bytes, starts_early;
  unsigned blocks, threads;
  size_t bytes; // that are cleared, or that cuBLAS may use
  const struct Product *product;
} Step;

typedef struct {
  const void *cubin, *ptx;
} Module;

typedef struct {
  int architecture;
  int multiprocessors, cache_bytes; // of the card that it is for; 0 if any will do
  const Module *modules;
  const Step *steps;
  int step_count;
} Program;

// The node that records `code` when it meets a bad index.
typedef struct {
  int code;
  const char *name;
} Gather;

// The last two lists end with zeros.
typedef struct {
  const Assumption *assumptions;
  const Program *programs;
  const Gather *gathers;
} Tables;

typedef struct {
  const Program *program; // NULL until all of it is loaded
  cudaLibrary_t modules[MOST_MODULES];
  cudaKernel_t kernels[MOST_STEPS];
#if CALLS_CUBLAS
  cublasHandle_t cublas;
#endif
} Gpu;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; // over loading, and over cuBLAS's handles
static Gpu gpus[MOST_GPUS];
static int *bad_index; // pinned memory that kernels write to

// ---- Failures ----

static __thread char message[1024];

__attribute__((format(printf, 2, 3))) static int fail(int status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  return status;
}

static int cuda(cudaError_t status, const char *doing) {
  if (status == cudaSuccess) return SUCCESS;
  return fail(ENVIRONMENT, "CUDA failed to %s: %s", doing, cudaGetErrorString(status));
}

#define TRY(call)                                                                                  \
  do {                                                                                             \
    const int tried = (call);                                                                      \
    if (tried != SUCCESS) return tried;                                                            \
  } while (0)

static void *pointer_to(const Parameter *parameter, const Argument *arguments) {
  return (void *)(arguments[parameter->argument].value.address + (uintptr_t)parameter->offset);
}

// ---- Products ----

#if CALLS_CUBLAS
typedef struct Product {
  cudaDataType_t type;
  cublasOperation_t a, b;
  int64_t batch, m, n, k, leading[3], strides[3];
} Product;

static int cublas(cublasStatus_t status, const char *doing) {
  if (status == CUBLAS_STATUS_SUCCESS) return SUCCESS;
  return fail(ENVIRONMENT, "cuBLAS failed to %s: %s", doing, cublasGetStatusString(status));
}

static int start_cublas(Gpu *gpu) {
  cublasHandle_t handle = gpu->cublas;
  if (!handle) TRY(cublas(cublasCreate(&handle), "start"));
  gpu->cublas = handle;
  return cublas(cublasSetMathMode(handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION),
                "set its precision");
}

static int multiply(cublasHandle_t handle, const Step *step, const Argument *arguments,
                    cudaStream_t stream) {
  static const float singles[] = {0, 1};
  static const double doubles[] = {0, 1};
  const Product *product = step->product;
  const cudaDataType_t type = product->type;
  const void *zero = type == CUDA_R_64F ? (const void *)&doubles[0] : &singles[0];
  const void *one = type == CUDA_R_64F ? (const void *)&doubles[1] : &singles[1];
  // Only the pedantic type keeps f32 from TF32, whatever the environment says.
  const cublasComputeType_t compute = type == CUDA_R_64F   ? CUBLAS_COMPUTE_64F
                                      : type == CUDA_R_32F ? CUBLAS_COMPUTE_32F_PEDANTIC
                                                           : CUBLAS_COMPUTE_32F;
  void *a = pointer_to(&step->parameters[0], arguments);
  void *b = pointer_to(&step->parameters[1], arguments);
  void *c = pointer_to(&step->parameters[2], arguments);
  const int64_t *leading = product->leading, *strides = product->strides;
  // Setting the stream forgets the workspace, so it goes first.
  TRY(cublas(cublasSetStream(handle, stream), "take the stream"));
  TRY(cublas(cublasSetWorkspace(handle, pointer_to(&step->parameters[3], arguments), step->bytes),
             "take the workspace"));
  if (product->batch == 1)
    return cublas(cublasGemmEx_64(handle, product->a, product->b, product->m, product->n,
                                  product->k, one, a, type, leading[0], b, type, leading[1], zero,
                                  c, type, leading[2], compute, CUBLAS_GEMM_DEFAULT),
                  "multiply");
  return cublas(cublasGemmStridedBatchedEx_64(
                    handle, product->a, product->b, product->m, product->n, product->k, one, a,
                    type, leading[0], strides[0], b, type, leading[1], strides[1], zero, c, type,
                    leading[2], strides[2], product->batch, compute, CUBLAS_GEMM_DEFAULT),
                "multiply");
}
#endif

// ---- Loading ----

// The greater the better, and 0 if the program cannot run there. One for a card may ask for more
// shared memory than other architectures have.
static int suitability(const Program *program, int architecture, int multiprocessors,
                       int cache_bytes) {
  if (program->architecture > architecture) return 0;
  if (!program->multiprocessors) return 3 * program->architecture + 1;
  if (program->architecture != architecture) return 0;
  const int own =
      program->multiprocessors == multiprocessors && program->cache_bytes == cache_bytes;
  return 3 * architecture + 2 * own;
}

static int ask(int device, enum cudaDeviceAttr attribute, int *value) {
  return cuda(cudaDeviceGetAttribute(value, attribute, device), "describe the GPU");
}

static int choose(const Program *programs, int device, const Program **chosen, int *major) {
  int minor = 0, multiprocessors = 0, cache_bytes = 0, best = 0;
  TRY(ask(device, cudaDevAttrComputeCapabilityMajor, major));
  TRY(ask(device, cudaDevAttrComputeCapabilityMinor, &minor));
  TRY(ask(device, cudaDevAttrMultiProcessorCount, &multiprocessors));
  TRY(ask(device, cudaDevAttrL2CacheSize, &cache_bytes));
  const int architecture = 10 * *major + minor;
  for (const Program *program = programs; program->architecture; program++) {
    const int score = suitability(program, architecture, multiprocessors, cache_bytes);
    if (score <= best) continue;
    best = score;
    *chosen = program;
  }
  if (best) return SUCCESS;
  return fail(ENVIRONMENT, "there are no kernels for cuda:%d: export again with --arch sm_%d",
              device, architecture);
}

static int find_kernel(Gpu *gpu, const Step *step, const void *image, cudaKernel_t *kernel) {
  cudaLibrary_t module = gpu->modules[step->module];
  if (!module)
    TRY(cuda(cudaLibraryLoadData(&module, image, NULL, NULL, 0, NULL, NULL, 0),
             "load the kernels"));
  gpu->modules[step->module] = module;
  TRY(cuda(cudaLibraryGetKernel(kernel, module, step->name), "find a kernel"));
  // This makes the driver load the code now, and not at the first launch.
  struct cudaFuncAttributes attributes;
  TRY(cuda(cudaFuncGetAttributes(&attributes, *kernel), "load a kernel"));
  if (!step->shared_bytes) return SUCCESS;
  return cuda(cudaFuncSetAttribute(*kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                   step->shared_bytes),
              "give a kernel its shared memory");
}

static int load_program(const Tables *tables, int device) {
  Gpu *gpu = &gpus[device];
  const Program *program = tables->programs;
  int major = 0;
  TRY(choose(tables->programs, device, &program, &major));
  for (int at = 0; at < program->step_count; at++) {
    const Step *step = &program->steps[at];
    if (step->kind != KERNEL) continue;
    // A cubin runs within its major version. Past that, the driver compiles the PTX.
    const Module *module = &program->modules[step->module];
    const void *image = program->architecture / 10 == major ? module->cubin : module->ptx;
    TRY(find_kernel(gpu, step, image, &gpu->kernels[at]));
  }
  if (tables->gathers->code && !bad_index) {
    void *word = NULL;
    TRY(cuda(cudaHostAlloc(&word, sizeof(int), cudaHostAllocMapped | cudaHostAllocPortable),
             "allocate pinned memory"));
    bad_index = word;
    *bad_index = 0;
  }
#if CALLS_CUBLAS
  TRY(start_cublas(gpu));
#endif
  gpu->program = program;
  return SUCCESS;
}

// In the relaxed mode, loading does not break a stream's capture.
static int load_relaxed(const Tables *tables, int device) {
  enum cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
  TRY(cuda(cudaThreadExchangeStreamCaptureMode(&mode), "relax stream capture"));
  const int status = load_program(tables, device);
  const cudaError_t restored = cudaThreadExchangeStreamCaptureMode(&mode);
  return status == SUCCESS ? cuda(restored, "restore the thread's state") : status;
}

// Loads the current GPU's program, if that is still to do.
static int load(const Tables *tables, int *device) {
  TRY(cuda(cudaGetDevice(device), "name the current GPU"));
  if (*device >= MOST_GPUS)
    return fail(ENVIRONMENT, "only the first %d GPUs are served", MOST_GPUS);
  pthread_mutex_lock(&lock);
  const int status = gpus[*device].program ? SUCCESS : load_relaxed(tables, *device);
  pthread_mutex_unlock(&lock);
  return status;
}

// ---- Checks ----

static int check_extent(const Assumption *assumed, const Argument *given) {
  const uintptr_t address = given->value.address;
  if (given->bytes < assumed->bytes)
    return fail(OUT_OF_BOUNDS, "%s: expected at least %zu bytes, got %zu", assumed->subject,
                assumed->bytes, given->bytes);
  if (!address || address > UINTPTR_MAX - assumed->bytes)
    return fail(INVALID_POINTER, "%s: expected an address, got %p", assumed->subject,
                (void *)address);
  if (address % assumed->alignment)
    return fail(INVALID_POINTER, "%s is misaligned: expected a multiple of %u, got %p",
                assumed->subject, assumed->alignment, (void *)address);
  return SUCCESS;
}

static int check_position(const Assumption *assumed, const Argument *given) {
  if (given->value.integer >= 0 && given->value.integer < assumed->positions) return SUCCESS;
  return fail(INDEX_OUT_OF_RANGE, "%s: expected a position from 0 to %lld, got %lld",
              assumed->subject, (long long)assumed->positions - 1, (long long)given->value.integer);
}

static int check_apart(const Assumption *assumed, const Argument *given, int writer) {
  const uintptr_t first = given[writer].value.address, end = first + assumed[writer].bytes;
  for (int other = 0; other < ARGUMENT_COUNT; other++) {
    const uintptr_t start = given[other].value.address;
    if (other != writer && assumed[other].bytes && start < end &&
        first < start + assumed[other].bytes)
      return fail(OVERLAP, "%s is written, and was expected apart from %s", assumed[writer].subject,
                  assumed[other].subject);
  }
  return SUCCESS;
}

static int check_residence(const Assumption *assumed, const Argument *given, int device,
                           cudaStream_t stream) {
  const void *address = (const void *)given->value.address;
  struct cudaPointerAttributes found;
  TRY(cuda(cudaPointerGetAttributes(&found, address), "look up an address"));
  if (found.type != cudaMemoryTypeUnregistered && found.devicePointer == address &&
      (found.type != cudaMemoryTypeDevice || found.device == device))
    return SUCCESS;
  // CUDA does not yet know the memory that a capture allocates.
  enum cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  TRY(cuda(cudaStreamIsCapturing(stream, &capture), "ask about the stream"));
  if (found.type == cudaMemoryTypeUnregistered && capture != cudaStreamCaptureStatusNone)
    return SUCCESS;
  return fail(WRONG_DEVICE, "%s: expected memory that cuda:%d can use, got %p", assumed->subject,
              device, address);
}

// ---- Launching ----

static int run_kernel(cudaKernel_t kernel, const Step *step, const Argument *arguments,
                      cudaStream_t stream) {
  void *pointers[MOST_PARAMETERS], *parameters[MOST_PARAMETERS];
  for (int at = 0; at < step->parameter_count; at++) {
    const Parameter *parameter = &step->parameters[at];
    switch (parameter->kind) {
    case POINTER:
      pointers[at] = pointer_to(parameter, arguments);
      parameters[at] = &pointers[at];
      break;
    case SCALAR: parameters[at] = (void *)&arguments[parameter->argument].value; break;
    case BAD_INDEX: parameters[at] = &bad_index; break;
    case CONSTANTS: parameters[at] = (void *)parameter->constants; break;
    }
  }
  cudaLaunchAttribute early = {.id = cudaLaunchAttributeProgrammaticStreamSerialization,
                               .val.programmaticStreamSerializationAllowed = 1};
  const cudaLaunchConfig_t configuration = {.gridDim = {step->blocks, 1, 1},
                                            .blockDim = {step->threads, 1, 1},
                                            .dynamicSmemBytes = (size_t)step->shared_bytes,
                                            .stream = stream,
                                            .attrs = &early,
                                            .numAttrs = (unsigned)step->starts_early};
  return cuda(cudaLaunchKernelExC(&configuration, kernel, parameters), "launch a kernel");
}

static int run_step(const Gpu *gpu, int at, const Argument *arguments, cudaStream_t stream) {
  const Step *step = &gpu->program->steps[at];
  if (step->kind == KERNEL) return run_kernel(gpu->kernels[at], step, arguments, stream);
#if CALLS_CUBLAS
  if (step->kind == PRODUCT) {
    pthread_mutex_lock(&lock);
    const int status = multiply(gpu->cublas, step, arguments, stream);
    pthread_mutex_unlock(&lock);
    return status;
  }
#endif
  return cuda(cudaMemsetAsync(pointer_to(step->parameters, arguments), 0, step->bytes, stream),
              "clear memory");
}

static int launch(const Tables *tables, const Argument *given, cudaStream_t stream) {
  const Assumption *assumed = tables->assumptions;
  for (int at = 0; at < ARGUMENT_COUNT; at++)
    if (assumed[at].bytes) TRY(check_extent(&assumed[at], &given[at]));
  for (int at = 0; at < ARGUMENT_COUNT; at++)
    if (assumed[at].positions) TRY(check_position(&assumed[at], &given[at]));
  for (int at = 0; at < ARGUMENT_COUNT; at++)
    if (assumed[at].bytes && assumed[at].written) TRY(check_apart(assumed, given, at));
  int device = 0;
  TRY(load(tables, &device));
  for (int at = 0; at < ARGUMENT_COUNT; at++)
    if (assumed[at].bytes) TRY(check_residence(&assumed[at], &given[at], device, stream));
  const Gpu *gpu = &gpus[device];
  for (int at = 0; at < gpu->program->step_count; at++) TRY(run_step(gpu, at, given, stream));
  return SUCCESS;
}

static int report_indices(const Tables *tables) {
  pthread_mutex_lock(&lock);
  const int code = bad_index ? __atomic_exchange_n(bad_index, 0, __ATOMIC_ACQ_REL) : 0;
  pthread_mutex_unlock(&lock);
  if (!code) return SUCCESS;
  const Gather *gather = tables->gathers;
  while (gather->code && gather->code != code) gather++;
  return fail(INDEX_OUT_OF_RANGE, "%s met an index that is out of range", gather->name);
}

#if NARROWS_SCALARS
// Rounds to nearest even in a type whose numbers have `digits` bits and run from `least` to `most`.
// What is past them becomes `overflow`.
static double narrow(float value, int digits, double least, double most, double overflow) {
  double size = value < 0 ? -value : value, spacing = least;
  if (!(size > 0)) return value;
  while (size >= spacing * (1 << digits) && spacing < most) spacing *= 2;
  // The last bit of this sum is worth `spacing`, so the addition does the rounding.
  volatile double sum = size + spacing * 0x1p52;
  size = sum - spacing * 0x1p52;
  if (size > most) size = overflow;
  return value < 0 ? -size : size;
}
#endif
