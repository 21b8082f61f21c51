// A launch that passes does only comparisons here. Whatever explains a failure is kept apart.
#include "runtime/arguments.h"

#include "base/integer.h"

#include <inttypes.h>

void signature_place(Signature *signature, sw_device device) {
  signature->device = device;
  for (int index = 0; index < signature->count; index++) {
    sw_argument *shown = &signature->parameters[index].shown;
    shown->tensor.device = shown->scalar ? (sw_device){SW_DEVICE_CPU, 0} : device;
  }
}

Signature signature_copy(Arena *arena, const Signature *signature) {
  Signature copy = *signature;
  copy.parameters = COPY(arena, Parameter, signature->parameters, signature->count);
  for (Parameter *each = copy.parameters; each < copy.parameters + copy.count; each++) {
    each->subject = arena_string(arena, each->subject);
    each->shown.name = arena_string(arena, each->shown.name);
    each->shown.tensor.layout.shape = each->layout.shape;
    each->shown.tensor.layout.strides = each->layout.strides;
  }
  return copy;
}

static bool is_dtype(sw_dtype dtype) { return (unsigned)dtype < DTYPE_COUNT; }

sw_status layout_import(const char *subject, const sw_layout *given, Layout *layout, Error *error) {
  if (!is_dtype(given->dtype))
    return fail(error, SW_INVALID_ARGUMENT, "%s: %d is not a dtype", subject, (int)given->dtype);
  if (given->rank < 0 || given->rank > MAX_RANK)
    return fail(error, given->rank < 0 ? SW_INVALID_ARGUMENT : SW_LIMIT,
                "%s: expected a rank from 0 to %d, got %d", subject, MAX_RANK, given->rank);
  if (given->rank && !given->shape)
    return fail(error, SW_INVALID_ARGUMENT, "%s: its shape is NULL", subject);

  *layout = (Layout){.rank = given->rank, .offset = given->offset};
  bool overflow = false;
  int64_t count = 1;
  for (int axis = given->rank - 1; axis >= 0; axis--) {
    const int64_t size = layout->shape[axis] = given->shape[axis];
    if (size < 0)
      return fail(error, SW_INVALID_ARGUMENT, "%s: axis %d has the negative size %" PRId64, subject,
                  axis, size);
    layout->strides[axis] = given->strides ? given->strides[axis] : count;
    count = checked_multiply(count, maximum(size, 1), &overflow);
  }
  const int bytes = dtype_size(given->dtype);
  int64_t lowest = 0, highest = 0;
  (void)checked_multiply(count, bytes, &overflow);
  if (!overflow && layout_count(layout)) overflow = !layout_extent(layout, &lowest, &highest);
  (void)checked_multiply(checked_add(highest, 1, &overflow), bytes, &overflow);
  (void)checked_multiply(lowest, bytes, &overflow);
  if (overflow) return fail(error, SW_LIMIT, "%s: its size in bytes is past 63 bits", subject);
  return SW_OK;
}

sw_status argument_check_dtype(const char *subject, sw_dtype expected, bool scalar, sw_dtype got,
                               Error *error) {
  if (got == expected) return SW_OK;
  if (!is_dtype(got))
    return fail(error, SW_INVALID_ARGUMENT, "%s: %d is not a dtype", subject, (int)got);
  if (scalar && dtype_kind(got) <= dtype_kind(expected)) return SW_OK;
  return fail(error, SW_LAYOUT_MISMATCH, "%s: expected dtype %s, got %s", subject,
              dtype_name(expected), dtype_name(got));
}

static Number given_scalar(const sw_tensor *tensor) {
  const sw_dtype dtype = tensor->layout.dtype;
  return number_load(dtype,
                     (const char *)tensor->storage + tensor->layout.offset * dtype_size(dtype));
}

Number argument_scalar(const Parameter *parameter, const sw_tensor *tensor) {
  return number_cast(parameter->shown.tensor.layout.dtype, tensor->layout.dtype,
                     given_scalar(tensor));
}

static bool layout_fits(const Parameter *parameter, const sw_layout *given) {
  const Layout *expected = &parameter->layout;
  if (given->rank != expected->rank || (given->rank && !given->shape)) return false;
  uint64_t row_major = 1;
  for (int axis = given->rank - 1; axis >= 0; axis--) {
    const int64_t size = expected->shape[axis];
    const int64_t stride = given->strides ? given->strides[axis] : (int64_t)row_major;
    if (given->shape[axis] != size) return false;
    if (stride != expected->strides[axis] && size > 1 && !parameter->empty) return false;
    row_major *= (uint64_t)size;
  }
  return !parameter->fixed || !parameter->reached ||
         given->offset == parameter->shown.tensor.layout.offset;
}

static sw_status explain_layout(const Parameter *parameter, const sw_layout *given, Error *error) {
  Layout expected = parameter->layout, got;
  TRY(layout_import(parameter->subject, given, &got, error));
  expected.offset = got.offset;
  TRY(layout_expect(parameter->subject, &expected, &got, error));
  return layout_refuse_offset(parameter->subject, parameter->shown.tensor.layout.offset, got.offset,
                              error);
}

static sw_status check_bounds(const char *subject, const sw_tensor *tensor, int64_t elements_before,
                              int element_bytes, int64_t first, int64_t end, Error *error) {
  bool overflow = false;
  const int64_t before = checked_multiply(elements_before, element_bytes, &overflow);
  first = checked_add(before, first, &overflow);
  end = checked_add(before, end, &overflow);
  if (overflow) return fail(error, SW_LIMIT, "%s: its offset in bytes is past 63 bits", subject);
  if (first < 0)
    return fail(error, SW_OUT_OF_BOUNDS,
                "%s: at offset %" PRId64 " it reaches %" PRId64 " bytes before its storage",
                subject, tensor->layout.offset, -first);
  if ((uint64_t)end > tensor->storage_bytes)
    return fail(error, SW_OUT_OF_BOUNDS,
                "%s: expected a storage of at least %" PRId64 " bytes, got %zu", subject, end,
                tensor->storage_bytes);
  if ((uintptr_t)tensor->storage > UINTPTR_MAX - (uint64_t)end)
    return fail(error, SW_INVALID_POINTER, "%s: expected an address, got %p", subject,
                tensor->storage);
  return SW_OK;
}

// As it was given, since the input's own dtype might wrap it into range.
static sw_status check_position(const Parameter *parameter, const sw_tensor *tensor, Error *error) {
  const int64_t given = given_scalar(tensor).integer;
  const int64_t last =
      minimum(parameter->shown.positions - 1, dtype_highest(parameter->shown.tensor.layout.dtype));
  if (given >= 0 && given <= last) return SW_OK;
  return fail(error, SW_INDEX_OUT_OF_RANGE,
              "%s: expected a position from 0 to %" PRId64 ", got %" PRId64, parameter->subject,
              last, given);
}

static sw_status check_scalar(sw_device device, const Parameter *parameter, const sw_tensor *tensor,
                              bool trusted, Error *error) {
  const int bytes = dtype_size(tensor->layout.dtype);
  TRY(check_bounds(parameter->subject, tensor, tensor->layout.offset, bytes, 0, bytes, error));
  const uintptr_t before = tensor->storage ? (uintptr_t)(tensor->layout.offset * bytes) : 0;
  const Memory memory = {parameter->subject, (void *)((uintptr_t)tensor->storage + before),
                         (size_t)bytes, tensor->device};
  TRY(device_check_scalar(device, &memory, trusted, error));
  return parameter->shown.positions ? check_position(parameter, tensor, error) : SW_OK;
}

static sw_status explain_alignment(const Parameter *parameter, const sw_tensor *tensor,
                                   Error *error) {
  const uintptr_t from_origin = (uintptr_t)(parameter->layout.offset * parameter->element_bytes);
  const uintptr_t address = argument_origin(parameter, tensor) + from_origin;
  const unsigned alignment = (unsigned)parameter->alignment;
  const bool whole = address % (unsigned)parameter->element_bytes == 0;
  return fail(error, SW_INVALID_POINTER,
              "%s is misaligned: expected its first element %u bytes past a multiple of %u, got "
              "%p, which is %u past. %s",
              parameter->subject,
              (unsigned)(((unsigned)parameter->phase_bytes + from_origin) % alignment), alignment,
              (void *)address, (unsigned)(address % alignment),
              whole ? "Prepare with this tensor as an example, or use sw_function_call"
                    : "It must at least be a multiple of the element's size");
}

static sw_status check_tensor(sw_device device, const Parameter *parameter, const sw_tensor *tensor,
                              const sw_launch_options *options, Error *error) {
  const char *subject = parameter->subject;
  const bool scalar = parameter->shown.scalar, trusted = options->trust_pointers;
  TRY(argument_check_dtype(subject, parameter->shown.tensor.layout.dtype, scalar,
                           tensor->layout.dtype, error));
  if (!layout_fits(parameter, &tensor->layout))
    return explain_layout(parameter, &tensor->layout, error);
  if (scalar) return check_scalar(device, parameter, tensor, trusted, error);
  if (parameter->first == parameter->end) return SW_OK;

  TRY(check_bounds(subject, tensor, argument_slide(parameter, tensor), parameter->element_bytes,
                   parameter->first, parameter->end, error));
  const Span span = argument_span(parameter, tensor);
  const Memory memory = {subject, tensor->storage ? (void *)span.first : NULL,
                         span.end - span.first, tensor->device};
  TRY(device_check_memory(device, &memory, trusted, options->stream, error));
  const uintptr_t aligned = argument_origin(parameter, tensor) - (unsigned)parameter->phase_bytes;
  if (aligned & ((unsigned)parameter->alignment - 1))
    return explain_alignment(parameter, tensor, error);
  return SW_OK;
}

static sw_status check_workspace(sw_device device, const sw_launch_options *options, size_t bytes,
                                 Error *error) {
  if (options->workspace_bytes < bytes)
    return fail(error, SW_OUT_OF_BOUNDS, "the workspace: expected at least %zu bytes, got %zu",
                bytes, options->workspace_bytes);
  const Memory memory = {"the workspace", options->workspace, bytes, device};
  TRY(device_check_memory(device, &memory, options->trust_pointers, options->stream, error));
  const unsigned alignment = device_is_gpu(device) ? WORKSPACE_ALIGNMENT : VECTOR_BYTES;
  if ((uintptr_t)options->workspace & (alignment - 1))
    return fail(error, SW_INVALID_POINTER,
                "the workspace is misaligned: expected a multiple of %u, got %p", alignment,
                options->workspace);
  return SW_OK;
}

sw_status arguments_check_each(const Signature *signature, const Arguments *arguments,
                               size_t workspace_bytes, Error *error) {
  for (int index = 0; index < signature->count; index++) {
    const Parameter *parameter = &signature->parameters[index];
    if (parameter->derived) continue;
    const sw_status status =
        check_tensor(signature->device, parameter, argument_tensor(signature, arguments, index),
                     &arguments->options, error);
    if (status == SW_OK) continue;
    error_locate(error, parameter->shown.name, (Position){0, 0});
    return status;
  }
  if (!workspace_bytes || !arguments->options.workspace) return SW_OK;
  return check_workspace(signature->device, &arguments->options, workspace_bytes, error);
}

void arguments_derive_outputs(const Signature *signature, const Arguments *arguments) {
  for (int index = signature->input_count; index < signature->count; index++) {
    const Parameter *parameter = &signature->parameters[index];
    if (!parameter->derived) continue;
    const sw_tensor *source = argument_tensor(signature, arguments, parameter->owner);
    sw_tensor *output = &arguments->outputs[index - signature->input_count];
    *output = *source;
    output->layout = parameter->shown.tensor.layout;
    output->layout.offset =
        parameter->layout.offset + argument_slide(&signature->parameters[parameter->owner], source);
  }
}
