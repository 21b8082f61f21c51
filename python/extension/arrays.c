// Borrows numbers and DLPack arrays as sw_tensors.
#include "extension.h"

#include <dlpack/dlpack.h>

// Two structs of DLPack 1, which are newer than the header in some distributions.
typedef struct {
  uint32_t major, minor;
  void *context, *deleter;
  uint64_t flags;
  DLTensor tensor;
} VersionedTensor;

typedef struct {
  uint32_t major, minor;
  void *previous, *allocate, *export_managed, *import_managed;
  int (*describe)(void *object, DLTensor *tensor); // may be NULL
  int (*current_stream)(DLDeviceType type, int32_t device, void **stream);
} ExchangeTable;

enum { FLAG_READ_ONLY = 1 };

static const ExchangeTable *exchange_table(PyObject *binding) {
  static const char name[] = "dlpack_exchange_api";
  PyObject *capsule = PyTuple_GetItem(binding, BINDING_EXCHANGE);
  if (!PyCapsule_IsValid(capsule, name)) return NULL;
  const ExchangeTable *table = PyCapsule_GetPointer(capsule, name);
  return table->major == 1 && table->describe ? table : NULL;
}

bool borrow_number(PyObject *binding, PyObject *given, Loan *loan, sw_tensor *tensor) {
  PyObject *number = loan->owner = PyObject_CallFunctionObjArgs(binding, given, NULL);
  if (!number) return false;
  *tensor = (sw_tensor){&loan->number, sizeof loan->number, {SW_DEVICE_CPU, 0}, {SW_BOOL}};
  if (PyBool_Check(number)) {
    loan->number.flag = number == Py_True;
  } else if (PyIndex_Check(number)) {
    tensor->layout.dtype = SW_I64;
    loan->number.integer = PyLong_AsLongLong(number);
  } else {
    tensor->layout.dtype = SW_F64;
    loan->number.real = PyFloat_AsDouble(number);
  }
  return !PyErr_Occurred();
}

// The capsule is never consumed, so releasing it ends the loan.
static const DLTensor *export_capsule(PyObject *binding, PyObject *array, Loan *loan) {
  loan->owner = PyObject_CallFunctionObjArgs(PyTuple_GetItem(binding, BINDING_EXPORT), array, NULL);
  if (!loan->owner) return NULL;
  if (!PyCapsule_IsValid(loan->owner, "dltensor_versioned"))
    return PyCapsule_GetPointer(loan->owner, "dltensor"); // its first member is the tensor
  const VersionedTensor *versioned = PyCapsule_GetPointer(loan->owner, "dltensor_versioned");
  if (versioned->major != 1) {
    raise_message(SW_BAD_DATA, "expected DLPack 1, got version %u", versioned->major);
    return NULL;
  }
  loan->read_only = versioned->flags & FLAG_READ_ONLY;
  return &versioned->tensor;
}

static void keep_sizes(DLTensor *tensor, Loan *loan) {
  const int64_t bytes = tensor->dtype.bits < 8 ? 1 : tensor->dtype.bits / 8;
  for (int axis = 0; axis < tensor->ndim; axis++) {
    loan->shape[axis] = tensor->shape[axis];
    // Some CuPy releases divide a negative stride in bytes as unsigned. This undoes that, and
    // changes no stride that could be right.
    if (tensor->strides)
      loan->strides[axis] = (int64_t)((uint64_t)tensor->strides[axis] * (uint64_t)bytes) / bytes;
  }
  tensor->shape = loan->shape;
  if (tensor->strides) tensor->strides = loan->strides;
}

bool borrow_array(PyObject *binding, PyObject *array, Loan *loan, sw_tensor *tensor) {
  const ExchangeTable *table = exchange_table(binding);
  DLTensor described;
  const DLTensor *given = &described;
  if (table) {
    loan->owner = Py_NewRef(array);
    if (table->describe(array, &described)) return false;
  } else if (!(given = export_capsule(binding, array, loan))) {
    return false;
  }
  DLTensor kept = *given;
  if (kept.ndim <= MAX_RANK) keep_sizes(&kept, loan); // a higher rank is refused below
  sw_error *error;
  const sw_status status = sw_tensor_from_dlpack(&kept, tensor, &error);
  return status == SW_OK || raise_error(status, error);
}

bool current_stream(PyObject *binding, sw_device device, void **stream) {
  if (device.kind != SW_DEVICE_CUDA) return true;
  const ExchangeTable *table = exchange_table(binding);
  if (table) return !table->current_stream(kDLCUDA, device.index, stream);
  PyObject *handle =
      PyObject_CallMethod(PyTuple_GetItem(binding, BINDING_KIND), "stream", "i", device.index);
  if (!handle) return false;
  *stream = PyLong_AsVoidPtr(handle);
  Py_DECREF(handle);
  return !PyErr_Occurred();
}
