#include "support/features.h"

#include "base/integer.h"
#include "lower/dealing.h"
#include "lower/form.h"
#include "support/subject.h"

static void count_window(Features *features, const Program *program, const Window *window) {
  const bool writes = window->writes;
  *(writes ? &features->vector_store : &features->vector_load) += window->width > 1;
  *(writes ? &features->shared_store : &features->shared_load) += window->shared;
  *(writes ? &features->skewed_store : &features->skewed_load) += window->skewed;
  *(writes ? &features->clipped_store : &features->clipped_load) += window->clipped;
  features->phase += window->width > 1 && program->buffers.items[window->buffer].phase_bytes;
  features->atomic += window->function != FUNCTION_COPY;
  features->atomic_vector += window->function != FUNCTION_COPY && window->width > 1;
  features->wide_address += window->address_bits == 64;
  EACH (guard, window->guards) features->tail_guard += guard->form.count > 1 && guard->limit > 1;
}

static void count_tile(Features *features, const Program *program, const Nest *nest,
                       const Window *tile) {
  const bool narrow =
      tile->width * dtype_size(program->buffers.items[tile->buffer].dtype) < VECTOR_BYTES;
  features->cached_tile += tile->cached && !narrow;
  *(tile->writes ? &features->narrow_tile_store : &features->narrow_tile_load) +=
      narrow && tile->skewed;
  features->joined_read += tile->joined > 1;
  features->tile_of_elements += tile->width == 1;
  const Dealing dealing =
      deal_window(nest, tile, vectors_in_row(tile->run, tile->width, tile->skewed, tile->writes));
  features->steady_dealing += dealing.steady && tile->rows.count;
  const Mask serial = nest_parts(nest, PART_SERIAL);
  features->resident_tile += body_reduces(&nest->body) && window_is_resident(nest, tile);
  features->rows_of_turns += body_reduces(&nest->body) && window_rows(tile) & serial;
  features->idle_movers += dealing.threads < nest->threads;
}

static bool is_at_position(const Nest *nest, Form element) {
  bool found = false;
  for (int at = 0; at < element.count; at++) {
    const Atom *atom = &nest->atoms.items[element.terms[at].atom];
    found |= atom->kind == ATOM_DATA && !atom->facts.reads_data;
  }
  return found;
}

static void count_body(Features *features, const Graph *graph, const Nest *nest) {
  EACH (value, nest->body.values) {
    const NodeKind kind = graph->nodes.items[value->node].kind;
    features->scalar += value->kind == VALUE_SCALAR;
    features->choice += kind == NODE_CAT && value->operand_count > 1;
    features->matmul += kind == NODE_MATMUL && value->kind == VALUE_REDUCE;
    features->compound += value->kind == VALUE_REDUCE && dtype_is_compound(value->accumulator);
    features->multiplied_total +=
        value->kind == VALUE_REDUCE && graph->nodes.items[value->node].function == FUNCTION_MUL;
    features->restarted_total += value->kind == VALUE_REDUCE && !value->scans &&
                                 nest_restarts(nest, (int)(value - nest->body.values.items));
    features->known_index += kind == NODE_GATHER && value->operand_count == 1;
    features->passed_write += kind == NODE_WRITE && value->kind == VALUE_COMPUTE;
    features->bitcast += graph->nodes.items[value->node].function == FUNCTION_REINTERPRET;
    features->scan_turns += value->scans && nest_parts(nest, PART_SERIAL);
    if (value->kind != VALUE_LOAD) continue;
    features->position_load += is_at_position(nest, value->element);
    EACH (store, nest->body.stores) features->in_place += store->buffer == value->buffer;
    for (int at = 0; at < value->element.count; at++) {
      const AtomKind atom = nest->atoms.items[value->element.terms[at].atom].kind;
      features->division += atom == ATOM_QUOTIENT;
      features->clamp += atom == ATOM_CLAMP;
      features->reflection += atom == ATOM_REFLECT;
      features->gather += atom == ATOM_DATA;
    }
  }
  EACH (store, nest->body.stores) {
    features->cluster_result +=
        nest->cluster > 1 && !(form_digits(&nest->atoms, store->element) & nest->body.whole);
    features->scatter += store_scatters(store);
    features->position_store += is_at_position(nest, store->element);
  }
  features->several_stores += nest->body.stores.count > 1;
  features->cluster += nest->cluster > 1;
  features->two_passes += nest->body.partial != 0;
  for (int at = 1; at < nest->body.stores.count; at++)
    features->neighbouring_stores +=
        nest->store_accesses[at].window == nest->store_accesses[at - 1].window;
}

void features_count(Features *features, const Graph *graph, const Program *program) {
  features->temporary += program->workspace_bytes > 0;
  EACH (buffer, program->buffers) {
    const bool given = graph->nodes.items[buffer->node].kind == NODE_INPUT;
    *(given ? &features->staged_load : &features->staged_result) += buffer->staging != NULL;
  }
  EACH (step, program->steps) {
    features->cleared += step->kind == STEP_CLEAR;
    features->blas += step->kind == STEP_PRODUCT;
    features->several_nests += step->kernel.nests.count > 1;
  }
  EACH_NEST (nest, program) {
    count_body(features, graph, nest);
    EACH (window, nest->windows) {
      count_window(features, program, window);
      if (window->shared) count_tile(features, program, nest, window);
      features->resident_registers += !window->shared && window_is_resident(nest, window);
    }
    EACH (statement, nest->statements) {
      features->kept_value += statement->keeps.count;
      *(body_reduces(&nest->body) ? &features->serial_loop
        : nest->unrolls_turns     ? &features->unrolled_turns
                                  : &features->row_by_row) += statement->kind == STATEMENT_BEGIN;
      if (statement->kind != STATEMENT_COMBINE) continue;
      const bool scans = body_scans(&nest->body);
      *(scans ? &features->scan_shuffle : &features->shuffle) +=
          statement->spacing < WARP && statement->count > 1;
      *(scans ? &features->scan_warps : &features->warps_combined) +=
          statement->spacing * statement->count > WARP;
      features->odd_warps += !is_power_of_two(statement->count);
      features->idle_reducers += statement->spacing * statement->count >
                                 nest_settings(nest, nest_parts(nest, PART_THREAD));
    }
  }
}

int features_novelty(const Features *seen, const Features *more, int enough) {
  int count = 0;
#define X(name) count += more->name && seen->name < enough;
  FEATURES(X)
#undef X
  return count;
}

const char *features_missing(const Features *features) {
#define X(name)                                                                                    \
  if (!features->name) return #name;
  FEATURES(X)
#undef X
  return NULL;
}
