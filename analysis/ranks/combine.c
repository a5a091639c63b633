#include "analysis/ranks/combine.h"

#include "analysis/spans.h"
#include "analysis/words.h"
#include "base/memory.h"

struct summing {
    const char *table;
    const char *order;   /* the column that rows are sorted by, and that `share` is of */
    const char *keys[5]; /* the columns that tell rows apart */
};

static const struct summing summings[] = {
    {"kernels", "total_ns", {"name"}},
    {"kernel-origins", "total_ns", {"name", "call", "range", "op"}},
    {"copies", "total_ns", {"name", "source_device", "destination_device"}},
    {"communication", "total_ns", {"name"}},
    {"api", "total_ns", {"name"}},
    {"ops", "self_ns", {"name", "kind"}},
    {"ranges", "total_ns", {"name", "kind", "domain"}},
    {"lines", "cost_ns", {"name", "file", "line"}},
    {"python", "self_ns", {"name", "file"}},
    {"cpu", "self_ns", {"name", "file", "kind"}},
    {"gpu-idle", "total_ns", {"cause", "where"}},
    {"losses", "count", {"source", "reason"}},
};

void combined_open(struct combined *combined, const struct table_kind *kind)
{
    *combined = (struct combined){.kind = kind, .table.columns = kind->columns};
    for (size_t i = 0; i < LENGTH(summings); i++)
        if (text_equal(summings[i].table, kind->name))
            combined->summing = &summings[i];
    if (combined->summing)
        return;
    size_t width = table_width(&combined->table);
    combined->table.columns = combined->columns = xcalloc(width + 2, sizeof *combined->columns);
    combined->columns[0] = (struct column){"report", "report", COLUMN_TEXT};
    memcpy(combined->columns + 1, kind->columns, width * sizeof *kind->columns);
}

static bool is_moment(const struct column *column)
{
    return text_equal(column->field, "start_ns") || text_equal(column->field, "end_ns");
}

static bool is_key(const struct summing *summing, const struct column *column)
{
    for (const char *const *key = summing->keys; *key; key++)
        if (text_equal(*key, column->field))
            return true;
    return false;
}

/* What describes one launch or one example stays as the first report had it. */
static void sum_cell(const struct column *column, struct cell *to, const struct cell *from)
{
    bool is_amount =
        column->type == COLUMN_TIME || column->type == COLUMN_COUNT || column->type == COLUMN_BYTES;
    if (column->type == COLUMN_FLAG && !from->is_null)
        *to = (struct cell){.integer = to->integer || from->integer};
    if (!is_amount || from->is_null || is_moment(column) || text_equal(column->field, "registers") ||
        text_equal(column->field, "shared_bytes"))
        return;
    if (to->is_null)
        *to = *from;
    else if (text_starts(column->field, "min_"))
        to->integer = earlier(to->integer, from->integer);
    else if (text_starts(column->field, "max_") || text_starts(column->field, "largest_"))
        to->integer = later(to->integer, from->integer);
    else if (__builtin_add_overflow(to->integer, from->integer, &to->integer))
        to->integer = INT64_MAX;
}

static size_t row_for(struct combined *combined, const struct cell *cells)
{
    buffer key = {0};
    for (const struct column *column = combined->kind->columns; column->field; column++, cells++) {
        if (!is_key(combined->summing, column))
            continue;
        buffer_append(&key, cells->is_null ? "-" : "+", 1);
        if (!cells->is_null && column_holds_text(column->type))
            buffer_append(&key, cells->text, strlen(cells->text) + 1);
        else if (!cells->is_null)
            buffer_append(&key, &cells->integer, sizeof cells->integer);
    }
    size_t row = intern_bytes(&combined->keys, key.items, key.count) - 1;
    array_free(&key);
    return row;
}

void combined_add(struct combined *combined, struct table *table, const struct run *run, size_t part)
{
    size_t width = table_width(table);
    for (size_t at = 0; at < table->cells.count; at += width) {
        struct cell *cells = table->cells.items + at;
        size_t row = combined->summing ? row_for(combined, cells) : combined->parts.count;
        if (row < combined->parts.count) {
            for (size_t i = 0; i < width; i++)
                if (!is_key(combined->summing, &table->columns[i]))
                    sum_cell(&table->columns[i], &combined->table.cells.items[row * width + i], &cells[i]);
            continue;
        }
        *array_push(&combined->parts) = part;
        if (!combined->summing)
            table_text(&combined->table, run->parts.items[part].path);
        for (size_t i = 0; i < width; i++) {
            *array_push(&combined->table.cells) = cells[i];
            cells[i].is_null = true; /* its text has moved */
        }
    }
    table_free(table);
}

void combined_remove(struct combined *combined, size_t row)
{
    struct table *table = &combined->table;
    for (size_t width = table_width(table), i = width; i--;) {
        const struct cell *cell = &table->cells.items[row * width + i];
        if (column_holds_text(table->columns[i].type) && !cell->is_null)
            free(cell->text);
        array_remove(&table->cells, row * width + i);
    }
    array_remove(&combined->parts, row);
}

static int64_t integer_at(const struct table *table, size_t row, const char *field)
{
    const struct cell *cell = table_cell(table, row, field);
    return cell->is_null ? 0 : cell->integer;
}

static void work_out_ratios(struct combined *combined)
{
    struct table *table = &combined->table;
    double all = 0;
    for (size_t row = 0; row < combined->parts.count; row++)
        all += (double)integer_at(table, row, combined->summing->order);
    for (size_t at = 0, width = table_width(table); at < table->cells.count; at++) {
        struct cell *cell = &table->cells.items[at];
        const char *field = table->columns[at % width].field;
        size_t row = at / width;
        if (text_equal(field, "mean_ns"))
            cell->integer = integer_at(table, row, "total_ns") / later(integer_at(table, row, "count"), 1);
        else if (text_equal(field, "share"))
            cell->real = all > 0 ? (double)integer_at(table, row, combined->summing->order) / all : 0;
        else if (text_equal(field, "gigabytes_per_second"))
            cell->real = share_of(integer_at(table, row, "bytes"), integer_at(table, row, "total_ns"));
    }
}

void combined_finish(struct combined *combined, const struct run *run)
{
    struct table *table = &combined->table;
    size_t width = table_width(table);
    for (size_t column = 0; column < width; column++)
        for (size_t row = 0; is_moment(&table->columns[column]) && row < combined->parts.count; row++)
            table->cells.items[row * width + column].integer +=
                run->parts.items[combined->parts.items[row]].shift;
    if (combined->summing) {
        work_out_ratios(combined);
        table_sort(table, combined->summing->order);
    }
}

void combined_free(struct combined *combined)
{
    table_free(&combined->table);
    intern_free(&combined->keys);
    array_free(&combined->parts);
    free(combined->columns);
}
