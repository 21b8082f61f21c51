#include "lower/fuse/domain.h"
#include "lower/fuse/fuse.h"
#include "lower/index.h"

const Body *second_pass(Arena *arena, const Graph *graph, const Buffer *buffers, int partials,
                        int result) {
  const int index = buffers[partials].node;
  const Node *node = &graph->nodes.items[index];
  const int64_t terms = buffers[partials].partials;
  Domain domain = domain_of(arena, graph, index, false);
  if (terms > 1) domain_reduce(&domain, 0, terms);
  Body *body = domain_empty_body(arena, &domain);
  const Form *coordinates = domain_coordinates(arena, &domain, domain.members, node->layout.rank);
  const Form element =
      index_element(&(Algebra){.arena = arena, .atoms = &body->atoms}, &node->layout, coordinates);

  // The operand's first coordinate numbers the partial result.
  Form *term = NEW(arena, Form, node->layout.rank);
  if (terms > 1) *term = form_term(arena, domain.digit_count - 1, 1);
  const Value partial = {.kind = VALUE_LOAD,
                         .node = index,
                         .element = form_add(arena, element, node->storage, *term),
                         .buffer = partials};
  const Operand operand = {PUSH(arena, body->values, partial), term};
  const Value total = {.kind = terms > 1 ? VALUE_REDUCE : VALUE_COMPUTE,
                       .node = index,
                       .element = element,
                       .coordinates = coordinates,
                       .operands = COPY(arena, Operand, &operand, 1),
                       .operand_count = 1};
  const int value = PUSH(arena, body->values, total);
  PUSH(arena, body->stores, (Store){index, result, coordinates, element, value, false});
  return body;
}
