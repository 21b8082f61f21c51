// The module, and its errors.
#include "extension.h"

#include <stdarg.h>

PyObject *graph_type;
static PyObject *error_type;

// Takes over `message`.
static PyObject *raise_with(sw_status status, PyObject *message, const char *node, int line,
                            int column) {
  if (!message) return NULL;
  PyObject *exception = PyObject_CallFunction(error_type, "Nszii", message, sw_status_name(status),
                                              node, line, column);
  if (exception) PyErr_SetObject(error_type, exception);
  Py_XDECREF(exception);
  return NULL;
}

PyObject *raise_error(sw_status status, sw_error *error) {
  // A message may quote a file that is not UTF-8, and %s replaces such bytes.
  raise_with(status, PyUnicode_FromFormat("%s", sw_error_message(error)), sw_error_node(error),
             sw_error_line(error), sw_error_column(error));
  sw_error_free(error);
  return NULL;
}

PyObject *raise_message(sw_status status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  PyObject *message = PyUnicode_FromFormatV(format, arguments);
  va_end(arguments);
  return raise_with(status, message, NULL, 0, 0);
}

PyObject *none_or_error(sw_status status, sw_error *error) {
  return status == SW_OK ? Py_NewRef(Py_None) : raise_error(status, error);
}

PyObject *integers_to_python(const int64_t *integers, int count) {
  PyObject *tuple = PyTuple_New(count);
  for (int at = 0; tuple && at < count; at++) {
    PyObject *item = PyLong_FromLongLong(integers[at]);
    if (!item || PyTuple_SetItem(tuple, at, item) < 0) Py_CLEAR(tuple);
  }
  return tuple;
}

PyObject *layout_to_python(const sw_layout *layout) {
  return Py_BuildValue(
      "sNNL", sw_dtype_name(layout->dtype), integers_to_python(layout->shape, layout->rank),
      integers_to_python(layout->strides, layout->rank), (long long)layout->offset);
}

static PyObject *synchronize(PyObject *Py_UNUSED(module), PyObject *arguments) {
  sw_device device = {SW_DEVICE_CUDA, 0};
  unsigned long long stream;
  if (!PyArg_ParseTuple(arguments, "iK", &device.index, &stream)) return NULL;
  sw_error *error;
  PyThreadState *thread = PyEval_SaveThread();
  const sw_status status = sw_synchronize(device, (void *)(uintptr_t)stream, &error);
  PyEval_RestoreThread(thread);
  return none_or_error(status, error);
}

static PyMethodDef functions[] = {{"synchronize", synchronize, METH_VARARGS, NULL},
                                  {"prove", prove_claim, METH_VARARGS, NULL},
                                  {0}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "stridewise._core", .m_size = -1,
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__core(void);
PyMODINIT_FUNC PyInit__core(void) {
  PyObject *errors = PyImport_ImportModule("stridewise._errors");
  if (!errors) return NULL;
  error_type = PyObject_GetAttrString(errors, "Error");
  Py_DECREF(errors);
  if (!error_type || !(graph_type = PyType_FromSpec(&graph_spec))) return NULL;

  PyObject *function_type = PyType_FromSpec(&function_spec);
  PyObject *module = function_type ? PyModule_Create(&definition) : NULL;
  if (module && (PyModule_AddObjectRef(module, "Graph", graph_type) < 0 ||
                 PyModule_AddObjectRef(module, "Function", function_type) < 0 ||
                 PyModule_AddStringConstant(module, "version", STRIDEWISE_VERSION) < 0))
    Py_CLEAR(module);
  Py_XDECREF(function_type);
  return module;
}
