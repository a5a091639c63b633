/* The first rows of the main tables, with few of their columns. */
#include "analysis/print.h"
#include "analysis/words.h"
#include "base/memory.h"
#include "cli/summary/parts.h"

enum {
    ROWS_IN_ALL = 14,
    FEWEST_ROWS = 3,
    MOST_ROWS = 5,
    MOST_COLUMNS = 5,
};

struct top {
    const char *table;
    struct column columns[MOST_COLUMNS + 1];
};

enum {
    KERNELS,
    OPS,
    RANGES,
    LINES,
    FUNCTIONS,
    TOP_COUNT
};

// clang-format off
static const struct top tops[TOP_COUNT] = {
    [KERNELS] = {"kernels", {{"total_ns", "GPU time", COLUMN_TIME}, {"count", "count", COLUMN_COUNT},
                             {"name", "Top kernels", COLUMN_NAME}}},
    [OPS] = {"ops", {{"self_ns", "self", COLUMN_TIME}, {"total_ns", "total", COLUMN_TIME}, {"gpu_ns", "GPU time", COLUMN_TIME},
                     {"count", "count", COLUMN_COUNT}, {"name", "Top operators", COLUMN_NAME}}},
    [RANGES] = {"ranges", {{"total_ns", "total", COLUMN_TIME}, {"gpu_ns", "GPU time", COLUMN_TIME},
                           {"count", "count", COLUMN_COUNT}, {"name", "Top ranges", COLUMN_NAME}}},
    [LINES] = {"lines", {{"total_ns", "wall", COLUMN_TIME}, {"cpu_ns", "CPU", COLUMN_TIME},
                         {"where", "Hottest Python lines", COLUMN_NAME}}},
    [FUNCTIONS] = {"cpu", {{"self_ns", "CPU", COLUMN_TIME}, {"share", "share", COLUMN_SHARE},
                           {"name", "Hottest functions", COLUMN_NAME}, {"module", "in", COLUMN_NAME}}},
};
// clang-format on

/* To its user, a record_function scope is a range. PyTorch's own are told by their '#'. */
static bool is_users_scope(const struct table *ops, size_t row)
{
    return text_equal(table_cell(ops, row, "kind")->text, "scope") &&
           !strchr(table_cell(ops, row, "name")->text, '#');
}

static void build_tops(const struct summary *summary, struct table *shown)
{
    for (int top = 0; top < TOP_COUNT; top++)
        shown[top] = (struct table){.columns = tops[top].columns};
    for (int top = 0; top < TOP_COUNT; top++) {
        if (top == FUNCTIONS && shown[OPS].cells.count + shown[KERNELS].cells.count)
            continue;
        /* Over a whole run, the hottest line is too often 'import torch'. */
        bool in_steps = top == LINES && summary->findings.steps.count;
        struct table all = summary->table_of
                               ? summary->table_of(summary->tables, tops[top].table)
                               : table_build(table_kind_find(tops[top].table),
                                             in_steps ? &summary->findings.view : summary->view);
        for (size_t row = 0; row < table_height(&all); row++) {
            /* A launcher's or a worker's wait is long, and costs the job nothing. */
            if (top == LINES &&
                table_cell(&all, row, "cost_ns")->integer < table_cell(&all, 0, "cost_ns")->integer / 100)
                break;
            if (top == FUNCTIONS && !table_cell(&all, row, "self_ns")->integer)
                break;
            struct table *to = &shown[top == OPS && is_users_scope(&all, row) ? RANGES : top];
            if (to == &shown[RANGES] || table_height(to) < MOST_ROWS)
                table_copy_row(to, &all, row);
        }
        table_free(&all);
    }
    table_sort(&shown[RANGES], "total_ns");
}

void summary_print_tops(const struct summary *summary)
{
    struct table shown[TOP_COUNT];
    build_tops(summary, shown);
    size_t tables = 0;
    for (int top = 0; top < TOP_COUNT; top++)
        tables += shown[top].cells.count > 0;
    struct top lines_in_steps = tops[LINES];
    lines_in_steps.columns[2].heading = "Hottest Python lines in the steps";
    if (summary->findings.steps.count)
        shown[LINES].columns = lines_in_steps.columns;
    for (int top = 0; top < TOP_COUNT; top++) {
        if (shown[top].cells.count) {
            size_t rows =
                earlier(MOST_ROWS, later(FEWEST_ROWS + (top == RANGES), (int64_t)(ROWS_IN_ALL / tables)));
            fputc('\n', summary->out);
            table_print_text(summary->out, &shown[top], (struct text_layout){summary->width, rows, 0, 8});
        }
        table_free(&shown[top]);
    }
}
