// A Body says what happens at one point of a box of digits: values, and stores of them. It says
// nothing of threads, vectors or the order of the points.
//
// Each value states which element of which node it is. That is the certificate which the verifier
// checks against the graph.
#ifndef KERNEL_BODY_H
#define KERNEL_BODY_H

#include "kernel/form.h"

enum { MAX_DIGITS = 32 };

typedef struct {
  int value;
  const Form *coordinates; // in the shape of the node's operand, which may be a view
} Operand;

typedef enum {
  VALUE_LOAD,
  VALUE_SCALAR,  // an input passed by value
  VALUE_COMPUTE, // the node's op on the operands; for a reduction or product, of a single term
  VALUE_REDUCE   // a reduction or product, with one term at each setting of the reducing digits
} ValueKind;

typedef struct {
  ValueKind kind;
  int node;     // the base that this is an element of; for a load after a write, that write
  Form element; // its place in the base's storage
  int buffer;   // of a load or a scalar

  const Form *coordinates;
  Operand *operands;
  int operand_count;
  int first;             // a cat has only the operands that it can reach, from this one on,
  const int64_t *starts; // and chooses between them where each starts
} Value;

typedef struct {
  int node; // a base or a write
  int buffer;
  const Form *coordinates;
  Form element;
  int value;
  // It stores what one block has added up of a reduction, unrounded. The buffer has a whole copy of
  // the node's storage for each such partial result, and a second body adds those up.
  bool partial;
} Store;

typedef struct {
  int digit_count; // the first atoms
  Mask reducing;   // the digits that number the terms of its reductions
  Atoms atoms;
  VECTOR(Value) values; // each uses only earlier ones
  VECTOR(Store) stores;
} Body;

#endif
