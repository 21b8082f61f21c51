// Integer expressions over named sizes: `+ - * / %`, parentheses, `floor`, `ceil`, `min`, `max`.
#ifndef IR_READ_EXPRESSION_H
#define IR_READ_EXPRESSION_H

#include "base/table.h"

enum { MAX_EXPRESSION_LENGTH = 1024, MAX_EXPRESSION_DEPTH = 32 };

typedef struct {
  int64_t constant;                        // its value, if there is no formula
  const struct ExpressionFormula *formula; // NULL where it names no size
} Expression;

// The known names, each with its place in the array of sizes. `unknown` reports any other.
typedef struct {
  const Table *places;
  sw_status (*unknown)(const void *context, const char *name, Error *error);
  const void *context;
} ExpressionNames;

sw_status expression_parse(Arena *arena, const char *text, const ExpressionNames *names,
                           Expression *expression, Error *error);

// Fails past 63 bits, on a division by 0, and on a remainder that nothing rounds away.
sw_status expression_evaluate(Expression expression, const int64_t *sizes, int64_t *value,
                              Error *error);

// As it was written, or NULL for a constant.
const char *expression_text(Expression expression);

// The place of the `which`th size that it mentions, repeats included; -1 past the last.
int expression_size(Expression expression, int which);

// Sets `sizes[unknown]` to a value, not negative, that makes the expression `target`. False, with
// `sizes` as it was, if it finds none, if any would do, or if that size is under `%` or a function.
bool expression_solve(Expression expression, int64_t *sizes, int unknown, int64_t target);

#endif
