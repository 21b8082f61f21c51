// What the two halves of the expression reader share: operators in parse.c, calls and casts in
// calls.c.
#ifndef PROVE_PARSER_H
#define PROVE_PARSER_H

#include "prove/formula.h"

typedef struct {
  Formula *formula;
  const char *text, *at;
  int guard, depth;
  Error *error;
} Parser;

// What a stretch of text stands for.
typedef struct {
  int term;
  int bits; // 0 if it is made of numbers and conditions, which take the width of what they meet
} Phrase;

sw_status parser_reject(const Parser *parser, const char *at, const char *message);
const char *parser_next(const Parser *parser); // where the next token starts
bool parser_take(Parser *parser, const char *token);

bool phrase_is_condition(const Parser *parser, Phrase phrase);
// A condition becomes 1 or 0.
int phrase_number(Parser *parser, Phrase phrase);
static inline int phrase_bits(Phrase a, Phrase b) { return a.bits > b.bits ? a.bits : b.bits; }
// Notes that the text from `start` to here is an integer that the kernel computes.
Phrase phrase_computed(Parser *parser, int term, int bits, const char *start);

// These recurse into each other, no deeper than MAX_CLAIM_NESTING.
sw_status parse_expression(Parser *parser, Phrase *result);
// The name lies from `start` to `end`, and its `(` has been taken.
sw_status parse_call(Parser *parser, const char *start, const char *end, Phrase *result);

// If a type's name comes next, takes it and gives its width. Else 0.
int parse_type(Parser *parser);
// Reads `TYPE)` and converts `*phrase`, whose text began at `start`.
sw_status parse_cast_end(Parser *parser, const char *start, Phrase *phrase);
Phrase phrase_cast(Parser *parser, Phrase phrase, int bits, const char *start);

#endif
