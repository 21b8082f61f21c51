// What a plan assumes of its arguments, and the checks that hold a launch to it.
#ifndef RUNTIME_ARGUMENTS_H
#define RUNTIME_ARGUMENTS_H

#include "runtime/device.h"

// The storage that the program sees starts at an argument's *origin*. That need not be the start of
// the caller's storage: a tensor may slide along its own, and take the origin with it.
typedef struct {
  sw_argument shown;   // as the caller knows it
  const char *subject; // for messages: "input x"
  int node;            // of the graph
  Layout layout;       // counted from the origin
  int element_bytes;
  bool empty;
  bool reached;       // an input of whose storage the graph has elements, as an empty one may
  bool fixed;         // it may not slide: its offset must be the one shown
  bool written;       // by the program
  bool derived;       // an output that the launch fills in
  bool merged;        // an input that shares its buffer with others, since they overlap
  int owner;          // the first argument with the same origin
  int64_t first, end; // the bytes from the origin that may be touched; none if they are equal
  int phase_bytes, alignment; // the origin lies `phase_bytes` past a multiple of `alignment`
} Parameter;

typedef struct {
  sw_device device;
  int input_count, count;
  Parameter *parameters; // the inputs, then the outputs
} Signature;

// Says on which device the arguments are to be. Scalars stay on the host.
void signature_place(Signature *signature, sw_device device);
// `arena` must be under a guard.
Signature signature_copy(Arena *arena, const Signature *signature);

typedef struct {
  const sw_tensor *inputs;
  sw_tensor *outputs;
  sw_launch_options options;
} Arguments;

static inline const sw_tensor *argument_tensor(const Signature *signature,
                                               const Arguments *arguments, int index) {
  const int output = index - signature->input_count;
  return output < 0 ? &arguments->inputs[index] : &arguments->outputs[output];
}

// How many elements the origin lies past the start of the tensor's storage.
static inline int64_t argument_slide(const Parameter *parameter, const sw_tensor *tensor) {
  const int64_t offset = parameter->empty ? parameter->shown.tensor.layout.offset //
                                          : tensor->layout.offset;
  return (int64_t)((uint64_t)offset - (uint64_t)parameter->layout.offset);
}

static inline uintptr_t argument_origin(const Parameter *parameter, const sw_tensor *tensor) {
  return (uintptr_t)tensor->storage +
         (uintptr_t)argument_slide(parameter, tensor) * (uintptr_t)parameter->element_bytes;
}

// Addresses from `first` up to `end`.
typedef struct {
  uintptr_t first, end;
} Span;

static inline Span argument_span(const Parameter *parameter, const sw_tensor *tensor) {
  if (parameter->first == parameter->end) return (Span){0, 0};
  const uintptr_t origin = argument_origin(parameter, tensor);
  return (Span){origin + (uintptr_t)parameter->first, origin + (uintptr_t)parameter->end};
}

static inline bool spans_meet(Span a, Span b) { return a.first < b.end && b.first < a.end; }

// The value of a scalar that has passed the checks, in the dtype that the graph declares.
Number argument_scalar(const Parameter *parameter, const sw_tensor *tensor);

// Copies a caller's layout, having checked that it is one and that its arithmetic cannot overflow.
sw_status layout_import(const char *subject, const sw_layout *given, Layout *layout, Error *error);

// Whether a tensor has the dtype that an input declares or, for a scalar, one that converts to it.
sw_status argument_check_dtype(const char *subject, sw_dtype expected, bool scalar, sw_dtype got,
                               Error *error);

// Every check of each argument on its own, and of the workspace if there is one. The device must be
// entered.
sw_status arguments_check_each(const Signature *signature, const Arguments *arguments,
                               size_t workspace_bytes, Error *error);

// Describes the outputs that are views of other arguments.
void arguments_derive_outputs(const Signature *signature, const Arguments *arguments);

#endif
