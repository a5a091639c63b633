#include "cli/summary.h"

#include "analysis/explain.h"
#include "analysis/print.h"
#include "analysis/tally.h"
#include "analysis/words.h"
#include "base/memory.h"

static void print_top(FILE *out, const struct view *view, const char *name, size_t rows)
{
    const struct table_kind *kind = table_kind_find(name);
    if (!kind)
        return;
    struct table table = table_build(kind, view);
    if (table_height(&table))
        fputc('\n', out);
    table_print_text(out, &table, (struct text_layout){terminal_width(out), rows, 2});
    table_free(&table);
}

void summary_print(FILE *out, const struct view *view)
{
    auto_free char *ending = explain_ending(view->trace, trace_root(view->trace));
    auto_free char *command = text_shorten(json_text(view->trace->manifest, "command"), 60);
    fprintf(out, "%s: %s, %s\n", command, say_time(view_span(view)).text, ending);
    if (!view_tally(view, TABLE_KERNELS).count) {
        auto_free char *why = explain_no_gpu_work(view);
        print_wrapped(out, "No kernels: ", why, 2, terminal_width(out));
    }
    print_top(out, view, "kernels", 5);
    print_top(out, view, "ops", 5);
    print_top(out, view, "ranges", 5);
    print_top(out, view, "losses", 5);
}
