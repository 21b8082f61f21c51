// Totals. One of a compound type remembers its terms, and is finished by taking them through the
// formula of its type, token by token. So it agrees with the graph only if the graph has that
// formula.
#include "machine.h"

static Token remember(Machine *machine, Token total, Token first, Token second) {
  if (total != JUNK && table_find(&machine->compound_index, &total, sizeof total) < 0)
    table_set(&machine->arena, &machine->compound_index, &total, sizeof total,
              PUSH(&machine->arena, machine->compounds, (Compound){first, second, JUNK}));
  return total;
}

Token total_of_term(Machine *machine, sw_dtype accumulator, Token term) {
  if (!dtype_is_compound(accumulator)) return term;
  return remember(machine, token_join(accumulator, term), term, JUNK);
}

Token join_totals(Machine *machine, sw_dtype accumulator, Token a, Token b) {
  const bool joins = dtype_is_compound(accumulator) && a != ZERO && b != ZERO;
  return joins ? remember(machine, token_add(a, b), a, b) : token_add(a, b);
}

typedef VECTOR(Token) Tokens;

static Compound *compound_of(Machine *machine, Token total) {
  const int found = table_find(&machine->compound_index, &total, sizeof total);
  return found < 0 ? NULL : &machine->compounds.items[found];
}

static void list_terms(Machine *machine, Token total, Tokens *terms) {
  const Compound *compound = compound_of(machine, total);
  if (!compound || compound->second == JUNK) {
    PUSH(&machine->block_arena, *terms, compound ? compound->first : JUNK);
    return;
  }
  list_terms(machine, compound->first, terms);
  list_terms(machine, compound->second, terms);
}

static Token step(NodeKind kind, Function function, Token a, Token b) {
  const Node node = {.kind = kind, .function = function, .dtype = SW_F32, .computing = SW_F32};
  return token_of_node(&node, (Token[]){a, b},
                       kind == NODE_REDUCE ? 1 : function_rows[function].operand_count);
}

Token finish_total(Machine *machine, sw_dtype accumulator, Token total) {
  if (!dtype_is_compound(accumulator)) return total;
  Compound *compound = compound_of(machine, total);
  if (!compound || compound->finished != JUNK) return compound ? compound->finished : JUNK;
  Tokens terms = {0};
  list_terms(machine, total, &terms);
  Token all = ZERO, sum = ZERO;
  EACH (term, terms) all = token_add(all, *term);
  const bool moments = accumulator == DTYPE_MOMENTS;
  Token centre = step(NODE_REDUCE, moments ? FUNCTION_ADD : FUNCTION_MAXIMUM, all, JUNK);
  if (moments)
    centre = step(NODE_POINTWISE, FUNCTION_DIV, centre,
                  token_of_number(SW_F32, (Number){.real = terms.count}));
  EACH (term, terms) {
    const Token apart = step(NODE_POINTWISE, FUNCTION_SUB, *term, centre);
    sum = token_add(sum, step(NODE_POINTWISE, moments ? FUNCTION_MUL : FUNCTION_EXP, apart, apart));
  }
  return compound->finished = sum;
}
