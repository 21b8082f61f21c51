// Small values on their way between C and Python.
#include "extension.h"

PyObject *tuple_of(const void *items, int count, size_t size, PyObject *(*convert)(const void *)) {
  PyObject *tuple = PyTuple_New(count);
  for (int at = 0; tuple && at < count; at++) {
    PyObject *item = convert((const char *)items + (size_t)at * size);
    if (!item || PyTuple_SetItem(tuple, at, item) < 0) Py_CLEAR(tuple);
  }
  return tuple;
}

PyObject *text_item(const void *item) { return PyUnicode_FromString(*(const char *const *)item); }

static PyObject *integer_item(const void *item) {
  return PyLong_FromLongLong(*(const int64_t *)item);
}

PyObject *integers_to_python(const int64_t *integers, int count) {
  return TUPLE_OF(integers, count, integer_item);
}

PyObject *layout_to_python(const sw_layout *layout) {
  return Py_BuildValue(
      "sNNL", sw_dtype_name(layout->dtype), integers_to_python(layout->shape, layout->rank),
      integers_to_python(layout->strides, layout->rank), (long long)layout->offset);
}

int options_from_python(PyObject *given, void *converted) {
  sw_prepare_options *options = converted;
  *options = (sw_prepare_options){.size = sizeof *options};
  PyObject *pairs;
  int kind;
  if (!PyArg_ParseTuple(given, "O!(ii)ppi", &PyTuple_Type, &pairs, &kind, &options->device.index,
                        &options->share_sizes, &options->tune, &options->max_plans))
    return false;
  options->device.kind = (sw_device_kind)kind;
  options->dim_count = (int)PyTuple_Size(pairs);
  sw_named_size *dims = PyMem_Calloc((size_t)options->dim_count, sizeof *dims);
  bool read = dims || PyErr_NoMemory();
  for (int at = 0; read && at < options->dim_count; at++) {
    long long size = 0;
    read = PyArg_ParseTuple(PyTuple_GetItem(pairs, at), "sL", &dims[at].name, &size);
    dims[at].size = size;
  }
  if (read)
    options->dims = dims;
  else
    PyMem_Free(dims);
  return read;
}
