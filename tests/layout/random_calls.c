// Random graphs in which some values pass through a call that only copies. So the graph that is
// chosen can be run, with a `restride` for each call, and must give what the plain one does.
#include "api/graph_handle.h"
#include "base/integer.h"
#include "base/text.h"
#include "eager/eager.h"
#include "layout/brute_force.h"
#include "lower/layout/weigh.h"
#include "support/random_graph.h"

#include <criterion/criterion.h>
#include <inttypes.h>
#include <stdio.h>

static struct {
  Arena arena;
  uint64_t seed;
  sw_graph *plain, *given, *chosen;
  const sw_choice *const *choices;
  const char *text; // of `given`
} trial;

static void clean_up(void) {
  sw_graph_free(trial.plain);
  sw_graph_free(trial.given);
  sw_graph_free(trial.chosen);
  arena_free(&trial.arena);
  memset(&trial, 0, sizeof trial);
}
TestSuite(random_calls, .fini = clean_up);

#define REQUIRE(condition)                                                                         \
  do {                                                                                             \
    if (!(condition))                                                                              \
      cr_assert_fail("%s: seed %" PRIu64 "\n%s", #condition, trial.seed, trial.text);              \
  } while (0)

// ---- Making them ----

static void add_random_strides(Text *text, Dice *dice, const sw_layout *layout) {
  int64_t strides[MAX_RANK] = {0}, step = 1;
  for (int placed = 0; placed < layout->rank; placed++) {
    int axis = roll(dice, layout->rank);
    while (strides[axis]) axis = (axis + 1) % layout->rank;
    strides[axis] = step;
    step *= maximum(layout->shape[axis], 1);
    if (!placed && one_in(dice, 4)) step = round_up(step, 8);
  }
  text_add_list(text, strides, layout->rank);
}

static void add_call(Text *text, Dice *dice, const sw_value *value) {
  const sw_layout *layout = &value->layout;
  text_printf(text, "  - {name: %s, op: call, in: %s.raw, dtype: %s, shape: ", value->name,
              value->name, sw_dtype_name(layout->dtype));
  text_add_list(text, layout->shape, layout->rank);
  for (int variant = 0, count = 1 + roll(dice, 3); variant < count; variant++) {
    text_add(text, variant ? ", {operands: [" : ", variants: [{operands: [");
    if (one_in(dice, 4))
      text_add(text, "any");
    else
      add_random_strides(text, dice, layout);
    text_add(text, "], results: [");
    if (variant)
      add_random_strides(text, dice, layout);
    else
      text_add_list(text, layout->strides, layout->rank);
    text_printf(text, "], cost: %d}",
                ONE_OF(dice, int, 0, 500, 7000000, 30000000) * (2 - !!variant));
  }
  text_add(text, "]}\n");
}

// A copy can stand for a value that has its storage to itself.
static bool can_be_copied(const sw_value *value) {
  int64_t count = 1;
  for (int axis = 0; axis < value->layout.rank; axis++) count *= value->layout.shape[axis];
  return value->base == value && value->input < 0 && count == value->storage &&
         strcmp(value->op, "bitcast") != 0;
}

static void make_trial(uint64_t seed) {
  clean_up();
  Dice dice = {scramble(trial.seed = seed)};
  trial.plain = random_graph(&dice, (GraphScale){.elements = 300});
  char *yaml = NULL;
  REQUIRE(sw_graph_to_yaml(trial.plain, 0, &yaml, NULL) == SW_OK);
  Text text = {.arena = &trial.arena};
  for (char *rest = yaml, *line; (line = strsep(&rest, "\n"));) {
    char name[32];
    int length = 0;
    const sw_value *value = NULL;
    if (sscanf(line, "  - {name: %31[^,]%n", name, &length) == 1)
      REQUIRE(sw_graph_find(trial.plain, name, &value, NULL) == SW_OK);
    const bool calls = value && can_be_copied(value) && one_in(&dice, 2);
    text_printf(&text, "%.*s%s%s\n", length, line, calls ? ".raw" : "", line + length);
    if (calls) add_call(&text, &dice, value);
  }
  free(yaml);
  trial.text = text_string(&text);
  REQUIRE(sw_graph_parse(trial.text, text.length, &trial.given, NULL) == SW_OK);
  sw_error *error = NULL;
  if (sw_graph_choose_layouts(trial.given, &trial.chosen, &trial.choices, NULL, &error) != SW_OK)
    cr_assert_fail("%s: seed %" PRIu64 "\n%s", sw_error_message(error), seed, trial.text);
}

// ---- Running them ----

static bool has_strides(const sw_value *value, const StatedStrides *stated) {
  bool same = true, empty = false;
  for (int axis = 0; stated->terms && axis < stated->count; axis++) {
    empty |= !value->layout.shape[axis];
    same &= value->layout.shape[axis] == 1 ||
            value->layout.strides[axis] == stated->terms[axis].expression.constant;
  }
  return same || empty;
}

static Graph without_calls(const sw_graph *graph) {
  Description description = graph->description;
  description.entries.items =
      COPY(&trial.arena, Entry, description.entries.items, description.entries.count);
  EACH (entry, description.entries) {
    const Attribute *variants = entry_attribute(entry, KEY_VARIANTS);
    if (!variants) continue;
    const sw_value *operand = NULL;
    REQUIRE(sw_graph_value(graph, entry->operands->entry, &operand, NULL) == SW_OK);
    REQUIRE(variants->count == 1 && has_strides(operand, variants->variants->operands.items));
    const StatedStrides *result = variants->variants->results.items;
    const Attribute strides = {KEY_STRIDES, .count = result->count, .terms = result->terms};
    entry->op = op_find("restride");
    entry->attributes = COPY(&trial.arena, Attribute, &strides, 1);
    entry->attribute_count = 1;
  }
  Graph resolved;
  Error error;
  REQUIRE(graph_resolve(&trial.arena, &description, NULL, &resolved, &error) == SW_OK);
  return resolved;
}

// The inputs, and then the outputs.
static const Node *argument(const Graph *graph, int place) {
  const int inputs = graph->inputs.count;
  return &graph->nodes.items[place < inputs ? place : graph->outputs.items[place - inputs]];
}

static size_t storage_bytes(const Graph *graph, const Node *node) {
  return (size_t)(graph->nodes.items[node->base].storage * dtype_size(node->dtype));
}

// The storage of each argument afterwards.
static char **run(const Graph *graph, sw_status *status) {
  const int count = graph->inputs.count + graph->outputs.count;
  char **storages = NEW(&trial.arena, char *, count);
  Dice dice = {trial.seed};
  for (int place = 0; place < count; place++) {
    const Node *node = argument(graph, place);
    storages[place] = NEW(&trial.arena, char, storage_bytes(graph, node));
    for (int64_t at = 0; place < graph->inputs.count && at < node->storage; at++) {
      const Number number = {
          roll(&dice, node->range ? (int)maximum((int64_t)node->range[1], 1) : 100)};
      number_store(node->dtype, storages[place] + at * dtype_size(node->dtype),
                   number_cast(node->dtype, SW_I64, number));
    }
  }
  Error error;
  void **all = (void **)storages;
  *status = eager_run(graph, &(EagerArguments){all, all + graph->inputs.count, NULL, NULL}, &error);
  return storages;
}

static void require_same_results(void) {
  const Graph plain = without_calls(trial.plain), chosen = without_calls(trial.chosen);
  sw_status due_status, status;
  char **due = run(&plain, &due_status), **got = run(&chosen, &status);
  REQUIRE(status == due_status);
  for (int place = 0; place < plain.inputs.count + plain.outputs.count; place++) {
    const Node *before = argument(&plain, place), *after = argument(&chosen, place);
    REQUIRE(layout_same(&before->layout, &after->layout));
    REQUIRE(storage_bytes(&plain, before) == storage_bytes(&chosen, after));
    REQUIRE(status || !memcmp(due[place], got[place], storage_bytes(&plain, before)));
    for (int other = 0; other < place; other++)
      REQUIRE((before->base == argument(&plain, other)->base) ==
              (after->base == argument(&chosen, other)->base));
  }
}

// How many stored values have moved.
static int require_choices_written_in(void) {
  int moved = 0;
  for (int handle = 0; handle < trial.given->description.entries.count; handle++) {
    const sw_choice *choice = trial.choices[handle];
    const sw_value *before = NULL, *after = NULL;
    REQUIRE(sw_graph_value(trial.given, handle, &before, NULL) == SW_OK);
    REQUIRE(sw_graph_find(trial.chosen, choice->name, &after, NULL) == SW_OK);
    const bool pinned = !strcmp(choice->role, "pinned"), stored = !strcmp(choice->role, "stored");
    bool moves = false;
    for (int axis = 0; (pinned || stored) && before->storage && axis < after->layout.rank; axis++) {
      if (after->layout.shape[axis] == 1) continue;
      REQUIRE(after->layout.strides[axis] == choice->layout.strides[axis]);
      moves |= after->layout.strides[axis] != before->layout.strides[axis];
    }
    REQUIRE(!(pinned && moves));
    moved += moves;
  }
  return moved;
}

Test(random_calls, no_value_and_no_pinned_layout_changes) {
  const int count = test_cases(2000);
  int moved = 0;
  for (uint64_t seed = test_seed(); seed < test_seed() + (uint64_t)count; seed++) {
    make_trial(seed);
    moved += require_choices_written_in() > 0;
    require_same_results();
  }
  cr_expect_gt(moved, count / 4, "only %d graphs had a layout changed", moved);
}

Test(random_calls, it_saves_as_much_as_trying_every_choice_would) {
  const int count = test_cases(1000);
  int tried = 0;
  for (uint64_t seed = test_seed(); seed < test_seed() + (uint64_t)count; seed++) {
    make_trial(seed);
    const Resolver *resolved = &trial.given->inferred.resolver;
    const Storages storages = find_storages(&trial.arena, &trial.given->description, resolved);
    const Objective objective = weigh_layouts(&trial.arena, &resolved->graph, &storages).objective;
    double settings = 1, saved = 0;
    EACH (size, objective.sizes) settings *= *size;
    if (settings < 4 || settings > 5000) continue;
    for (int handle = 0; handle < resolved->values.count; handle++)
      saved += trial.choices[handle]->saved_bytes;
    const double before =
        objective_total(&objective, NEW(&trial.arena, int, objective.sizes.count));
    REQUIRE(saved == before - least_by_brute_force(&trial.arena, &objective));
    tried++;
  }
  cr_expect_gt(tried, count / 5, "only %d graphs were of a size to try", tried);
}
