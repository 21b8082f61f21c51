#include "cli/report/page.h"

#include "cli/commands/compiled.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static const char stylesheet[] = {
#include "embedded/cli/report/page.css.inc"
};

enum { LONGEST_OPEN_SOURCE = 100000 };

typedef struct {
  const char *title, *source;
  const json_t *report;
} Page;

void page_text(FILE *page, const char *text) {
  for (const char *end = text + strlen(text); text < end;) {
    const size_t length = character_length(text, (size_t)(end - text));
    if (length == 0 || ((unsigned char)*text < ' ' && *text != '\n' && *text != '\t'))
      fputc('?', page);
    else if (strchr("<>&\"'", *text))
      fprintf(page, "&#%d;", *text);
    else
      fwrite(text, 1, length, page);
    text += length ? length : 1;
  }
}

void page_step_link(FILE *page, const json_t *report, size_t step) {
  fprintf(page, "<a class=step style='--hue:%zu' href='#s%zu'>", page_hue(step), step);
  page_text(page, text_at(json_array_get(json_object_get(report, "steps"), step), "name"));
  fputs("</a>", page);
}

static void write_traffic(FILE *page, const json_t *report) {
  static const char *const bars[][2] = {{"needed_bytes", "Inputs and outputs"},
                                        {"moved_bytes", "Moved by these steps"},
                                        {"eager_bytes", "Moved one op at a time"}};
  const double most = fmax(1, fmax(real_at(report, "moved_bytes"), real_at(report, "eager_bytes")));
  fputs("<div class=traffic>\n", page);
  for (int k = 0; k < 3; k++) {
    const double bytes = real_at(report, bars[k][0]);
    fprintf(page, "<span>%s</span><i%s style='width:%.0f%%'></i><span>%s</span>\n", bars[k][1],
            k == 1 ? " class=ours" : "", 100 * bytes / most, bytes_phrase(bytes).text);
  }
  fputs("</div>\n", page);
}

static void write_summary(FILE *page, const json_t *report) {
  const int64_t values = (int64_t)json_array_size(json_object_get(report, "values"));
  const int64_t kernels = (int64_t)json_array_size(json_object_get(report, "kernels"));
  fprintf(page,
          "<p>%" PRId64 " value%s in %" PRId64 " proved kernel%s, with %s of temporaries.</p>\n",
          values, plural(values), kernels, plural(kernels),
          bytes_phrase(real_at(report, "temporary_bytes")).text);
  EACH_AT (retry, report, "retries") {
    fprintf(page, "<p class=note>The %s schedule was not proved, so a plainer one was tried: ",
            text_at(retry, "schedule"));
    page_text(page, text_at(retry, "reason"));
    fputs("</p>\n", page);
  }
  write_traffic(page, report);
}

static void write_lines(FILE *page, const char *label, const json_t *step, const char *key) {
  if (json_array_size(json_object_get(step, key)) == 0) return;
  fprintf(page, "<dt>%s<dd>", label);
  EACH_AT (line, step, key) {
    fputs("<code>", page);
    page_text(page, json_string_value(line));
    fputs("</code>\n", page);
  }
}

static void write_step(FILE *page, const json_t *report, const json_t *step, size_t index) {
  const json_t *details = step_details(report, step);
  fprintf(page, "<section class=card id=s%zu style='--hue:%zu'><h3><small>%s</small> ", index,
          page_hue(index), text_at(step, "kind"));
  page_text(page, text_at(step, "name"));
  fputs("</h3><dl>\n", page);
  write_lines(page, "schedule", details, "schedule");
  write_lines(page, "accesses", details, "accesses");
  fprintf(page, "<dt>moves<dd>%s\n", traffic_phrase(details).text);
  if (details != step)
    fprintf(page, "<dt>launch<dd>%s\n<dt>cost<dd>%s\n", launch_phrase(details).text,
            cost_phrase(report, details).text);
  fputs("<dt>proved<dd>", page);
  json_t *proofs = json_object_get(details, "proofs");
  for (void *item = json_object_iter(proofs); item; item = json_object_iter_next(proofs, item)) {
    const char *name = json_object_iter_key(item);
    if (integer_at(proofs, name) == 0) continue;
    fprintf(page, "<div><b>%s</b>: ", name);
    page_text(page, text_at(json_object_get(report, "claims"), name));
    fputs("</div>\n", page);
  }
  fputs("</dl></section>\n", page);
}

static bool write_page(FILE *page, const void *context, Failure *failure) {
  const Page *content = context;
  fputs("<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n"
        "<meta name=viewport content='width=device-width'>\n"
        "<meta http-equiv=Content-Security-Policy "
        "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n<title>",
        page);
  page_text(page, content->title);
  fprintf(page, "</title>\n<style>\n%s</style>\n<h1>", stylesheet);
  page_text(page, content->title);
  fputs("</h1>\n", page);
  write_summary(page, content->report);
  fputs("<h2>Graph</h2>\n<p class=note>Each box is an axis, with its size and stride, from the "
        "outermost in memory to the innermost. A dashed one is broadcast. Axes of size 1 are left "
        "out.</p>\n",
        page);
  if (!page_graph(page, content->report, failure)) return false;
  fputs("<h2>Steps</h2>\n", page);
  EACH_AT (step, content->report, "steps") write_step(page, content->report, step, step_index);
  if (json_array_size(json_object_get(content->report, "steps")) == 0)
    fputs("<p>None: no data has to move.</p>\n", page);
  const size_t length = strlen(content->source);
  fprintf(page, "<h2>CUDA source</h2>\n<details%s><summary>%s</summary><pre>",
          length <= LONGEST_OPEN_SOURCE ? " open" : "", bytes_phrase((double)length).text);
  page_text(page, content->source);
  fputs("</pre></details>\n</html>\n", page);
  return true;
}

bool page_write(const char *path, const char *title, const json_t *report, const char *source,
                Failure *failure) {
  return file_replace(path, write_page, &(Page){title, source, report}, failure);
}
