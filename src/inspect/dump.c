// One level of one kernel.
#include "inspect/dump.h"

void dump_kernel(const Dump *dump, sw_format level, const Kernel *kernel, const Code *code) {
  if (level == SW_FORMAT_CODE) {
    text_printf(dump->text, "%s:\n", kernel->name);
    dump_code(dump, code);
    return;
  }
  for (int at = 0; at < kernel->nests.count; at++) {
    text_add(dump->text, kernel->name);
    if (kernel->nests.count > 1)
      text_printf(dump->text, ", nest %d of %d", at + 1, kernel->nests.count);
    text_add(dump->text, ":\n");
    (level == SW_FORMAT_BODY       ? dump_body
     : level == SW_FORMAT_SCHEDULE ? dump_schedule
                                   : dump_nest)(dump, kernel->nests.items[at]);
  }
}
