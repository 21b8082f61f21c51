// How bodies and nests write an index: as a linear form over atoms.
//
// An atom is a small non-negative integer that changes from point to point. `120 * row + column`
// is a form over two atoms. Whatever is not linear, such as a division, becomes an atom of its
// own, so that two indices can always be compared coefficient by coefficient.
#ifndef KERNEL_FORM_H
#define KERNEL_FORM_H

#include "base/vector.h"

#include <stdbool.h>

// A set of digits, loops or parts.
typedef uint64_t Mask;
static inline Mask bit(int index) { return (Mask)1 << index; }
static inline bool has(Mask mask, int index) { return mask >> index & 1; }
static inline int next_bit(Mask mask, int from) {
  return from < 64 && mask >> from ? from + __builtin_ctzll(mask >> from) : -1;
}
#define EACH_BIT(index, mask)                                                                      \
  for (int index = next_bit((mask), 0); (index) >= 0; (index) = next_bit((mask), (index) + 1))

typedef struct {
  int atom;
  int64_t coefficient;
} Term;

// constant + sum(coefficient * atom), with atoms ascending. A form is never changed in place.
typedef struct {
  const Term *terms;
  int count;
  int64_t constant;
} Form;

// An atom refers only to earlier ones. The last three kinds occur only in a nest.
typedef enum {
  ATOM_DIGIT,     // in [0, size); read off its loop, which is held at its last value past a tail
  ATOM_QUOTIENT,  // operand / size, the operand being non-negative
  ATOM_REMAINDER, // what the quotient `source` leaves
  ATOM_CLAMP,     // operand, held inside [0, size)
  ATOM_REFLECT,   // operand, mirrored once into [0, size)
  ATOM_DATA,      // the value `source` if it is in [0, size), else 0: an index or a position
  ATOM_PART,      // in [0, size): see Part in nest.h
  ATOM_THREAD,    // the thread's number in its block or, if the nest is flat, in the nest
  ATOM_STRAY      // 1 where the value of the ATOM_DATA `source` is out of range, else 0
} AtomKind;

typedef struct {
  AtomKind kind;
  int source;
  int64_t size;
  Form operand;
  // Lowering's own notes. The verifier works these out again.
  struct {
    int64_t top;
    Mask digits;
    bool reads_data;
    double expansion; // see form_expansion
  } facts;
} Atom;
typedef VECTOR(Atom) Atoms;

#endif
