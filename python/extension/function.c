// _core.Function: the warm path of a call. What happens once for each type of array or each plan
// is left to the subclass in _function.py, and its answers are cached here.
#include "extension.h"
#include "stridewise_unstable.h"

typedef struct {
  PyObject ob_base;
  sw_function *function; // or else
  sw_plan *only_plan;    // that of a program
  PyObject *graph;       // which the function borrows
  PyObject *bindings;    // by type
  PyObject *anchored;    // for each input, whether as_strided may reach its whole storage
  int input_count, output_count, max_plans;
} FunctionObject;

// A recipe is a tuple with these members.
enum {
  RECIPE_ALLOCATORS, // for each output and then the workspace: what makes its array, or None
  RECIPE_START,      // takes the inputs just before the launch; or None
  RECIPE_FINISH,     // from the inputs and those arrays to the results; None if they are the same
  RECIPE_COUNT
};

// The inputs, then the outputs, then the workspace.
typedef struct {
  FunctionObject *self;
  PyObject *arguments;
  PyObject *binding; // of the first array
  sw_tensor *tensors;
  Loan *loans;
  const sw_plan *plan; // which it holds
  PyObject *recipe;    // likewise
} Call;

// ---- What the subclass decides ----

// Stores and releases `made`, and lends out what the cache then holds.
static PyObject *remember(PyObject *cache, PyObject *key, PyObject *made, Py_ssize_t size) {
  if (!made) return NULL;
  PyObject *kept = PyDict_GetItem(cache, key); // another thread may have been first
  if (!PyType_Check(made) && (!PyTuple_Check(made) || PyTuple_Size(made) != size))
    kept = PyErr_Format(PyExc_TypeError, "expected a tuple of %zd, got %R", size, made);
  else if (!kept && PyDict_SetItem(cache, key, made) == 0)
    kept = made;
  Py_DECREF(made);
  return kept;
}

static PyObject *binding_for(FunctionObject *self, PyObject *type) {
  PyObject *binding = PyDict_GetItem(self->bindings, type);
  if (binding) return binding;
  return remember(self->bindings, type, PyObject_CallMethod((PyObject *)self, "_bind", "(O)", type),
                  BINDING_COUNT);
}

static PyObject *arguments_to_python(const sw_plan *plan, int count,
                                     const sw_argument *(*get)(const sw_plan *, int)) {
  PyObject *tuple = PyTuple_New(count);
  for (int at = 0; tuple && at < count; at++) {
    const sw_argument *argument = get(plan, at);
    const sw_layout *layout = &argument->tensor.layout;
    PyObject *item =
        Py_BuildValue("sNniii", argument->name, layout_to_python(layout),
                      (Py_ssize_t)(argument->tensor.storage_bytes / sw_dtype_size(layout->dtype)),
                      argument->view_of_input, argument->view_of_output, argument->written);
    if (!item || PyTuple_SetItem(tuple, at, item) < 0) Py_CLEAR(tuple);
  }
  return tuple;
}

// A new reference.
static PyObject *recipe_for(const Call *call, const sw_plan *plan) {
  PyObject *recipes = PyTuple_GetItem(call->binding, BINDING_RECIPES);
  PyObject *key = PyLong_FromUnsignedLongLong(sw_plan_serial(plan));
  if (!key) return NULL;
  PyObject *recipe = PyDict_GetItem(recipes, key);
  if (!recipe) {
    const sw_device device = sw_plan_device(plan);
    PyObject *made = PyObject_CallMethod(
        (PyObject *)call->self, "_recipe", "OiNNn", PyTuple_GetItem(call->binding, BINDING_KIND),
        device.kind == SW_DEVICE_CUDA ? device.index : -1,
        arguments_to_python(plan, call->self->input_count, sw_plan_input),
        arguments_to_python(plan, call->self->output_count, sw_plan_output),
        (Py_ssize_t)sw_plan_workspace_bytes(plan));
    // By now most are of evicted plans, and the rest are quick to make again.
    const Py_ssize_t limit = 2 * (Py_ssize_t)call->self->max_plans;
    if (limit && PyDict_Size(recipes) >= limit) PyDict_Clear(recipes);
    recipe = remember(recipes, key, made, RECIPE_COUNT);
  }
  Py_XINCREF(recipe);
  Py_DECREF(key);
  return recipe;
}

// ---- Inputs ----

// A new reference to the array, or to what must stand in for it.
static PyObject *admit(PyObject *binding, PyObject *array, int place) {
  PyObject *suspects = PyTuple_GetItem(binding, BINDING_SUSPECTS);
  for (Py_ssize_t at = 0; at < PyTuple_Size(suspects); at++) {
    PyObject *answer = PyObject_CallFunctionObjArgs(PyTuple_GetItem(suspects, at), array, NULL);
    if (!answer) return NULL;
    const bool suspect = answer == Py_True;
    Py_DECREF(answer);
    if (suspect)
      return PyObject_CallMethod(PyTuple_GetItem(binding, BINDING_KIND), "admit", "Oi", array,
                                 place);
  }
  return Py_NewRef(array);
}

static bool borrow_input(Call *call, int place) {
  PyObject *argument = PyTuple_GetItem(call->arguments, place);
  PyObject *binding = binding_for(call->self, (PyObject *)Py_TYPE(argument));
  Loan *loan = &call->loans[place];
  sw_tensor *tensor = &call->tensors[place];
  if (!binding) return false;
  if (PyType_Check(binding)) return borrow_number(binding, argument, loan, tensor);
  if (!call->binding) call->binding = binding;
  if (PyTuple_GetItem(binding, BINDING_KIND) != PyTuple_GetItem(call->binding, BINDING_KIND))
    return PyErr_Format(PyExc_TypeError, "input %d is a %R, of another library than those before",
                        place, Py_TYPE(argument));
  PyObject *array = admit(binding, argument, place);
  const bool anchored = PyTuple_GetItem(call->self->anchored, place) == Py_True;
  const bool borrowed = array && borrow_array(binding, array, loan, tensor) &&
                        hold_to_storage(binding, array, place, anchored, tensor) &&
                        align_by_copy(loan, tensor);
  loan->read_only |= array != argument; // a write to a stand-in would be lost
  Py_XDECREF(array);
  return borrowed;
}

static bool borrow_inputs(Call *call) {
  FunctionObject *self = call->self;
  for (int place = 0; place < self->input_count; place++)
    if (!borrow_input(call, place)) return false;
  return call->binding || (call->binding = binding_for(self, Py_None));
}

// ---- The call ----

static const sw_plan *find_plan(Call *call) {
  const FunctionObject *self = call->self;
  sw_error *error;
  PyThreadState *thread = PyEval_SaveThread();
  sw_status status = self->function ? sw_function_plan(self->function, call->tensors,
                                                       self->input_count, &call->plan, &error)
                                    : SW_OK;
  PyEval_RestoreThread(thread);
  const sw_plan *plan = call->plan;
  // A GPU finds a bad index after its launch has returned, so the next call reports it.
  if (status == SW_OK) status = sw_plan_check_indices(plan, &error);
  if (status != SW_OK) {
    raise_error(status, error);
    return NULL;
  }
  for (int place = 0; place < self->input_count; place++) {
    const sw_argument *input = sw_plan_input(plan, place);
    if (!input->written || !call->loans[place].read_only) continue;
    raise_message(SW_INVALID_ARGUMENT, "input %s is read-only, and the graph writes to it",
                  input->name);
    return NULL;
  }
  return check_copies_apart(plan, call->loans, call->tensors) ? plan : NULL;
}

// Gives a tuple with the new array of each output that has storage of its own, and else None.
static PyObject *allocate(Call *call, const sw_plan *plan, PyObject *allocators) {
  const FunctionObject *self = call->self;
  PyObject *arrays = PyTuple_New(self->output_count);
  for (int at = 0; arrays && at <= self->output_count; at++) {
    sw_tensor *tensor = &call->tensors[self->input_count + at];
    PyObject *allocator = PyTuple_GetItem(allocators, at), *array = NULL;
    *tensor = (sw_tensor){0};
    if (allocator)
      array = allocator == Py_None ? Py_NewRef(Py_None) : PyObject_CallNoArgs(allocator);
    if (array && array != Py_None &&
        !borrow_array(call->binding, array, &call->loans[self->input_count + at], tensor))
      Py_CLEAR(array);
    if (!array) {
      Py_CLEAR(arrays);
    } else if (at == self->output_count) {
      Py_DECREF(array); // the loan keeps the workspace
    } else {
      tensor->layout = sw_plan_output(plan, at)->tensor.layout;
      PyTuple_SetItem(arrays, at, array);
    }
  }
  return arrays;
}

static bool launch(const Call *call, const sw_plan *plan) {
  const FunctionObject *self = call->self;
  sw_tensor *outputs = call->tensors + self->input_count;
  // The array's library vouches for each address.
  sw_launch_options options = {.size = sizeof options,
                               .workspace = outputs[self->output_count].storage,
                               .workspace_bytes = outputs[self->output_count].storage_bytes,
                               .trust_pointers = true};
  if (!current_stream(call->binding, sw_plan_device(plan), &options.stream)) return false;
  sw_error *error;
  PyThreadState *thread = PyEval_SaveThread();
  const sw_status status =
      self->function ? sw_function_call(self->function, call->tensors, self->input_count, outputs,
                                        self->output_count, &options, NULL, &error)
                     : sw_launch(plan, call->tensors, self->input_count, outputs,
                                 self->output_count, &options, &error);
  write_copies_back(plan, call->loans, call->tensors);
  PyEval_RestoreThread(thread);
  return status == SW_OK || raise_error(status, error);
}

static bool drop_result(PyObject *result) {
  Py_XDECREF(result);
  return result != NULL;
}

// A GPU can use pinned host memory, but the array's library would hand it out again as soon as the
// caller drops it, with our kernels still queued.
static bool wait_if_on_host_memory(const Call *call, const sw_plan *plan) {
  const sw_device device = sw_plan_device(plan);
  for (int place = 0; device.kind == SW_DEVICE_CUDA && place < call->self->input_count; place++)
    if (call->tensors[place].device.kind == SW_DEVICE_CPU && !sw_plan_input(plan, place)->scalar)
      return drop_result(PyObject_CallMethod(PyTuple_GetItem(call->binding, BINDING_KIND), "wait",
                                             "i", device.index));
  return true;
}

static PyObject *run(Call *call) {
  const sw_plan *plan = borrow_inputs(call) ? find_plan(call) : NULL;
  PyObject *recipe = call->recipe = plan ? recipe_for(call, plan) : NULL;
  if (!recipe) return NULL;
  PyObject *arrays = allocate(call, plan, PyTuple_GetItem(recipe, RECIPE_ALLOCATORS));
  PyObject *start = PyTuple_GetItem(recipe, RECIPE_START);
  if (arrays && start != Py_None &&
      !drop_result(PyObject_CallFunctionObjArgs(start, call->arguments, NULL)))
    Py_CLEAR(arrays);
  if (arrays && !(launch(call, plan) && wait_if_on_host_memory(call, plan))) Py_CLEAR(arrays);
  PyObject *finish = PyTuple_GetItem(recipe, RECIPE_FINISH);
  if (!arrays || finish == Py_None) return arrays;
  PyObject *results = PyObject_CallFunctionObjArgs(finish, call->arguments, arrays, NULL);
  Py_DECREF(arrays);
  return results;
}

static PyObject *function_call(PyObject *object, PyObject *arguments, PyObject *keywords) {
  FunctionObject *self = (FunctionObject *)object;
  if (!self->bindings) return PyErr_Format(PyExc_TypeError, "the function is not initialised");
  if (keywords && PyDict_Size(keywords))
    return PyErr_Format(PyExc_TypeError, "a graph takes its inputs by position");
  if (PyTuple_Size(arguments) != self->input_count)
    return raise_message(SW_INVALID_ARGUMENT, "expected %d input%s, got %zd", self->input_count,
                         self->input_count == 1 ? "" : "s", PyTuple_Size(arguments));

  enum { ON_STACK = 16 };
  sw_tensor tensors[ON_STACK];
  Loan loans[ON_STACK];
  Call call = {self, arguments, NULL, tensors, loans, self->only_plan, NULL};
  const size_t count = (size_t)self->input_count + (size_t)self->output_count + 1;
  if (count > ON_STACK) {
    call.loans = PyMem_Malloc(count * (sizeof(Loan) + sizeof(sw_tensor)));
    if (!call.loans) return PyErr_NoMemory();
    call.tensors = (sw_tensor *)(call.loans + count);
  }
  for (Loan *loan = call.loans; loan < call.loans + count; loan++) {
    loan->owner = loan->copy = NULL;
    loan->read_only = false;
  }
  PyObject *results = run(&call);
  sw_plan_release(call.plan);
  Py_XDECREF(call.recipe);
  for (Loan *loan = call.loans; loan < call.loans + count; loan++) {
    Py_XDECREF(loan->owner);
    Py_XDECREF(loan->copy);
  }
  if (count > ON_STACK) PyMem_Free(call.loans);
  return results;
}

static PyObject *check_indices(PyObject *object, PyObject *Py_UNUSED(nothing)) {
  const FunctionObject *self = (FunctionObject *)object;
  if (!self->bindings) return Py_NewRef(Py_None);
  sw_error *error;
  const sw_status status = self->function ? sw_function_check_indices(self->function, &error)
                                          : sw_plan_check_indices(self->only_plan, &error);
  return none_or_error(status, error);
}

// ---- Life cycle ----

// `program` is one or None.
static bool create(FunctionObject *self, PyObject *program, const sw_prepare_options *options) {
  const bool loads = PyObject_TypeCheck(program, (PyTypeObject *)program_type);
  sw_error *error;
  PyThreadState *thread = PyEval_SaveThread();
  const sw_status status = loads ? sw_program_load(((ProgramObject *)program)->program,
                                                   options->device, &self->only_plan, &error)
                                 : sw_function_create(((GraphObject *)self->graph)->graph, options,
                                                      &self->function, &error);
  PyEval_RestoreThread(thread);
  return status == SW_OK || raise_error(status, error);
}

static int function_init(PyObject *object, PyObject *arguments, PyObject *Py_UNUSED(keywords)) {
  FunctionObject *self = (FunctionObject *)object;
  if (self->graph) {
    PyErr_SetString(PyExc_TypeError, "the function is initialised already");
    return -1;
  }
  sw_prepare_options options;
  PyObject *graph, *program, *anchored;
  if (!PyArg_ParseTuple(arguments, "O!OiiO!O&", graph_type, &graph, &program, &self->input_count,
                        &self->output_count, &PyTuple_Type, &anchored, options_from_python,
                        &options))
    return -1;
  self->graph = Py_NewRef(graph);
  self->anchored = Py_NewRef(anchored);
  self->max_plans = options.max_plans;
  const bool created = create(self, program, &options);
  PyMem_Free((void *)options.dims);
  return created && (self->bindings = PyDict_New()) ? 0 : -1;
}

// Nothing that it holds refers back to it, so it takes no part in garbage collection.
static void function_free(PyObject *object) {
  FunctionObject *self = (FunctionObject *)object;
  PyTypeObject *type = Py_TYPE(object);
  sw_function_free(self->function);
  sw_plan_free(self->only_plan);
  Py_XDECREF(self->graph);
  Py_XDECREF(self->bindings);
  Py_XDECREF(self->anchored);
  (__extension__(freefunc) PyType_GetSlot(type, Py_tp_free))(object);
  Py_DECREF(type);
}

static PyMethodDef methods[] = {
    {"check_indices", check_indices, METH_NOARGS,
     "Raises if a finished launch on a GPU met an index out of range. Synchronise first."},
    {0}};

static PyType_Slot slots[] = {
    SLOT(Py_tp_new, PyType_GenericNew), SLOT(Py_tp_init, function_init),
    SLOT(Py_tp_call, function_call),    SLOT(Py_tp_dealloc, function_free),
    {Py_tp_methods, methods},           {0}};

PyType_Spec function_spec = {"stridewise._core.Function", sizeof(FunctionObject), 0,
                             Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
