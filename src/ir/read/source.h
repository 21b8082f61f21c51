// Readies the bytes of a graph file for the YAML parser.
#ifndef IR_READ_SOURCE_H
#define IR_READ_SOURCE_H

#include "base/arena.h"

typedef enum { ENCODING_UTF8, ENCODING_UTF16_LITTLE, ENCODING_UTF16_BIG } Encoding;

typedef struct {
  const unsigned char *bytes; // past any byte order mark
  size_t length;
  Encoding encoding;
} Source;

// Finds the encoding, and turns values pasted from Python, `(2, 3)` and `torch.Size([2, 3])`, into
// lists: inside braces YAML would cut them at the comma. Every character keeps its place.
sw_status source_prepare(Arena *arena, const char *text, size_t length, Source *source,
                         Error *error);

// Where the byte at `offset` is.
Position source_position(const Source *source, size_t offset);

// Adds to the error that a file has met what the eye would miss there: a character that only looks
// like ASCII, or a Markdown fence.
void source_explain(const char *text, size_t length, Error *error);

#endif
