// The prover.
#include "extension.h"

enum { MOST_VARIABLES = 64, MOST_CONDITIONS = 200 };

// The claim borrows its text from the two tuples.
static bool read_claim(PyObject *conditions, PyObject *variables, const char **texts,
                       sw_claim_variable *ranges) {
  for (Py_ssize_t at = 0; at < PyTuple_Size(conditions); at++)
    if (!PyArg_Parse(PyTuple_GetItem(conditions, at), "s", &texts[at])) return false;
  for (Py_ssize_t at = 0; at < PyTuple_Size(variables); at++) {
    const char *name;
    long long least, most;
    if (!PyArg_ParseTuple(PyTuple_GetItem(variables, at), "sLL", &name, &least, &most))
      return false;
    ranges[at] = (sw_claim_variable){name, least, most};
  }
  return true;
}

PyObject *prove_claim(PyObject *Py_UNUSED(module), PyObject *arguments) {
  const char *index, *texts[MOST_CONDITIONS];
  PyObject *conditions, *variables;
  long long size, work_cap;
  int bits, truncate;
  if (!PyArg_ParseTuple(arguments, "sLO!O!Lip", &index, &size, &PyTuple_Type, &conditions,
                        &PyTuple_Type, &variables, &work_cap, &bits, &truncate))
    return NULL;
  if (PyTuple_Size(conditions) > MOST_CONDITIONS || PyTuple_Size(variables) > MOST_VARIABLES)
    return raise_message(SW_LIMIT, "a claim has at most %d masks and %d variables", MOST_CONDITIONS,
                         MOST_VARIABLES);
  sw_claim_variable ranges[MOST_VARIABLES];
  if (!read_claim(conditions, variables, texts, ranges)) return NULL;
  const sw_claim claim = {.size = sizeof claim,
                          .index = index,
                          .conditions = texts,
                          .variables = ranges,
                          .condition_count = (int)PyTuple_Size(conditions),
                          .variable_count = (int)PyTuple_Size(variables),
                          .limit = size,
                          .bits = bits,
                          .truncate = truncate,
                          .work_cap = work_cap};
  int64_t witness[MOST_VARIABLES];
  sw_verdict verdict = {.witness = witness};
  sw_error *error;
  PyThreadState *thread = PyEval_SaveThread();
  const sw_status status = sw_prove(&claim, &verdict, &error);
  PyEval_RestoreThread(thread);
  if (status != SW_OK && !verdict.refuted) return raise_error(status, error);
  PyObject *result = Py_BuildValue(
      "ssNNN", sw_status_name(status), error ? sw_error_message(error) : "",
      verdict.refuted ? integers_to_python(witness, claim.variable_count) : Py_NewRef(Py_None),
      PyBool_FromLong(verdict.vacuous), PyBool_FromLong(verdict.text != NULL));
  sw_error_free(error);
  return result;
}
