// The comments of generated code. Under share_sizes they leave out sizes, as the code does.
#ifndef LOWER_CODE_COMMENTS_H
#define LOWER_CODE_COMMENTS_H

#include "lower/code/writer.h"

// A line for each parameter, and one for the grid.
const char *kernel_comment(const Writer *writer, const Kernel *kernel);
const char *nest_comment(const Writer *writer, const Nest *nest);
// NULL if the instructions say it all.
const char *statement_comment(const Writer *writer, const Statement *statement);

#endif
