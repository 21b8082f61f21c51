// A parsed expression: what expression.c makes, and expression_value.c works out.
#ifndef IR_READ_EXPRESSION_TOKENS_H
#define IR_READ_EXPRESSION_TOKENS_H

#include "ir/read/expression.h"

typedef enum {
  TOKEN_CONSTANT,
  TOKEN_SIZE,
  TOKEN_NEGATE,
  TOKEN_ADD,
  TOKEN_SUBTRACT,
  TOKEN_MULTIPLY,
  TOKEN_DIVIDE,   // which must leave no remainder
  TOKEN_FRACTION, // a division inside `floor` or `ceil`, which may
  // These lose information, so no size can be worked back through them.
  TOKEN_REMAINDER,
  TOKEN_MIN,
  TOKEN_MAX,
  TOKEN_FLOOR,
  TOKEN_CEIL
} TokenKind;

typedef struct {
  TokenKind kind;
  int64_t value; // a constant; a size's place; or an operator's count of tokens, with its operands'
} Token;

// In postfix order.
typedef struct ExpressionFormula {
  const char *text;
  const Token *tokens;
  int count;
} Formula;

#endif
