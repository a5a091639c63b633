/* Every table of `cprof stats`, under every combination of filters, so that the page computes none itself. */
#include "analysis/gpu/origins.h"
#include "analysis/page/parts.h"
#include "analysis/print.h"
#include "analysis/steps.h"
#include "base/memory.h"

enum {
    COMBINATIONS = 1 << FILTER_COUNT,
    MOST_ROWS = 20000,
};

static const char *const type_names[] = {
    [COLUMN_TEXT] = "text", [COLUMN_NAME] = "name",   [COLUMN_ID] = "id",       [COLUMN_COUNT] = "count",
    [COLUMN_TIME] = "time", [COLUMN_BYTES] = "bytes", [COLUMN_SHARE] = "share", [COLUMN_REAL] = "real",
    [COLUMN_FLAG] = "flag", [COLUMN_JSON] = "json",
};

static char *table_json(const struct table_kind *kind, const struct view *view)
{
    struct table table = table_build(kind, view), first = table;
    size_t height = table_height(&table), length;
    auto_free char *why = !height && kind->explain_empty ? kind->explain_empty(view) : NULL;
    char *text;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        abort();
    if (height > MOST_ROWS)
        first.cells.count = MOST_ROWS * table_width(&table);
    fprintf(out, "{\"height\":%zu,\"whyEmpty\":", height);
    print_json_string(out, why ?: "");
    fputs(",\"rows\":", out);
    table_print_json(out, &first);
    fputc('}', out);
    fclose(out);
    table_free(&table);
    return text;
}

/* Numbers a kind's table under each combination. One that was built holds for every combination that differs
 * only in filters it never looked at. */
static void number_variants(const struct table_kind *kind, struct view view, struct intern *texts,
                            uint32_t numbers[COMBINATIONS])
{
    uint32_t available = 0, consulted[COMBINATIONS] = {0};
    for (int id = 0; id < FILTER_COUNT; id++)
        available |= (uint32_t)view.filters[id].available << id;
    for (uint32_t on = 0; on < COMBINATIONS; on++) {
        uint32_t like = 0;
        while (like < on && (like ^ on) & consulted[like] & available)
            like++;
        if (like < on) {
            numbers[on] = numbers[like];
            consulted[on] = consulted[like];
            continue;
        }
        view.filters_on = on & available;
        view.consulted = &consulted[on];
        auto_free char *text = table_json(kind, &view);
        numbers[on] = intern_text(texts, text) - 1;
    }
}

/* The kinds in order, and then again those that the overview also shows for the steady steps alone. NULL past
 * the last. */
static const struct table_kind *kind_at(size_t index, bool *steady)
{
    static const char *const again[] = {"gpu-idle", "devices"};
    size_t count = 0;
    while (table_kinds[count])
        count++;
    *steady = index >= count;
    return index < count                   ? table_kinds[index]
           : index - count < LENGTH(again) ? table_kind_find(again[index - count])
                                           : NULL;
}

/* Each kind's numbers, and then the distinct tables that they stand for, each with its NUL. */
static void make_tables(buffer *out, const void *context)
{
    struct view whole = *(const struct view *)context, steps = view_steady(&whole);
    struct intern texts = {0};
    const struct table_kind *kind;
    bool steady;
    steps.filters[FILTER_STARTUP].available = false;
    if (!steps_steady(&whole).count)
        steps.to = steps.from = 0;
    for (size_t i = 0; (kind = kind_at(i, &steady)); i++) {
        uint32_t numbers[COMBINATIONS];
        number_variants(kind, steady ? steps : whole, &texts, numbers);
        buffer_append(out, numbers, sizeof numbers);
    }
    array_each (text, &texts.strings)
        buffer_append(out, text->bytes, text->length + 1);
    intern_free(&texts);
}

struct background page_start_tables(const struct builder *builder)
{
    /* Built on first use, so built here to be built once. */
    if (gpu_work_count(builder->trace))
        gpu_launch_of(builder->trace, gpu_work_at(builder->trace, 0));
    return background_start(make_tables, &builder->view);
}

static void describe_kind(const struct table_kind *kind, cJSON *table)
{
    cJSON_AddStringToObject(table, "name", kind->name);
    cJSON_AddStringToObject(table, "title", kind->title);
    cJSON *columns = cJSON_AddArrayToObject(table, "columns");
    for (const struct column *column = kind->columns; column->field; column++) {
        cJSON *object = json_push_object(columns);
        cJSON_AddStringToObject(object, "field", column->field);
        cJSON_AddStringToObject(object, "heading", column->heading ?: "");
        cJSON_AddStringToObject(object, "type", type_names[column->type]);
    }
}

void page_add_tables(struct builder *builder, struct background *started, cJSON *run)
{
    buffer made = background_finish(started);
    const uint32_t *number = (const void *)made.items;
    cJSON *lists[] = {cJSON_AddArrayToObject(run, "tables"), cJSON_AddArrayToObject(run, "steadyTables")};
    const struct table_kind *kind;
    bool steady;
    for (size_t i = 0; (kind = kind_at(i, &steady)); i++) {
        cJSON *table = json_push_object(lists[steady]), *variants = cJSON_AddArrayToObject(table, "variants");
        describe_kind(kind, table);
        for (int on = 0; on < COMBINATIONS; on++)
            json_push_number(variants, builder->resources->count + *number++);
    }
    for (const char *text = (const char *)number; text < made.items + made.count; text += strlen(text) + 1)
        resources_add(builder->resources, text, strlen(text));
    array_free(&made);
}
