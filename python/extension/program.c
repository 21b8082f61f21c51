// _core.Program: an sw_program. Its parts go to Python as dicts, with the header's names as keys.
#include "extension.h"

PyObject *program_type;

static const sw_program *program_of(PyObject *self) { return ((ProgramObject *)self)->program; }

static PyObject *program_new(PyTypeObject *type, PyObject *arguments,
                             PyObject *Py_UNUSED(keywords)) {
  PyObject *graph;
  const char *target;
  sw_prepare_options options;
  if (!PyArg_ParseTuple(arguments, "O!zO&", graph_type, &graph, &target, options_from_python,
                        &options))
    return NULL;
  const sw_program *program;
  sw_error *error;
  PyThreadState *thread = PyEval_SaveThread();
  const sw_status status =
      sw_compile(((GraphObject *)graph)->graph, target, NULL, 0, &options, &program, &error);
  PyEval_RestoreThread(thread);
  PyMem_Free((void *)options.dims);
  if (status != SW_OK) return raise_error(status, error);
  PyObject *self = PyType_GenericAlloc(type, 0);
  if (self)
    ((ProgramObject *)self)->program = program;
  else
    sw_program_free(program);
  return self;
}

static void program_free(PyObject *self) {
  PyTypeObject *type = Py_TYPE(self);
  sw_program_free(program_of(self));
  PyObject_Free(self);
  Py_DECREF(type);
}

// ---- Its parts, each from the address of an array's item ----

static PyObject *handle_item(const void *item) { return PyLong_FromLong(*(const int *)item); }

static PyObject *argument_item(const void *item) {
  const sw_argument *argument = *(const sw_argument *const *)item;
  return Py_BuildValue(
      "{ss sN sn si si sN sN sL}", "name", argument->name, "layout",
      layout_to_python(&argument->tensor.layout), "storage_bytes",
      (Py_ssize_t)argument->tensor.storage_bytes, "view_of_input", argument->view_of_input,
      "view_of_output", argument->view_of_output, "written", PyBool_FromLong(argument->written),
      "scalar", PyBool_FromLong(argument->scalar), "positions", (long long)argument->positions);
}

static PyObject *buffer_item(const void *item) {
  const sw_buffer *buffer = *(const sw_buffer *const *)item;
  return Py_BuildValue("{ss si si sL sn si si sN}", "name", buffer->name, "input", buffer->input,
                       "output", buffer->output, "offset", (long long)buffer->offset, "size",
                       (Py_ssize_t)buffer->bytes, "phase", buffer->phase, "alignment",
                       buffer->alignment, "written", PyBool_FromLong(buffer->written));
}

static PyObject *parameter_item(const void *item) {
  static const char *const kinds[] = {"pointer", "real", "integer", "status", "bytes"};
  const sw_parameter *parameter = item;
  return Py_BuildValue("{ss si sL sy#}", "kind", kinds[parameter->kind], "index", parameter->index,
                       "offset", (long long)parameter->offset, "value", parameter->bytes,
                       (Py_ssize_t)parameter->size);
}

static PyObject *proof_item(const void *item) {
  const sw_proof *proof = item;
  return Py_BuildValue("{ss ss si}", "name", proof->name, "claim", proof->claim, "obligations",
                       proof->obligations);
}

static PyObject *product_to_python(const sw_product *product) {
  if (!product) return Py_NewRef(Py_None);
  return Py_BuildValue("{ss sN sN sL sL sL sL sN sN}", "dtype", sw_dtype_name(product->dtype),
                       "transpose_a", PyBool_FromLong(product->transpose_a), "transpose_b",
                       PyBool_FromLong(product->transpose_b), "batch", (long long)product->batch,
                       "m", (long long)product->m, "n", (long long)product->n, "k",
                       (long long)product->k, "leading", integers_to_python(product->leading, 3),
                       "batch_strides", integers_to_python(product->batch_strides, 3));
}

static PyObject *cost_to_python(const sw_step *step) {
  return Py_BuildValue("{sL sL sd sd sd sd sd}", "bytes_read", (long long)step->bytes_read,
                       "bytes_written", (long long)step->bytes_written, "sectors_needed",
                       step->sectors_needed, "sectors_touched", step->sectors_touched,
                       "bank_conflict_ways", step->bank_conflict_ways, "instructions_per_element",
                       step->instructions_per_element, "microseconds", step->microseconds);
}

static PyObject *step_item(const void *item) {
  static const char *const kinds[] = {"kernel", "product", "clear"};
  const sw_step *step = *(const sw_step *const *)item;
  // clang-format off
  return Py_BuildValue("{ss ss sN sN si sL si si sN si si sN sN sN sN sN}",
      "kind", kinds[step->kind],
      "name", step->name,
      "parameters", TUPLE_OF(step->parameters, step->parameter_count, parameter_item),
      "product", product_to_python(step->product),
      "module", step->module,
      "blocks", (long long)step->blocks,
      "threads", step->threads,
      "dynamic_shared_bytes", step->dynamic_shared_bytes,
      "starts_early", PyBool_FromLong(step->starts_early),
      "shared_bytes", step->shared_bytes,
      "index_bits", step->index_bits,
      "proofs", TUPLE_OF(step->proofs, step->proof_count, proof_item),
      "values", TUPLE_OF(step->values, step->value_count, handle_item),
      "schedules", TUPLE_OF(step->schedules, step->schedule_count, text_item),
      "accesses", TUPLE_OF(step->accesses, step->access_count, text_item),
      "cost", cost_to_python(step));
  // clang-format on
}

static PyObject *fate_item(const void *item) {
  const sw_fate *fate = *(const sw_fate *const *)item;
  return Py_BuildValue("{ss ss ss si}", "name", fate->name, "role", fate->role, "reason",
                       fate->reason, "bad_index", fate->bad_index);
}

static PyObject *retry_item(const void *item) {
  const sw_retry *retry = item;
  return Py_BuildValue("ss", retry->schedule, retry->reason);
}

// ---- Methods ----

static PyObject *describe(PyObject *self, PyObject *Py_UNUSED(nothing)) {
  const sw_program *program = program_of(self);
  // clang-format off
  return Py_BuildValue("{ss si sN sN sN sN sN sN sn ss sd sd sd}",
      "target", program->target->name,
      "architecture", program->target->architecture,
      "inputs", TUPLE_OF(program->inputs, program->input_count, argument_item),
      "outputs", TUPLE_OF(program->outputs, program->output_count, argument_item),
      "buffers", TUPLE_OF(program->buffers, program->buffer_count, buffer_item),
      "steps", TUPLE_OF(program->steps, program->step_count, step_item),
      "fates", TUPLE_OF(program->fates, program->fate_count, fate_item),
      "retries", TUPLE_OF(program->retries, program->retry_count, retry_item),
      "workspace_bytes", (Py_ssize_t)program->workspace_bytes,
      "schedule", program->schedule,
      "needed_bytes", program->needed_bytes,
      "moved_bytes", program->moved_bytes,
      "eager_bytes", program->eager_bytes);
  // clang-format on
}

static PyObject *emit(PyObject *self, PyObject *arguments) {
  int step, format;
  if (!PyArg_ParseTuple(arguments, "ii", &step, &format)) return NULL;
  const char *bytes;
  size_t size;
  sw_error *error;
  PyThreadState *thread = PyEval_SaveThread();
  const sw_status status =
      sw_program_emit(program_of(self), step, (sw_format)format, &bytes, &size, &error);
  PyEval_RestoreThread(thread);
  if (status != SW_OK) return raise_error(status, error);
  return PyBytes_FromStringAndSize(bytes, (Py_ssize_t)size);
}

static PyMethodDef methods[] = {
    {"describe", describe, METH_NOARGS, NULL}, {"emit", emit, METH_VARARGS, NULL}, {0}};

static PyType_Slot slots[] = {
    SLOT(Py_tp_new, program_new), SLOT(Py_tp_dealloc, program_free), {Py_tp_methods, methods}, {0}};

PyType_Spec program_spec = {"stridewise._core.Program", sizeof(ProgramObject), 0,
                            Py_TPFLAGS_DEFAULT, slots};
