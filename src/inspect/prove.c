#include "prove/prove.h"
#include "api/error.h"

sw_status sw_prove(const sw_claim *claim, sw_verdict *verdict, sw_error **error) {
  Error failure;
  return error_export(prove(claim, verdict, &failure), &failure, error);
}
