// stridewise prove
#include "cli/invocation.h"

#include <inttypes.h>
#include <string.h>

// COUNT, or START:STOP as in a Python slice.
static bool parse_range(const char *text, int64_t *start, int64_t *stop) {
  const char *colon = strchr(text, ':');
  if (!colon) return parse_integer(text, stop);
  char first[32];
  const int length = snprintf(first, sizeof first, "%.*s", (int)(colon - text), text);
  return length < (int)sizeof first && parse_integer(first, start) &&
         parse_integer(colon + 1, stop);
}

static bool read_variables(Invocation *call, sw_claim *claim) {
  const int count = arguments_count(&call->arguments, "--var");
  Setting *settings = allocate(call, (size_t)count, sizeof *settings);
  sw_claim_variable *variables = allocate(call, (size_t)count, sizeof *variables);
  if (!settings || !variables) return false;
  for (int k = 0, cursor = 0; k < count; k++) {
    const char *text = arguments_next(&call->arguments, "--var", &cursor);
    if (!parse_setting("--var", text, &settings[k], &call->failure)) return false;
    const size_t valid =
        strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.");
    int64_t start = 0, stop = 0;
    if (text[valid] != '=' || !parse_range(settings[k].value, &start, &stop))
      return misuse(
          &call->failure,
          "--var takes a name and a count or a range, such as x0=160 or x0=-3:5, not `%s`", text);
    if (stop < start)
      return misuse(&call->failure, "the count of %s is negative", settings[k].name);
    variables[k] = stop > start ? (sw_claim_variable){settings[k].name, start, stop - 1}
                                : (sw_claim_variable){settings[k].name, 0, -1};
  }
  claim->variables = variables;
  claim->variable_count = count;
  return true;
}

// A pasted expression may have line breaks. As spaces, they leave it one line for a caret.
static const char *one_line(Invocation *call, const char *text) {
  const size_t length = strlen(text);
  char *line = allocate(call, length + 1, 1);
  for (size_t k = 0; line && k < length; k++)
    line[k] = (char)(strchr("\r\n", text[k]) ? ' ' : text[k]);
  return line;
}

static bool read_claim(Invocation *call, sw_claim *claim) {
  const Arguments *arguments = &call->arguments;
  const char *index = arguments_find(arguments, "--index");
  if (!index || !arguments_find(arguments, "--size"))
    return misuse(&call->failure, "prove needs %s", index ? "--size" : "--index");
  int64_t bits = 64;
  if (!arguments_integer(arguments, "--size", 0, INT64_MAX, &claim->limit, &call->failure) ||
      !arguments_integer(arguments, "--bits", 2, 64, &bits, &call->failure) ||
      !read_variables(call, claim))
    return false;
  claim->bits = (int)bits;
  claim->truncate = arguments_find(arguments, "--truncate") != NULL;
  claim->index = one_line(call, index);
  claim->condition_count = arguments_count(arguments, "--where");
  const char **conditions = allocate(call, (size_t)claim->condition_count, sizeof(const char *));
  claim->conditions = conditions;
  for (int k = 0, cursor = 0; conditions && k < claim->condition_count; k++) {
    conditions[k] = one_line(call, arguments_next(arguments, "--where", &cursor));
    if (!conditions[k]) return false;
  }
  return claim->index && conditions;
}

static bool prove_claim(Invocation *call) {
  sw_claim claim = {.size = sizeof claim};
  if (!read_claim(call, &claim)) return false;
  sw_verdict verdict = {.witness = allocate(call, (size_t)claim.variable_count, sizeof(int64_t))};
  if (!verdict.witness) return false;
  progress_stage(&call->progress, "searching");
  if (CALL(call, sw_prove(&claim, &verdict, &call->error))) {
    put(call, call->report, "size", json_integer(claim.limit));
    put(call, call->report, "bits", json_integer(claim.bits));
    put(call, call->report, "vacuous", json_boolean(verdict.vacuous));
    put(call, call->report, "steps", json_integer(verdict.steps));
    return true;
  }
  call->failure.usage = call->failure.status == SW_INVALID_ARGUMENT;
  if (verdict.text)
    call->source = (Source){verdict.text == claim.index ? "--index" : "--where", verdict.text,
                            strlen(verdict.text)};
  if (!verdict.refuted) return false;
  json_t *witness = put(call, call->report, "witness", json_object());
  for (int k = 0; k < claim.variable_count; k++)
    put(call, witness, claim.variables[k].name, json_integer(verdict.witness[k]));
  return false;
}

static void print(const json_t *report) {
  printf("%sProved.%s ", style(stdout, STYLE_GOOD), style(stdout, STYLE_PLAIN));
  if (json_is_true(json_object_get(report, "vacuous")))
    puts("But only because no point lies within the ranges and the masks.");
  else
    printf("The index lies in [0, %" PRId64 "), and every part of it fits %" PRId64 " bits.\n",
           integer_at(report, "size"), integer_at(report, "bits"));
}

static const Flag flags[] = {
    {"--index", "EXPR", "integers and names, with + - * // % as in Python", false},
    {"--var", "NAME=COUNT", "a variable from 0 to COUNT - 1; or NAME=START:STOP", true},
    {"--size", "N", "the index must lie in [0, N)", false},
    {"--bits", "N", "every part must fit a signed integer this wide (default 64)", false},
    {"--where", "COND", "a mask: only points that meet it count", true},
    {"--truncate", NULL, "round // / and % toward zero, as Triton and C do", false},
    {0},
};

const Command prove_command = {
    .name = "prove",
    .operands = "--index EXPR --var NAME=COUNT... --size N",
    .summary = "Prove that an index expression stays in bounds, or find a witness",
    .flags = {flags},
    .run = prove_claim,
    .print = print,
};
