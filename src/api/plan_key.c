#include "api/plan_key.h"

#include "api/specialize.h"
#include "runtime/overlaps.h"

static void add(Key *key, int64_t word) {
  if (key->count < key->capacity) key->words[key->count] = word;
  key->count++;
}

void key_start(Key *key, sw_device device, const sw_tensor *inputs, int count) {
  key->count = 0;
  add(key, (int64_t)device.kind << 32 | (uint32_t)device.index);
  for (const sw_tensor *input = inputs; input < inputs + count; input++) {
    const sw_layout *layout = &input->layout;
    add(key, (int64_t)layout->rank << 32 | (uint32_t)layout->dtype);
    // One element needs no vector, and a scalar's address changes from call to call.
    if (layout->rank <= 0 || layout->rank > MAX_RANK || !layout->shape) continue;
    add(key, tensor_phase(input) << 1 | !layout->strides);
    for (int axis = 0; axis < layout->rank; axis++) {
      add(key, layout->shape[axis]);
      if (layout->strides) add(key, layout->strides[axis]);
    }
  }
  key->layout_count = key->count;
}

static uintptr_t first_element(const Parameter *parameter, const sw_tensor *tensor) {
  return (uintptr_t)tensor->storage +
         (uintptr_t)tensor->layout.offset * (uintptr_t)parameter->element_bytes;
}

void key_finish(Key *key, const Signature *signature, const Arguments *arguments) {
  const Parameter *parameters = signature->parameters;
  const sw_tensor *inputs = arguments->inputs;
  const bool apart = arguments_are_apart(signature, arguments, signature->input_count);
  for (int at = 0; at < signature->input_count; at++) {
    if (parameters[at].fixed) add(key, inputs[at].layout.offset);
    if (parameters[at].fixed || parameters[at].written) add(key, tensor_phase(&inputs[at]));
    if (!parameters[at].written) continue;
    const Span written = argument_reach(&parameters[at], &inputs[at]);
    for (int other = 0; !apart && other < signature->input_count; other++) {
      if (other == at || !spans_meet(written, argument_reach(&parameters[other], &inputs[other])))
        continue;
      add(key, other);
      add(key, (int64_t)(first_element(&parameters[other], &inputs[other]) -
                         first_element(&parameters[at], &inputs[at])));
    }
    add(key, -1);
  }
  for (int at = signature->input_count; arguments->outputs && at < signature->count; at++) {
    if (parameters[at].derived || !parameters[at].end) continue;
    const uintptr_t phase =
        argument_origin(&parameters[at], argument_tensor(signature, arguments, at)) % VECTOR_BYTES;
    if (phase) add(key, (int64_t)at * VECTOR_BYTES + (int64_t)phase);
  }
}
