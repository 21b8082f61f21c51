// Tensors in host memory, as the program reads, makes up, compares and writes them.
#ifndef CLI_FILES_HOST_TENSOR_H
#define CLI_FILES_HOST_TENSOR_H

#include "stridewise.h"

#include <stdbool.h>

enum { HOST_MAX_RANK = 16 };

typedef struct {
  sw_dtype dtype;
  int rank;
  int64_t shape[HOST_MAX_RANK], strides[HOST_MAX_RANK], offset;
  unsigned char *storage; // need not be aligned
} HostTensor;

HostTensor host_tensor(const sw_layout *layout, void *storage);
int64_t host_count(const HostTensor *tensor);

// These move `count` elements, from number `first` in row-major order, to or from a packed array.
void host_gather(const HostTensor *tensor, int64_t first, int64_t count, void *packed);
void host_scatter(const HostTensor *tensor, int64_t first, int64_t count, const void *packed);

bool is_real(sw_dtype dtype);
bool is_unsigned(sw_dtype dtype);                          // bool too
double load_real(sw_dtype dtype, const void *element);     // of any dtype
int64_t load_integer(sw_dtype dtype, const void *element); // of a dtype that is not real
// Rounds to nearest even. A type narrower than f32 stays finite.
void store_real(sw_dtype dtype, void *element, double value);
void store_integer(sw_dtype dtype, void *element, int64_t value);

// Text by value, for messages.
typedef struct {
  char text[HOST_MAX_RANK * 22 + 3];
} Phrase;

Phrase list_phrase(const int64_t *numbers, int count); // "[2, 3]"
Phrase element_phrase(sw_dtype dtype, const void *element);

#endif
