#include "analysis/page/work.h"

#include "analysis/words.h"

#include <inttypes.h>

void work_trace_back(const struct builder *builder, const struct gpu_work *work, struct work_lineage *lineage)
{
    const struct trace *trace = builder->trace;
    lineage->work = work;
    lineage->launch = gpu_launch_of(trace, work);
    lineage->op_count = trace->ops.count ? gpu_spans_of(trace, work, TABLE_OPS, lineage->ops) : 0;
    lineage->range_count = trace->ranges.count ? gpu_spans_of(trace, work, TABLE_RANGES, lineage->ranges) : 0;
    lineage->range = lineage->range_count ? lineage->ranges[0] : NULL;
    lineage->outer_op = NULL;
    for (size_t i = 0; i < lineage->op_count; i++) {
        if (op_kind_of(lineage->ops[i]) != OP_SCOPE)
            lineage->outer_op = lineage->ops[i];
        else if (!lineage->range || lineage->ops[i]->start > lineage->range->start)
            lineage->range = lineage->ops[i];
    }
    lineage->stack = lineage->launch && trace->samples.count
                         ? python_stack_at(builder->host, gpu_asking_thread(trace, lineage->launch),
                                           lineage->launch->event.start)
                         : 0;
}

struct work_key {
    uint32_t kind, graph, frame;
    string_id inner_op, outer_op;
    uint32_t shape[9];
    int64_t bytes;
};

static void describe(const struct trace *trace, const struct work_key *key, cJSON *detail)
{
    const struct frame_row *frame = &trace->frames.items[key->frame];
    const uint32_t *shape = key->shape;
    if (key->inner_op != key->outer_op)
        detail_add(detail, "Operator", "%s, in %s", trace_text(trace, key->inner_op),
                   trace_text(trace, key->outer_op));
    else if (key->outer_op)
        detail_add(detail, "Operator", "%s", trace_text(trace, key->outer_op));
    if (key->frame)
        detail_add(detail, "Python", "%s:%u in %s (nearest sample)",
                   text_basename(trace_text(trace, frame->file)), frame->line,
                   trace_text(trace, frame->name));
    if (key->kind == ITEM_COPY)
        detail_add(detail, "Bytes", "%" PRId64, key->bytes);
    if (key->kind == ITEM_KERNEL && shape[0]) {
        detail_add(detail, "Grid", "%u × %u × %u", shape[0], shape[1], shape[2]);
        detail_add(detail, "Block", "%u × %u × %u", shape[3], shape[4], shape[5]);
        detail_add(detail, "Registers", "%u a thread", shape[6]);
        detail_add(detail, "Shared memory", "%s", say_bytes((int64_t)shape[7] + shape[8]).text);
    }
    if (key->graph)
        detail_add(detail, "CUDA graph", "%u", key->graph);
}

struct item work_item(struct builder *builder, const struct work_lineage *lineage, enum item_kind kind)
{
    const struct gpu_work *work = lineage->work;
    struct work_key key = {
        .kind = kind,
        .graph = work->place.graph,
        .frame = builder->host->own_frame[lineage->stack],
        .bytes = kind == ITEM_COPY ? ((const struct copy_row *)work)->bytes : 0,
    };
    if (lineage->outer_op) {
        key.outer_op = lineage->outer_op->name;
        key.inner_op = op_kind_of(lineage->ops[0]) == OP_SCOPE ? key.outer_op : lineage->ops[0]->name;
    }
    if (kind == ITEM_KERNEL) {
        const struct kernel_row *k = (const void *)work;
        uint32_t shape[] = {k->grid_x,  k->grid_y,    k->grid_z,        k->block_x,       k->block_y,
                            k->block_z, k->registers, k->static_shared, k->dynamic_shared};
        memcpy(key.shape, shape, sizeof shape);
    }
    cJSON *fresh;
    struct item item = builder_item(builder, &work->event, kind);
    item.link = link_of(builder->trace, lineage->launch);
    item.range = lineage->range ? builder_name(builder, lineage->range->name) : 0;
    item.detail = builder_detail(builder, &key, sizeof key, &fresh);
    if (fresh)
        describe(builder->trace, &key, fresh);
    return item;
}
