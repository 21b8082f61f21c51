// _core.Graph: an sw_graph. Every attribute arrives as text, spelled as in a file.
#include "extension.h"

static sw_graph *graph_of(PyObject *self) { return ((GraphObject *)self)->graph; }

// Frees the graph if it fails.
static PyObject *adopt(PyTypeObject *type, sw_graph *graph) {
  PyObject *self = PyType_GenericAlloc(type, 0);
  if (self)
    ((GraphObject *)self)->graph = graph;
  else
    sw_graph_free(graph);
  return self;
}

static PyObject *graph_new(PyTypeObject *type, PyObject *arguments, PyObject *Py_UNUSED(keywords)) {
  const char *text = NULL, *path = NULL;
  Py_ssize_t length = 0;
  if (!PyArg_ParseTuple(arguments, "|z#y", &text, &length, &path)) return NULL;
  sw_graph *graph;
  sw_error *error;
  PyThreadState *thread = PyEval_SaveThread();
  const sw_status status = path   ? sw_graph_load(path, &graph, &error)
                           : text ? sw_graph_parse(text, (size_t)length, &graph, &error)
                                  : sw_graph_create(&graph, &error);
  PyEval_RestoreThread(thread);
  return status == SW_OK ? adopt(type, graph) : raise_error(status, error);
}

static void graph_free(PyObject *self) {
  PyTypeObject *type = Py_TYPE(self);
  sw_graph_free(graph_of(self));
  PyObject_Free(self);
  Py_DECREF(type);
}

// ---- Building ----

static PyObject *change_dim(PyObject *self, PyObject *arguments,
                            sw_status (*change)(sw_graph *, const char *, int64_t, sw_error **)) {
  const char *name;
  long long size;
  if (!PyArg_ParseTuple(arguments, "sL", &name, &size)) return NULL;
  sw_error *error;
  const sw_status status = change(graph_of(self), name, size, &error);
  return none_or_error(status, error);
}

static PyObject *add_dim(PyObject *self, PyObject *arguments) {
  return change_dim(self, arguments, sw_graph_add_dim);
}

static PyObject *set_dim(PyObject *self, PyObject *arguments) {
  return change_dim(self, arguments, sw_graph_set_dim);
}

static PyObject *add_entry(PyObject *self, PyObject *arguments) {
  const char *name, *op;
  PyObject *operand_tuple, *pairs;
  if (!PyArg_ParseTuple(arguments, "szO!O!", &name, &op, &PyTuple_Type, &operand_tuple,
                        &PyTuple_Type, &pairs))
    return NULL;
  const int operand_count = (int)PyTuple_Size(operand_tuple), count = (int)PyTuple_Size(pairs);
  const char **operands = PyMem_Calloc((size_t)operand_count, sizeof *operands);
  sw_attribute *attributes = PyMem_Calloc((size_t)count, sizeof *attributes);
  bool ready = (operands && attributes) || PyErr_NoMemory();
  for (int at = 0; ready && at < operand_count; at++)
    ready = PyArg_Parse(PyTuple_GetItem(operand_tuple, at), "s", &operands[at]);
  for (int at = 0; ready && at < count; at++)
    ready = PyArg_ParseTuple(PyTuple_GetItem(pairs, at), "ss", &attributes[at].key,
                             &attributes[at].text);
  PyObject *result = NULL;
  if (ready) {
    sw_error *error;
    const sw_status status =
        op ? sw_graph_add_node(graph_of(self), name, op, operands, operand_count, attributes, count,
                               &error)
           : sw_graph_add_input(graph_of(self), name, attributes, count, &error);
    result = none_or_error(status, error);
  }
  PyMem_Free((void *)operands);
  PyMem_Free(attributes);
  return result;
}

static PyObject *add_output(PyObject *self, PyObject *arguments) {
  const char *name;
  if (!PyArg_ParseTuple(arguments, "s", &name)) return NULL;
  sw_error *error;
  const sw_status status = sw_graph_add_output(graph_of(self), name, &error);
  return none_or_error(status, error);
}

// ---- Reading ----

static PyObject *value_to_python(const sw_value *value) {
  return Py_BuildValue("ssNsN", value->name, value->op, layout_to_python(&value->layout),
                       value->base->name, PyBool_FromLong(value->scalar));
}

static PyObject *find(PyObject *self, PyObject *arguments) {
  const char *name;
  if (!PyArg_ParseTuple(arguments, "s", &name)) return NULL;
  const sw_value *value;
  sw_error *error;
  const sw_status status = sw_graph_find(graph_of(self), name, &value, &error);
  return status == SW_OK ? value_to_python(value) : raise_error(status, error);
}

static PyObject *value_item(const void *item) {
  return value_to_python(*(const sw_value *const *)item);
}

static PyObject *values(PyObject *self, PyObject *arguments) {
  int which, count;
  if (!PyArg_ParseTuple(arguments, "i", &which)) return NULL;
  const sw_value *const *found;
  sw_error *error;
  const sw_status status =
      sw_graph_values(graph_of(self), (sw_value_list)which, &found, &count, &error);
  return status == SW_OK ? TUPLE_OF(found, count, value_item) : raise_error(status, error);
}

static PyObject *digest(PyObject *self, PyObject *Py_UNUSED(nothing)) {
  const sw_hash hash = sw_graph_hash(graph_of(self));
  return PyBytes_FromStringAndSize((const char *)&hash, sizeof hash);
}

static PyObject *to_yaml(PyObject *self, PyObject *arguments) {
  int with_layouts;
  if (!PyArg_ParseTuple(arguments, "p", &with_layouts)) return NULL;
  char *text;
  sw_error *error;
  const sw_status status = sw_graph_to_yaml(graph_of(self), with_layouts, &text, &error);
  if (status != SW_OK) return raise_error(status, error);
  PyObject *result = PyUnicode_FromString(text);
  free(text);
  return result;
}

static PyObject *choice_item(const void *item) {
  const sw_choice *choice = *(const sw_choice *const *)item;
  return Py_BuildValue("ssNid", choice->name, choice->role,
                       integers_to_python(choice->layout.strides, choice->layout.rank),
                       choice->variant, choice->saved_bytes);
}

static PyObject *choose_layouts(PyObject *self, PyObject *Py_UNUSED(nothing)) {
  sw_graph *graph;
  const sw_choice *const *choices;
  int count;
  sw_error *error;
  const sw_status status =
      sw_graph_choose_layouts(graph_of(self), &graph, &choices, &count, &error);
  if (status != SW_OK) return raise_error(status, error);
  PyObject *chosen = adopt(Py_TYPE(self), graph);
  return chosen ? Py_BuildValue("NN", chosen, TUPLE_OF(choices, count, choice_item)) : NULL;
}

static PyMethodDef methods[] = {{"add_dim", add_dim, METH_VARARGS, NULL},
                                {"set_dim", set_dim, METH_VARARGS, NULL},
                                {"add_entry", add_entry, METH_VARARGS, NULL},
                                {"add_output", add_output, METH_VARARGS, NULL},
                                {"find", find, METH_VARARGS, NULL},
                                {"values", values, METH_VARARGS, NULL},
                                {"to_yaml", to_yaml, METH_VARARGS, NULL},
                                {"choose_layouts", choose_layouts, METH_NOARGS, NULL},
                                {"digest", digest, METH_NOARGS, NULL},
                                {0}};

static PyType_Slot slots[] = {
    SLOT(Py_tp_new, graph_new), SLOT(Py_tp_dealloc, graph_free), {Py_tp_methods, methods}, {0}};

PyType_Spec graph_spec = {"stridewise._core.Graph", sizeof(GraphObject), 0, Py_TPFLAGS_DEFAULT,
                          slots};
