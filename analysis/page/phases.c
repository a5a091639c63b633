#include "analysis/page/phases.h"

const struct track_look phases_look = {
    .title = "Phases",
    .meaning = "Inferred from the operators: what is neither loading, backward nor the optimizer counts as "
               "forward",
};

static bool is_loader(const char *name)
{
    return name_marks_steps(name) == MARKS_BY_LOADER;
}

bool phases_are_wanted(const struct trace *trace)
{
    bool trains = false;
    array_each (op, &trace->ops) {
        const char *name = op->kind == OP_SCOPE ? trace_text(trace, op->event.name) : NULL;
        if (name && !is_loader(name) && !text_starts(name, "Optimizer.") && !text_starts(name, "Profiler") &&
            !text_starts(name, "DistributedDataParallel") && !strstr(name, "::") && !strstr(name, "gloo:") &&
            !strstr(name, "nccl:"))
            return false;
        trains |= op->kind == OP_BACKWARD;
    }
    return trains && !trace->ranges.count;
}

const char *phase_of(const struct trace *trace, const struct op_row *op)
{
    const char *name = trace_text(trace, op->event.name);
    if (op->kind == OP_BACKWARD || text_starts(name, "autograd::"))
        return "backward";
    if (text_starts(name, "Optimizer.step"))
        return "optimizer";
    if (is_loader(name))
        return "data";
    return text_starts(name, "Optimizer.") || text_starts(name, "Profiler") || text_equal(name, "aten::item")
               ? NULL
               : "forward";
}

void phases_add(struct builder *builder, struct track *track, const char *phase, struct item item)
{
    item_list *lane = track_lane(track, 0);
    struct item *last = items_last(lane);
    uint32_t name = builder_text(builder, phase);
    if (last && last->name == name && last->marks == item.marks) {
        last->end = item.end > last->end ? item.end : last->end;
    } else if (!last || item.end > last->end) {
        int64_t start = last && last->end > item.start ? last->end : item.start;
        last = array_push(lane);
        *last = (struct item){start, item.end, .name = name, .kind = ITEM_PHASE, .marks = item.marks};
    }
    last->busy = last->end - last->start;
}
