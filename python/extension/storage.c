// The memory around a borrowed array: whether it is really there, and whether kernels can use it.
#include "extension.h"

static bool spans_meet(const void *a, size_t a_bytes, const void *b, size_t b_bytes) {
  return (uintptr_t)a < (uintptr_t)b + b_bytes && (uintptr_t)b < (uintptr_t)a + a_bytes;
}

bool hold_to_storage(PyObject *binding, PyObject *array, int place, bool widen, sw_tensor *tensor) {
  const bool checks = PyTuple_GetItem(binding, BINDING_RESIZABLE) == Py_True;
  if (!(checks && tensor->storage_bytes) && !(widen && tensor->storage)) return true;
  PyObject *extent =
      PyObject_CallFunctionObjArgs(PyTuple_GetItem(binding, BINDING_STORAGE), array, NULL);
  if (!extent) return false;
  unsigned long long start = 0, bytes = 0;
  const bool read = extent == Py_None || PyArg_ParseTuple(extent, "KK", &start, &bytes);
  Py_DECREF(extent);
  if (!read) return false;

  if (checks && !start)
    return raise_message(SW_INVALID_POINTER,
                         "input %d, a %R, has no memory: its storage was freed, or it only wraps "
                         "other tensors",
                         place, Py_TYPE(array));
  const uintptr_t lowest = (uintptr_t)tensor->storage, end = lowest + tensor->storage_bytes;
  const bool inside = lowest >= start && end <= start + bytes;
  if (checks && !inside)
    return raise_message(SW_OUT_OF_BOUNDS, "input %d needs %llu bytes of a storage that has %llu",
                         place, end - start, bytes);
  if (!widen || !inside) return true;
  const size_t size = sw_dtype_size(tensor->layout.dtype), before = (lowest - start) / size;
  tensor->storage = (char *)tensor->storage - before * size;
  tensor->storage_bytes = start + bytes - (uintptr_t)tensor->storage;
  tensor->layout.offset += (int64_t)before;
  return true;
}

bool align_by_copy(Loan *loan, sw_tensor *tensor) {
  if (tensor->device.kind != SW_DEVICE_CPU ||
      (uintptr_t)tensor->storage % sw_dtype_size(tensor->layout.dtype) == 0)
    return true;
  PyObject *copy =
      PyByteArray_FromStringAndSize(tensor->storage, (Py_ssize_t)tensor->storage_bytes);
  if (!copy) return false;
  loan->copy = copy;
  loan->original = tensor->storage;
  tensor->storage = tensor->storage_bytes ? PyByteArray_AsString(copy) : NULL;
  return true;
}

bool check_copies_apart(const sw_plan *plan, const Loan *loans, const sw_tensor *tensors) {
  const int count = sw_plan_input_count(plan);
  for (int copied = 0; copied < count; copied++)
    for (int other = 0; loans[copied].copy && other < count; other++) {
      const sw_argument *first = sw_plan_input(plan, copied), *second = sw_plan_input(plan, other);
      if (other != copied && (first->written || second->written) &&
          spans_meet(loans[copied].original, tensors[copied].storage_bytes,
                     loans[other].copy ? loans[other].original : tensors[other].storage,
                     tensors[other].storage_bytes))
        return raise_message(SW_OVERLAP,
                             "input %s is not aligned to its elements' size, so it cannot overlap "
                             "input %s while one of them is written",
                             first->name, second->name);
    }
  return true;
}

void write_copies_back(const sw_plan *plan, const Loan *loans, const sw_tensor *tensors) {
  for (int place = 0; place < sw_plan_input_count(plan); place++)
    if (loans[place].copy && tensors[place].storage && sw_plan_input(plan, place)->written)
      memcpy(loans[place].original, tensors[place].storage, tensors[place].storage_bytes);
}
