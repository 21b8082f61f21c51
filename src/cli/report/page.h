// The report of `explain` as one HTML page, which has no script and loads nothing.
#ifndef CLI_REPORT_PAGE_H
#define CLI_REPORT_PAGE_H

#include "cli/report/report.h"

#include <stdio.h>

bool page_write(const char *path, const char *title, const json_t *report, const char *source,
                Failure *failure);

// Writes `text` so that it stays text, in an element or in a quoted attribute.
void page_text(FILE *page, const char *text);
// Steps of the golden angle keep neighbouring colours apart.
static inline size_t page_hue(size_t index) { return (210 + 137 * index) % 360; }
// A step's name in its colour, linked to its card.
void page_step_link(FILE *page, const json_t *report, size_t step);

// page_graph.c: a row for each value, with lines from its operands and a picture of its axes.
bool page_graph(FILE *page, const json_t *report, Failure *failure);

#endif
