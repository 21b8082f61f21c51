// The module, its functions and its errors.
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

static PyObject *key_item(const void *item) {
  static const char *const kinds[] = {"handle", "integer",  "flag",  "dtype",
                                      "real",   "integers", "reals", "word"};
  const sw_key *key = *(const sw_key *const *)item;
  int count = 0;
  while (key->words && key->words[count]) count++;
  return Py_BuildValue("ssN", key->name, kinds[key->kind], TUPLE_OF(key->words, count, text_item));
}

static PyObject *op_at(PyObject *Py_UNUSED(module), PyObject *arguments) {
  int index;
  if (!PyArg_ParseTuple(arguments, "i", &index)) return NULL;
  const sw_op *op = sw_op_at(index);
  if (!op) return Py_NewRef(Py_None);
  return Py_BuildValue("siNi", op->name, op->operand_count,
                       TUPLE_OF(op->keys, op->key_count, key_item), op->required_count);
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
                                  {"op_at", op_at, METH_VARARGS, NULL},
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
  if (!error_type || !(graph_type = PyType_FromSpec(&graph_spec)) ||
      !(program_type = PyType_FromSpec(&program_spec)))
    return NULL;

  PyObject *function_type = PyType_FromSpec(&function_spec);
  PyObject *module = function_type ? PyModule_Create(&definition) : NULL;
  if (module && (PyModule_AddObjectRef(module, "Graph", graph_type) < 0 ||
                 PyModule_AddObjectRef(module, "Program", program_type) < 0 ||
                 PyModule_AddObjectRef(module, "Function", function_type) < 0 ||
                 PyModule_AddStringConstant(module, "version", STRIDEWISE_VERSION) < 0))
    Py_CLEAR(module);
  Py_XDECREF(function_type);
  return module;
}
