// The command line: flags anywhere, as `--flag value` or `--flag=value`.
#ifndef CLI_ARGUMENTS_H
#define CLI_ARGUMENTS_H

#include "cli/failure.h"

typedef struct {
  const char *name;  // with its dashes; NULL ends a list
  const char *value; // what the help calls its value; NULL if it takes none
  const char *help;
  bool repeatable;
} Flag;

typedef struct {
  const char *flag; // NULL for an operand
  const char *value;
} Argument;

typedef struct {
  Argument *items;
  int count;
} Arguments;

// `flags` is a NULL-ended list of lists. The caller frees `arguments->items`, on failure too.
bool arguments_parse(int count, char **words, const Flag *const *flags, Arguments *arguments,
                     Failure *failure);

// The next value of `flag`, or with NULL the next operand. `*cursor` starts at 0. NULL at the end.
const char *arguments_next(const Arguments *arguments, const char *flag, int *cursor);
// The first value, which is "" for a flag that takes none. NULL if the flag is absent.
const char *arguments_find(const Arguments *arguments, const char *flag);
int arguments_count(const Arguments *arguments, const char *flag);

// Leaves `*value` alone if the flag is absent.
bool arguments_integer(const Arguments *arguments, const char *flag, int64_t least, int64_t most,
                       int64_t *value, Failure *failure);
// The position of the flag's value in the NULL-ended `choices`. Leaves `*index` alone if absent.
bool arguments_choice(const Arguments *arguments, const char *flag, const char *const *choices,
                      int *index, Failure *failure);

// A decimal integer, in which `_` may part digits.
bool parse_integer(const char *text, int64_t *value);

typedef struct {
  char name[256];
  const char *value;
} Setting;

// Splits the NAME=VALUE that was given to `flag`.
bool parse_setting(const char *flag, const char *text, Setting *setting, Failure *failure);

#endif
