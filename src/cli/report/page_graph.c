// The graph is drawn as a version history is: a row for each value, in order, and a lane that
// carries it down to its last reader. That stays readable, and linear in size, for any graph.
#include "cli/report/page.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum {
  MOST_LANES = 14, // a value that finds none free has no line, only its readers' links
  LANE_WIDTH = 14,
  ROW_HEIGHT = 48,
  ROWS_IN_A_GROUP = 400, // a browser lays out only the groups that are open
  MOST_LINKS = 6
};

typedef struct {
  size_t last_reader; // itself, if it has none
  int lane;           // MOST_LANES if it has none
} Placed;

typedef struct {
  FILE *page;
  const json_t *report, *values;
  Placed *placed;
  int lanes;
  size_t taken_until[MOST_LANES]; // while drawing: the row at which each lane's line ends
} Drawing;

static size_t place_of(const json_t *number) { return (size_t)json_integer_value(number); }

static void assign_lanes(Drawing *drawing) {
  EACH_AT (value, drawing->report, "values") {
    drawing->placed[value_index].last_reader = value_index;
    EACH_AT (operand, value, "operands")
      drawing->placed[place_of(operand)].last_reader = value_index;
  }
  size_t taken_until[MOST_LANES] = {0};
  for (size_t row = 0; row < json_array_size(drawing->values); row++) {
    int lane = 0;
    while (lane < MOST_LANES && taken_until[lane] > row) lane++;
    if (lane < MOST_LANES) taken_until[lane] = drawing->placed[row].last_reader;
    drawing->placed[row].lane = lane;
    if (lane >= drawing->lanes) drawing->lanes = lane + 1;
  }
}

static int lane_x(int lane) { return LANE_WIDTH * lane + LANE_WIDTH / 2 + 1; }

static void draw_lanes(Drawing *drawing, const json_t *value, size_t row) {
  FILE *page = drawing->page;
  const Placed *own = &drawing->placed[row];
  const int x = lane_x(own->lane), middle = ROW_HEIGHT / 2;
  fprintf(page, "<svg width=%d><path d='", LANE_WIDTH * drawing->lanes + 2);
  for (int lane = 0; lane < MOST_LANES; lane++)
    if (drawing->taken_until[lane] > row) fprintf(page, "M%d 0V%d", lane_x(lane), ROW_HEIGHT);
  EACH_AT (operand, value, "operands") {
    const int lane = drawing->placed[place_of(operand)].lane;
    if (lane < MOST_LANES)
      fprintf(page, "M%d 0Q%d %d %d %d", lane_x(lane), lane_x(lane), middle, x, middle);
  }
  if (own->lane < MOST_LANES && own->last_reader > row) {
    drawing->taken_until[own->lane] = own->last_reader;
    fprintf(page, "M%d %dV%d", x, middle, ROW_HEIGHT);
  }
  fprintf(page, "'/><circle cx=%d cy=%d r=5 /></svg>", x, middle);
}

static int64_t axis_number(const json_t *value, const char *key, size_t axis) {
  return json_integer_value(json_array_get(json_object_get(value, key), axis));
}

static void draw_axis(FILE *page, const json_t *value, size_t axis) {
  const int64_t size = axis_number(value, "shape", axis),
                stride = axis_number(value, "strides", axis);
  fprintf(page,
          "<span class='axis%s' style='--hue:%zu;min-width:%.0fpx'>axis %zu: <b>%" PRId64
          "</b><small>&times; %" PRId64 "</small></span>",
          stride == 0 ? " still" : "", page_hue(axis), 44 + 6 * log2((double)size + 1), axis, size,
          stride);
}

// Between two axes, says if the outer one does not step by just the inner one's length.
static void draw_joint(FILE *page, double step, double inner_length) {
  if (step != inner_length)
    fprintf(page, "<small>%s</small>", step > inner_length ? "gap" : "overlap");
}

static void draw_axes(FILE *page, const json_t *value) {
  fprintf(page, "<div class=axes title='shape %s, ", list_at(value, "shape").text);
  fprintf(page, "strides %s'><code>%s</code>", list_at(value, "strides").text,
          text_at(value, "dtype"));
  int drawn = 0;
  EACH_AT (size, value, "shape") {
    const int64_t length = json_integer_value(size);
    if (length == 1 || (length > 1 && axis_number(value, "strides", size_index) != 0)) continue;
    draw_axis(page, value, size_index);
    drawn++;
  }
  double step = 0;
  EACH_AT (number, value, "memory_order") {
    const size_t axis = place_of(number);
    const double stride = fabs((double)axis_number(value, "strides", axis));
    if (step > 0) draw_joint(page, step, stride * (double)axis_number(value, "shape", axis));
    draw_axis(page, value, axis);
    step = stride;
    drawn++;
  }
  if (step > 0) draw_joint(page, step, 1);
  if (drawn == 0) fputs("<small>one element</small>", page);
  if (integer_at(value, "offset"))
    fprintf(page, "<small>+ %" PRId64 "</small>", integer_at(value, "offset"));
  fputs("</div>", page);
}

static void draw_definition(const Drawing *drawing, const json_t *value) {
  FILE *page = drawing->page;
  fputs("<div><span class=name>", page);
  page_text(page, text_at(value, "name"));
  fputs("</span><br><small>", page);
  page_text(page, text_at(value, "op"));
  const size_t count = json_array_size(json_object_get(value, "operands"));
  EACH_AT (operand, value, "operands") {
    if (operand_index >= MOST_LINKS) continue;
    fprintf(page, "%s<a href='#v%zu'>", operand_index ? ", " : " of ", place_of(operand));
    page_text(page, text_at(json_array_get(drawing->values, place_of(operand)), "name"));
    fputs("</a>", page);
  }
  if (count > MOST_LINKS) fprintf(page, " and %zu more", count - MOST_LINKS);
  fputs("</small></div>", page);
}

static void draw_role(const Drawing *drawing, const json_t *value) {
  FILE *page = drawing->page;
  fputs("<div title='", page);
  page_text(page, text_at(value, "reason"));
  fprintf(page, "'>%s ", text_at(value, "role"));
  EACH_AT (step, value, "steps")
    if (step_index < MOST_LINKS) page_step_link(page, drawing->report, place_of(step));
  fputs("<br><small>", page);
  page_text(page, text_at(value, "reason"));
  fputs("</small></div>", page);
}

static void draw_row(Drawing *drawing, const json_t *value, size_t row) {
  const json_t *step = json_array_get(json_object_get(value, "steps"), 0);
  fprintf(drawing->page, "<div class='row %s%s' id=v%zu style='--hue:%zu'>", text_at(value, "role"),
          step ? " marked" : "", row, page_hue(place_of(step)));
  draw_lanes(drawing, value, row);
  draw_definition(drawing, value);
  draw_role(drawing, value);
  draw_axes(drawing->page, value);
  fputs("</div>\n", drawing->page);
}

bool page_graph(FILE *page, const json_t *report, Failure *failure) {
  Drawing drawing = {.page = page, .report = report, .values = json_object_get(report, "values")};
  const size_t count = json_array_size(drawing.values);
  drawing.placed = calloc(count + 1, sizeof(Placed));
  if (!drawing.placed) return refuse(failure, SW_ENVIRONMENT, "out of memory");
  assign_lanes(&drawing);
  const bool grouped = count > ROWS_IN_A_GROUP;
  fputs("<div class=graph>\n", page);
  for (size_t first = 0; first < count; first += ROWS_IN_A_GROUP) {
    const size_t end = count - first < ROWS_IN_A_GROUP ? count : first + ROWS_IN_A_GROUP;
    if (grouped)
      fprintf(page, "<details%s><summary>Values %zu to %zu</summary>\n", first ? "" : " open",
              first + 1, end);
    for (size_t row = first; row < end; row++)
      draw_row(&drawing, json_array_get(drawing.values, row), row);
    if (grouped) fputs("</details>\n", page);
  }
  fputs("</div>\n", page);
  free(drawing.placed);
  return true;
}
