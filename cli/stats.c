/* cprof stats: a report's summary, or its tables. */
#include "analysis/print.h"
#include "analysis/words.h"
#include "base/guess.h"
#include "base/memory.h"
#include "cli/gather.h"
#include "cli/summary.h"

#include <unistd.h>

enum {
    ROWS_ON_A_TERMINAL = 40,
};

struct settings {
    word_list tables;
    const char *format;
    bool full;
    struct selection selection;
};

static const struct option_spec options[] = {
    {"report", 'r', OPTION_LIST, offsetof(struct settings, tables), "TABLE",
     "print this table instead of the summary; may be repeated"},
    {"format", 'f', OPTION_TEXT, offsetof(struct settings, format), "text|csv|json",
     "csv and json are uncut, with times in nanoseconds"},
    {"full", 0, OPTION_FLAG, offsetof(struct settings, full), NULL, "in text, cut no name and no row"},
    SELECTION_OPTIONS(struct settings, selection),
    {0},
};

typedef ARRAY(const struct table_kind *) kind_list;

static void list_tables(FILE *out)
{
    fputs("tables:\n", out);
    for (const struct table_kind *const *kind = table_kinds; *kind; kind++)
        fprintf(out, "  %-18s %s\n", (*kind)->name, (*kind)->title);
    fputs("\n'--report filters' lists a report's filters. '--format json' alone prints every table.\n", out);
}

static int choose_tables(const struct settings *settings, const char *format, kind_list *kinds)
{
    array_each (name, &settings->tables) {
        if ((*array_push(kinds) = table_kind_find(*name)))
            continue;
        buffer known = {0};
        struct guess guess = {.typed = *name};
        for (const struct table_kind *const *kind = table_kinds; *kind; kind++) {
            buffer_format(&known, "%s%s", known.count ? ", " : "", (*kind)->name);
            guess_offer(&guess, (*kind)->name);
        }
        auto_free char *names = buffer_take(&known);
        return command_fail(EXIT_USAGE, "there is no table '%s'%s; there are %s", *name,
                            guess_hint(&guess).text, names);
    }
    if (text_equal(format, "csv") && kinds->count != 1)
        return command_fail(EXIT_USAGE, "CSV holds one table; name it with --report");
    if (text_equal(format, "json") && !kinds->count)
        for (const struct table_kind *const *kind = table_kinds; *kind; kind++)
            *array_push(kinds) = *kind;
    return 0;
}

static void print_text(const struct table_kind *kind, const struct table *table, const char *why_empty,
                       bool full)
{
    struct text_layout layout = {0};
    if (!full) {
        layout.width = terminal_width(stdout);
        layout.most_rows = isatty(STDOUT_FILENO) ? ROWS_ON_A_TERMINAL : 0;
    }
    printf("%s: %s\n", kind->name, kind->title);
    table_print_text(stdout, table, layout);
    if (layout.most_rows && table_height(table) > layout.most_rows)
        printf("and %s more; --full prints them\n", say_count(table_height(table) - layout.most_rows).text);
    if (table_is_estimated(table))
        puts("Counts and totals are estimates: capture rested between windows, under --overhead.");
    if (!table_height(table))
        print_wrapped(stdout, "none: ", why_empty ?: "the report has no rows", 2, terminal_width(stdout));
}

/* Prints the table of `kinds` at `index`, and what goes before and after it. */
static void print_table(const struct settings *settings, const char *format, const kind_list *kinds,
                        size_t index, const struct table *table, const char *why_empty)
{
    bool json = text_equal(format, "json"), keyed = json && kinds->count > 1;
    if (keyed)
        printf("%s\"%s\": ", index ? ",\n" : "{\n", kinds->items[index]->name);
    else if (index)
        putchar('\n');
    if (json)
        table_print_json(stdout, table);
    else if (text_equal(format, "csv"))
        table_print_csv(stdout, table);
    else
        print_text(kinds->items[index], table, why_empty, settings->full);
    if (!text_equal(format, "text") && settings->tables.count && !table_height(table) && why_empty)
        command_fail(0, "%s has no rows: %s", kinds->items[index]->name, why_empty);
    if (json && index == kinds->count - 1)
        fputs(keyed ? "\n}\n" : "\n", stdout);
}

/* `consulted` has the filters that a table met. The others hide noise that nobody misses. */
static void tell_hidden(const struct view *view, uint32_t consulted)
{
    static const enum filter_id told[] = {FILTER_IDLE_THREADS, FILTER_SUSPECT_TIMESTAMPS};
    for (size_t i = 0; i < LENGTH(told); i++) {
        const struct filter *filter = &view->filters[told[i]];
        if (!(consulted >> told[i] & 1) || !filter->hidden || !view_filters(view, told[i]))
            continue;
        auto_free char *text = text_format("%s; --filter %s=off shows them", filter->hides, filter->id);
        print_wrapped(stdout, "hidden: ", text, 2, terminal_width(stdout));
    }
}

static int print_report(const struct settings *settings, const char *format, const kind_list *kinds,
                        const char *path)
{
    struct view view;
    int status = selection_open(&settings->selection, path, &view);
    if (status)
        return status;
    bool partial = false;
    for (size_t i = 0; i < kinds->count; i++) {
        const struct table_kind *kind = kinds->items[i];
        uint32_t consulted = 0;
        struct view watched = view;
        watched.consulted = &consulted;
        struct table table = table_build(kind, &watched);
        auto_free char *why =
            !table_height(&table) && kind->explain_empty ? kind->explain_empty(&view) : NULL;
        partial |= !kind->sums && view.to > view.trace->held_until;
        print_table(settings, format, kinds, i, &table, why);
        if (kind->sums && text_equal(format, "text"))
            tell_hidden(&view, consulted);
        table_free(&table);
    }
    if (!kinds->count)
        summary_print(stdout, &view);
    if (partial)
        command_fail(0, "the report is large, so this stops at %s; --range picks another part",
                     say_time(view.trace->held_until).text);
    selection_close(&view);
    return 0;
}

static int print_run(const struct settings *settings, const char *format, const kind_list *kinds,
                     struct run *run)
{
    if (!kinds->count)
        return summary_print_run(stdout, run, &settings->selection);
    struct gathered gathered;
    int status = gather(&gathered, run, &settings->selection, kinds->items, kinds->count, false);
    for (size_t i = 0; !status && i < kinds->count; i++)
        print_table(settings, format, kinds, i, &gathered.tables.items[i].table, gathered.why_empty.items[i]);
    if (!status && gathered.is_partial)
        command_fail(0, "a report is large, so this covers only its first part; --range picks another");
    if (!status)
        run_tell_clocks(run);
    gathered_free(&gathered);
    return status;
}

static int run(const void *given, char **operands)
{
    const struct settings *settings = given;
    const char *format = settings->format ?: "text";
    if (selection_check_format(format))
        return EXIT_USAGE;
    kind_list kinds = {0};
    struct run reports = {0};
    int status = choose_tables(settings, format, &kinds) ?: run_open_operands(&reports, operands, "stats");
    if (!status)
        status = reports.parts.count == 1 ? print_report(settings, format, &kinds, reports.parts.items->path)
                                          : print_run(settings, format, &kinds, &reports);
    run_close(&reports);
    array_free(&kinds);
    return status;
}

const struct command stats_command = {
    .name = "stats",
    .operands = "REPORT...",
    .summary = "Prints a report's summary, or its tables as text, CSV or JSON.",
    .options = options,
    .settings_size = sizeof(struct settings),
    .run = run,
    .explain = list_tables,
};
