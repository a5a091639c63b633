#include "analysis/page/projection.h"

#include "analysis/gpu/cells.h"
#include "analysis/page/phases.h"

enum {
    RANGE_LANES_SHOWN = 4,
};

/* The item of a span, which is numbered with the ranges after the operators. Nearly every span has work on
 * one GPU only, so an array remembers its place there; an item's link says whose it is. */
static struct item *item_of(struct builder *builder, struct projected *projected, uint32_t span)
{
    uint32_t *place = &builder->projected_at[span];
    if (*place && (*place > projected->items.count || projected->items.items[*place - 1].link != span + 1))
        return keyed_item(&projected->items, &projected->by_span, span);
    if (!*place) {
        array_push(&projected->items);
        *place = projected->items.count;
    }
    return &projected->items.items[*place - 1];
}

static void stretch(struct builder *builder, struct projected *projected, enum report_table table,
                    const struct event *span, enum item_kind kind, struct item work)
{
    const struct trace *trace = builder->trace;
    uint32_t number = table == TABLE_OPS
                          ? (size_t)((const struct op_row *)span - trace->ops.items)
                          : (const struct range_row *)span - trace->ranges.items + trace->ops.count;
    struct item *item = item_of(builder, projected, number);
    if (!item->link)
        *item = (struct item){work.start,         work.end,     .name = builder_name(builder, span->name),
                              .link = number + 1, .kind = kind, .marks = work.marks};
    item->end = work.end > item->end ? work.end : item->end;
    item->busy = item->end - item->start;
    item->marks &= work.marks;
}

static const char *phase_of_work(const struct trace *trace, const struct work_lineage *lineage)
{
    for (size_t i = lineage->op_count; i--;) {
        const char *phase = phase_of(trace, (const struct op_row *)lineage->ops[i]);
        if (phase && (lineage->ops[i] == lineage->outer_op || !text_equal(phase, "forward")))
            return phase;
    }
    return NULL;
}

void projection_add(struct builder *builder, struct projection *projection,
                    const struct work_lineage *lineage, struct item work, bool with_phases)
{
    if (work.marks & 1 << FILTER_SUSPECT_TIMESTAMPS)
        return;
    if (lineage->outer_op)
        stretch(builder, &projection->operators, TABLE_OPS, lineage->outer_op, ITEM_PROJECTED_OPERATOR, work);
    if (with_phases) {
        const char *phase = work.kind == ITEM_KERNEL ? phase_of_work(builder->trace, lineage) : NULL;
        if (phase)
            phases_add(builder, &projection->phases, phase, work);
        return;
    }
    for (size_t i = lineage->range_count; i--;)
        stretch(builder, &projection->ranges, TABLE_RANGES, lineage->ranges[i], ITEM_PROJECTED_RANGE, work);
    for (size_t i = lineage->op_count; i--;)
        if (op_kind_of(lineage->ops[i]) == OP_SCOPE)
            stretch(builder, &projection->ranges, TABLE_OPS, lineage->ops[i], ITEM_PROJECTED_RANGE, work);
}

static void finish(struct builder *builder, struct projected *projected, cJSON *group, struct track_look look)
{
    struct track track = {0};
    map_free(&projected->by_span);
    track_add_all(&track, &projected->items);
    track_finish(builder, &track, group, look);
}

void projection_finish(struct builder *builder, struct projection *projection, cJSON *group)
{
    track_finish(builder, &projection->phases, group, phases_look);
    finish(builder, &projection->ranges, group,
           (struct track_look){"Ranges", .shown = RANGE_LANES_SHOWN,
                               .meaning = "When the GPU ran the work that each range launched"});
    finish(builder, &projection->operators, group,
           (struct track_look){"Operators", .shown = 2,
                               .meaning = "When the GPU ran the work that each outermost operator launched"});
}
