// A graph's programs as a C header and a C file that need neither Stridewise nor NVRTC.
#ifndef CLI_EXPORT_EXPORT_H
#define CLI_EXPORT_EXPORT_H

#include "cli/failure.h"

#include <stdio.h>

enum { LONGEST_EXPORT_NAME = 64 };

typedef struct {
  const char *bytes; // a 0 follows them
  size_t size;
} Image;

// A module's machine code. There is no PTX for a card, since no other architecture may run it.
typedef struct {
  Image cubin, ptx;
} Images;

typedef struct {
  const sw_program *program;
  Images *modules;
} Variant;

// The launcher's arguments are the inputs, then the outputs, then the workspace. What it asks of
// each is the most that any variant does, so that a call which one GPU accepts is accepted by all.
typedef struct {
  const sw_argument *argument; // NULL for the workspace
  const char *role;            // "input" or "output"
  int place;                   // among those of its role
  size_t bytes;                // 0 for a scalar, and for an output that is a view of another
  int alignment;
  bool written;
} Demand;

typedef struct {
  const char *name; // a C identifier
  Variant *variants;
  Demand *demands;
  int variant_count, demand_count;
} Export;

// Fills in `demands`, which has room for all the arguments.
void export_find_demands(Export *job);
// The argument that a buffer of `program` lies in.
int export_argument_of(const sw_program *program, const sw_buffer *buffer);
bool export_calls_cublas(const Export *job);
// Whether the launch function takes it. An output that lies in another argument's storage is not.
bool export_is_passed(const Demand *demand);

// The name of a parameter of the launch function, such as "in0_x".
void export_write_parameter(FILE *file, const Demand *demand);
// That function's declaration, with no semicolon.
void export_write_signature(FILE *file, const Export *job);

// For file_replace. The context is an Export.
bool export_write_header(FILE *file, const void *context, Failure *failure);
bool export_write_source(FILE *file, const void *context, Failure *failure);

#endif
