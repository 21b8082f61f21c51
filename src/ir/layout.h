// A layout is a plain value: where each element of a tensor lies in its storage.
#ifndef IR_LAYOUT_H
#define IR_LAYOUT_H

#include <stdbool.h>
#include <stdint.h>

enum { MAX_RANK = 16 };

typedef struct {
  int rank;
  int64_t shape[MAX_RANK], strides[MAX_RANK], offset; // in elements
} Layout;

// The number of elements. In a graph it is known not to overflow.
int64_t layout_count(const Layout *layout);

#endif
