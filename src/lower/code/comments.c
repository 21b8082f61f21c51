#include "lower/code/comments.h"

#include <inttypes.h>

static const char *name_of(const Writer *writer, int node) {
  return writer->graph->nodes.items[node].name;
}

const char *kernel_comment(const Writer *writer, const Kernel *kernel) {
  Text text = {.arena = writer->arena};
  EACH (index, kernel->buffers) {
    const Buffer *buffer = &writer->program->buffers.items[*index];
    const Layout *layout = &writer->graph->nodes.items[buffer->node].layout;
    const char *held = buffer->partials  ? "partial results of "
                       : buffer->staging ? "a staged copy of "
                                         : "";
    text_printf(&text, "%s %s%s: %s", kernel_writes(kernel, *index) ? "Writes" : "Reads", held,
                name_of(writer, buffer->node), dtype_name(buffer->dtype));
    if (layout->rank && !writer->share_sizes && !buffer->staging) {
      text_add_list(&text, layout->shape, layout->rank);
      text_add(&text, ", strides ");
      text_add_list(&text, layout->strides, layout->rank);
    }
    text_add(&text, ".\n");
  }
  if (writer->share_sizes)
    text_printf(&text, "Runs in blocks of %d threads.", kernel->threads);
  else
    text_printf(&text, "Runs as %" PRId64 " block%s of %d threads.", kernel->blocks,
                kernel->blocks == 1 ? "" : "s", kernel->threads);
  if (kernel_launch_shared_bytes(kernel))
    text_printf(&text, "\nThe launch gives it %d bytes of shared memory.", kernel->shared_bytes);
  return text.bytes;
}

const char *nest_comment(const Writer *writer, const Nest *nest) {
  return arena_printf(writer->arena, "These blocks write %s.",
                      name_of(writer, nest->body.stores.items->node));
}

static const char *move_comment(const Writer *writer, const Window *window) {
  const Buffer *buffer = &writer->program->buffers.items[window->buffer];
  Text text = {.arena = writer->arena};
  text_printf(&text, "%s %s", window->writes ? "Store" : "Load", name_of(writer, buffer->node));
  if (window->shared) text_add(&text, window->writes ? " from its tile" : " into its tile");
  if (window->function != FUNCTION_COPY)
    text_printf(&text, ", by an atomic %s", function_rows[window->function].name);
  if (window->width > 1)
    text_printf(&text, ", %d bytes at a time", window->width * dtype_size(buffer->dtype));
  text_add(&text, ".");
  return text.bytes;
}

static const char *pass_comment(const Writer *writer, const Statement *statement) {
  const Body *body = &writer->nest->body;
  const bool stores = statement->kind == STATEMENT_STORE;
  Text text = {.arena = writer->arena};
  text_add(&text, stores ? "Compute" : "Take this thread's terms of");
  const char *previous = NULL; // the regions of one node come together
  EACH (target, statement->targets) {
    const char *name = name_of(writer, stores ? body->stores.items[*target].node
                                              : body->values.items[*target].node);
    if (name != previous) text_printf(&text, "%s %s", previous ? "," : "", name);
    previous = name;
  }
  text_add(&text, ".");
  return text.bytes;
}

const char *statement_comment(const Writer *writer, const Statement *statement) {
  const Nest *nest = writer->nest;
  switch (statement->kind) {
  case STATEMENT_MOVE: return move_comment(writer, &nest->windows.items[statement->target]);
  case STATEMENT_ACCUMULATE:
  case STATEMENT_STORE: return pass_comment(writer, statement);
  case STATEMENT_COMBINE:
    return arena_printf(
        writer->arena, "%s %s over %d thread%s%s.", body_scans(&nest->body) ? "Scan" : "Join",
        name_of(writer, nest->body.values.items[statement->target].node), statement->count,
        statement->count > 1 ? "s" : "", nest->cluster > 1 ? " of each block in the cluster" : "");
  default: return NULL;
  }
}
