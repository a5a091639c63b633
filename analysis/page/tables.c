/* Every table of `cprof stats`, under every combination of filters, so that the page computes none itself. */
#include "analysis/page/parts.h"
#include "analysis/print.h"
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

/* The distinct tables so far. */
struct variants {
    struct builder *builder;
    struct intern texts;
    ARRAY(size_t) resources; /* by the text's number, less one */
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

static size_t build_variant(struct variants *variants, const struct table_kind *kind, uint32_t filters_on)
{
    struct view view = variants->builder->view;
    view.filters_on = filters_on;
    auto_free char *text = table_json(kind, &view);
    uint32_t id = intern_text(&variants->texts, text);
    if (id > variants->resources.count)
        *array_push(&variants->resources) = resources_add(variants->builder->resources, text, strlen(text));
    return variants->resources.items[id - 1];
}

static void add_variants(struct variants *variants, const struct table_kind *kind, cJSON *list)
{
    const struct view *view = &variants->builder->view;
    uint32_t relevant = 0;
    for (int id = 0; id < FILTER_COUNT; id++)
        relevant |= (uint32_t)view->filters[id].available << id;
    size_t resources[COMBINATIONS];
    for (uint32_t on = 0; on < COMBINATIONS; on++) {
        resources[on] = on & ~relevant ? resources[on & relevant] : build_variant(variants, kind, on);
        json_push_number(list, resources[on]);
    }
}

void page_add_tables(struct builder *builder, cJSON *run)
{
    struct variants variants = {.builder = builder};
    cJSON *tables = cJSON_AddArrayToObject(run, "tables");
    for (const struct table_kind *const *kind = table_kinds; *kind; kind++) {
        cJSON *table = json_push_object(tables);
        cJSON_AddStringToObject(table, "name", (*kind)->name);
        cJSON_AddStringToObject(table, "title", (*kind)->title);
        cJSON *columns = cJSON_AddArrayToObject(table, "columns");
        for (const struct column *column = (*kind)->columns; column->field; column++) {
            cJSON *object = json_push_object(columns);
            cJSON_AddStringToObject(object, "field", column->field);
            cJSON_AddStringToObject(object, "heading", column->heading ?: "");
            cJSON_AddStringToObject(object, "type", type_names[column->type]);
        }
        add_variants(&variants, *kind, cJSON_AddArrayToObject(table, "variants"));
    }
    intern_free(&variants.texts);
    array_free(&variants.resources);
}
