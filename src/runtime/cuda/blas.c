// Matrix products through cuBLAS.
#include "base/integer.h"
#include "base/lock.h"
#include "runtime/cuda/cuda.h"
#include "runtime/cuda/vendor.h"

// From cuBLAS's ABI.
enum { TYPE_F32 = 0, TYPE_F64 = 1, TYPE_F16 = 2, TYPE_BF16 = 14 };
enum { COMPUTE_F32 = 68, COMPUTE_F32_PEDANTIC = 69, COMPUTE_F64 = 70 };
enum { MATH_NO_REDUCED_PRECISION_REDUCTION = 16, ALGORITHM_DEFAULT = -1 };

// A handle holds the stream and the workspace of the next call, so it is used under its lock.
typedef struct {
  pthread_mutex_t lock;
  BlasCalls calls;
  void *handle;
} Blas;

static Blas handles[MAX_GPUS];
static pthread_once_t handles_once = PTHREAD_ONCE_INIT;

static void make_locks(void) {
  for (int gpu = 0; gpu < MAX_GPUS; gpu++) pthread_mutex_init(&handles[gpu].lock, NULL);
}

static sw_status check(const Blas *blas, int status, const char *doing, Error *error) {
  if (!status) return SW_OK;
  return fail(error, SW_ENVIRONMENT, "cuBLAS failed to %s: %s", doing,
              blas->calls.describe(status));
}

static sw_status create_handle(Blas *blas, Error *error) {
  const int driver = vendor_cuda()->driver_version();
  VendorRefusals refusals = {0};
  const char *path;
  for (int choice = 0; (path = vendor_path(VENDOR_BLAS, choice)); choice++) {
    VendorCopy copy;
    if (vendor_open(VENDOR_BLAS, path, driver, &copy, error) != SW_OK) {
      vendor_note_refusal(&refusals, error);
      continue;
    }
    void *handle;
    blas->calls = copy.blas;
    TRY(check(blas, blas->calls.create(&handle), "start", error));
    blas->handle = handle;
    return SW_OK;
  }
  return vendor_give_up(VENDOR_BLAS, driver, &refusals, error);
}

static sw_status start(Blas *blas, Error *error) {
  if (!blas->handle) TRY(create_handle(blas, error));
  return check(blas, blas->calls.set_math_mode(blas->handle, MATH_NO_REDUCED_PRECISION_REDUCTION),
               "set its precision", error);
}

sw_status blas_prepare(int gpu, Error *error) {
  pthread_once(&handles_once, make_locks);
  lock_take(&handles[gpu].lock);
  const sw_status status = start(&handles[gpu], error);
  lock_release(&handles[gpu].lock);
  return status;
}

// With one line the leading dimension means nothing, but cuBLAS still checks it.
static int64_t leading_of(const Matrix *matrix, int64_t rows, int64_t columns) {
  const int64_t lines = matrix->transposed ? columns : rows;
  const int64_t line = matrix->transposed ? rows : columns;
  return lines == 1 ? maximum(matrix->leading, line) : matrix->leading;
}

// cuBLAS is column-major, so it sees the transpose of a matrix that is row-major. A row-major
// result is therefore computed as its transpose: right's transpose times left's.
sw_product blas_state(const Product *product, sw_dtype dtype, const Matrix *matrices[3]) {
  const bool swapped = !product->result.transposed;
  const Matrix *a = matrices[0] = swapped ? &product->right : &product->left;
  const Matrix *b = matrices[1] = swapped ? &product->left : &product->right;
  const Matrix *c = matrices[2] = &product->result;
  const int64_t left = leading_of(&product->left, product->m, product->k);
  const int64_t right = leading_of(&product->right, product->k, product->n);
  return (sw_product){
      .dtype = dtype,
      .transpose_a = a->transposed != c->transposed,
      .transpose_b = b->transposed != c->transposed,
      .batch = product->batch,
      .m = swapped ? product->n : product->m,
      .n = swapped ? product->m : product->n,
      .k = product->k,
      .leading = {swapped ? right : left, swapped ? left : right,
                  leading_of(c, product->m, product->n)},
      .batch_strides = {a->batch_stride, b->batch_stride, c->batch_stride},
  };
}

static int data_type(sw_dtype dtype) {
  switch (dtype) {
  case SW_F16: return TYPE_F16;
  case SW_BF16: return TYPE_BF16;
  case SW_F64: return TYPE_F64;
  default: return TYPE_F32;
  }
}

static sw_status multiply(const Blas *blas, const sw_product *product, void *const addresses[3],
                          void *workspace, void *stream, Error *error) {
  const sw_dtype dtype = product->dtype;
  static const float singles[] = {0, 1};
  static const double doubles[] = {0, 1};
  const bool wide = dtype == SW_F64;
  const void *zero = wide ? (const void *)&doubles[0] : &singles[0];
  const void *one = wide ? (const void *)&doubles[1] : &singles[1];
  // Only the pedantic type keeps f32 from TF32 under NVIDIA_TF32_OVERRIDE=1. It is no slower, but
  // it would keep the narrow types from the tensor cores too.
  const int compute = wide ? COMPUTE_F64 : dtype == SW_F32 ? COMPUTE_F32_PEDANTIC : COMPUTE_F32;
  const int type = data_type(dtype);

  const BlasCalls *calls = &blas->calls;
  // Setting the stream forgets the workspace, so it goes first.
  TRY(check(blas, calls->set_stream(blas->handle, stream), "take the stream", error));
  TRY(check(blas, calls->set_workspace(blas->handle, workspace, BLAS_WORKSPACE_BYTES),
            "take the workspace", error));
  const int64_t *leading = product->leading, *strides = product->batch_strides;
  const int status =
      product->batch == 1
          ? calls->gemm(blas->handle, product->transpose_a, product->transpose_b, product->m,
                        product->n, product->k, one, addresses[0], type, leading[0], addresses[1],
                        type, leading[1], zero, addresses[2], type, leading[2], compute,
                        ALGORITHM_DEFAULT)
          : calls->gemm_batched(blas->handle, product->transpose_a, product->transpose_b,
                                product->m, product->n, product->k, one, addresses[0], type,
                                leading[0], strides[0], addresses[1], type, leading[1], strides[1],
                                zero, addresses[2], type, leading[2], strides[2], product->batch,
                                compute, ALGORITHM_DEFAULT);
  return check(blas, status, "multiply", error);
}

sw_status blas_multiply(int gpu, const sw_product *product, void *const addresses[3],
                        void *workspace, void *stream, Error *error) {
  lock_take(&handles[gpu].lock);
  const sw_status status = multiply(&handles[gpu], product, addresses, workspace, stream, error);
  lock_release(&handles[gpu].lock);
  return status;
}
