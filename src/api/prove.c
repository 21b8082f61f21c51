// The prover's public entry.
#include "prove/prove.h"
#include "api/error.h"
#include "api/options.h"

static sw_status import_claim(const sw_claim *given, sw_claim *claim, Error *error) {
  TRY(OPTIONS_IMPORT(sw_claim, claim, given, error));
  if (!claim->bits) claim->bits = 64;
  if (!claim->index || !is_array((const void *)claim->conditions, claim->condition_count) ||
      !is_array(claim->variables, claim->variable_count) || claim->work_cap < 0)
    return fail(error, SW_INVALID_ARGUMENT,
                "a claim needs an index, arrays of its conditions and variables, and a work cap of "
                "0 or more");
  for (int at = 0; at < claim->condition_count; at++)
    if (!claim->conditions[at]) return fail(error, SW_INVALID_ARGUMENT, "condition %d is NULL", at);
  for (int at = 0; at < claim->variable_count; at++)
    if (!claim->variables[at].name)
      return fail(error, SW_INVALID_ARGUMENT, "variable %d has no name", at);
  return SW_OK;
}

sw_status sw_prove(const sw_claim *claim, sw_verdict *verdict, sw_error **error) {
  if (!claim || !verdict) return error_export_misuse(error, "sw_prove needs a claim and a verdict");
  *verdict = (sw_verdict){.witness = verdict->witness};
  Error failure;
  sw_claim imported;
  sw_status status = import_claim(claim, &imported, &failure);
  if (status == SW_OK && !is_array(verdict->witness, imported.variable_count))
    status = fail(&failure, SW_INVALID_ARGUMENT, "the verdict needs an array for the witness");
  if (status == SW_OK) status = prove(&imported, verdict, &failure);
  return error_export(status, &failure, error);
}
