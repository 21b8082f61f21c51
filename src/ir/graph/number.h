// Single values of any dtype, and the conversions between them that the graph format defines.
#ifndef IR_GRAPH_NUMBER_H
#define IR_GRAPH_NUMBER_H

#include "ir/graph/dtype.h"

// `real` for a real dtype, already rounded to it; else `integer`, already in its range. A
// u64 keeps its bits there, so from 2^63 on it looks negative.
typedef union {
  int64_t integer;
  double real;
} Number;

// `address` need not be aligned. A bool is true if any of its bits is set.
Number number_load(sw_dtype dtype, const void *address);
void number_store(sw_dtype dtype, void *address, Number number);

// The `cast` op. Any int64_t is an i64 and any double an f64, so this also makes a Number.
Number number_cast(sw_dtype to, sw_dtype from, Number number);

// The least or the greatest value of a dtype. For a real that is an infinity.
Number number_extreme(sw_dtype dtype, bool greatest);

#endif
