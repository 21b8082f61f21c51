#include "cli/arguments.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const Flag *find_flag(const Flag *const *flags, const char *word, size_t length) {
  for (; *flags; flags++)
    for (const Flag *flag = *flags; flag->name; flag++)
      if (strlen(flag->name) == length && memcmp(flag->name, word, length) == 0) return flag;
  return NULL;
}

bool arguments_parse(int count, char **words, const Flag *const *flags, Arguments *arguments,
                     Failure *failure) {
  *arguments = (Arguments){.items = calloc((size_t)count + 1, sizeof(Argument))};
  if (!arguments->items) return refuse(failure, SW_ENVIRONMENT, "out of memory");
  bool flags_ended = false;
  for (int k = 0; k < count; k++) {
    const char *word = words[k];
    if (flags_ended || word[0] != '-' || !word[1]) {
      arguments->items[arguments->count++] = (Argument){.value = word};
      continue;
    }
    flags_ended = strcmp(word, "--") == 0;
    if (flags_ended) continue;
    const size_t length = strcspn(word, "=");
    const Flag *flag = find_flag(flags, word, length);
    if (!flag) return misuse(failure, "unknown flag %.*s", (int)length, word);
    const char *value = word[length] ? word + length + 1 : NULL;
    if (value && !flag->value) return misuse(failure, "%s takes no value", flag->name);
    if (!value && flag->value) {
      if (++k == count) return misuse(failure, "%s needs a value: %s", flag->name, flag->value);
      value = words[k];
    }
    if (flag->value && !flag->repeatable && arguments_find(arguments, flag->name))
      return misuse(failure, "%s is given twice", flag->name);
    arguments->items[arguments->count++] = (Argument){flag->name, value ? value : ""};
  }
  return true;
}

const char *arguments_next(const Arguments *arguments, const char *flag, int *cursor) {
  while (*cursor < arguments->count) {
    const Argument *item = &arguments->items[(*cursor)++];
    if (flag && item->flag ? strcmp(flag, item->flag) == 0 : flag == item->flag) return item->value;
  }
  return NULL;
}

const char *arguments_find(const Arguments *arguments, const char *flag) {
  int cursor = 0;
  return arguments_next(arguments, flag, &cursor);
}

int arguments_count(const Arguments *arguments, const char *flag) {
  int cursor = 0, count = 0;
  while (arguments_next(arguments, flag, &cursor)) count++;
  return count;
}

bool arguments_integer(const Arguments *arguments, const char *flag, int64_t least, int64_t most,
                       int64_t *value, Failure *failure) {
  const char *text = arguments_find(arguments, flag);
  if (!text || (parse_integer(text, value) && *value >= least && *value <= most)) return true;
  return misuse(failure, "%s takes an integer from %" PRId64 " to %" PRId64 ", not `%s`", flag,
                least, most, text);
}

bool arguments_choice(const Arguments *arguments, const char *flag, const char *const *choices,
                      int *index, Failure *failure) {
  const char *text = arguments_find(arguments, flag);
  if (!text) return true;
  char list[256] = "";
  for (int k = 0; choices[k]; k++) {
    if (strcmp(text, choices[k]) == 0) {
      *index = k;
      return true;
    }
    const char *last_separator = k > 0 ? " or " : "";
    const size_t used = strlen(list);
    snprintf(list + used, sizeof list - used, "%s%s",
             k > 0 && choices[k + 1] ? ", " : last_separator, choices[k]);
  }
  return misuse(failure, "%s takes %s, not `%s`", flag, list, text);
}

bool parse_integer(const char *text, int64_t *value) {
  const int sign = *text == '-' ? -1 : 1;
  text += *text == '-' || *text == '+';
  *value = 0;
  for (;; text++) {
    if (*text < '0' || *text > '9' || __builtin_mul_overflow(*value, 10, value) ||
        __builtin_add_overflow(*value, sign * (*text - '0'), value))
      return false;
    if (!text[1]) return true;
    text += text[1] == '_';
  }
}

bool parse_setting(const char *flag, const char *text, Setting *setting, Failure *failure) {
  const size_t length = strcspn(text, "=");
  if (length == 0 || length >= sizeof setting->name || !text[length] || !text[length + 1])
    return misuse(failure, "%s takes NAME=VALUE, not `%s`", flag, text);
  memcpy(setting->name, text, length);
  setting->name[length] = '\0';
  setting->value = text + length + 1;
  return true;
}
