/* Puts a page together, and describes the run in its first resource. */
#include "analysis/deaths.h"
#include "analysis/explain.h"
#include "analysis/page/flames.h"
#include "analysis/page/parts.h"
#include "analysis/steps.h"
#include "base/clock.h"
#include "base/memory.h"

enum {
    OPENING_STEPS = 2,
    WIDEST_SCREEN = 2560,
    /* The fields about the cut are added after the description has been weighed. */
    SLACK_BYTES = 4096,
};

static void describe(cJSON *run, const struct trace *trace)
{
    cJSON *probes = cJSON_GetObjectItem(trace->manifest, "probes");
    size_t events = 0;
    for (int table = 0; table < EVENT_TABLE_COUNT; table++)
        events += trace_event_count(trace, table);
    cJSON_AddStringToObject(run, "version", CPROF_VERSION);
    cJSON_AddStringToObject(run, "command", json_text(trace->manifest, "command"));
    cJSON_AddStringToObject(run, "host", json_text(cJSON_GetObjectItem(trace->manifest, "host"), "name"));
    cJSON_AddNumberToObject(run, "startedAt",
                            strtod(json_text(trace->manifest, "start_unix_ns"), NULL) / MILLISECOND);
    cJSON_AddNumberToObject(run, "duration", trace->duration);
    cJSON_AddBoolToObject(run, "complete", trace->complete);
    cJSON_AddNumberToObject(run, "events", events);
    cJSON *list = cJSON_AddArrayToObject(run, "probes");
    for (const cJSON *probe = probes ? probes->child : NULL; probe; probe = probe->next) {
        cJSON *object = json_push_object(list);
        for (const char *const *field = (const char *[]){"id", "status", "evidence", "remedy", NULL}; *field;
             field++)
            cJSON_AddStringToObject(object, *field, json_text(probe, *field));
    }
    cJSON_AddNumberToObject(run, "warmUpSteps", trace->warm_up_steps);
    cJSON *steps = cJSON_AddArrayToObject(run, "steps");
    array_each (step, &trace->steps)
        json_add_span(json_push_object(steps), step->start, step->end);
}

static void add_troubles(cJSON *run, const struct view *view)
{
    const struct process_row *root = trace_root(view->trace);
    uint32_t dead;
    auto_free char *ending = explain_ending(view->trace, root), *whole = text_format("the job %s", ending);
    auto_free char *death = explain_first_death(view, &dead);
    cJSON *troubles = cJSON_AddArrayToObject(run, "troubles");
    if (root->signal || root->exit_code > 0)
        cJSON_AddItemToArray(troubles, cJSON_CreateString(whole));
    if (death)
        cJSON_AddItemToArray(troubles, cJSON_CreateString(death));
}

static void add_filters(cJSON *run, const struct view *view)
{
    cJSON *filters = cJSON_AddArrayToObject(run, "filters");
    for (const struct filter *filter = view->filters; filter < view->filters + FILTER_COUNT; filter++) {
        cJSON *object = json_push_object(filters);
        cJSON_AddStringToObject(object, "id", filter->id);
        cJSON_AddStringToObject(object, "hides", filter->hides);
        cJSON_AddBoolToObject(object, "available", filter->available);
        cJSON_AddBoolToObject(object, "default", filter->on_by_default);
        cJSON_AddStringToObject(object, "reason", filter->reason);
        cJSON_AddNumberToObject(object, "hidden", filter->hidden);
    }
    cJSON_AddNumberToObject(run, "filtersOn", view->filters_on);
}

/* The first of the few neighbouring steps that last closest to the mean, so that a stall that comes only in
 * some of them is in view as often as it matters. */
static const struct step *typical_steps(struct steady_steps steady)
{
    size_t count = earlier(steady.count, OPENING_STEPS);
    int64_t mean =
        (steady.first[steady.count - 1].end - steady.first->start) / (int64_t)steady.count * (int64_t)count;
    const struct step *best = steady.first;
    for (const struct step *step = best; step + count <= steady.first + steady.count; step++)
        if (llabs(step[count - 1].end - step->start - mean) < llabs(best[count - 1].end - best->start - mean))
            best = step;
    return best;
}

/* The range that was asked for; or a few typical steps; or all the kernels; or the whole run. */
static struct span opening_of(const struct view *view)
{
    const struct trace *trace = view->trace;
    int64_t from = INT64_MAX, to = 0;
    if (view->from > -TIME_NEVER || view->to < TIME_NEVER)
        return (struct span){later(view->from, 0), view_end(view)};
    struct steady_steps steady = steps_steady(view);
    if (steady.count) {
        const struct step *first = typical_steps(steady);
        from = first->start;
        to = first[earlier(steady.count, OPENING_STEPS) - 1].end;
    } else {
        array_each (kernel, &trace->kernels) {
            if (event_marks(&kernel->event))
                continue;
            from = kernel->event.start < from ? kernel->event.start : from;
            to = event_end(&kernel->event) > to ? event_end(&kernel->event) : to;
        }
    }
    return from < to ? (struct span){from - (to - from) / 50, to + (to - from) / 50}
                     : (struct span){0, trace->duration};
}

/* Puts off the chunks that draw neither the opening view nor the whole run, on any screen. */
static void order_chunks(struct builder *builder, struct span opening)
{
    array_each (chunk, &builder->chunks) {
        bool opens = chunk->from <= opening.end && chunk->to >= opening.start;
        int64_t drawn = opens ? opening.end - opening.start : builder->trace->duration;
        builder->resources->items[chunk->resource].late =
            chunk->next_resolution && chunk->next_resolution <= drawn / WIDEST_SCREEN;
    }
}

static void add_cut(cJSON *run, const struct page *page)
{
    cJSON *cut = cJSON_AddObjectToObject(run, "cut");
    cJSON_AddNumberToObject(cut, "resolution", page->resolution);
    if (page->detail_from < page->detail_to)
        json_add_span(cJSON_AddObjectToObject(cut, "detail"), page->detail_from, page->detail_to);
}

static void store_run(resource_list *resources, const cJSON *run)
{
    size_t last = resources_add_json(resources, cJSON_Duplicate(run, true));
    *resources->items = resources->items[last];
    resources->count--;
    resources_deflate(resources);
}

void page_build(struct page *page, const struct view *view, size_t most_bytes)
{
    struct builder builder;
    *page = (struct page){0};
    array_push(&page->resources);
    builder_open(&builder, view, &page->resources);

    cJSON *run = cJSON_CreateObject(), *groups = cJSON_AddArrayToObject(run, "groups");
    describe(run, view->trace);
    add_troubles(run, view);
    add_filters(run, view);
    struct span opening = opening_of(view);
    json_add_span(cJSON_AddObjectToObject(run, "opening"), opening.start, opening.end);
    struct background tables = page_start_tables(&builder);
    flames_open(&builder);
    page_add_captures(&builder, groups, run);
    page_add_gpus(&builder, groups);
    page_add_processes(&builder, groups);
    page_add_counters(&builder, groups);
    flames_finish(&builder, run);
    builder_finish(&builder, run);
    order_chunks(&builder, opening);
    resources_deflate(&page->resources);
    page_add_tables(&builder, &tables, run);
    store_run(&page->resources, run);

    size_t fixed = page_document_bytes() + SLACK_BYTES;
    page_fit(page, &builder, view, most_bytes > fixed ? most_bytes - fixed : 0);
    if (page->cut) {
        add_cut(run, page);
        store_run(&page->resources, run);
    }
    page->bytes = page_document_bytes();
    array_each (resource, &page->resources)
        page->bytes += page_resource_bytes(resource);
    cJSON_Delete(run);
    builder_free(&builder);
}

void page_free(struct page *page)
{
    resources_free(&page->resources);
}
