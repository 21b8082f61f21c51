// A layout is a plain value: where each element of a tensor lies in its storage.
#ifndef IR_GRAPH_LAYOUT_H
#define IR_GRAPH_LAYOUT_H

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

enum { MAX_RANK = 16 };

typedef struct {
  int rank;
  int64_t shape[MAX_RANK], strides[MAX_RANK], offset; // in elements
} Layout;

// The number of elements. In a graph it is known not to overflow.
int64_t layout_count(const Layout *layout);

// The least and the greatest place that a layout which is not empty touches. False on overflow.
bool layout_extent(const Layout *layout, int64_t *lowest, int64_t *highest);

bool layout_same_shape(const Layout *a, const Layout *b);
// Equal shapes, and equal places for every element: so the stride of an axis of size 1 is
// ignored, as are the strides and offset of an empty tensor.
bool layout_same(const Layout *a, const Layout *b);

// Fails with SW_LAYOUT_MISMATCH unless layout_same. The message starts with `subject` ("input x"),
// and shows the two lists one above the other, with the axes that differ marked.
sw_status layout_expect(const char *subject, const Layout *expected, const Layout *actual,
                        Error *error);
sw_status layout_refuse_offset(const char *subject, int64_t expected, int64_t actual, Error *error);

// These tests skip axes of size 1, and an empty layout passes the first two.
bool layout_is_row_major(const Layout *layout);
bool layout_is_dense(const Layout *layout); // no gaps, no overlap; strides count by magnitude
bool layout_is_channels_last(const Layout *layout);

// These keep the shape, whose count must not overflow, and set dense strides and offset 0.
void layout_pack_row_major(Layout *layout);
void layout_pack_channels_last(Layout *layout); // of rank 4 or 5
// As PyTorch lays out a clone of `layout`.
void layout_pack_like(Layout *layout);
// As PyTorch lays out the result of a pointwise op on these operands.
void layout_pack_pointwise(Layout *layout, const Layout *operands, int count);

// Gives `view`, whose shape has as many elements as `source`, the strides and offset that show
// those in the same row-major order. False if no strides can.
bool layout_view(Layout *view, const Layout *source);

#endif
