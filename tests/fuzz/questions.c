#include "analysis/export/format.h"
#include "analysis/fold.h"
#include "analysis/load.h"
#include "analysis/page/page.h"
#include "analysis/print.h"
#include "base/memory.h"
#include "cli/summary.h"
#include "tests/fuzz/fuzz.h"

static void require_printable(const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++)
        REQUIRE((unsigned char)text[i] >= ' ' || text[i] == '\n');
}

void ask_summary(const struct view *view)
{
    auto_free char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    summary_print(out, view);
    fclose(out);
    require_printable(text, size);
}

void ask_tables(const struct view *view)
{
    ask_summary(view);
    auto_free char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    for (const struct table_kind *const *kind = table_kinds; *kind; kind++) {
        struct table table = table_build(*kind, view);
        REQUIRE(table.cells.count % table_width(&table) == 0);
        table_print_text(out, &table, (struct text_layout){.width = 80, .most_rows = 5});
        table_print_csv(out, &table);
        table_print_json(out, &table);
        if (!table_height(&table) && (*kind)->explain_empty)
            free((*kind)->explain_empty(view));
        table_free(&table);
    }
    fclose(out);
    require_printable(text, size);
}

/* SQLite refuses a device, and dot a report without graphs. */
static void ask_exports(const struct view *view)
{
    struct run_part part = {.path = "fuzz.cprof", .host = "fuzz"};
    struct run run = {.parts = {&part, 1, 1}};
    struct error error;
    for (const struct export_format *const *format = export_formats; *format; format++) {
        struct export_file file = {.output = output_open("/dev/null", true, &error),
                                   .run = &run,
                                   .weight = view->from > 0 ? WEIGHT_GPU : WEIGHT_CPU};
        REQUIRE(file.output);
        if ((*format)->begin(&file, &error) == 0) {
            struct ids ids = {0};
            struct source source;
            source_open(&source, view, &part, &ids, (struct rank){0});
            (*format)->add(&file, &source, &error);
            source_close(&source);
            map_free(&ids.taken);
            REQUIRE((*format)->end(&file, &error) == 0);
        }
        output_abandon(file.output);
    }
}

void ask_outputs(const struct view *view)
{
    ask_exports(view);
    struct page page;
    page_build(&page, view, 1 << 20);
    page_free(&page);
}

static void ask_views(struct trace *trace, question *ask)
{
    struct view view;
    view_open(&view, trace);
    ask(&view);
    for (int filter = 0; filter < FILTER_COUNT; filter++)
        view.filters_on ^= (uint32_t)view.filters[filter].available << filter;
    if (!trace->folds && trace->duration > 3) {
        view.from = trace->duration / 4;
        view.to = trace->duration - view.from;
    }
    ask(&view);
    view_close(&view);
}

bool ask_report(const char *path, question *ask)
{
    struct error error = {""};
    struct trace *trace = trace_new();
    bool opens = trace_append(trace, path, 0, &error) == 0;
    REQUIRE(opens || *error.text);
    if (opens) {
        trace_finish(trace);
        ask_views(trace, ask);
    }
    trace_free(trace);
    return opens;
}
