// Whether the arguments of a launch share memory.
#ifndef RUNTIME_OVERLAPS_H
#define RUNTIME_OVERLAPS_H

#include "runtime/arguments.h"

// What an argument may touch under any plan. That depends on the offset if as_strided reads it, so
// there the whole storage stands in.
static inline Span argument_reach(const Parameter *parameter, const sw_tensor *tensor) {
  if (!tensor->storage) return (Span){0, 0};
  if (!parameter->fixed) return argument_span(parameter, tensor);
  return (Span){(uintptr_t)tensor->storage, (uintptr_t)tensor->storage + tensor->storage_bytes};
}

// Whether, among the first `count` arguments, the reach of each that is written meets no other's.
// That is the usual case, and this finds it without comparing every pair.
bool arguments_are_apart(const Signature *signature, const Arguments *arguments, int count);

// Whether they are apart, or together, as the plan assumes. Each must have passed its own checks.
sw_status arguments_check_overlap(const Signature *signature, const Arguments *arguments,
                                  size_t workspace_bytes, Error *error);

#endif
