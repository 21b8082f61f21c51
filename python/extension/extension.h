// What the parts of stridewise._core share. It keeps to Python's stable ABI of 3.10.
#ifndef EXTENSION_H
#define EXTENSION_H

#define Py_LIMITED_API 0x030A0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "stridewise.h"

#include <stdbool.h>

// ISO C has no conversion from a function pointer to `void *`, which Python's slots need.
#define SLOT(number, function)                                                                     \
  { number, __extension__(void *)(function) }

// ---- module.c ----

// Raises the error as stridewise.Error, frees it, and returns NULL.
PyObject *raise_error(sw_status status, sw_error *error);
PyObject *raise_message(sw_status status, const char *format, ...);
PyObject *none_or_error(sw_status status, sw_error *error);

// ---- convert.c ----

// `convert` gets the address of each item.
PyObject *tuple_of(const void *items, int count, size_t size, PyObject *(*convert)(const void *));
#define TUPLE_OF(items, count, convert)                                                            \
  tuple_of((const void *)(items), (count), sizeof(__typeof__(*(items))), (convert))
PyObject *text_item(const void *item);

PyObject *integers_to_python(const int64_t *integers, int count); // as a tuple
// (dtype, shape, strides, offset)
PyObject *layout_to_python(const sw_layout *layout);

// For a last "O&": (dims, device, share_sizes, tune, max_plans) as sw_prepare_options. Their `dims`
// borrow the names, and are for PyMem_Free.
int options_from_python(PyObject *given, void *converted);

// ---- graph.c ----

typedef struct {
  PyObject ob_base;
  sw_graph *graph;
} GraphObject;

extern PyType_Spec graph_spec;
extern PyObject *graph_type;

// ---- program.c ----

typedef struct {
  PyObject ob_base;
  const sw_program *program;
} ProgramObject;

extern PyType_Spec program_spec;
extern PyObject *program_type;

// ---- arrays.c ----

// A binding says how to borrow values of one type. For numbers it is the type that they convert to:
// bool, int or float. For arrays it is a tuple with these members.
enum {
  BINDING_KIND,      // the array library's adapter
  BINDING_EXCHANGE,  // the capsule of DLPack's C exchange table, or None
  BINDING_EXPORT,    // without that table: from an array to its DLPack capsule
  BINDING_SUSPECTS,  // tests that are true of an array that must first pass `kind.admit`
  BINDING_STORAGE,   // `kind.storage`
  BINDING_RESIZABLE, // whether a storage can be freed or shrunk under its arrays
  BINDING_RECIPES,   // from a plan's serial number to how its outputs are made
  BINDING_COUNT
};

enum { MAX_RANK = 16 };

// What an sw_tensor points to. The sizes are copied, since the call releases the GIL.
typedef struct {
  PyObject *owner;
  bool read_only;
  PyObject *copy; // NULL, or an aligned copy of the storage at `original`
  void *original;
  int64_t shape[MAX_RANK], strides[MAX_RANK];
  union {
    double real;
    int64_t integer;
    bool flag;
  } number;
} Loan;

// These return false with an exception set. The caller releases the loan's objects either way.
bool borrow_number(PyObject *binding, PyObject *given, Loan *loan, sw_tensor *tensor);
bool borrow_array(PyObject *binding, PyObject *array, Loan *loan, sw_tensor *tensor);
bool current_stream(PyObject *binding, sw_device device, void **stream);

// ---- storage.c ----

// DLPack tells nothing of the storage around an array, so its library is asked. This refuses an
// array whose memory is gone. With `widen`, the tensor then describes the whole storage.
bool hold_to_storage(PyObject *binding, PyObject *array, int place, bool widen, sw_tensor *tensor);

// Kernels need each element aligned to its size, and the host's libraries do not: weights mapped
// from a file may start at any byte. Such an input is replaced by a copy for the call.
bool align_by_copy(Loan *loan, sw_tensor *tensor);
// These two take the plan's inputs. A copy would miss a write to an input that overlaps it.
bool check_copies_apart(const sw_plan *plan, const Loan *loans, const sw_tensor *tensors);
void write_copies_back(const sw_plan *plan, const Loan *loans, const sw_tensor *tensors);

// ---- prove.c ----

// prove(index, size, conditions, variables, work_cap, bits, truncate), each variable being (name,
// least, most). Gives (status, message, witness or None, vacuous, whether a part is at fault
// and not the index). Raises if it is not decided.
PyObject *prove_claim(PyObject *module, PyObject *arguments);

// ---- function.c ----

extern PyType_Spec function_spec;

#endif
